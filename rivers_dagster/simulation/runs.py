"""Simulated runs: when each step starts and ends, and which fail."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from heapq import heappop, heappush
from itertools import count, groupby, pairwise
from math import inf
from operator import attrgetter
from typing import Any, Generic

from rivers_dagster.engine import Engine
from rivers_dagster.evaluation.daemon import Daemon
from rivers_dagster.evaluation.records import Flight, R, Tags
from rivers_dagster.partitions.spaces import positions
from rivers_dagster.simulation.arrivals import Times
from rivers_dagster.simulation.plan import Plan
from rivers_dagster.simulation.replay import StepOutcome, nearest
from rivers_dagster.simulation.scenario import AssetScenario
from rivers_dagster.simulation.timeline import Cause, Execution, RunLog

MAX_BATCHES = 32
"""A longer backfill lands in this many parts, at the right pace, in place of one partition at a time."""


class Agenda:
    """What is to happen, in order of time and then of entry."""

    def __init__(self) -> None:
        self._queue: list[tuple[float, int, Callable[..., None], tuple[Any, ...]]] = []
        self._numbers = count()

    def add(self, at: float, action: Callable[..., None], *arguments: Any) -> None:
        """`action` is called with `at`, then the `arguments`."""
        heappush(self._queue, (at, next(self._numbers), action, arguments))

    @property
    def due(self) -> float:
        return self._queue[0][0] if self._queue else inf

    def carry_out(self, until: float) -> None:
        while self._queue and self._queue[0][0] <= until:
            at, _, action, arguments = heappop(self._queue)
            action(at, *arguments)


class Runs(Generic[R]):
    def __init__(self, plan: Plan, daemon: Daemon[R], agenda: Agenda) -> None:
        self._daemon, self._agenda = daemon, agenda
        self._by_level = plan.engine is Engine.RIVERS
        records = daemon.records
        self.logs = {record: RunLog(record.space) for record in records.values()}
        self._takes = {record: plan.takes(key) for key, record in records.items()}
        self._deps = {record: dict(record.deps) for record in records.values()}
        self._recorded = {records[key]: each for key, each in plan.replay.outcomes.items() if each}
        said = {records[key]: own for key, own in plan.scenario.assets.items() if key in records}
        self._failures = {record: _Due(own.fails, own, plan) for record, own in said.items() if own.fails}
        self._scripted = {*self._recorded, *self._failures}

    def _outcome(self, record: R, started: float) -> StepOutcome:
        if record in self._recorded:
            return nearest(self._recorded[record], started)
        failed = record in self._failures and self._failures[record].take(started)
        return StepOutcome(started, self._takes[record], failed, changed=True)

    def arrive(self, at: float, record: R, bits: int, tags: Tags) -> None:
        """An update from outside, of which only the end is seen."""
        flight = self._daemon.start({record: bits}, tags)
        outcome = self._outcome(record, at)
        self.logs[record].add((at, at, at), Cause.ARRIVAL, outcome.failed, bits, outcome.changed)
        self._finish(at, flight, [] if outcome.failed else [record], True)

    def launch(self, at: float, parts: Mapping[R, int], cause: Cause, tags: Tags) -> None:
        flight = self._daemon.start(parts, tags, requested=cause is Cause.CONDITION)
        landings: dict[float, list[R]] = defaultdict(list)
        for outputs, started, finished, failed in self._timed_steps(at, parts):
            landings[finished] += () if failed else outputs
            for record in outputs:
                self.logs[record].add((at, started, finished), cause, failed, parts[record])
        end = max(landings)
        for finished, records in landings.items():
            self._agenda.add(finished, self._finish, flight, records, finished == end)

    def _timed_steps(self, at: float, run: Mapping[R, int]) -> Iterator[tuple[list[R], float, float, bool]]:
        """Dagster starts a step when its parents are done, and rivers when the whole level before it is."""
        ends: dict[int, float] = {}
        level_ends = {-1: at}
        failed: set[int] = set()
        for level, number, outputs, parents in _steps(run, self._deps):
            if self._by_level:
                started = level_ends[level - 1]
            else:
                started = max(map(ends.__getitem__, parents)) if parents else at
            if not failed.isdisjoint(parents):
                takes, fails = 0.0, True
            elif self._scripted.isdisjoint(outputs):
                takes, fails = max(map(self._takes.__getitem__, outputs)), False
            else:
                outcomes = [self._outcome(each, started) for each in outputs]
                takes, fails = max(each.takes for each in outcomes), any(each.failed for each in outcomes)
            if fails:
                failed.add(number)
            finished = ends[number] = started + takes
            level_ends[level] = max(level_ends.get(level, at), finished)
            yield outputs, started, finished, fails

    def _finish(self, at: float, flight: Flight[R], landed: list[R], is_last: bool) -> None:
        self._daemon.land(flight, landed, at)
        if is_last:
            self._daemon.end(flight, at)

    def backfill(self, at: float, parts: Mapping[R, int]) -> None:
        """rivers runs one partition after another, oldest first. If one is to fail, it is the first."""
        ((record, bits),) = parts.items()
        log, outcome, finished = self.logs[record], self._outcome(record, at), at
        batches = log.batches[len(log.outcomes)] = []
        for batch in reversed(_batches(bits)):
            started, finished = finished, finished + outcome.takes * batch.bit_count()
            failed = outcome.failed and not batches
            batches.append(Execution(at, started, finished, Cause.CONDITION, failed, not failed, batch))
        log.add((at, at, finished), Cause.CONDITION, outcome.failed, bits)
        self._daemon.set_backfill(parts, active=True)
        self._next_batch(at, parts, iter(batches))

    def _next_batch(self, at: float, backfill: Mapping[R, int], batches: Iterator[Execution]) -> None:
        (record,), batch = backfill, next(batches, None)
        if batch is None:
            self._daemon.set_backfill(backfill, active=False)
            return
        flight = self._daemon.start({record: batch.bits})
        self._agenda.add(batch.finished, self._finish, flight, [] if batch.failed else [record], True)
        self._agenda.add(batch.finished, self._next_batch, backfill, batches)


class _Due:
    """Moments that each apply to the first run that starts at or after them."""

    def __init__(self, entries: tuple[str | datetime, ...], own: AssetScenario, plan: Plan) -> None:
        self._coming = Times(entries, own.timezone).within(plan.start - plan.tick, plan.end)[::-1]

    def take(self, started: float) -> bool:
        before = len(self._coming)
        while self._coming and self._coming[-1] <= started:
            self._coming.pop()
        return len(self._coming) < before


def _steps(
    run: Mapping[R, int], deps: Mapping[R, Mapping[R, object]]
) -> list[tuple[int, int, list[R], set[int]]]:
    """Each step's level, number and outputs, and the numbers of the steps that it waits for. By level."""
    levels: dict[int, int] = {}
    steps = []
    for number, group in groupby(sorted(run, key=attrgetter("step", "rank")), attrgetter("step")):
        outputs = list(group)
        parents = {dep.step for each in outputs for dep in deps[each].keys() & run.keys()} - {number}
        levels[number] = max(map(levels.__getitem__, parents)) + 1 if parents else 0
        steps.append((levels[number], number, outputs, parents))
    return sorted(steps)


def _batches(bits: int) -> list[int]:
    """Newest first, and the oldest partition by itself."""
    *newer, oldest = positions(bits)
    cuts = [*newer[:: -(-len(newer) // (MAX_BATCHES - 1))], oldest, oldest + 1]
    return [bits & (1 << high) - (1 << low) for low, high in pairwise(cuts)]
