"""What has no equal is refused when it runs, and no secret is shown."""

import json

import pytest
from pydantic import ValidationError

from rivers_dagster import compat
from rivers_dagster.compat.integrations.bigquery import BigQueryResource
from rivers_dagster.compat.integrations.docker import PipesDockerClient
from rivers_dagster.compat.integrations.duckdb import DuckDBResource
from rivers_dagster.compat.integrations.pipes import PipesSubprocessClient
from rivers_dagster.compat.integrations.s3 import S3PickleIOManager, S3Resource
from rivers_dagster.compat.integrations.slack import SlackResource, slack_resource
from rivers_dagster.compat.integrations.snowflake import SnowflakeResource
from rivers_dagster.compat.integrations.snowflake_pandas import SnowflakePandasIOManager
from rivers_dagster.compat.integrations.ssh import SSHResource
from rivers_dagster.errors import RiversDagsterError

SECRET = "hunter2-hunter2"
AWS = dict.fromkeys(("aws_access_key_id", "aws_secret_access_key", "aws_session_token"), SECRET)
KEY = {"user": "u", "private_key": SECRET, "private_key_password": SECRET}
WITH_SECRETS = {
    "password": SnowflakeResource(
        user="u", password=SECRET, additional_snowflake_connection_args={"a": SECRET}
    ),
    "key": SnowflakeResource(**KEY),
    "tables": SnowflakePandasIOManager(account="a", database="d", **KEY),
    "s3": S3Resource(**AWS),
    "pickles": S3PickleIOManager(s3_resource=S3Resource(**AWS), s3_bucket="b"),
    "duckdb": DuckDBResource(database="d", connection_config={"motherduck_token": SECRET}),
    "bigquery": BigQueryResource(gcp_credentials=SECRET),
    "slack": SlackResource(token=SECRET),
    "ssh": SSHResource(remote_host="h", password=SECRET, key_string=SECRET),
}


@pytest.mark.parametrize("resource", WITH_SECRETS.values(), ids=list(WITH_SECRETS))
def test_a_secret_is_in_no_repr_or_schema_and_is_marked_for_launch_forms(resource):
    schema = resource.model_json_schema()
    assert SECRET not in f"{resource} {resource!r} {json.dumps(schema)}"
    holders = [name for name, value in vars(resource).items() if SECRET in repr(value)]
    assert [name for name in holders if not schema["properties"][name].get("writeOnly")] == []


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"password": SECRET, "token": SECRET}, "token\n  Extra inputs are not permitted"),
        ({"password": SECRET, "connector": "adbc"}, "Input should be 'sqlalchemy'"),
        ({"password": SECRET, "private_key": SECRET}, "Give one of"),
        ({}, "Give one of"),
    ],
)
def test_settings_that_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message) as raised:
        SnowflakeResource(user="u", **settings)
    assert SECRET not in str(raised.value)


def test_a_method_with_no_equal_is_refused():
    with pytest.raises(AttributeError, match="create_snowpark_session"):
        WITH_SECRETS["key"].create_snowpark_session()


def test_a_key_that_cannot_be_read_is_not_quoted():
    with pytest.raises(ValueError, match="cannot be read") as raised, WITH_SECRETS["key"].get_connection():
        pass
    assert SECRET not in f"{raised.value} {raised.value.__cause__}"


def test_a_variable_is_not_needed_until_a_step_runs():
    resource = SnowflakeResource(user="u", password=compat.EnvVar("UNSET"))
    with pytest.raises(RiversDagsterError, match="UNSET is not set"), resource.get_connection():
        pass


def test_a_secret_is_in_no_repr_of_a_function_or_a_pipes_client():
    things = [
        slack_resource.configured({"token": SECRET}),
        PipesDockerClient({"KEY": SECRET}, {"password": SECRET}),
        PipesSubprocessClient({"KEY": SECRET}),
    ]
    assert SECRET not in repr(things)
