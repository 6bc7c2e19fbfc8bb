"""BigQuery, MySQL, Slack, SSH and Spark: the same clients as from the packages for Dagster."""

import json
import os
from base64 import b64encode
from io import StringIO
from pathlib import Path
from unittest import mock

import paramiko
import pytest

from rivers_dagster.compat.integrations.bigquery import BigQueryResource
from rivers_dagster.errors import RiversDagsterError
from tests.compat.integrations.twins import SECRET, Calls, assert_hidden


@pytest.fixture(scope="module")
def private_key():
    paramiko.RSAKey.generate(1024).write_private_key(text := StringIO())
    return text.getvalue()


@pytest.fixture
def account(private_key):
    facts = {
        "client_email": "etl@shop.invalid",
        "token_uri": "http://127.0.0.1:9",
        "private_key": private_key,
    }
    return json.dumps({"type": "service_account", "project_id": "from-key", **facts})


def test_bigquery(twins, account, monkeypatch, tmp_path):
    (default := tmp_path / ".config/gcloud/application_default_credentials.json").parent.mkdir(parents=True)
    default.write_text(account.replace("etl@", "default@"))
    monkeypatch.setenv("KEY", b64encode(account.encode()).decode())
    project = twins("""
        import os
        from dagster_gcp import BigQueryResource, bigquery_resource

        def show(client):
            is_set = "GOOGLE_APPLICATION_CREDENTIALS" in os.environ
            record(client.project, client.location, client._credentials.service_account_email, is_set)

        @dg.asset(required_resource_keys={"older"})
        def before(context) -> None:
            show(context.resources.older)

        @dg.asset
        def queries(context, plain: BigQueryResource, keyed: BigQueryResource) -> None:
            for resource in (keyed, plain):
                with resource.get_client() as client:
                    show(client)
            show(next(context.resources.plain))

        plain = BigQueryResource(project="shop", location="EU")
        keyed = BigQueryResource(gcp_credentials=dg.EnvVar("KEY"))
        older = bigquery_resource.configured({"gcp_credentials": {"env": "KEY"}})
        resources = {"plain": plain, "keyed": keyed, "older": older}
        defs = dg.Definitions([before, queries], resources=resources, SERIAL)
    """)
    _, [(_, _, older), (_, _, records)] = project.same(Calls(), "before", "queries")
    assert older == records[:1]
    assert records == [
        ["from-key", None, "etl@shop.invalid", True],
        *[["shop", "EU", "default@shop.invalid", False]] * 2,
    ]


def test_steps_in_one_process_share_a_bigquery_key_and_never_take_anothers(account):
    one, other = (
        BigQueryResource(gcp_credentials=b64encode(text.encode()).decode())
        for text in (account, account.replace("etl@", "other@"))
    )
    with one.get_client():
        with one.get_client():
            file = Path(os.environ["GOOGLE_APPLICATION_CREDENTIALS"])
        with pytest.raises(RiversDagsterError, match="cannot be used while"), other.get_client():
            pass
        assert file.stat().st_mode & 0o777 == 0o600
    assert not file.exists()
    assert "GOOGLE_APPLICATION_CREDENTIALS" not in os.environ


def test_slack(twins):
    project = twins("""
        from dagster_slack import SlackResource, slack_resource

        @dg.asset
        def message(context, slack: SlackResource, older: dg.ResourceParam[object]) -> None:
            for client in (slack.get_client(), context.resources.slack.get_client(), older):
                record(type(client).__name__, client.token, client.base_url, client.timeout, client.headers)

        slack = SlackResource(token=dg.EnvVar("SECRET"))
        older = slack_resource.configured({"token": {"env": "SECRET"}})
        defs = dg.Definitions([message], resources={"slack": slack, "older": older}, SERIAL)
    """)
    _, [(_, _, records)] = project.same(Calls())
    assert records[0][:2] == ["WebClient", "from-a-variable"]


class Paramiko(mock.MagicMock):
    def take(self):
        def plain(value):
            return value.fingerprint if isinstance(value, paramiko.PKey) else type(value).__name__

        calls = [
            json.loads(json.dumps([name, arguments, {**options, "logger": None}], default=plain))
            for name, arguments, options in self.mock_calls
        ]
        self.reset_mock()
        return [call for before, call in zip([None, *calls], calls, strict=False) if call != before]


@pytest.mark.filterwarnings("ignore::dagster.BetaWarning")
@pytest.mark.parametrize(
    "settings",
    [
        'remote_host="plain", password=dg.EnvVar("SECRET")',
        'remote_host="plain", key_string=dg.EnvVar("KEY"), password=" ", no_host_key_check=False, timeout=3',
        'remote_host="far", key_file="id", keepalive_interval=0, compress=False, allow_host_key_change=True',
    ],
)
def test_ssh(twins, private_key, settings, monkeypatch, tmp_path):
    (tmp_path / ".ssh").mkdir()
    (tmp_path / ".ssh/config").write_text("Host far\n  ProxyCommand jump %h\n")
    monkeypatch.setenv("KEY", private_key)
    sdk = Paramiko()
    monkeypatch.setattr("dagster_ssh.resources.SSHTunnelForwarder", sdk.tunnel)
    monkeypatch.setattr("sshtunnel.SSHTunnelForwarder", sdk.tunnel)
    monkeypatch.setattr("paramiko.SSHClient", sdk.client)
    monkeypatch.setattr("paramiko.ProxyCommand", sdk.proxy)
    project = twins(f"""
        import os
        from dagster_ssh import SSHResource as Base

        class SSHResource(Base):
            folder: str = "in"

            def get_connection(self):
                self.log.info("Connecting to %s", self.remote_host)
                return super().get_connection()

        @dg.asset
        def files(ssh: SSHResource) -> None:
            record(ssh.sftp_get("a", f"{{ssh.folder}}/b"), ssh.sftp_put("c", "d", confirm=False))
            os.rmdir(ssh.folder)
            ssh.get_tunnel(5432), ssh.get_tunnel(5432, "db", 15432)

        ssh = SSHResource(username="etl", remote_port=2222, {settings})
        defs = dg.Definitions([files], resources={{"ssh": ssh}}, SERIAL)
    """)
    seen, [(succeeded, _, _)] = project.same(sdk)
    assert succeeded
    assert [name for name, _, _ in seen].count("client().connect") == 2


def test_spark(twins, spark):
    pytest.importorskip("dagster_pyspark")
    project = twins("""
        from dagster_pyspark import LazyPySparkResource as Lazy, PySparkResource

        @dg.asset
        def frames(context, eager: PySparkResource, lazy: Lazy, idle: Lazy) -> None:
            record(eager.spark_context, lazy.spark_context)
            record(lazy.spark_session is context.resources.lazy.spark_session)

        resources = {
            "eager": PySparkResource(spark_config={"spark.master": "local", "spark": {"sql": {"ansi": 1}}}),
            "lazy": Lazy(spark_config={"spark.cores": 2}),
            "idle": Lazy(spark_config={"never": 1}),
        }
        defs = dg.Definitions([frames], resources=resources, SERIAL)
    """)
    seen, _ = project.same(spark)
    assert seen == [
        ["spark.master", "local"],
        ["spark.sql.ansi", 1],
        "session",
        ["spark.cores", 2],
        "session",
    ]


def test_mysql(twins, monkeypatch):
    pytest.importorskip("dagster_mysql")
    connector, calls = pytest.importorskip("mysql.connector"), Calls()

    def connect(**settings):
        calls.append(settings)
        if len(calls) == 1:
            raise connector.DatabaseError
        return mock.Mock(close=lambda: calls.append("closed"))

    monkeypatch.setattr(connector, "connect", connect)
    project = twins("""
        from dagster_mysql import MySQLResource

        @dg.asset(required_resource_keys={"mysql"})
        def rows(context) -> None:
            with context.resources.mysql.get_connection():
                record("open")

        given = {"user": "etl", "password": dg.EnvVar("SECRET"), "port": 3307}
        more = {"host": "127.0.0.1", "use_pure": True}
        mysql = MySQLResource(**given, additional_parameters=more)
        defs = dg.Definitions([rows], resources={"mysql": mysql}, SERIAL)
    """)
    sent, _ = project.same(calls)
    settings = {"host": "127.0.0.1", "port": 3307, "user": "etl", "password": "from-a-variable"}
    assert sent == [*[settings | {"use_pure": True}] * 2, "closed"]
    assert_hidden(type(project.pair.after.load().mysql)(user="etl", password=SECRET))
