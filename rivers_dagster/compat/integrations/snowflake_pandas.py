"""pandas data frames in Snowflake's tables, as dagster-snowflake-pandas kept them."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pandas as pd
import snowflake.connector
from snowflake.connector import pandas_tools

from rivers_dagster.compat.integrations.base import as_function
from rivers_dagster.compat.integrations.snowflake import Login, SnowflakeResource
from rivers_dagster.compat.integrations.tables import Rows, TableIOManager
from rivers_dagster.compat.resources.definitions import ResourceContext
from rivers_dagster.compat.resources.io_managers import IOManager, IOManagerFactory
from rivers_dagster.errors import RiversDagsterError


class SnowflakePandasIOManager(IOManagerFactory, Login):
    account: str
    database: str
    store_timestamps_as_strings: bool = False

    def create_io_manager(self, context: ResourceContext) -> IOManager:
        return _Tables(self.database, self.schema_, self)


@dataclass
class _Tables(TableIOManager):
    frame = pd.DataFrame
    storage_kind = "snowflake"

    settings: SnowflakePandasIOManager

    def name(self, rows: Rows) -> str:
        return f"{self.database}.{rows.schema}.{rows.table}"

    def replace(self, rows: Rows, frame: Any) -> None:
        with self._connect(rows) as connection:
            if not _ask(connection, f"show schemas like '{rows.schema}' in database {self.database}"):
                connection.cursor().execute(f"create schema {rows.schema};")
            try:
                connection.cursor().execute(rows.delete(self.name(rows)))
            except snowflake.connector.Error as error:
                if "does not exist or not authorized" not in str(error):
                    raise
            if not frame.empty:
                self._append(connection, rows, frame.rename(columns=str.upper))

    def _append(self, connection: Any, rows: Rows, frame: Any) -> None:
        exists = _ask(connection, f"SHOW TABLES LIKE '{rows.table}' IN SCHEMA {self.database}.{rows.schema}")
        described = _ask(connection, f"DESCRIBE TABLE {rows.table}") if exists else []
        if self.settings.store_timestamps_as_strings:
            types = {name: kind for name, kind, *_ in described}
            frame = frame.apply(_time_as_text, args=(types, rows.table))
        pandas_tools.write_pandas(
            conn=connection,
            df=frame,
            table_name=rows.table.upper(),
            schema=rows.schema.upper(),
            database=self.database.upper(),
            auto_create_table=True,
            use_logical_type=True,
            quote_identifiers=True,
        )

    def read(self, rows: Rows) -> Any:
        with self._connect(rows) as connection:
            frame = pd.read_sql(rows.select(self.name(rows)), connection)
        if self.settings.store_timestamps_as_strings:
            frame = frame.apply(_text_as_time)
        return frame.rename(columns=str.lower)

    def _connect(self, rows: Rows) -> Any:
        login = {name: getattr(self.settings, name) for name in Login.model_fields}
        return SnowflakeResource(**login | {"schema_": rows.schema}).get_connection()


def _ask(connection: Any, sql: str) -> Any:
    return connection.cursor().execute(sql).fetchall()


def _time_as_text(column: Any, types: dict[str, str], table: str) -> Any:
    if not pd.api.types.is_datetime64_dtype(column):  # a column with a time zone is left as it is
        return column
    if types and "VARCHAR" not in types[column.name]:
        raise RiversDagsterError(
            f"{table}.{column.name} is a {types[column.name]} column, and times are to be stored as text. "
            "Set store_timestamps_as_strings=False."
        )
    return column.dt.strftime("%Y-%m-%d %H:%M:%S.%f %z")


def _text_as_time(column: Any) -> Any:
    if len(column) and isinstance(column.iloc[0], str):
        with suppress(ValueError):
            return pd.to_datetime(column.values)
    return column


snowflake_pandas_io_manager = as_function(
    SnowflakePandasIOManager, SnowflakePandasIOManager.create_io_manager
)
