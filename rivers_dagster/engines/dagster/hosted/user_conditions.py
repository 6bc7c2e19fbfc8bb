"""A project's own `AutomationCondition` subclasses, which only Dagster can evaluate."""

import asyncio
import time
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import dagster as dg
from dagster._core.definitions.asset_daemon_cursor import AssetDaemonCursor
from dagster._core.definitions.declarative_automation.automation_condition_evaluator import (
    AutomationConditionEvaluator,
)
from dagster._core.definitions.declarative_automation.serialized_objects import AutomationConditionCursor
from dagster._core.definitions.partitions.context import partition_loading_context

from rivers_dagster.conditions import Condition
from rivers_dagster.engines.dagster.hosted.instance import HostedInstance
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.evaluation.dagster.daemon import DagsterDaemon
from rivers_dagster.evaluation.dagster.record import CheckRecord, DagsterRecord
from rivers_dagster.host.automation.jobs import job_name
from rivers_dagster.host.instance import Host


class UserConditions:
    """Gives each such node a real `AutomationContext`, whose instance reads rivers' storage."""

    def __init__(self, repository: dg.RepositoryDefinition, host: Host, daemon: DagsterDaemon) -> None:
        self._graph, self._host, self._daemon = repository.asset_graph, host, daemon
        self._evaluator: AutomationConditionEvaluator | None = None
        self._evaluated_at = 0.0

    def __call__(
        self, node: Condition, root: DagsterRecord, target: DagsterRecord, among: int, cursor: str | None
    ) -> tuple[int, str | None]:
        assert node.user_code
        evaluator = self._of_this_tick()
        try:
            with partition_loading_context(evaluator.evaluation_time, evaluator.instance_queryer):
                return self._evaluate(evaluator, node.user_code.instance, root, target, among, cursor)
        except Exception as error:
            raise RiversDagsterError(
                f"The condition {node.name} of {root.key} raised {type(error).__name__}: {error}"
            ) from error

    def _of_this_tick(self) -> AutomationConditionEvaluator:
        if self._evaluator is None or self._evaluated_at != self._daemon.scope.now:
            self._evaluated_at = self._daemon.scope.now
            instance = HostedInstance(self._host)
            # On rivers an event's id is its time.
            instance.history.get_maximum_record_id = time.time_ns  # type: ignore[method-assign]
            self._evaluator = AutomationConditionEvaluator(
                entity_keys=set(),
                instance=instance,
                asset_graph=self._graph,
                cursor=AssetDaemonCursor.empty(),
                emit_backfills=False,
                evaluation_id=int(self._evaluated_at),
                evaluation_time=datetime.fromtimestamp(self._evaluated_at, UTC),
            )
        return self._evaluator

    def _evaluate(
        self,
        evaluator: AutomationConditionEvaluator,
        condition: Any,
        root: DagsterRecord,
        target: DagsterRecord,
        among: int,
        stored: str | None,
    ) -> tuple[int, str | None]:
        cursor = dg.deserialize_value(stored, AutomationConditionCursor) if stored else None
        requested = self._subset(evaluator, root, root.previously_requested).convert_to_serializable_subset()
        cursor = cursor and replace(cursor, previous_requested_subset=requested)
        evaluator.cursor = replace(
            AssetDaemonCursor.empty(), previous_condition_cursors=[cursor] if cursor else []
        )
        evaluator.default_condition = condition
        evaluator.request_subsets_by_key = {
            _key(each): self._subset(evaluator, each, each.requested)
            for each in (target, *(other for other, _ in (*target.deps, *target.checks)))
            if each.requested
        }
        context = dg.AutomationContext.create(_key(root), evaluator)
        own = context.for_child_condition(condition, [0], self._subset(evaluator, target, among))
        if cursor and cursor.result_value_hash:  # the id under which carry-state found its cursor
            own = replace(own, condition_unique_ids=[*own.condition_unique_ids, cursor.result_value_hash])
        result = asyncio.run(own.evaluate_async())
        subset = result.true_subset
        value = (
            target.space.bits(subset.expensively_compute_partition_keys())
            if subset.is_partitioned
            else subset.size
        )
        cursor = AutomationConditionCursor(
            requested, self._evaluated_at, own.max_storage_id, result.get_child_node_cursors(), ""
        )
        return value, dg.serialize_value(cursor)

    def _subset(self, evaluator: AutomationConditionEvaluator, record: DagsterRecord, bits: int) -> Any:
        view, key = evaluator.asset_graph_view, _key(record)
        if not bits:
            return view.get_empty_subset(key=key)
        if bits == record.space.listed:
            return view.get_full_subset(key=key)
        definition = self._graph.get(key).partitions_def
        return view.get_subset_from_partition_keys(key, definition, set(record.space.keys(bits)))


def _key(record: DagsterRecord) -> Any:
    if name := job_name(record.key):
        return dg.AssetJobKey(name)
    kind = dg.AssetCheckKey if isinstance(record, CheckRecord) else dg.AssetKey
    return kind.from_user_string(record.key)
