"""What a Dagster instance remembers of when assets updated, and of how long they took."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import dagster as dg

from rivers_dagster.graph import Graph

_EVENTS = 1000
_TIMED_RUNS = 10
_RUNS_PER_QUERY = 500


@dataclass(frozen=True, slots=True)
class Past:
    updates: list[float]
    """POSIX seconds of the latest materializations and changed observations, oldest first."""
    lengths: list[float]
    """How long the last few materializations took, from their run's start or their parents' end."""


def read_history(instance: dg.DagsterInstance, graph: Graph, arriving: Collection[str]) -> dict[str, Past]:
    """Assets with no events are left out. Only those in `arriving` have more than their last few read."""
    keys = {name: key for key in instance.all_asset_keys() if (name := key.to_user_string()) in graph.assets}
    built = {
        name: instance.fetch_materializations(key, limit=_EVENTS if name in arriving else _TIMED_RUNS).records
        for name, key in keys.items()
    }
    ended = {(name, each.run_id): each.timestamp for name, records in built.items() for each in records}
    started = _run_starts(
        instance, {each.run_id for records in built.values() for each in records[:_TIMED_RUNS]}
    )

    def length(name: str, record: dg.EventLogRecord) -> float:
        before = set(graph.parents[name]) - graph.assets[name].siblings
        waits = (ended.get((parent, record.run_id), 0) for parent in before)
        return record.timestamp - max([started[record.run_id], *waits])

    found = {}
    for name, records in built.items():
        observed = instance.fetch_observations(keys[name], limit=_EVENTS).records if name in arriving else []
        updates = sorted([*(record.timestamp for record in records), *_changes(reversed(observed))])
        lengths = [length(name, record) for record in records[:_TIMED_RUNS] if record.run_id in started]
        if updates:
            found[name] = Past(updates, [each for each in lengths if each > 0])
    return found


def _run_starts(instance: dg.DagsterInstance, run_ids: Iterable[str]) -> dict[str, float]:
    starts, pending = {}, filter(None, run_ids)
    while batch := list(islice(pending, _RUNS_PER_QUERY)):
        records = instance.get_run_records(dg.RunsFilter(run_ids=batch))
        starts.update({each.dagster_run.run_id: each.start_time for each in records if each.start_time})
    return starts


def _changes(observations: Iterable[dg.EventLogRecord]) -> Iterator[float]:
    """An observation is an update unless it repeats the data version before it."""
    previous = None
    for record in observations:
        version = record.asset_observation.data_version if record.asset_observation else None
        if version is None or version != previous:
            yield record.timestamp
        previous = version
