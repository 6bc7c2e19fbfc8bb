"""The Delta tables of the community's dagster-delta, which can also merge."""

from enum import StrEnum
from importlib import import_module
from typing import Any

from deltalake import CommitProperties, WriterProperties
from rivers.io_handlers import delta as rivers_delta

from rivers_dagster.compat.integrations.delta.managers import (
    AzureConfig,
    ClientConfig,
    DeltaLakeIOManager,
    GcsConfig,
    LocalConfig,
    S3Config,
    WriteMode,
)
from rivers_dagster.compat.integrations.frames import to_arrow
from rivers_dagster.compat.resources.io_managers import InputContext, IOContext, OutputContext
from rivers_dagster.host.config import Config
from rivers_dagster.host.metadata import plain

__all__ = [
    "AzureConfig",
    "ClientConfig",
    "DeltaLakePolarsIOManager",
    "DeltaLakePyarrowIOManager",
    "GcsConfig",
    "LocalConfig",
    "MergeConfig",
    "MergeType",
    "S3Config",
    "SchemaMode",
    "WriteMode",
]


class SchemaMode(StrEnum):
    overwrite = "overwrite"
    merge = "merge"


class MergeType(StrEnum):
    deduplicate_insert = "deduplicate_insert"
    update_only = "update_only"
    upsert = "upsert"
    replace_delete_unmatched = "replace_and_delete_unmatched"


class MergeConfig(Config, extra="forbid", hide_input_in_errors=True):
    merge_type: MergeType
    predicate: str | None = None
    source_alias: str | None = None
    target_alias: str | None = None
    error_on_type_mismatch: bool = True

    def for_rivers(self, predicate: str | None) -> rivers_delta.MergeConfig:
        given = {**dict(self), "merge_type": self.merge_type.name, "predicate": predicate or self.predicate}
        return rivers_delta.MergeConfig(**{name: value for name, value in given.items() if value is not None})


class DeltaLakePyarrowIOManager(DeltaLakeIOManager):
    schema_mode: SchemaMode | None = None
    merge_config: MergeConfig | None = None
    commit_properties: dict[str, Any] | None = None
    parquet_read_options: dict[str, Any] | None = None
    """dagster-delta no longer reads it."""

    def handle_output(self, context: OutputContext, obj: Any) -> None:
        def setting(name: str) -> Any:
            written = context.output_metadata.get(name, context.definition_metadata.get(name))
            return plain(written) or getattr(self, name, None)

        mode, schema_mode = WriteMode(setting("mode")), setting("schema_mode")
        writer, commit = setting("writer_properties"), setting("commit_properties")
        merge = self.merge_config if mode is WriteMode.merge else None
        table = to_arrow(obj, context.step_key or context.name)
        self._rows(context, context).write(
            context,
            table.slice(0, 0) if mode is WriteMode.create_or_replace else table,  # that one writes no rows
            mode.value,
            schema_mode=schema_mode and SchemaMode(schema_mode).value,
            configuration=context.definition_metadata.get("table_configuration", {})
            | (self.table_config or {}),
            writer_properties=WriterProperties(**writer) if writer else None,
            commit_properties=CommitProperties(**commit) if commit else None,
            merge=merge.for_rivers(setting("merge_predicate")) if merge else None,
        )

    def _table(self, context: IOContext, output: IOContext) -> tuple[str, str]:
        schema, name = super()._table(context, output)
        return schema, output.definition_metadata.get("root_name") or name


class DeltaLakePolarsIOManager(DeltaLakePyarrowIOManager):
    def load_input(self, context: InputContext) -> Any:
        frame, predicate = super().load_input(context), context.definition_metadata.get("predicate")
        return frame.sql(f"SELECT * FROM self WHERE {predicate}") if predicate else frame

    def _default_kind(self) -> object:
        return import_module("polars").DataFrame

    def _version(self, context: InputContext) -> int | None:
        version: int | None = context.definition_metadata.get("table_version")
        return version
