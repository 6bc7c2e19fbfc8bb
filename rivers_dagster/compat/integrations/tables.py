"""IO managers that keep a table for each asset, and replace the rows of the partitions that are written."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import prod
from typing import Any, ClassVar, get_origin

from rivers_dagster.compat.resources.io_managers import InputContext, IOContext, IOManager, OutputContext
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph.partitions import MultiKeys, Partitions, TimeWindows
from rivers_dagster.host.metadata import MetadataValue, table_column, table_schema
from rivers_dagster.host.partitions.definitions import split_key, time_window


@dataclass(frozen=True)
class Rows:
    """The part of a table that a step reads or writes. Names and `partition_expr` are SQL, as written."""

    schema: str
    table: str
    columns: Sequence[str]
    condition: str | None

    def select(self, table: str) -> str:
        return f"SELECT {', '.join(self.columns) or '*'} FROM {table}{self._where}"

    def delete(self, table: str) -> str:
        return f"DELETE FROM {table}{self._where}"

    @property
    def _where(self) -> str:
        return f" WHERE\n{self.condition}" if self.condition else ""


@dataclass
class TableIOManager(IOManager):
    """A subclass writes and reads one kind of data frame."""

    frame: ClassVar[type[Any]]
    storage_kind: ClassVar[str]

    database: str
    schema: str | None

    @abstractmethod
    def name(self, rows: Rows) -> str:
        """The table, as a query names it."""

    @abstractmethod
    def replace(self, rows: Rows, frame: Any) -> None: ...

    @abstractmethod
    def read(self, rows: Rows) -> Any: ...

    def handle_output(self, context: OutputContext, obj: Any) -> None:
        self._require(type(obj), f"store {context.name}", " An asset that stores nothing needs `-> None`.")
        rows = self._rows(context, context)
        if 0 in obj.shape:
            context.log.warning("The data frame is empty, so no row is written and no table is made.")
        self.replace(rows, obj)
        columns = [
            table_column(str(name), str(kind)) for name, kind in zip(obj.columns, obj.dtypes, strict=True)
        ]
        context.add_output_metadata(
            {
                f"dagster/{'partition_' * context.has_partition_key}row_count": len(obj),
                "dagster/storage_kind": self.storage_kind,
                "dagster/table_name": f"{self.database}.{rows.schema}.{rows.table}",
                "dataframe_columns": MetadataValue.table_schema(table_schema(columns)),
                "Query": rows.select(self.name(rows)),
            }
        )

    def load_input(self, context: InputContext) -> Any:
        if (hint := context.dagster_type.typing_type) is not Any:
            self._require(get_origin(hint) or hint, f"load {context.name}")
        if context.has_asset_partitions and not context.asset_partition_keys:
            return self.frame()
        return self.read(self._rows(context, context.upstream_output or context))

    def _require(self, kind: Any, action: str, advice: str = "") -> None:
        if not (isinstance(kind, type) and issubclass(kind, self.frame)):
            wanted = f"{self.frame.__module__.partition('.')[0]}.{self.frame.__name__}"
            given = getattr(kind, "__name__", kind)
            raise RiversDagsterError(f"Cannot {action} as {given}: the IO manager takes a {wanted}.{advice}")

    def _rows(self, context: IOContext, output: IOContext) -> Rows:
        declared = output.definition_metadata or {}
        schema, table = table_name(context, output, self.schema)
        columns = (context.definition_metadata or {}).get("columns") or ()
        if not (context.has_asset_key and context.has_asset_partitions):
            return Rows(schema, table, columns, None)
        stored = context.stored
        assert stored.partitions
        expressions = partition_columns(stored.asset, stored.partitions, declared.get("partition_expr"))
        return Rows(schema, table, columns, _condition(stored.partitions, expressions, stored.keys))


def table_name(context: IOContext, output: IOContext, default_schema: str | None) -> tuple[str, str]:
    """The schema and the table in which Dagster's database IO managers keep a value."""
    declared = output.definition_metadata or {}
    # An op of a bridged job has no asset key.
    path = context.asset_key.path if context.has_asset_key else [declared.get("table", output.name)]
    return declared.get("schema") or default_schema or ["public", *path][-2], path[-1]


def partition_columns(asset: str, partitions: Partitions, written: Any) -> list[str]:
    """One for each dimension."""
    if isinstance(partitions, MultiKeys):
        wanted: Any = {name: "..." for name, _ in partitions.dimensions}
        if isinstance(written, Mapping) and written.keys() >= wanted.keys():
            return [written[name] for name in wanted]
    elif isinstance(written, str):
        return [written]
    else:
        wanted = "..."
    raise RiversDagsterError(
        f"{asset} has partitions, so its metadata must name their column: {{'partition_expr': {wanted!r}}}."
    )


def partition_groups(partitions: Partitions, keys: Sequence[str]) -> list[list[tuple[Partitions, list[str]]]]:
    """The partitions in groups, each of which is all combinations of an unbroken range in each dimension."""
    if isinstance(partitions, MultiKeys):
        split = [split_key(partitions, key).keys_by_dimension for key in keys]
        dimensions = [
            (part, list(dict.fromkeys(one[name] for one in split))) for name, part in partitions.dimensions
        ]
    else:
        dimensions = [(partitions, list(keys))]
    if prod(len(some) for _, some in dimensions) != len(keys) or any(_has_gap(*one) for one in dimensions):
        return [group for key in keys for group in partition_groups(partitions, [key])]
    return [dimensions]


def _condition(partitions: Partitions, expressions: Sequence[str], keys: Sequence[str]) -> str:
    """Matches the rows of these partitions and of no others, even if there are gaps between them."""
    tests = [
        " AND\n".join(_test(column, *one) for column, one in zip(expressions, group, strict=True))
        for group in partition_groups(partitions, keys)
    ]
    return tests[0] if len(tests) == 1 else " OR\n".join(f"({test})" for test in tests)


def _has_gap(partitions: Partitions, keys: Sequence[str]) -> bool:
    if not isinstance(partitions, TimeWindows):
        return False
    spans = sorted([moment.timestamp() for moment in time_window(partitions, [key])] for key in keys)
    return any(earlier[1] != later[0] for earlier, later in pairwise(spans))


def _test(column: str, partitions: Partitions, keys: Sequence[str]) -> str:
    if isinstance(partitions, TimeWindows):
        start, end = (f"{moment:%Y-%m-%d %H:%M:%S}" for moment in time_window(partitions, keys))
        return f"{column} >= '{start}' AND {column} < '{end}'"
    texts = ", ".join("'" + key.replace("'", "''") + "'" for key in keys)
    return f"{column} in ({texts})"
