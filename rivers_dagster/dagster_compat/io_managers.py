"""IO managers that store assets where rivers' IO handlers stored them."""

from collections.abc import Mapping
from typing import Any

import dagster as dg
from pydantic_settings import BaseSettings

from rivers_dagster.dagster_compat.contexts import asset_metadata, downstream_asset, partition


class IOManager(BaseSettings, dg.IOManager):
    """An IO manager whose fields, as those of `rivers.BaseIOHandler`, may come from the environment."""


def io_manager(handler: Any) -> Any:
    """Let Dagster store assets through one of rivers' own handlers. An IO manager is returned as it is."""
    is_io_manager = handler is None or isinstance(handler, dg.IOManager | dg.ConfigurableIOManagerFactory)
    if is_io_manager:
        return handler
    import rivers as rs

    # Dagster's steps are separate processes, which share no memory.
    return (
        dg.FilesystemIOManager() if isinstance(handler, rs.InMemoryIOHandler) else HandlerIOManager(handler)
    )


class HandlerIOManager(dg.IOManager):
    def __init__(self, handler: Any) -> None:
        self.handler = handler

    def handle_output(self, context: dg.OutputContext, obj: Any) -> None:
        import rivers as rs

        name, metadata = context.asset_key.to_user_string(), text_metadata(context.definition_metadata)
        written = rs.OutputContext(name, metadata, _partition(context), _type_hint(context))
        self.handler.handle_output(written, obj)
        values = {key: value.raw_value() for key, value in (written.output_metadata or {}).items()}
        context.add_output_metadata(
            {key: value if isinstance(value, int | float) else str(value) for key, value in values.items()}
        )

    def load_input(self, context: dg.InputContext) -> Any:
        import rivers as rs

        name, metadata = context.asset_key.to_user_string(), text_metadata(asset_metadata(context))
        reading = rs.InputContext(
            name, downstream_asset(context), metadata, _partition(context), _type_hint(context)
        )
        return self.handler.load_input(reading)


def text_metadata(metadata: Mapping[str, Any] | None) -> dict[str, str]:
    values = {key: getattr(value, "value", value) for key, value in (metadata or {}).items()}
    return {
        key: value
        for key, value in values.items()
        if isinstance(value, str) and not key.startswith("dagster/")
    }


def _type_hint(context: dg.OutputContext | dg.InputContext) -> Any:
    hint = context.dagster_type.typing_type
    return None if hint is Any else hint


def _partition(context: dg.OutputContext | dg.InputContext) -> Any:
    import rivers as rs

    from rivers_dagster.engines.dagster.partitions import read_partitions
    from rivers_dagster.host.partitions.definitions import rivers_partitions

    found = partition(context)
    if found is None:
        return None
    keys = [
        rs.PartitionKey.multi(key.keys) if key.keys else rs.PartitionKey.single(key.text)
        for key in found.keys
    ]
    return rs.PartitionContext(list(keys), rivers_partitions(read_partitions(found.definition)))
