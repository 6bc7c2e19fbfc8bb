"""No secret is shown."""

import pytest

from rivers_dagster.compat.integrations.bigquery import BigQueryResource
from rivers_dagster.compat.integrations.docker import PipesDockerClient
from rivers_dagster.compat.integrations.duckdb import DuckDBResource
from rivers_dagster.compat.integrations.pipes import PipesSubprocessClient
from rivers_dagster.compat.integrations.s3 import S3PickleIOManager, S3Resource
from rivers_dagster.compat.integrations.slack import SlackResource, slack_resource
from rivers_dagster.compat.integrations.ssh import SSHResource
from tests.compat.integrations.twins import SECRET, assert_hidden

AWS = dict.fromkeys(("aws_access_key_id", "aws_secret_access_key", "aws_session_token"), SECRET)
WITH_SECRETS = {
    "s3": S3Resource(**AWS),
    "pickles": S3PickleIOManager(s3_resource=S3Resource(**AWS), s3_bucket="b"),
    "duckdb": DuckDBResource(database="d", connection_config={"motherduck_token": SECRET}),
    "bigquery": BigQueryResource(gcp_credentials=SECRET),
    "slack": SlackResource(token=SECRET),
    "ssh": SSHResource(remote_host="h", password=SECRET, key_string=SECRET),
}


@pytest.mark.parametrize("resource", WITH_SECRETS.values(), ids=list(WITH_SECRETS))
def test_a_secret_is_in_no_repr_or_schema_and_is_marked_for_launch_forms(resource):
    assert_hidden(resource)


def test_a_secret_is_in_no_repr_of_a_function_or_a_pipes_client():
    things = [
        slack_resource.configured({"token": SECRET}),
        PipesDockerClient({"KEY": SECRET}, {"password": SECRET}),
        PipesSubprocessClient({"KEY": SECRET}),
    ]
    assert SECRET not in repr(things)
