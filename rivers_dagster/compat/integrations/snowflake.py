"""Connections to Snowflake, as dagster-snowflake made them."""

from base64 import b64decode
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import snowflake.connector
from cryptography.hazmat.primitives import serialization
from pydantic import Field, model_validator

from rivers_dagster.compat.integrations.base import Integration, as_function, secret
from rivers_dagster.compat.utilities import get_logger
from rivers_dagster.errors import RiversDagsterError

# Snowflake records this with each session, and policies or cost reports may select by it.
_APPLICATION = "DagsterLabs_Dagster"
_LOGIN = "account user password database schema_ role warehouse"
_SESSION = (
    "autocommit client_prefetch_threads client_session_keep_alive login_timeout network_timeout "
    "ocsp_response_cache_filename validate_default_parameters paramstyle timezone authenticator"
)

Parameters = Sequence[Any] | Mapping[Any, Any] | None


class Login(Integration):
    """The fields that the resource and the IO manager both have."""

    account: str | None = None
    user: str
    password: str | None = secret()
    database: str | None = None
    schema_: str | None = Field(None, alias="schema")
    role: str | None = None
    warehouse: str | None = None
    private_key: str | None = secret()
    private_key_password: str | None = secret()
    private_key_path: str | None = None
    authenticator: str | None = None
    additional_snowflake_connection_args: dict[str, Any] | None = secret()


class SnowflakeResource(Login):
    autocommit: bool | None = None
    client_prefetch_threads: int | None = None
    client_session_keep_alive: bool | None = None
    login_timeout: int | None = None
    network_timeout: int | None = None
    ocsp_response_cache_filename: str | None = None
    validate_default_parameters: bool | None = None
    paramstyle: Literal["pyformat", "qmark", "numeric"] | None = None
    timezone: str | None = None
    connector: Literal["sqlalchemy"] | None = None
    cache_column_metadata: str | None = None
    numpy: bool | None = None

    @model_validator(mode="after")
    def _has_one_credential(self) -> Self:
        given = vars(self)  # which reads no environment variable
        count = sum(given[name] is not None for name in ("password", "private_key", "private_key_path"))
        if count > 1 or (count == 0 and given["authenticator"] is None):
            raise ValueError("Give one of password, private_key and private_key_path, or an authenticator.")
        return self

    @contextmanager
    def get_connection(self, raw_conn: bool = True) -> Iterator[Any]:
        """Commits at the end of a block that does not raise, unless the connection is SQLAlchemy's."""
        if self.connector:
            engine = _engine(self)
            try:
                with closing(engine.raw_connection() if raw_conn else engine.connect()) as connection:
                    yield connection
            finally:
                engine.dispose()
            return
        arguments = _given(self, f"{_LOGIN} {_SESSION}") | _key(self) | {"application": _APPLICATION}
        arguments |= self.additional_snowflake_connection_args or {}
        with closing(snowflake.connector.connect(**arguments)) as connection:
            yield connection
            if not self.autocommit:
                connection.commit()

    def connect_and_execute(self, sql: str) -> None:
        with self.get_connection() as connection:
            connection.cursor().execute(sql)

    def get_object_to_set_on_execution_context(self) -> Any:
        return SnowflakeConnection(self)


@dataclass(frozen=True)
class SnowflakeConnection:
    """What `context.resources` holds for a `SnowflakeResource`."""

    snowflake_connection_resource: SnowflakeResource

    def get_connection(self, raw_conn: bool = True) -> Any:
        return self.snowflake_connection_resource.get_connection(raw_conn=raw_conn)

    def execute_query(
        self,
        sql: str,
        parameters: Parameters = None,
        fetch_results: bool = False,
        use_pandas_result: bool = False,
    ) -> Any:
        results = self.execute_queries([sql], parameters, fetch_results, use_pandas_result)
        return results[0] if results else None

    def execute_queries(
        self,
        sql_queries: Sequence[str],
        parameters: Parameters = None,
        fetch_results: bool = False,
        use_pandas_result: bool = False,
    ) -> list[Any] | None:
        if use_pandas_result and not fetch_results:
            raise RiversDagsterError("use_pandas_result needs fetch_results=True.")
        results = []
        with self.get_connection() as connection, closing(connection.cursor()) as cursor:
            for sql in sql_queries:
                get_logger("snowflake").info("Executing query: %s", sql)
                cursor.execute(sql, parameters)
                if fetch_results:
                    results.append(cursor.fetch_pandas_all() if use_pandas_result else cursor.fetchall())
        return results or None


def _given(login: Login, names: str) -> dict[str, Any]:
    values = {name.rstrip("_"): getattr(login, name) for name in names.split()}
    return {name: value for name, value in values.items() if value is not None}


def _engine(login: Login) -> Any:
    from snowflake.sqlalchemy import URL  # an SDK of its own, which only this connector needs
    from sqlalchemy import create_engine

    url = URL(
        **_given(login, f"{_LOGIN} cache_column_metadata numpy"), application=f"{_APPLICATION}_SqlAlchemy"
    )
    return create_engine(url, connect_args=_key(login) | _given(login, "authenticator"))


def _key(login: Login) -> dict[str, Any]:
    """The connector takes DER. The key is given as PEM, or as PEM in base64."""
    if login.private_key_path is not None:
        written = Path(login.private_key_path).read_bytes()
    elif login.private_key is not None:
        written = login.private_key.encode()
    else:
        return {}
    password = None if login.private_key_password is None else login.private_key_password.encode()
    try:
        pem = written if b"-----BEGIN" in written else b64decode(written)
        key = serialization.load_pem_private_key(pem, password)
    except ValueError as error:
        raise ValueError(
            "Snowflake's private key cannot be read. Give it as PEM, or as PEM in base64, with its password."
        ) from error
    encoding, form = serialization.Encoding.DER, serialization.PrivateFormat.PKCS8
    return {"private_key": key.private_bytes(encoding, form, serialization.NoEncryption())}


snowflake_resource = as_function(SnowflakeResource, lambda resource, _: SnowflakeConnection(resource))
