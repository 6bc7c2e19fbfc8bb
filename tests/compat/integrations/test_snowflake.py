"""Snowflake: the same calls to the connector as from dagster-snowflake and dagster-snowflake-pandas."""

import sys
from base64 import b64encode
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from pydantic import ValidationError

from rivers_dagster import compat
from rivers_dagster.errors import RiversDagsterError
from tests.compat.integrations.twins import SECRET, Calls, assert_hidden, comparable

pytest.importorskip("dagster_snowflake_pandas")
import snowflake.connector

from rivers_dagster.compat.integrations.snowflake import SnowflakeResource
from rivers_dagster.compat.integrations.snowflake_pandas import SnowflakePandasIOManager

pytestmark = pytest.mark.filterwarnings("ignore:pandas only supports SQLAlchemy")


class Connection:
    """Stands for the connector's connections, and for SQLAlchemy's engine."""

    def __init__(self, calls, *arguments, **options):
        self.calls, self.sql = calls, ""
        calls.append(["connect", *map(str, arguments), options])

    def __getattr__(self, name):
        if name not in ("commit", "close", "dispose", "rollback", "raw_connection", "connect"):
            raise AttributeError(name)
        return lambda: self.calls.append([name]) or self

    def cursor(self):
        return Cursor(self.calls)


class Cursor:
    description = (("DAY",), ("TEXT",))

    def __init__(self, calls):
        self.calls = calls

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    close = __exit__

    def execute(self, sql, *parameters):
        self.sql = sql
        self.calls.append([sql, *filter(None, parameters)])
        self.is_made = any(call[0] == "write_pandas" for call in self.calls)
        if sql.startswith("DELETE") and not self.is_made:
            raise snowflake.connector.ProgrammingError("Table does not exist or not authorized.")
        return self

    def fetchall(self):
        if self.sql.startswith("DESCRIBE"):
            return [("DAY", "VARCHAR(30)", ""), ("AT", "TIMESTAMP_NTZ", "")]
        return [] if self.sql.lower().startswith("show") and not self.is_made else [("2026-01-01", "x")]

    def fetch_pandas_all(self):
        return "a data frame"


@pytest.fixture
def calls(monkeypatch):
    calls = Calls()

    def connect(*arguments, **options):
        return Connection(calls, *arguments, **options)

    def write_pandas(conn, df, **options):
        calls.append(["write_pandas", df.to_dict("list"), options])

    monkeypatch.setattr("dagster_snowflake_pandas.snowflake_pandas_type_handler.write_pandas", write_pandas)
    monkeypatch.setattr("snowflake.connector.pandas_tools.write_pandas", write_pandas)
    monkeypatch.setattr("snowflake.connector.connect", connect)
    monkeypatch.setattr("sqlalchemy.create_engine", connect)
    monkeypatch.setitem(
        sys.modules, "snowflake.sqlalchemy", SimpleNamespace(URL=lambda **parts: sorted(parts.items()))
    )
    return calls


@pytest.fixture
def keys(tmp_path, monkeypatch):
    key, form = (
        rsa.generate_private_key(65537, 1024),
        (serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8),
    )
    plain = key.private_bytes(*form, serialization.NoEncryption())
    monkeypatch.setenv("PEM", plain.decode())
    monkeypatch.setenv("ENCODED", b64encode(plain).decode())
    (tmp_path / "key.p8").write_bytes(
        key.private_bytes(*form, serialization.BestAvailableEncryption(b"pass"))
    )


SETTINGS = [
    'password=dg.EnvVar("SECRET")',
    'private_key=dg.EnvVar("PEM"), autocommit=True',
    'private_key=dg.EnvVar("ENCODED"), autocommit=False, connector=None',
    'private_key_path="key.p8", private_key_password="pass"',
    'authenticator="externalbrowser", additional_snowflake_connection_args={"application": "x", "port": 1}',
    'password="p", database="d", schema="s", role="r", warehouse="w", client_prefetch_threads=2, '
    'client_session_keep_alive=True, login_timeout=3, network_timeout=4, ocsp_response_cache_filename="f", '
    'validate_default_parameters=True, paramstyle="qmark", timezone="UTC", numpy=True',
    'connector="sqlalchemy", password="p@", database="d", schema="s", role="r", warehouse="w", numpy=True, '
    'cache_column_metadata="yes", timezone="UTC"',
    'connector="sqlalchemy", private_key=dg.EnvVar("PEM"), authenticator="snowflake_jwt"',
]


def test_connections(twins, calls, keys):
    names = [f"s{number}" for number in range(len(SETTINGS))]
    given = (
        f'"{n}": SnowflakeResource(account="a", user="u", {one})'
        for n, one in zip(names, SETTINGS, strict=True)
    )
    project = twins(f"""
        from dagster_snowflake import SnowflakeResource

        @dg.asset
        def queries({", ".join(f"{name}: SnowflakeResource" for name in names)}) -> None:
            for resource in [{", ".join(names)}]:
                resource.connect_and_execute("select 1")
                with resource.get_connection(raw_conn=False):
                    record(resource.schema_, resource.database)

        defs = dg.Definitions([queries], resources={{{", ".join(given)}}}, SERIAL)
    """)
    seen, [(succeeded, _, _)] = project.same(calls)
    assert succeeded
    assert seen[0][1]["password"] == "from-a-variable"


@pytest.mark.parametrize("bridged", [(), ("second",)])
@pytest.mark.parametrize("made", ["SnowflakeResource(**login)", "snowflake_resource.configured(login)"])
def test_queries_through_the_context(twins, calls, made, bridged):
    project = twins(
        f"""
        from dagster_snowflake import SnowflakeConnection, SnowflakeResource, snowflake_resource

        def ask(connection: SnowflakeConnection):
            record(connection.execute_query("one"), connection.execute_query("two", [1], True))
            record(connection.execute_query("three", {{"a": 1}}, fetch_results=True, use_pandas_result=True))
            record(connection.execute_queries(["4", "5"]), connection.execute_queries(["6", "7"], None, True))
            with connection.get_connection() as raw:
                raw.cursor().execute("eight")

        @dg.asset(required_resource_keys={{"snowflake"}})
        def first(context) -> None:
            ask(context.resources.snowflake)

        @dg.asset(deps=[first], required_resource_keys={{"snowflake"}})
        def second(context) -> None:
            {"STAYS" if bridged else ""}
            ask(context.resources.snowflake)

        login = {{"user": "u", "password": "p", "schema": "s"}}
        snowflake = {made}
        defs = dg.Definitions([first, second], resources={{"snowflake": snowflake}}, SERIAL)
        """,
        bridged,
    )
    seen, _ = project.same(calls)
    assert seen.count(["eight"]) == 2


def test_a_block_that_fails_is_closed_and_not_committed(calls):
    with pytest.raises(KeyError), SnowflakeResource(user="u", password="p").get_connection():
        raise KeyError
    assert calls[1:] == [["close"]]


@pytest.mark.parametrize(
    ("as_text", "made"),
    [
        (False, "SnowflakePandasIOManager(**settings)"),
        (True, "snowflake_pandas_io_manager.configured(settings)"),
    ],
)
def test_tables(twins, calls, as_text, made):
    project = twins(f"""
        import pandas as pd
        from dagster_snowflake_pandas import SnowflakePandasIOManager, snowflake_pandas_io_manager

        days = dg.DailyPartitionsDefinition("2026-01-01", end_date="2026-01-03")

        @dg.asset(key_prefix="shop", partitions_def=days, metadata={{"partition_expr": "day"}})
        def daily(context):
            moment = pd.Timestamp(context.partition_key)
            return pd.DataFrame({{"day": [moment], "zoned": [moment.tz_localize("UTC")], "n": [1]}})

        @dg.asset(ins={{"daily": dg.AssetIn(["shop", "daily"], metadata={{"columns": ["day", "text"]}})}})
        def whole(daily: pd.DataFrame):
            record(daily.to_dict("list"))
            return daily[["day"]].assign(at=pd.Timestamp("2026-01-01"))

        settings = {{
            "account": "a", "user": "u", "database": "db", "password": "p", "role": "r", "warehouse": "w",
            "additional_snowflake_connection_args": {{"port": 1}}, "store_timestamps_as_strings": {as_text},
        }}
        manager = {made}
        defs = dg.Definitions([daily, whole], resources={{"io_manager": manager}}, SERIAL)
    """)
    runs = ("shop/daily", "2026-01-01"), ("shop/daily", "2026-01-02"), "whole"
    expected, actual = ((run(*runs), calls.take()) for run in (project.on_dagster, project.on_rivers))
    assert [succeeded for succeeded, _, _ in expected[0]] == [True, True, not as_text]
    assert actual[1].pop() == ["close"]  # Dagster leaves the connection of a step that fails open
    assert actual[1] == expected[1][: None if as_text else -1]
    assert comparable([actual[0], []]) == comparable([expected[0], []])


KEY = {"user": "u", "private_key": SECRET, "private_key_password": SECRET}


def test_secrets_are_hidden():
    assert_hidden(
        SnowflakeResource(user="u", password=SECRET, additional_snowflake_connection_args={"a": SECRET})
    )
    assert_hidden(SnowflakePandasIOManager(account="a", database="d", **KEY))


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
        SnowflakeResource(**KEY).create_snowpark_session()


def test_a_key_that_cannot_be_read_is_not_quoted():
    with (
        pytest.raises(ValueError, match="cannot be read") as raised,
        SnowflakeResource(**KEY).get_connection(),
    ):
        pass
    assert SECRET not in f"{raised.value} {raised.value.__cause__}"


def test_a_variable_is_not_needed_until_a_step_runs():
    resource = SnowflakeResource(user="u", password=compat.EnvVar("UNSET"))
    with pytest.raises(RiversDagsterError, match="UNSET is not set"), resource.get_connection():
        pass
