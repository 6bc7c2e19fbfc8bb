"""Each asset's real steps, put together from runs and events."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from operator import attrgetter
from typing import NamedTuple

from rivers_dagster.engines.history_records import History, PastEvent, PastRun
from rivers_dagster.graph import AssetKind, Graph


class RealStep(NamedTuple):
    run: PastRun | None
    """None for an event that was reported without a run, or whose run is older than the history."""
    requested: float
    started: float
    """When the run started, or its last parent in that run finished."""
    finished: float
    failed: bool
    """The run ended without an event for the asset."""
    changed: bool
    partitions: tuple[str, ...]


def real_steps(history: History, graph: Graph) -> Mapping[str, list[RealStep]]:
    """In the order of their requests. Assets without a step are left out."""
    planned: dict[str, list[PastRun]] = defaultdict(list)
    for past in history.runs.values():
        for key in past.assets if past.ended else ():
            planned[key].append(past)
    finished: dict[tuple[str, str], float] = {}
    found = {}
    for key in graph.order:
        asset, steps = graph.assets[key], []
        parents = [each for each in graph.parents[key] if each not in asset.siblings]
        for run, events in _by_run(
            history, key, planned[key] if asset.kind is AssetKind.MATERIALIZABLE else []
        ):
            end = events[-1][0].at if events else (run and run.ended) or 0
            started = end
            if run:
                waits = (finished.get((parent, run.id), 0) for parent in parents)
                started, finished[key, run.id] = min(max([run.started, *waits]), end), end
            keys = [event.partition for event, _ in events] or [run and run.partition]
            partitions = tuple(dict.fromkeys(each for each in keys if each and asset.partitions))
            changed = any(is_new for _, is_new in events)
            steps.append(
                RealStep(run, run.requested if run else end, started, end, not events, changed, partitions)
            )
        if steps:
            found[key] = sorted(steps, key=attrgetter("requested"))
    return found


def _by_run(
    history: History, key: str, planned: list[PastRun]
) -> Iterator[tuple[PastRun | None, list[tuple[PastEvent, bool]]]]:
    grouped: dict[str, list[tuple[PastEvent, bool]]] = {run.id: [] for run in planned}
    for event, is_new in with_changes(history, key):
        if event.run_id in history.runs:
            grouped.setdefault(event.run_id, []).append((event, is_new))
        elif event.at >= history.start:
            yield None, [(event, is_new)]
    yield from ((history.runs[run_id], events) for run_id, events in grouped.items())


def with_changes(history: History, key: str) -> Iterator[tuple[PastEvent, bool]]:
    """Each event, and whether its partition had another data version before."""
    versions: dict[str | None, str | None] = {}
    for event in history.events.get(key, ()):
        yield event, event.data_version is None or event.data_version != versions.get(event.partition)
        versions[event.partition] = event.data_version
