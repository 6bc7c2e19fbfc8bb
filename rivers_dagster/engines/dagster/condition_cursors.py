"""An automation sensor's cursor in Dagster, read into the records of this package's evaluator."""

import re
from typing import Any

import dagster as dg
from dagster._core.definitions.data_version import DATA_VERSION_TAG
from dagster._core.definitions.partitions.context import partition_loading_context
from dagster._daemon.asset_daemon import asset_daemon_cursor_from_instigator_serialized_cursor

from rivers_dagster.conditions import Condition, Op
from rivers_dagster.conditions.latches import LATCHES
from rivers_dagster.engines.dagster import conditions
from rivers_dagster.evaluation.compiler import HOPS
from rivers_dagster.evaluation.dagster.compiler import latch_name
from rivers_dagster.evaluation.dagster.daemon import DagsterDaemon
from rivers_dagster.evaluation.dagster.record import CheckRecord, DagsterRecord, Update

_PAGE = 1000


class ConditionCursor:
    def __init__(self, instance: dg.DagsterInstance, text: str) -> None:
        self._instance = instance
        cursor = asset_daemon_cursor_from_instigator_serialized_cursor(text, None)
        self._by_key = {each.key.to_user_string(): each for each in cursor.previous_condition_cursors or ()}
        self.evaluation_id = cursor.evaluation_id
        self.last_tick = max((each.effective_timestamp for each in self._by_key.values()), default=None)
        self._last_event = max((each.last_event_id or 0 for each in self._by_key.values()), default=0)

    def read_into(self, daemon: DagsterDaemon) -> None:
        """Set each condition's latches, and add the updates that Dagster's next tick would have seen."""
        with partition_loading_context(dynamic_partitions_store=self._instance):
            for record in daemon.records.values():
                if record.asset.condition and (own := self._by_key.get(record.key)):
                    record.initial = False
                    record.previously_requested = _bits(record, own.previous_requested_subset)
                    _read_latches(
                        daemon, record, record.asset.condition, record, own.node_cursors_by_unique_id
                    )
                if record.watchers and not isinstance(record, CheckRecord):
                    self._read_updates(record)

    def _read_updates(self, record: DagsterRecord) -> None:
        instance, key = self._instance, dg.AssetKey.from_user_string(record.key)
        fetch = instance.fetch_observations if record.observed else instance.fetch_materializations
        since, latest = self._last_event, {}
        while found := fetch(
            dg.AssetRecordsFilter(key, after_storage_id=since), _PAGE, ascending=True
        ).records:
            since = found[-1].storage_id
            for event in found:
                run = instance.get_run_by_id(event.run_id) if event.run_id else None
                bits = record.space.bits([event.partition_key or ""]) if record.space.partitioned else 1
                record.updates.append(Update(event.timestamp, bits, tuple(run.tags.items()) if run else ()))
                latest[event.partition_key] = bits, _version(event)
        for partition, (bits, version) in latest.items():
            partitions = [partition] if partition else None
            wanted = dg.AssetRecordsFilter(key, partitions, before_storage_id=self._last_event + 1)
            is_new = [version] != [_version(each) for each in fetch(wanted, 1).records]
            record.changed |= bits if is_new else 0
            record.updated |= bits if is_new or not record.observed else 0


def _read_latches(
    daemon: DagsterDaemon, root: DagsterRecord, node: Condition, on: DagsterRecord, stored: Any
) -> None:
    if node.op in LATCHES:
        kind = dg.AssetCheckKey if isinstance(on, CheckRecord) else dg.AssetKey
        target = None if on is root else kind.from_user_string(on.key)
        name = conditions.write(node).get_node_unique_id(parent_unique_id=None, index=None, target_key=target)
        if own := stored.get(name):
            root.latches[latch_name(node), on] = _bits(
                on, own.true_subset if node.op is Op.SINCE else own.extra_state
            )
    elif node.op is Op.CODE_VERSION_CHANGED and on is root:
        # Its id depends on its place in the tree. Of the builtin nodes, only one other keeps text: a hash.
        texts = {each.extra_state for each in stored.values() if isinstance(each.extra_state, str)}
        if len(versions := [text for text in texts if not re.fullmatch("[0-9a-f]{32}", text)]) == 1:
            root.latches[node.op, on] = versions[0]
    for target_record in [each for each, _ in daemon.targets(node, on)] if node.op in HOPS else [on]:
        for child in node.children:
            _read_latches(daemon, root, child, target_record, stored)


def _bits(record: DagsterRecord, subset: Any) -> int:
    if subset is None or subset.is_partitioned != record.space.partitioned:
        return 0
    return (
        record.space.bits(subset.value.get_partition_keys()) if subset.is_partitioned else int(subset.value)
    )


def _version(record: dg.EventLogRecord) -> str | None:
    event = record.asset_materialization or record.asset_observation
    return (event.tags or {}).get(DATA_VERSION_TAG) if event else None
