"""`materialize`, as Dagster's tests and scripts call it."""

from collections.abc import Iterable, Mapping
from typing import Any

from rivers_dagster.compat.definitions.bundle import Bundle
from rivers_dagster.compat.definitions.checks import Check
from rivers_dagster.compat.definitions.repository import read_placed
from rivers_dagster.compat.resources.io_managers import InputContext, IOManager, OutputContext
from rivers_dagster.compat.testing.instance import Instance
from rivers_dagster.compat.testing.runs import ExecuteInProcessResult, execute
from rivers_dagster.compat.testing.views import unwrapped
from rivers_dagster.host.runs.jobs import asset_job


def materialize(
    assets: Iterable[object],
    run_config: Any = None,
    instance: Instance | None = None,
    resources: Mapping[str, object] | None = None,
    partition_key: str | None = None,
    raise_on_error: bool = True,
    tags: Mapping[str, str] | None = None,
    selection: object = None,
) -> ExecuteInProcessResult:
    bundle = Bundle(assets=unwrapped(list(assets)), resources=resources)
    job = asset_job("ephemeral_asset_job", unwrapped(selection))
    return execute(bundle, job, run_config, instance, partition_key, raise_on_error, tags)


class InMemoryIOManager(IOManager):
    """Only for a run in this process, whose steps all get this one object."""

    def __init__(self) -> None:
        self._values: dict[tuple[str, ...], object] = {}

    def handle_output(self, context: OutputContext, obj: object) -> None:
        self._values[tuple(context.get_asset_identifier())] = obj

    def load_input(self, context: InputContext) -> object:
        return self._values[tuple(context.get_asset_identifier())]


def materialize_to_memory(
    assets: Iterable[object],
    run_config: Any = None,
    instance: Instance | None = None,
    resources: Mapping[str, object] | None = None,
    **options: Any,
) -> ExecuteInProcessResult:
    """Every IO manager is replaced by one that keeps the values in memory."""
    assets = unwrapped(list(assets))
    nodes = (node for each in assets if not isinstance(each, Check) for node in read_placed(each, ()).nodes)
    managers = dict.fromkeys(
        ("io_manager", *(node.io for node in nodes if isinstance(node.io, str))), InMemoryIOManager()
    )
    return materialize(assets, run_config, instance, {**(resources or {}), **managers}, **options)
