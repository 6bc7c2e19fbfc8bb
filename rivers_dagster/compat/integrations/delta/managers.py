"""What the IO managers of dagster-deltalake and dagster-delta share: a table at `root/schema/name`."""

from enum import StrEnum
from typing import Any

from pydantic import Field

from rivers_dagster.compat.integrations.base import Integration, secret
from rivers_dagster.compat.integrations.delta.tables import DeltaRows
from rivers_dagster.compat.integrations.frames import from_arrow
from rivers_dagster.compat.integrations.tables import table_name
from rivers_dagster.compat.resources.io_managers import InputContext, IOContext, IOManager
from rivers_dagster.host.config import PermissiveConfig, resolved


class WriteMode(StrEnum):
    error = "error"
    append = "append"
    overwrite = "overwrite"
    ignore = "ignore"
    merge = "merge"
    create_or_replace = "create_or_replace"


class StorageConfig(PermissiveConfig, hide_input_in_errors=True):
    """Options for deltalake's object store, under that library's names."""

    def __repr_args__(self) -> list[tuple[str, str]]:
        """Any of them may be a secret."""
        return []

    def str_dict(self) -> dict[str, str]:
        return {
            name: str(value) for name, value in resolved(self) if value is not None and name != "provider"
        }


LocalConfig = S3Config = AzureConfig = GcsConfig = ClientConfig = StorageConfig


class DeltaLakeIOManager(Integration, IOManager):
    root_uri: str
    mode: WriteMode = WriteMode.overwrite
    storage_options: StorageConfig = secret(...)
    client_options: StorageConfig | None = None
    table_config: dict[str, str] | None = None
    schema_: str | None = Field(None, alias="schema")
    writer_properties: dict[str, str] | None = None

    def load_input(self, context: InputContext) -> Any:
        hint, declared = context.dagster_type.typing_type, context.definition_metadata
        rows = self._rows(context, context.upstream_output or context).read(self._version(context))
        return from_arrow(
            rows, declared.get("columns"), self._default_kind() if hint is Any else hint, context.name
        )

    def _default_kind(self) -> object:
        """What an input without an annotation is loaded as."""

    def _version(self, context: InputContext) -> int | None:
        return None

    def _table(self, context: IOContext, output: IOContext) -> tuple[str, str]:
        return table_name(context, output, self.schema_)

    def _rows(self, context: IOContext, output: IOContext) -> DeltaRows:
        options = self.storage_options.str_dict() | (self.client_options or StorageConfig()).str_dict()
        return DeltaRows(
            "/".join([self.root_uri.rstrip("/"), *self._table(context, output)]),
            options,
            context.stored if context.has_asset_key else None,
            output.definition_metadata.get("partition_expr"),
        )
