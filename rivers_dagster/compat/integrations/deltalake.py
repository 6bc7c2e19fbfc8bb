"""The Delta tables of dagster-deltalake, and of its pandas and Polars packages."""

from importlib import import_module
from typing import Any

from deltalake import CommitProperties, WriterProperties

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
from rivers_dagster.compat.resources.io_managers import OutputContext

__all__ = [
    "AzureConfig",
    "ClientConfig",
    "DeltaLakePandasIOManager",
    "DeltaLakePolarsIOManager",
    "DeltaLakePyarrowIOManager",
    "GcsConfig",
    "LocalConfig",
    "S3Config",
    "WriteMode",
]


class DeltaLakePyarrowIOManager(DeltaLakeIOManager):
    overwrite_schema: bool = False
    writer_engine: str = "pyarrow"
    """Dagster no longer reads it."""
    custom_metadata: dict[str, str] | None = None

    def handle_output(self, context: OutputContext, obj: Any) -> None:
        """As in Dagster, `table_config` is not applied."""
        declared, writer = context.definition_metadata, self.writer_properties
        custom = declared.get("custom_metadata") or self.custom_metadata
        self._rows(context, context).write(
            context,
            to_arrow(obj, context.step_key or context.name),
            WriteMode(declared.get("mode") or self.mode).value,
            schema_mode="overwrite" if declared.get("overwrite_schema") or self.overwrite_schema else None,
            writer_properties=WriterProperties(**writer) if writer else None,
            commit_properties=CommitProperties(custom_metadata=custom) if custom else None,
        )


class DeltaLakePandasIOManager(DeltaLakePyarrowIOManager):
    def _default_kind(self) -> object:
        return import_module("pandas").DataFrame


class DeltaLakePolarsIOManager(DeltaLakePyarrowIOManager):
    def _default_kind(self) -> object:
        return import_module("polars").DataFrame
