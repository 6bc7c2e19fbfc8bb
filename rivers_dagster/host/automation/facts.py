"""Reading an asset's past from storage, when a sensor first follows it."""

from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import islice

import rivers as rs

from rivers_dagster.conditions import Condition, Op
from rivers_dagster.evaluation.dagster.daemon import Run
from rivers_dagster.evaluation.dagster.record import CheckRecord, DagsterRecord
from rivers_dagster.evaluation.records import Flight
from rivers_dagster.host.automation.events import is_update, partition_bits
from rivers_dagster.host.automation.history import RunFollower
from rivers_dagster.host.instance import Host
from rivers_dagster.host.partitions.definitions import key_texts, rivers_key
from rivers_dagster.host.steps.records import CheckStatus, latest_check
from rivers_dagster.partitions.links import union
from rivers_dagster.partitions.spaces import positions

_MANY_ASSETS = 20
_MAX_OBSERVATIONS = 1000
"""How far back the data versions of an observable asset are read, for each of its partitions."""
_ALL = 2**31


def read_facts(follower: RunFollower, records: Collection[DagsterRecord]) -> None:
    """What is materialized, what has failed, and the checks' results."""
    host, storage = follower.host, follower.host.storage
    assets = [each for each in records if not isinstance(each, CheckRecord)]
    if len(assets) > _MANY_ASSETS:
        stored = {each.asset_key: each for each in storage.get_asset_records()}
    else:
        stored = {each.key: found for each in assets if (found := storage.get_asset_record(each.key))}
    for record in assets:
        latest = stored[record.key].last_timestamp if record.key in stored else None
        if latest and not record.observed:
            record.materialized_at = latest / 1e9
        if record.observed:
            for event in _updates(storage, record):
                record.built |= partition_bits(record, event.partition_key)
        elif latest and (partitions := record.asset.partitions):
            record.built = record.space.bits(
                key_texts(partitions, storage.get_materialized_partitions(record.key))
            )
        else:
            record.built = int(bool(latest))
    _read_failures(host, follower, set(assets))
    for record in records:
        if isinstance(record, CheckRecord):
            _read_result(host, record)


def _read_failures(host: Host, follower: RunFollower, assets: Collection[DagsterRecord]) -> None:
    keys = {each.key for each in assets}
    for run in host.storage.get_runs(_ALL, "Failure") if assets else ():
        if keys.isdisjoint(run.node_names):
            continue
        flight: Run = Flight({})
        follower.describe(flight, run)
        for record, bits in flight.parts.items():
            if record not in assets or not bits & ~record.failed:
                continue
            if not record.space.partitioned:
                record.failed = int(
                    (record.materialized_at or 0) < run.start_time / 1e9 and not record.observed
                )
                continue
            record.failed |= bits & ~record.built
            for key in record.space.keys(bits & record.built):
                assert record.asset.partitions
                named = str(rivers_key(record.asset.partitions, key))
                latest = host.storage.get_latest_materialization(record.key, named)
                record.failed |= (
                    record.space.bits([key]) if latest and latest.timestamp < run.start_time else 0
                )


def _read_result(host: Host, check: CheckRecord) -> None:
    asset = check.target
    if (result := latest_check(host, asset.key, check.check.name)) is None:
        return
    latest = host.storage.get_latest_materialization(asset.key)
    if latest is None or latest.run_id == result.run_id or latest.timestamp / 1e9 <= result.timestamp:
        check.built = check.space.bits([result.partition or ""]) if check.space.partitioned else 1
        check.passed = check.built if result.status is CheckStatus.SUCCEEDED else 0
        check.rejected = check.built if result.status is CheckStatus.FAILED else 0
        check.failed = check.built if result.status is CheckStatus.EXECUTION_FAILED else 0


def read_details(follower: RunFollower, records: Collection[DagsterRecord], until: float) -> None:
    """Data versions and last runs are costly to read, so this waits until some condition needs them."""
    host = follower.host
    for record in records:
        if isinstance(record, CheckRecord) or not record.built:
            continue
        if record in follower.versioned and not record.versions:
            for event in _updates(host.storage, record, until):
                if bits := partition_bits(record, event.partition_key):
                    record.versions.setdefault(bits.bit_length() - 1, event.data_version or "")
                if len(record.versions) == record.built.bit_count():
                    break
        if record.history.is_kept and len(record.history.entries) < record.built.bit_count():
            _read_history(follower, record)
        trees = (each.asset.condition for each in record.watchers)
        if record.last_run is None and any(tree and _reads_last_run(tree) for tree in trees):
            _read_last_run(host, follower, record)


def _read_history(follower: RunFollower, record: DagsterRecord) -> None:
    history, found = record.history, dict[int, list[rs.StoredEvent]]()
    most = _MAX_OBSERVATIONS * record.built.bit_count() if record.observed else None
    for event in islice(_updates(follower.host.storage, record, only_latest=False), most):
        for position in positions(partition_bits(record, event.partition_key)):
            found.setdefault(position, []).append(event)
        if not record.observed and len(found) >= record.built.bit_count():
            break
    # Which children shared a run matters only where one of them did not get as far.
    unfinished = union(each.failed | each.running for each in record.watchers if each.space is record.space)
    for position in found.keys() - history.entries.keys():
        events = found[position] if record.observed else found[position][:1]
        run: Run = Flight({})
        needs_run = history.wanted_tags or not record.space.partitioned or unfinished >> position & 1
        if needs_run and (stored := follower.host.storage.get_run(follower.host.run(events[0].run_id).id)):
            follower.describe(run, stored)
        for event in reversed(events):
            version = (event.data_version or "") if record.observed else None
            history.add(
                position,
                history.entry(event.timestamp / 1e9, version, (each.key for each in run.parts), run.tags),
            )


def _read_last_run(host: Host, follower: RunFollower, record: DagsterRecord) -> None:
    latest = None if record.observed else host.storage.get_latest_materialization(record.key)
    if latest and (run := host.storage.get_run(host.run(latest.run_id).id)):
        record.last_run = Flight({}, ended=True, id=run.run_id, created=run.start_time / 1e9)
        record.last_partition = partition_bits(record, latest.partition_key)
        follower.describe(record.last_run, run)


@lru_cache(maxsize=4096)
def _reads_last_run(node: Condition) -> bool:
    """Beside `newly_updated()`, the last run is one that the sensor has followed."""
    if node.op is Op.AND and any(child.op is Op.NEWLY_UPDATED for child in node.children):
        return False
    return node.op in (Op.RAN_WITH_ROOT, Op.LAST_RUN_HAS_TAGS) or any(map(_reads_last_run, node.children))


def _updates(
    storage: rs.Storage, record: DagsterRecord, until: float = float("inf"), only_latest: bool = True
) -> Iterator[rs.StoredEvent]:
    """Newest first. Without partitions, only the latest, unless told otherwise."""
    given, limit = 0, 16
    while True:
        events = storage.get_events_for_asset(record.key, limit)
        for event in events[given:]:
            if event.timestamp / 1e9 <= until and is_update(record, event):
                yield event
                if only_latest and not record.space.partitioned:
                    return
        if len(events) < limit:
            return
        given, limit = limit, limit * 8
