"""Reading and writing the partitions of one Delta table."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds
import rivers as rs
from deltalake import CommitProperties, DeltaTable, WriterProperties
from pyarrow.parquet import filters_to_expression
from rivers.io_handlers.delta import MergeConfig
from rivers.io_handlers.delta.base import DeltaWriteRequest
from rivers.io_handlers.delta.pyarrow import PyArrowTypeHandler

from rivers_dagster.compat.execution.context import AssetSlice
from rivers_dagster.compat.integrations.tables import partition_columns, partition_groups
from rivers_dagster.compat.resources.io_managers import OutputContext
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph.partitions import Partitions, TimeWindows
from rivers_dagster.host.partitions.definitions import time_window

Filter = tuple[str, str, Any]
"""A column, an operator and a value."""


@dataclass(frozen=True)
class DeltaRows:
    """The part of a table that a step reads or writes."""

    uri: str
    storage_options: dict[str, str]
    stored: AssetSlice | None = None
    """None for the whole table."""
    columns_by_dimension: str | Mapping[str, str] | None = None

    @property
    def _columns(self) -> list[str]:
        stored = self.stored
        if not (stored and stored.partitions):
            return []
        return partition_columns(stored.asset, stored.partitions, self.columns_by_dimension)

    def read(self, version: int | None = None) -> ds.Dataset:
        """Not with rivers' reader: it gives text as string views, on which most of Arrow fails."""
        rows = DeltaTable(self.uri, version, self.storage_options).to_pyarrow_dataset()
        if not self._columns:
            return rows
        filters = self._filters(rows.schema)
        return rows.filter(filters_to_expression(filters) if filters else ds.scalar(False))

    def write(
        self,
        context: OutputContext,
        table: pa.Table,
        mode: Any,
        *,
        schema_mode: Any = None,
        partition_by: list[str] | None = None,
        predicate: str | None = None,
        configuration: Mapping[str, str] | None = None,
        writer_properties: WriterProperties | None = None,
        commit_properties: CommitProperties | None = None,
        merge: MergeConfig | None = None,
    ) -> None:
        columns = self._columns or partition_by or None
        if self._columns and mode in ("overwrite", "merge"):
            predicate = self._predicate(
                table.schema, f"{merge.target_alias}." if merge and mode == "merge" else ""
            )
        if mode == "merge" and not DeltaTable.is_deltatable(self.uri, self.storage_options):
            self.write(context, table.slice(0, 0), "ignore", configuration=configuration)
        request = DeltaWriteRequest(
            table_uri=self.uri,
            table_name=context.asset_key.path[-1] if context.has_asset_key else context.name,
            delta_write_mode=mode,
            schema_mode=schema_mode,
            predicate=predicate,
            partition_by=columns,
            table_configuration=dict(configuration) if configuration else None,
            writer_properties=writer_properties,
            commit_properties=commit_properties,
            merge_config=merge,
            merge_predicate_override=None,
            storage_options=self.storage_options,
        )
        written = rs.OutputContext(context.step_key or context.name)
        PyArrowTypeHandler().handle_output(written, table, request)
        context.add_output_metadata(written.output_metadata or {})

    def _filters(self, schema: pa.Schema) -> list[list[Filter]]:
        """A row is in these partitions if it passes all filters of any one list."""
        assert self.stored and self.stored.partitions
        if missing := [column for column in self._columns if column not in schema.names]:
            raise RiversDagsterError(f"{self.stored.asset} has no column {missing[0]!r} for its partitions.")
        return [
            [
                one
                for column, (partitions, keys) in zip(self._columns, group, strict=True)
                for one in _filters(schema.field(column), partitions, keys)
            ]
            for group in partition_groups(self.stored.partitions, self.stored.keys)
            if self.stored.keys
        ]

    def _predicate(self, schema: pa.Schema, prefix: str) -> str:
        def test(column: str, operator: str, value: object) -> str:
            return f"{prefix}`{column.replace('`', '``')}` {operator} {_literal(value)}"

        groups = (" AND ".join(test(*one) for one in group) for group in self._filters(schema))
        return f"({' OR '.join(groups)})"


def _filters(column: pa.Field, partitions: Partitions, keys: list[str]) -> list[Filter]:
    if not (isinstance(partitions, TimeWindows) and pa.types.is_temporal(column.type)):
        return [(column.name, "in", list(map(int if pa.types.is_integer(column.type) else str, keys)))]
    # As in Dagster, a window's own clock times are compared, whatever its time zone.
    start, end = (moment.replace(tzinfo=None) for moment in time_window(partitions, keys))
    bounds: tuple[date, date] = start, end
    if pa.types.is_date(column.type):
        bounds = start.date(), max(end.date(), start.date() + timedelta(days=1))
    start_value, end_value = (pa.scalar(bound, column.type).as_py() for bound in bounds)
    return [(column.name, ">=", start_value), (column.name, "<", end_value)]


def _literal(value: object) -> str:
    if isinstance(value, list):
        return f"({', '.join(map(_literal, value))})"
    text = value.isoformat() if isinstance(value, datetime) else str(value)
    return text if isinstance(value, int) else "'" + text.replace("'", "''") + "'"
