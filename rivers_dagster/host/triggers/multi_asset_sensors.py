"""Dagster's `@multi_asset_sensor`, with a cursor in the same format."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import wraps
from typing import NamedTuple

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host import asset_keys
from rivers_dagster.host.asset_keys import AssetKey
from rivers_dagster.host.history.types import AssetRecordsFilter, EventLogRecord
from rivers_dagster.host.partitions.definitions import partition_keys
from rivers_dagster.host.selection import Selection
from rivers_dagster.host.triggers.requests import SensorResult
from rivers_dagster.host.triggers.ticks import Tick, TickContext, TickFunction, WatchedAssets, call

_ALL = 2**31


class _Position(NamedTuple):
    partition: str | None = None
    event_id: int | None = None
    """Of the latest event that the sensor has consumed."""
    passed_over: Mapping[str, int] = {}
    """For each partition with an earlier event that it has not, the id of the latest."""


def _entry(key: str) -> str:
    """The name of the asset's entry in the cursor."""
    return f"AssetKey({AssetKey(key).path})"


class MultiAssetContext:
    """Its public attributes are added to the tick's context."""

    def __init__(self, context: TickContext, keys: Iterable[str]) -> None:
        self._instance = context.instance
        self.asset_keys = list(map(AssetKey, keys))
        stored = json.loads(context.cursor or "{}")
        self._stored = stored if isinstance(stored, dict) else {}
        self._consumed: dict[AssetKey, dict[int, str | None]] = defaultdict(dict)
        self._clears = False
        self.cursor_updated = False

    def _position(self, key: AssetKey) -> _Position:
        return _Position(*self._stored.get(_entry(key), ()))

    def _fetch(self, wanted: AssetRecordsFilter, limit: int = _ALL) -> Sequence[EventLogRecord]:
        return self._instance.fetch_materializations(wanted, limit, ascending=True).records

    def _partitions(self, key: AssetKey) -> list[str]:
        owner = self._instance.owner_of(key)
        node = owner.catalog.nodes.get(key)
        if node is None or node.partitions is None:
            raise RiversDagsterError(f"The asset {key} has no partitions.")
        return partition_keys(node.partitions, dynamic_keys=owner.get_dynamic_partitions)

    def latest_materialization_records_by_key(
        self, asset_keys: Sequence[AssetKey] | None = None
    ) -> dict[AssetKey, EventLogRecord | None]:
        found = {}
        for key in self.asset_keys if asset_keys is None else asset_keys:
            wanted = AssetRecordsFilter(key, after_storage_id=self._position(key).event_id)
            found[key] = next(iter(self._instance.fetch_materializations(wanted, 1).records), None)
        return found

    def materialization_records_for_key(
        self, asset_key: AssetKey, limit: int | None = None
    ) -> Sequence[EventLogRecord]:
        seen = self._position(asset_key).event_id
        return self._fetch(AssetRecordsFilter(asset_key, after_storage_id=seen), limit or _ALL)

    def get_trailing_unconsumed_events(self, asset_key: AssetKey) -> Sequence[EventLogRecord]:
        ids = list(self._position(asset_key).passed_over.values())
        return self._fetch(AssetRecordsFilter(asset_key, storage_ids=ids)) if ids else []

    def latest_materialization_records_by_partition(
        self, asset_key: AssetKey, after_cursor_partition: bool | None = False
    ) -> dict[str, EventLogRecord]:
        """In the order of the events."""
        listed, last = self._partitions(asset_key), self._position(asset_key).partition
        wanted = set(listed[listed.index(last) + 1 :] if after_cursor_partition and last else listed)
        records = [
            *self.get_trailing_unconsumed_events(asset_key),
            *self.materialization_records_for_key(asset_key),
        ]
        latest = {str(each.partition_key): each for each in records if each.partition_key in wanted}
        return dict(sorted(latest.items(), key=lambda pair: pair[1].storage_id))

    def latest_materialization_records_by_partition_and_asset(
        self,
    ) -> dict[str, dict[AssetKey, EventLogRecord]]:
        found: dict[str, dict[AssetKey, EventLogRecord]] = defaultdict(dict)
        for key in self.asset_keys:
            for partition, record in self.latest_materialization_records_by_partition(key).items():
                found[partition][key] = record
        return found

    def get_cursor_partition(self, asset_key: AssetKey) -> str | None:
        return self._position(asset_key).partition

    def all_partitions_materialized(
        self, asset_key: AssetKey, partitions: Sequence[str] | None = None
    ) -> bool:
        done = self._instance.get_materialized_partitions(asset_key)
        return done.issuperset(partitions or self._partitions(asset_key))

    def advance_cursor(
        self, materialization_records_by_key: Mapping[AssetKey, EventLogRecord | None]
    ) -> None:
        self.cursor_updated = True
        for key, record in materialization_records_by_key.items():
            if record:
                self._consumed[key][record.storage_id] = record.partition_key

    def advance_all_cursors(self) -> None:
        self.advance_cursor(self.latest_materialization_records_by_key())
        self._clears = True

    def _new_cursor(self) -> str | None:
        return (
            json.dumps({_entry(key): self._advanced(key) for key in self.asset_keys})
            if self._consumed
            else None
        )

    def _advanced(self, key: AssetKey) -> _Position:
        before, consumed = self._position(key), self._consumed.get(key)
        if not consumed:
            return before
        latest = max(consumed)
        passed_over = {} if self._clears else dict(before.passed_over)
        moves_on = latest > (before.event_id or 0)
        if moves_on and not self._clears:
            between = AssetRecordsFilter(key, after_storage_id=before.event_id, before_storage_id=latest)
            for record in (*self.get_trailing_unconsumed_events(key), *self._fetch(between)):
                if record.storage_id in consumed:
                    passed_over.pop(record.partition_key or "", None)
                elif record.partition_key:
                    passed_over[record.partition_key] = record.storage_id
        passed_over.pop(consumed[latest] or "", None)
        return (
            _Position(consumed[latest], latest, passed_over)
            if moves_on
            else before._replace(passed_over=passed_over)
        )


def multi_asset_tick(monitored_assets: object, selection: object = None) -> Callable[[TickFunction], Tick]:
    """`selection` is what a request runs if it names no job."""
    listed = None if isinstance(monitored_assets, Selection) else list(monitored_assets)  # type: ignore[call-overload]
    watched = Selection.of(monitored_assets) if listed is None else Selection.assets(*listed)

    def decorate(function: TickFunction) -> Tick:
        def evaluate(context: TickContext) -> SensorResult:
            keys = (
                sorted(watched.resolve(context.instance.catalog))
                if listed is None
                else map(asset_keys.key, listed)
            )
            assets, cursor = MultiAssetContext(context, keys), context.cursor
            context.details = {name: getattr(assets, name) for name in dir(assets) if name[0] != "_"}
            returned: list[object] = []

            @wraps(function)
            def noting(**arguments: object) -> object:
                returned.append(function(**arguments))
                return returned[0]

            result = call(noting, context)
            if returned[0] is None:  # Dagster then keeps the old cursor, however it was advanced
                return replace(result, cursor=cursor)
            if result.run_requests and not assets.cursor_updated and context.cursor == cursor:
                raise RiversDagsterError(
                    f"{context.name} asks for runs, but did not advance its cursor, so it would ask again. "
                    "Call context.advance_cursor or context.advance_all_cursors."
                )
            return replace(result, cursor=assets._new_cursor())

        return Tick(function, selection, evaluate, WatchedAssets(watched))

    return decorate
