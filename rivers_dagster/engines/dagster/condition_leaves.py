"""The custom Dagster condition that evaluates a leaf as rivers does.

It finds the partitions and the kind of its asset when it runs, so it needs no facts about the graph.
"""

import json
from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import Any

import dagster as dg
from dagster._core.definitions.declarative_automation.operators import EntityMatchesCondition
from dagster._core.definitions.events import AssetKeyPartitionKey

from rivers_dagster.conditions import Condition, Op
from rivers_dagster.conditions.names import rivers_name
from rivers_dagster.cron.ticks import timetable
from rivers_dagster.engine import Engine
from rivers_dagster.engines.dagster.condition_history import history

Subset = Any
"""Dagster's `EntitySubset`."""


class RiversLeaf(dg.AutomationCondition[Any]):
    def __init__(self, leaf: Condition) -> None:
        self.leaf = leaf

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RiversLeaf) and self.leaf == other.leaf

    def __hash__(self) -> int:
        return hash(self.leaf)

    def __repr__(self) -> str:
        return f"RiversLeaf({rivers_name(self.leaf)})"

    @property
    def name(self) -> str:
        return f"{rivers_name(self.leaf)}, as in rivers"

    @property
    def requires_cursor(self) -> bool:
        return self.leaf.op in (Op.EXECUTION_FAILED, Op.NEWLY_UPDATED, Op.DATA_VERSION_CHANGED)

    def evaluate(self, context: dg.AutomationContext[Any]) -> dg.AutomationResult[Any]:
        if context.candidate_subset.is_empty and not self.requires_cursor:
            return dg.AutomationResult(context, context.get_empty_subset())
        evaluation = _Evaluation(context, self.leaf)
        value = getattr(evaluation, self.leaf.op.value)()
        if isinstance(value, bool):
            subset = context.candidate_subset if value else context.get_empty_subset()
        else:
            subset = context.candidate_subset.compute_intersection(value)
        return dg.AutomationResult(context, subset, cursor=evaluation.cursor)


def _hops(context: Any) -> int:
    """How many dep operators lie between the root and this node."""
    parent = context.parent_context
    return 0 if parent is None else _hops(parent) + isinstance(parent.condition, EntityMatchesCondition)


def _tag(record: dg.EventLogRecord | None, name: str) -> str | None:
    event = record and (record.asset_materialization or record.asset_observation)
    return (event.tags or {}).get(name) if event else None


class _Evaluation:
    """One leaf on one asset. A method named for an `Op` returns a subset, or one answer for all of it."""

    def __init__(self, context: Any, leaf: Condition) -> None:
        self.context, self.leaf, self.history = context, leaf, history(context)
        self.view = context.asset_graph_view
        self.key, self.root = context.key, context.root_context.key
        self.hops = _hops(context)
        partitioned = self.history.is_partitioned(self.key) and self.history.is_partitioned(self.root)
        self.by_partition = partitioned and self.hops <= 1
        self.cursor: str | None = None

    def of(self, partitions: Iterable[str | None]) -> Subset | bool:
        """These partitions or, where rivers sees the asset as one whole, whether there are any."""
        if not self.by_partition:
            return bool(list(partitions))
        pairs = {AssetKeyPartitionKey(self.key, partition) for partition in partitions if partition}
        return self.view.get_asset_subset_from_asset_partitions(self.key, pairs, validate_existence=True)

    def lifted(self, subset: Subset | None) -> Subset | bool:
        if subset is None or subset.is_empty:
            return False
        return subset if self.by_partition else True

    def missing(self) -> Subset | bool:
        latest = self.history.latest(self.key)
        if latest is None or latest.asset_materialization is None:
            return True
        updated = self.by_partition and self.of(self.history.updates(self.key))
        return updated and self.context.candidate_subset.compute_difference(updated)

    def run_in_progress(self) -> Subset | bool:
        """rivers does not see which partitions of a dep are running."""
        return not (self.hops and self.by_partition) and self.of(self.history.running.get(self.key, ()))

    def execution_failed(self) -> Subset | bool:
        failed, self.cursor = self.history.failures(self.key, self.context.cursor)
        return self.of(failed)

    def newly_requested(self) -> Subset | bool:
        return self.lifted(self.context.get_previous_requested_subset(self.key))

    def initial_evaluation(self) -> bool:
        return self.context.previous_evaluation_time is None

    def since_last_handled(self) -> bool:
        requested = self.context.get_previous_requested_subset(self.root)
        return requested is None or requested.is_empty

    def will_be_requested(self) -> Subset | bool:
        return self.lifted(self.context.request_subsets_by_key.get(self.key))

    def code_version_changed(self) -> bool:
        version = self.view.asset_graph.get(self.key).code_version
        return version is not None and version != _tag(self.history.latest(self.key), "dagster/code_version")

    def data_version_changed(self) -> bool:
        """Against the previous tick or, for a dep with no condition, the last one that requested the root."""
        current = _tag(self.history.latest(self.key), "dagster/data_version")
        baseline, previous = json.loads(self.context.cursor) if self.context.cursor else (current, current)
        if self.view.asset_graph.get(self.key).automation_condition or not self.since_last_handled():
            baseline = previous
        self.cursor = json.dumps([baseline, current])
        return current is not None and current != baseline

    def cron_tick_passed(self) -> bool:
        previous = self.context.previous_evaluation_time
        tick = timetable(self.leaf.cron or "", self.leaf.timezone, Engine.RIVERS).latest(
            self.context.evaluation_time.timestamp()
        )
        return previous is not None and tick is not None and tick > previous.timestamp()

    def in_latest_time_window(self) -> Subset | bool:
        """rivers looks back from the start of the latest window, and selects none of other partitions."""
        definition = self.context.partitions_def
        if not self.by_partition or not isinstance(definition, dg.TimeWindowPartitionsDefinition):
            return not self.by_partition
        last = definition.get_last_partition_window()
        if last is None:
            return False
        reach = min(self.leaf.lookback or timedelta(), last.start - definition.start)
        return self.view.compute_latest_time_window_subset(self.key, reach + (last.end - last.start))

    def ran_with_root(self) -> Subset | bool:
        def has_root(run: dg.DagsterRun) -> bool:
            return self.history.has_asset(run, self.root)

        return self.key != self.root and self.last_run_matches(has_root)

    def last_run_has_tags(self) -> Subset | bool:
        def has_tags(run: dg.DagsterRun) -> bool:
            has_keys = all(key in run.tags for key in self.leaf.tag_keys)
            return has_keys and all(run.tags.get(key) == value for key, value in self.leaf.tag_values)

        return self.last_run_matches(has_tags)

    def last_run_matches(self, matches: Callable[[dg.DagsterRun], bool]) -> Subset | bool:
        candidates = self.context.candidate_subset
        partitions = candidates.expensively_compute_partition_keys() if self.by_partition else [None]
        runs = self.history.last_runs(self.key, partitions)
        return self.of(partition for partition, run in runs.items() if matches(run))

    def newly_updated(self) -> Subset | bool:
        if self.key == self.root and not (self.hops and self.by_partition):
            if self.context.previous_evaluation_time is None:
                return False
            seen = self.context.previous_max_storage_id or 0
            until = self.context.max_storage_id or 0
            return self.of(each for each, at in self.history.updates(self.key).items() if seen < at <= until)
        failed, self.cursor = self.history.failures(self.root, self.context.cursor)
        latest = self.history.latest(self.key)
        if latest is None or self.context.candidate_subset.is_empty:
            return False
        attempts = self.history.updates(self.root) | failed
        if not self.by_partition:
            return latest.storage_id > min(attempts.values(), default=0)
        floor = self.floors(attempts)
        return self.of(
            each for each, at in self.history.updates(self.key).items() if each and at > floor(each)
        )

    def floors(self, attempts: dict[str | None, int]) -> Callable[[str], float]:
        """For a partition of the dep: the oldest attempt among the root's partitions that read it."""
        mapping = self.view.asset_graph.get_partition_mapping(self.root, self.key)
        if isinstance(mapping, dg.AllPartitionMapping):
            oldest = min(attempts.values(), default=0)
            return lambda partition: oldest
        in_step = isinstance(mapping, dg.TimeWindowPartitionMapping) and not (
            mapping.start_offset or mapping.end_offset
        )
        same_keys = self.context.partitions_def == self.context.root_context.partitions_def
        if isinstance(mapping, dg.IdentityPartitionMapping) or (in_step and same_keys):
            return lambda partition: attempts.get(partition, 0)

        def floor(partition: str) -> float:
            one: Any = self.of([partition])
            readers = one.compute_mapped_subset(
                self.root, direction="down"
            ).expensively_compute_partition_keys()
            return min((attempts.get(reader, 0) for reader in readers), default=float("inf"))

        return floor
