"""pandas data frames in DuckDB's tables, as dagster-duckdb-pandas kept them."""

from typing import Any

import pandas as pd

from rivers_dagster.compat.integrations.base import as_function
from rivers_dagster.compat.integrations.duckdb import DuckDBTables, TableSettings
from rivers_dagster.compat.integrations.tables import Rows
from rivers_dagster.compat.resources.definitions import ResourceContext
from rivers_dagster.compat.resources.io_managers import IOManager, IOManagerFactory


class DuckDBPandasIOManager(IOManagerFactory, TableSettings):
    def create_io_manager(self, context: ResourceContext) -> IOManager:
        return _Tables(self.database, self.schema_, self.connection_config)


class _Tables(DuckDBTables):
    frame = pd.DataFrame

    def read(self, rows: Rows) -> Any:
        with self.connect() as connection:
            return connection.execute(rows.select(self.name(rows))).fetchdf()


duckdb_pandas_io_manager = as_function(DuckDBPandasIOManager, DuckDBPandasIOManager.create_io_manager)
