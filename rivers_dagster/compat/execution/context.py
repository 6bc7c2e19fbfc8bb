"""The context of a ported asset: rivers' own, with partition keys and windows as Dagster gave them."""

import logging
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import rivers as rs
from pydantic import BaseModel

from rivers_dagster.compat.definitions.definition_view import DefinitionView
from rivers_dagster.compat.definitions.nodes import PortedNode
from rivers_dagster.compat.resources.lifecycle import ProjectResources
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph.partitions import Partitions
from rivers_dagster.host.asset_keys import AssetKey, key
from rivers_dagster.host.instance import Host
from rivers_dagster.host.metadata import metadata as typed_metadata
from rivers_dagster.host.partitions.definitions import (
    MultiPartitionKey,
    definition_of,
    key_texts,
    rivers_key,
    time_window,
)
from rivers_dagster.host.partitions.windows import TimeWindow
from rivers_dagster.host.runs.run_requests import RunConfig
from rivers_dagster.host.steps.model import PartitionFailure
from rivers_dagster.host.triggers.requests import AssetEvent

if TYPE_CHECKING:
    from rivers_dagster.compat.execution.hooks import PortedHook


@dataclass(frozen=True)
class ExpectationResult:
    """Nothing acts on one in Dagster. Here it goes to the step's log."""

    success: bool
    label: str | None = None
    description: str | None = None
    metadata: Mapping[str, object] | None = None


LoggedEvent = AssetEvent | ExpectationResult


class KeyRange(NamedTuple):
    start: str
    end: str


class RunView(NamedTuple):
    run_id: str
    job_name: str
    tags: Mapping[str, str]
    run_config: RunConfig
    # rivers does not link a re-execution to its run, so only an automatic retry has these.
    parent_run_id: str | None = None
    root_run_id: str | None = None
    is_resume_retry: bool = False
    # As in Dagster, this is the run as it stood when the step began.
    is_finished: bool = False
    is_success: bool = False
    is_failure: bool = False
    is_failure_or_canceled: bool = False


@dataclass(frozen=True)
class AssetSlice:
    """The partitions of one asset that a step reads or writes."""

    asset: str
    partitions: Partitions | None
    keys: Sequence[str] = ()

    @property
    def key(self) -> str:
        if len(self.keys) != 1:
            raise RiversDagsterError(
                f"The step has {len(self.keys)} partitions of {self.asset}, so it has no one partition key."
            )
        return self.keys[0]

    @property
    def range(self) -> KeyRange:
        return KeyRange(self.keys[0], self.keys[-1]) if self.keys else KeyRange(self.key, self.key)

    @property
    def window(self) -> TimeWindow:
        if self.partitions is None:
            raise RiversDagsterError(f"{self.asset} has no partitions, so it has no time window.")
        return time_window(self.partitions, self.keys)

    @property
    def rivers_context(self) -> rs.PartitionContext | None:
        if not (self.partitions and self.keys):
            return None
        keys = [rivers_key(self.partitions, key) for key in self.keys]
        return rs.PartitionContext(keys, definition_of(self.partitions))


@dataclass
class AssetContext:
    rivers: rs.AssetExecutionContext[BaseModel | None]
    """rivers' own context. An attribute that is not defined here is looked up there."""
    nodes: Sequence[PortedNode]
    own: AssetSlice
    inputs: Mapping[str, AssetSlice]
    run: RunView
    instance: Host
    """For the methods on dynamic partitions and earlier materializations."""
    resources: SimpleNamespace
    pool: ProjectResources
    retry_number: int = 0
    config: Any = None
    op_config: Any = None
    op_name: str | None = None
    selected: Collection[str] = ()
    """The assets that this call is to produce."""
    selected_checks: Collection[tuple[str, str]] = ()
    """Those whose results it is to give, by asset key and name."""
    added_metadata: dict[str, dict[str, object]] = field(default_factory=dict)
    partition_metadata: dict[str, dict[str, dict[str, object]]] = field(default_factory=dict)
    """By asset and then by partition."""
    failed_partitions: list[PartitionFailure] = field(default_factory=list)
    logged_events: list[AssetEvent] = field(default_factory=list)
    hooks: Sequence["PortedHook"] = ()
    """Those of a graph asset and its job, which are called for each of its ops."""
    closing: ExitStack = field(default_factory=ExitStack)
    """It is closed when the function's attempt ends."""
    lent: Any = None
    """The Dagster context that the bridge has made of this one."""

    def __getattr__(self, name: str) -> Any:
        if name == "rivers":
            raise AttributeError(name)
        return getattr(self.rivers, name)

    @property
    def log(self) -> logging.Logger:
        return self.rivers.log

    @property
    def op_execution_context(self) -> Self:
        return self

    @property
    def dagster_run(self) -> RunView:
        return self.run

    @property
    def job_name(self) -> str:
        return self.run.job_name

    @property
    def job_def(self) -> SimpleNamespace:
        return SimpleNamespace(name=self.job_name)

    def get_step_execution_context(self) -> Self:
        return self

    @property
    def op(self) -> SimpleNamespace:
        return SimpleNamespace(name=self.op_name or AssetKey(self.rivers.asset_name).to_python_identifier())

    op_def = op

    @property
    def assets_def(self) -> DefinitionView:
        return DefinitionView(self.nodes)

    @property
    def run_config(self) -> RunConfig:
        """With what a launch in rivers has set, in Dagster's layout."""
        written = self.run.run_config
        ops = dict(written.get("ops", {}))
        for name, values in self.instance.launched_config(self.rivers.run_id or "").items():
            entry = ops.get(name, {})
            ops[name] = {**entry, "config": {**entry.get("config", {}), **values}}
        return {**written, "ops": ops} if ops else written

    @property
    def run_tags(self) -> Mapping[str, str]:
        return self.run.tags

    def has_tag(self, key: str) -> bool:
        return key in self.run.tags

    def get_tag(self, key: str) -> str | None:
        return self.run.tags.get(key)

    @property
    def asset_key(self) -> AssetKey:
        return AssetKey(self.node().key)

    @property
    def selected_asset_keys(self) -> set[AssetKey]:
        return set(map(AssetKey, self.selected))

    @property
    def selected_output_names(self) -> set[str]:
        selected = self.selected_asset_keys
        return {node.output_name for node in self.nodes if node.key in selected}

    def asset_partitions_def_for_output(self, output_name: str = "result") -> rs.PartitionsDefinition | None:
        return self.assets_def.partitions_def

    def asset_key_for_output(self, output_name: str = "result") -> AssetKey:
        return AssetKey(self.node(output_name).key)

    def asset_key_for_input(self, input_name: str) -> AssetKey:
        return AssetKey(self.inputs[input_name].asset)

    @property
    def has_partition_key(self) -> bool:
        return len(self.own.keys) == 1 or self._key_of_run is not None

    @property
    def has_partition_key_range(self) -> bool:
        return len(self.own.keys) > 1

    @property
    def partition_key(self) -> str:
        return self._key_of_run or self.own.key

    @property
    def multi_partition_key(self) -> str:
        if not isinstance(self.partition_key, MultiPartitionKey):
            raise RiversDagsterError(f"The partitions of {self.own.asset} do not have two dimensions.")
        return self.partition_key

    @property
    def _key_of_run(self) -> str | None:
        """An asset with no partitions still sees the key of a partitioned job."""
        return None if self.own.partitions else self.run.tags.get("dagster/partition")

    @property
    def partition_keys(self) -> list[str]:
        return list(self.own.keys)

    @property
    def partition_key_range(self) -> KeyRange:
        return self.own.range

    asset_partition_key_range = partition_key_range

    def asset_partition_key_range_for_output(self, output_name: str = "result") -> KeyRange:
        return self.own.range

    def asset_partition_key_range_for_input(self, input_name: str) -> KeyRange:
        return self.inputs[input_name].range

    @property
    def partition_time_window(self) -> TimeWindow:
        return self.own.window

    def asset_partition_key_for_output(self, output_name: str = "result") -> str:
        return self.own.key

    def asset_partition_keys_for_output(self, output_name: str = "result") -> list[str]:
        return list(self.own.keys)

    def asset_partitions_time_window_for_output(self, output_name: str = "result") -> TimeWindow:
        return self.own.window

    def asset_partition_key_for_input(self, input_name: str) -> str:
        return self.inputs[input_name].key

    def asset_partition_keys_for_input(self, input_name: str) -> list[str]:
        return list(self.inputs[input_name].keys)

    def asset_partitions_time_window_for_input(self, input_name: str) -> TimeWindow:
        return self.inputs[input_name].window

    def add_output_metadata(self, metadata: Mapping[str, object], output_name: str | None = None) -> None:
        self.added_metadata.setdefault(self.node(output_name).key, {}).update(typed_metadata(metadata))

    def add_asset_metadata(
        self, metadata: Mapping[str, object], asset_key: object = None, partition_key: str | None = None
    ) -> None:
        asset = self.node(key(asset_key) if asset_key else None).key
        if not partition_key:
            self.add_output_metadata(metadata, asset)
        elif partition_key in self.own.keys:
            by_partition = self.partition_metadata.setdefault(asset, {})
            by_partition.setdefault(partition_key, {}).update(typed_metadata(metadata))
        else:
            raise RiversDagsterError(f"{partition_key} is not a partition that this step was run for.")

    def log_event(self, event: LoggedEvent) -> None:
        if isinstance(event, ExpectationResult):
            self.log.info("%s", event)
        else:
            self.logged_events.append(event)

    def mark_partition_failed(self, partition_key: rs.PartitionKey, error: str) -> None:
        keys = key_texts(self.own.partitions, [partition_key]) if self.own.partitions else []
        if not keys or not set(keys) <= set(self.own.keys):
            raise RiversDagsterError(f"{partition_key} is not a partition that this step was run for.")
        self.failed_partitions += (PartitionFailure(key, error) for key in keys)

    def node(self, name: str | None = None) -> PortedNode:
        """The output with this name or key, or the only one."""
        if len(self.nodes) == 1 and name in (None, "result"):
            return self.nodes[0]
        for node in self.nodes:
            if name in (node.output_name, node.key):
                return node
        names = ", ".join(node.output_name for node in self.nodes)
        raise RiversDagsterError(f"{self.rivers.asset_name} has no output {name!r}. Name one of: {names}.")
