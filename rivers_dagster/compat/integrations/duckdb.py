"""Connections to DuckDB, as dagster-duckdb made them."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
from pydantic import Field

from rivers_dagster.compat.integrations.base import Integration, secret
from rivers_dagster.compat.integrations.tables import Rows, TableIOManager
from rivers_dagster.compat.utilities import backoff

_turns: dict[Path, threading.Lock] = {}


class Database(Integration):
    database: str
    connection_config: dict[str, Any] = secret({})


class DuckDBResource(Database):
    @contextmanager
    def get_connection(self) -> Iterator[duckdb.DuckDBPyConnection]:
        with _connect(self.database, self.connection_config) as connection:
            yield connection


class TableSettings(Database):
    schema_: str | None = Field(None, alias="schema")


@dataclass
class DuckDBTables(TableIOManager):
    storage_kind = "duckdb"

    config: Mapping[str, Any]

    def name(self, rows: Rows) -> str:
        return f"{rows.schema}.{rows.table}"

    def replace(self, rows: Rows, frame: Any) -> None:
        table = self.name(rows)
        with self.connect() as connection:
            connection.execute(f"create schema if not exists {rows.schema};")
            with suppress(duckdb.CatalogException):  # there is no table yet
                connection.execute(rows.delete(table))
            if 0 not in frame.shape:
                connection.register("obj", frame)
                connection.execute(f"create table if not exists {table} as select * from obj;")
                if not connection.fetchall():  # it gives a count only if it made the table
                    connection.execute(f"insert into {table} select * from obj")

    @contextmanager
    def connect(self) -> Iterator[duckdb.DuckDBPyConnection]:
        """The file's lock holds off other processes only, and rivers may run several steps in one."""
        turn = _turns.setdefault(Path(self.database).resolve(), threading.Lock())
        with turn, _connect(self.database, self.config) as connection:
            yield connection


def _connect(database: str, config: Mapping[str, Any]) -> closing[duckdb.DuckDBPyConnection]:
    """Waits for another process to let go of the file."""
    # DuckDB refuses a second connection with other settings, and bridged code connects with this one.
    settings = {"custom_user_agent": "dagster", **config}
    arguments = {"database": database, "read_only": False, "config": settings}
    return closing(
        backoff(duckdb.connect, (RuntimeError, duckdb.IOException), kwargs=arguments, max_retries=10)
    )
