"""Reading the values that Dagster's IO managers keep."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast
from uuid import uuid4

import dagster as dg
import rivers as rs

from rivers_dagster.engines.dagster.hosted.execution import execute
from rivers_dagster.engines.dagster.hosted.instance import HostedInstance
from rivers_dagster.engines.dagster.hosted.jobs import DefinitionSubset
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.instance import Host
from rivers_dagster.host.partitions.definitions import key_texts
from rivers_dagster.host.runtime import Runtime
from rivers_dagster.host.steps.errors import StepFailed
from rivers_dagster.host.workers.definitions import SharedDefinitions
from rivers_dagster.in_rivers.partition_tags import with_partition_tags
from rivers_dagster.in_rivers.project import AdaptedProject

Configs = Mapping[str, Any] | None


@dataclass(frozen=True)
class ValueLoader:
    definitions: SharedDefinitions[AdaptedProject]

    def __call__(
        self,
        host: Host,
        key: str,
        partitions: Sequence[str] | None,
        hint: object,
        configs: Configs = None,
        metadata: Configs = None,
        manager: str | None = None,
    ) -> object:
        """`configs` is the `resources` of the run config. `manager` takes the place of the asset's own."""
        if (project := self.definitions.load()) is None:
            return host.ask(self, key, partitions, hint, configs, metadata, manager)
        return _load(host, project, key, partitions, hint, configs, metadata, manager)


def _load(
    host: Host,
    project: AdaptedProject,
    name: str,
    partitions: Sequence[str] | None,
    hint: object,
    configs: Configs,
    metadata: Configs,
    manager: str | None,
) -> object:
    """As the input of an asset, so that the IO manager gets the contexts that it expects."""
    key, taken = project.keys[name], []
    definition = project.repository.asset_graph.get(key).partitions_def
    mapping = (
        None if partitions is None else dg.SpecificPartitionsPartitionMapping(list(map(str, partitions)))
    )

    def take(value: object) -> None:
        taken.append(value)

    take.__annotations__["value"] = hint or Any
    reader = dg.asset(
        take,
        name="rivers_dagster_reader",
        ins={
            "value": dg.AssetIn(key, metadata=metadata, input_manager_key=manager, partition_mapping=mapping)
        },
    )
    setting = project.jobs.default
    job = project.jobs.asset_job((DefinitionSubset(reader, frozenset(reader.keys)),), setting)
    tags = with_partition_tags({}, definition, partitions if partitions and len(partitions) == 1 else ())
    run = dg.DagsterRun(setting.name, str(uuid4()), run_config={"resources": configs or {}}, tags=tags)
    instance = HostedInstance(host)
    instance.history.reads_partition_versions = False
    outcome = execute(job, setting, project.repository, instance, run, lambda level, message: None)
    if not taken:
        raise StepFailed(
            f"Loading {name} failed. " + "\n".join(f"{each}\n{each.traceback}" for each in outcome.failures)
        )
    return taken[0]


class DagsterValues(rs.BaseIOHandler):
    """Lets `load_node`, and rivers' own assets, read through the asset's Dagster IO manager."""

    rivers_dagster_source: object

    def load_input(self, context: rs.InputContext) -> object:
        load, runtime = cast(tuple[ValueLoader, Runtime], self.rivers_dagster_source)
        partitions = context.partition.keys if context.partition else None
        key, keys = runtime.host.ask(_in_dagster, context.asset_name, partitions)
        return load(runtime.host, key, keys, context.type_hint)

    def handle_output(self, context: rs.OutputContext, obj: object) -> None:
        raise RiversDagsterError(f"Only Dagster's IO manager writes {context.asset_name}.")


def _in_dagster(host: Host, name: str, keys: list[rs.PartitionKey] | None) -> tuple[str, list[str] | None]:
    """An asset's key, and its partition keys."""
    key = host.names.key(name)
    return key, None if keys is None else key_texts(host.catalog.nodes[key].partitions, keys)
