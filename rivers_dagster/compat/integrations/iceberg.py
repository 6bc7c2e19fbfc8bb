"""The tables of dagster-iceberg, read and written by `rivers.io_handlers.iceberg`."""

import json
from importlib import import_module
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds
import rivers as rs
from pydantic import Field
from pyiceberg.exceptions import NoSuchTableError
from pyiceberg.table import Table
from rivers.io_handlers.iceberg import IcebergIOHandler, UpsertConfig

from rivers_dagster.compat.integrations.base import Integration, secret
from rivers_dagster.compat.integrations.frames import from_arrow, to_arrow
from rivers_dagster.compat.integrations.tables import partition_columns, table_name
from rivers_dagster.compat.resources.io_managers import InputContext, IOContext, IOManager, OutputContext
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.config import Config
from rivers_dagster.host.metadata import plain


class IcebergCatalogConfig(Config, extra="forbid", hide_input_in_errors=True):
    properties: dict[str, Any] = secret(...)
    partition_field_name_prefix: str = "part"


class PyArrowIcebergIOManager(Integration, IOManager):
    name: str
    config: IcebergCatalogConfig | None = None
    schema_: str | None = Field(None, alias="namespace")
    db_io_manager: Any = "default"
    """Dagster needed another one to load several partitions at once."""

    def handle_output(self, context: OutputContext, obj: Any) -> None:
        declared, table = context.definition_metadata, to_arrow(obj, context.step_key or context.name)
        given = {name: plain(value) for name, value in context.output_metadata.items()}
        mode = given.get("write_mode") or declared.get("write_mode", "overwrite")
        upsert = {**dict(declared.get("upsert_options", {})), **given.get("upsert_options", {})}
        handler, name, metadata = self._handler(
            context,
            context,
            mode=getattr(mode, "value", mode),
            upsert_config=UpsertConfig(**upsert),
            table_properties=declared.get("table_properties"),
        )
        try:
            _match_columns(handler.load_table(name), table.schema, declared.get("schema_update_mode"))
        except NoSuchTableError:
            context.log.info("Creating the table %s.%s.", handler.namespace, name)
        written = rs.OutputContext(name, metadata, context.stored.rivers_context)
        handler.handle_output(written, table)
        context.add_output_metadata(written.output_metadata or {})

    def load_input(self, context: InputContext) -> Any:
        handler, name, metadata = self._handler(context, context.upstream_output or context)
        if columns := context.definition_metadata.get("columns"):
            metadata["iceberg/columns"] = json.dumps(list(columns))
        table = handler.load_input(
            rs.InputContext(name, context.name, metadata, context.stored.rivers_context, pa.Table)
        )
        if context.has_asset_partitions and not context.asset_partition_keys:
            table = table.slice(0, 0)
        return from_arrow(ds.dataset(table), None, self._kind(context.dagster_type.typing_type), context.name)

    def _kind(self, hint: object) -> object:
        return hint

    def _handler(
        self, context: IOContext, output: IOContext, **settings: Any
    ) -> tuple[IcebergIOHandler, str, dict[str, str]]:
        """The handler, the table's name, and the metadata that tells the handler its partition columns."""
        namespace, name = table_name(context, output, self.schema_)
        properties = {
            key: str(value) for key, value in (self.config.properties if self.config else {}).items()
        }
        # The handler reads the settings that it is not given from the environment.
        unset = dict.fromkeys(("schema_mode", "snapshot_properties", "handler_config"))
        handler = IcebergIOHandler(
            namespace=namespace,
            catalog_name=self.name,
            catalog_properties=properties,
            **{**unset, "mode": "overwrite", **settings},
        )
        if not (stored := context.stored).partitions:
            return handler, name, {}
        columns = output.definition_metadata.get("partition_expr")
        partition_columns(stored.asset, stored.partitions, columns)
        return handler, name, {"iceberg/partition_expr": json.dumps(columns)}


class PandasIcebergIOManager(PyArrowIcebergIOManager):
    def _kind(self, hint: object) -> object:
        return import_module("pandas").DataFrame


class PolarsIcebergIOManager(PyArrowIcebergIOManager):
    reader_override: str | None = None
    """The port always reads through PyIceberg."""


def _match_columns(table: Table, wanted: pa.Schema, update_mode: str | None) -> None:
    """Dagster refuses other columns than the table's, unless told to update it. rivers takes fewer."""
    stored = table.schema().as_arrow().names
    if set(stored) == set(wanted.names):
        return
    if update_mode != "update":
        raise RiversDagsterError(
            f"The table {'.'.join(table.name())} has the columns {', '.join(stored)}, and the value has "
            f"{', '.join(wanted.names)}. To change it, set the metadata schema_update_mode to 'update'."
        )
    with table.update_schema() as update:
        for name in set(stored).difference(wanted.names):
            update.delete_column(name)
        update.union_by_name(wanted)
