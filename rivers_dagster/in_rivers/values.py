"""Reading the values that Dagster's IO managers keep."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import dagster as dg
import rivers as rs
from pydantic import PrivateAttr

from rivers_dagster.engines.dagster.hosted.execution import execute
from rivers_dagster.engines.dagster.hosted.instance import HostedInstance
from rivers_dagster.engines.dagster.hosted.jobs import Part
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.instance import Host
from rivers_dagster.host.partitions.definitions import key_texts
from rivers_dagster.host.runtime import Runtime
from rivers_dagster.in_rivers.batches import with_partition_tags
from rivers_dagster.in_rivers.model import StepFailed
from rivers_dagster.in_rivers.project import Address, Project, known

Configs = Mapping[str, Any] | None


@dataclass(frozen=True)
class Loader:
    project: Project | Address
    runtime: Runtime

    def __call__(
        self,
        key: str,
        partitions: Sequence[str] | None,
        reader: str,
        hint: Any,
        configs: Configs = None,
        metadata: Any = None,
    ) -> Any:
        """`configs` is the `resources` of the run config, which an IO manager is set up with."""
        project = self.project if isinstance(self.project, Project) else self.project.project()
        if project:
            return _load(self.runtime.host, project, key, partitions, hint, configs, metadata)
        return self.runtime.host.ask(
            _load_for_worker, self.project.token, key, partitions, hint, configs, metadata
        )


def _load_for_worker(
    host: Host,
    token: str,
    key: str,
    partitions: Sequence[str] | None,
    hint: Any,
    configs: Configs,
    metadata: Any,
) -> Any:
    return _load(host, known(token), key, partitions, hint, configs, metadata)


def _load(
    host: Host,
    project: Project,
    name: str,
    partitions: Sequence[str] | None,
    hint: Any,
    configs: Configs,
    metadata: Any,
) -> Any:
    """As the input of an asset, so that the IO manager gets the contexts that it expects."""
    key, taken = project.keys[name], []
    definition = project.repository.asset_graph.get(key).partitions_def
    mapping = (
        None if partitions is None else dg.SpecificPartitionsPartitionMapping(list(map(str, partitions)))
    )

    def take(value: Any) -> None:
        taken.append(value)

    take.__annotations__["value"] = hint or Any
    reader = dg.asset(
        take,
        name="rivers_dagster_reader",
        ins={"value": dg.AssetIn(key, metadata=metadata, partition_mapping=mapping)},
    )
    setting = project.jobs.default
    job = project.jobs.asset_job((Part(reader, frozenset(reader.keys)),), setting)
    tags = with_partition_tags({}, definition, partitions if partitions and len(partitions) == 1 else ())
    run = dg.DagsterRun(setting.name, str(uuid4()), run_config={"resources": configs or {}}, tags=tags)
    instance = HostedInstance(host)
    instance.history.reads_partition_versions = False
    outcome = execute(job, setting, project.repository, instance, run, lambda level, message: None)
    if not taken:
        raise StepFailed(f"Loading {name} failed. " + "\n".join(outcome.failures.values()))
    return taken[0]


class KeptByDagster(rs.BaseIOHandler):
    """Lets `load_node`, and rivers' own assets, read through the asset's Dagster IO manager."""

    _load: Loader = PrivateAttr()

    def load_input(self, context: rs.InputContext) -> Any:
        partitions = context.partition.keys if context.partition else None
        key, keys = self._load.runtime.host.ask(_in_dagster, context.asset_name, partitions)
        return self._load(key, keys, context.downstream_asset, context.type_hint)

    def handle_output(self, context: rs.OutputContext, obj: Any) -> None:
        raise RiversDagsterError(f"Only Dagster's IO manager writes {context.asset_name}.")


def _in_dagster(host: Host, name: str, keys: list[rs.PartitionKey] | None) -> tuple[str, list[str] | None]:
    """An asset's key, and its partition keys."""
    key = host.names.key(name)
    return key, None if keys is None else key_texts(host.catalog.nodes[key].partitions, keys)


def handler(loader: Loader) -> KeptByDagster:
    kept = KeptByDagster()
    kept._load = loader
    return kept
