"""Replay what came from outside through the simulator, and count the real requests that it reproduces."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from rivers_dagster.cadence.history.steps import RealStep
from rivers_dagster.cadence.wording import DAY, MINUTE
from rivers_dagster.engines.history_records import History
from rivers_dagster.graph import Graph
from rivers_dagster.simulation import AssetScenario, Cause, ManualRun, Timeline, simulate
from rivers_dagster.simulation.replay import Replay, StepOutcome

Steps = Mapping[str, Sequence[RealStep]]
Requests = dict[str, list[float]]
"""The times at which each partition was requested. An unpartitioned asset has one empty key."""


class Score(NamedTuple):
    """Of one asset. A request is for one partition."""

    real: int
    missed: list[float]
    """The real requests that the replay lacks."""
    extra: list[float]
    """The replay's requests that did not really happen."""


def tolerance(tick: float) -> float:
    """A real daemon's ticks drift, and each step of a chain may take one tick more or less."""
    return max(5 * MINUTE, 4 * tick)


def replay(graph: Graph, history: History, steps: Steps, tick: float) -> Mapping[str, Score]:
    timeline = simulate(graph, _scenario(graph, history, steps, tick))
    skipped = {key for each in timeline.unsimulated for key in (each.asset, *each.dependants)}
    # The latches of an automation that was already running are unknown, and take a day to fill.
    was_running = any(events[0].at < history.start for events in history.events.values())
    since, slack = history.start + DAY * was_running, tolerance(tick)
    scores = {}
    for key in graph.assets.keys() - skipped:
        real, simulated = _real_requests(steps.get(key, ())), _simulated_requests(timeline, key)
        missed: list[float] = []
        extra: list[float] = []
        for partition in real.keys() | simulated.keys():
            for at, is_real in _unmatched(real[partition], simulated[partition], slack):
                # At either end, the real daemon may not have been evaluating.
                if at >= since and (is_real or history.start + slack < at < history.end - slack):
                    (missed if is_real else extra).append(at)
        if (number := sum(at >= since for times in real.values() for at in times)) or extra:
            scores[key] = Score(number, sorted(missed), sorted(extra))
    return scores


def _real_requests(steps: Sequence[RealStep]) -> Requests:
    found: Requests = defaultdict(list)
    for step in steps:
        for partition in (step.partitions or [""]) if step.run and step.run.by_condition else ():
            found[partition].append(step.requested)
    return found


def _simulated_requests(timeline: Timeline, key: str) -> Requests:
    found: Requests = defaultdict(list)
    log = timeline.log(key)
    for run in log.entries():
        for partition in (log.space.keys(run.bits) or [""]) if run.cause is Cause.CONDITION else ():
            found[partition].append(run.requested)
    return found


def _unmatched(real: list[float], simulated: list[float], slack: float) -> Iterator[tuple[float, bool]]:
    """Pair the two in order. Yields each time that is left over, and whether it is a real one."""
    pending = simulated[::-1]
    for at in real:
        while pending and pending[-1] < at - slack:
            yield pending.pop(), False
        if pending and pending[-1] <= at + slack:
            pending.pop()
        else:
            yield at, True
    yield from ((at, False) for at in pending)


def _scenario(graph: Graph, history: History, steps: Steps, tick: float) -> Replay:
    requests = (run.requested for run in history.runs.values() if run.by_condition)
    # The simulated ticks are put in step with a real one.
    first = min(requests, default=history.start)
    start = first - ((first - history.start) // tick + 1) * tick + 0.5
    warm = {key for key, events in history.events.items() if events[0].at < history.start}
    first_seen = {
        key: {partition: step.requested for step in reversed(own) for partition in step.partitions}
        for key, own in steps.items()
    }
    return Replay.model_construct(
        start=datetime.fromtimestamp(start, UTC),
        days=(history.end - start + tolerance(tick)) / DAY,
        tick=timedelta(seconds=tick),
        assets={
            key: AssetScenario(arrives=(), history="warm" if key in warm else "cold") for key in graph.assets
        },
        runs=tuple(_outside_runs(steps)),
        outcomes={key: sorted(_outcome(history, key, step) for step in own) for key, own in steps.items()},
        built={key: sorted(partitions) for key, partitions in history.built.items()},
        first_seen=first_seen,
    )


def _outcome(history: History, key: str, step: RealStep) -> StepOutcome:
    """A simulated run starts at once, so its first steps take the real run's time in the queue too."""
    started = step.requested if step.run and step.started <= step.run.started else step.started
    checks = history.failed_checks.get((key, step.run.id if step.run else ""), frozenset())
    return StepOutcome(started, step.finished - started, step.failed, step.changed, checks)


def _outside_runs(steps: Steps) -> Iterator[ManualRun]:
    """What schedules, sensors and people did. Their functions and reasons cannot be simulated."""
    runs: dict[object, list[tuple[str, RealStep]]] = defaultdict(list)
    for key, own in steps.items():
        for number, step in enumerate(own):
            if not (step.run and step.run.by_condition):
                runs[step.run.id if step.run else (key, number)].append((key, step))
    for parts in runs.values():
        step = parts[0][1]
        yield ManualRun.model_construct(
            at=(datetime.fromtimestamp(step.requested, UTC),),
            assets=tuple(key for key, _ in parts),
            partitions=tuple(dict.fromkeys(key for _, each in parts for key in each.partitions)),
            tags=step.run.tags if step.run else {},
        )
