"""An automation sensor's cursor in Dagster, read into the records of this package's evaluator."""

from dataclasses import replace
from typing import Any

import dagster as dg
from dagster._core.definitions.data_version import DATA_VERSION_TAG
from dagster._core.definitions.declarative_automation.operators.dep_operators import EntityMatchesCondition
from dagster._core.definitions.declarative_automation.serialized_objects import (
    HistoricalAllPartitionsSubsetSentinel,
)
from dagster._core.definitions.partitions.context import partition_loading_context
from dagster._daemon.asset_daemon import asset_daemon_cursor_from_instigator_serialized_cursor

from rivers_dagster.conditions import Condition, Op
from rivers_dagster.conditions.latches import LATCHES
from rivers_dagster.engines.dagster import conditions
from rivers_dagster.evaluation.compiler import HOPS
from rivers_dagster.evaluation.dagster.compiler import latch_name, user_slot
from rivers_dagster.evaluation.dagster.daemon import DagsterDaemon
from rivers_dagster.evaluation.dagster.record import CheckRecord, DagsterRecord, Update
from rivers_dagster.evaluation.dagster.rules import rule_slots
from rivers_dagster.host.automation.jobs import job_key
from rivers_dagster.partitions.links import union

_PAGE = 1000


class ConditionCursor:
    def __init__(self, instance: dg.DagsterInstance, text: str) -> None:
        self._instance = instance
        cursor = asset_daemon_cursor_from_instigator_serialized_cursor(text, None)
        self._by_key = {_own_key(each.key): each for each in cursor.previous_condition_cursors or ()}
        self._observed = cursor.last_observe_request_timestamp_by_asset_key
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
                    _NodeReader(daemon, record, own).read(0, record, None, None)
                elif record.asset.condition and (
                    at := self._observed.get(dg.AssetKey.from_user_string(record.key))
                ):
                    record.initial = False
                    record.latches[rule_slots(record.asset.condition).evaluated, record] = str(at)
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


class _NodeReader:
    """Reads the node cursors of one condition. Most of their ids depend on the path from the root."""

    def __init__(self, daemon: DagsterDaemon, root: DagsterRecord, cursor: Any) -> None:
        self._daemon, self._root, self._cursor = daemon, root, cursor
        self._stored = cursor.node_cursors_by_unique_id
        assert root.asset.condition
        self._nodes = list(root.asset.condition.walk())

    def read(self, place: int, on: DagsterRecord, parent: str | None, index: int | None) -> None:
        """`place` counts the nodes before this one, parents first."""
        node, root = self._nodes[place], self._root
        written = conditions.write(node)
        name = self._id(written, on, parent, index)
        own = self._stored.get(name)
        if node.arguments is not None:
            if own:
                _read_rule(root, node, own)
            return
        if node.user_code:
            number = sum(bool(each.user_code) and each.name == node.name for each in self._nodes[:place])
            root.latches[user_slot(node, number), on] = self._user_cursor(name)
        elif node.op in LATCHES and own:
            subset = own.true_subset if node.op is Op.SINCE else own.extra_state
            root.latches[latch_name(node), on] = _bits(on, subset)
        elif node.op is Op.CODE_VERSION_CHANGED and own:
            root.latches[node.op, on] = own.extra_state
        if node.op in HOPS:
            for target, _ in self._daemon.targets(node, on):
                matches = EntityMatchesCondition(key=_key(target), operand=conditions.write(node.children[0]))
                is_single = node.op is Op.ON_ASSETS and len(node.keys) == 1
                self.read(place + 1, target, name if is_single else self._id(matches, on, name, None), 0)
            return
        for number, child in enumerate(node.children):
            self.read(place + 1, on, name, number)
            place += child.size

    def _id(self, condition: Any, on: DagsterRecord, parent: str | None, index: int | None) -> str:
        target = None if on is self._root else _key(on)
        return str(condition.get_node_unique_id(parent_unique_id=parent, index=index, target_key=target))

    def _user_cursor(self, node_id: str) -> str:
        """It holds the old id of the node in the place of a hash. On rivers an event's id is its time."""
        last_event = int(self._cursor.effective_timestamp * 1e9)
        return dg.serialize_value(replace(self._cursor, last_event_id=last_event, result_value_hash=node_id))


def _key(record: DagsterRecord) -> Any:
    return (dg.AssetCheckKey if isinstance(record, CheckRecord) else dg.AssetKey).from_user_string(record.key)


def _read_rule(root: DagsterRecord, node: Condition, own: Any) -> None:
    """A rule's metadata covers the partitions that were no candidates, too."""
    slots, candidates = rule_slots(node), own.candidate_subset
    true = (own.true_subset, *(each.subset for each in own.subsets_with_metadata))
    root.latches[slots.value, root] = union(_bits(root, each) for each in true)
    root.latches[slots.evaluated, root] = "yes"
    if node.name == "materialize_on_missing":
        root.latches[slots.candidates, root] = _bits(root, own.extra_state)
    else:
        is_all = isinstance(candidates, HistoricalAllPartitionsSubsetSentinel)
        root.latches[slots.candidates, root] = root.space.listed if is_all else _bits(root, candidates)


def _own_key(key: Any) -> str:
    return job_key(key.job_name) if hasattr(key, "job_name") else str(key.to_user_string())


def _bits(record: DagsterRecord, subset: Any) -> int:
    if subset is None or subset.is_partitioned != record.space.partitioned:
        return 0
    try:
        return (
            record.space.bits(subset.value.get_partition_keys())
            if subset.is_partitioned
            else int(subset.value)
        )
    except dg.DagsterInvalidInvocationError:  # a range ends in a deleted key, so Dagster drops the set too
        return 0


def _version(record: dg.EventLogRecord) -> str | None:
    event = record.asset_materialization or record.asset_observation
    return (event.tags or {}).get(DATA_VERSION_TAG) if event else None
