"""Simulated runs: when each step starts and ends, and which fail."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from heapq import heappop, heappush
from itertools import count, groupby
from math import inf
from operator import attrgetter
from typing import Any, Generic, Protocol, cast

from rivers_dagster.engine import Engine
from rivers_dagster.evaluation.daemon import Daemon
from rivers_dagster.evaluation.dagster.daemon import DagsterDaemon
from rivers_dagster.evaluation.dagster.record import SAME_VERSION
from rivers_dagster.evaluation.records import Flight, R, Record, Tags
from rivers_dagster.graph import check_key
from rivers_dagster.simulation.outcomes import Outcomes
from rivers_dagster.simulation.plan import Plan
from rivers_dagster.simulation.replay import StepOutcome
from rivers_dagster.simulation.timeline import Cause, RunLog


class StepLog(Protocol):
    def add(
        self, times: tuple[float, float, float], cause: Cause, failed: bool, bits: int, changed: bool
    ) -> None: ...


class EventQueue:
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

    def run_until(self, until: float) -> None:
        while self._queue and self._queue[0][0] <= until:
            at, _, action, arguments = heappop(self._queue)
            action(at, *arguments)


class Runs(Generic[R]):
    def __init__(self, plan: Plan, daemon: Daemon[R], events: EventQueue) -> None:
        self.daemon, self.events = daemon, events
        self._by_level = plan.engine is Engine.RIVERS
        records = daemon.records
        self.logs = {record: RunLog(record.space) for record in records.values()}
        self._takes = {record: plan.takes(key) for key, record in records.items()}
        self._deps = {record: dict(record.deps) for record in records.values()}
        self.outcomes = Outcomes(plan)
        self._scripted = {records[key] for key in self.outcomes.scripted if key in records}

    def arrive(self, at: float, record: R, bits: int, tags: Tags) -> None:
        """An update from outside, of which only the end is seen."""
        flight, outcome = self.daemon.start({record: bits}, tags), self.outcomes.next(record.key, at)
        self.logs[record].add((at, at, at), Cause.ARRIVAL, outcome.failed, bits, outcome.changed)
        self.finish(at, flight, [] if outcome.failed else [record], {record: outcome}, True)

    def launch(
        self,
        at: float,
        parts: Mapping[R, int],
        cause: Cause,
        tags: Tags,
        logs: Mapping[R, StepLog] | None = None,
    ) -> None:
        """`logs` take the steps in the place of the assets' own."""
        logs = logs or self.logs
        flight = self.daemon.start(parts, tags, requested=cause is Cause.CONDITION)
        landings: dict[float, list[R]] = defaultdict(list)
        outcomes: dict[R, StepOutcome] = {}
        for outputs, started, finished, failed in self._timed_steps(at, parts, outcomes):
            landings[finished] += () if failed else outputs
            for record in outputs:
                changed = record not in outcomes or outcomes[record].changed
                logs[record].add((at, started, finished), cause, failed, parts[record], changed)
        end = max(landings)
        for finished, records in landings.items():
            self.events.add(finished, self.finish, flight, records, outcomes, finished == end)

    def _timed_steps(
        self, at: float, run: Mapping[R, int], outcomes: dict[R, StepOutcome]
    ) -> Iterator[tuple[list[R], float, float, bool]]:
        """Dagster starts a step when its parents are done, and rivers when the whole level before it is.

        The outcomes that the scenario sets are added to `outcomes`.
        """
        ends: dict[int, float] = {}
        level_ends = {-1: at}
        blocking: set[int] = set()
        for level, number, outputs, parents in _steps(run, self._deps):
            if self._by_level:
                started = level_ends[level - 1]
            else:
                started = max(map(ends.__getitem__, parents)) if parents else at
            if not blocking.isdisjoint(parents):
                takes, fails, blocks = 0.0, True, True
            elif self._scripted.isdisjoint(outputs):
                takes, fails, blocks = max(map(self._takes.__getitem__, outputs)), False, False
            else:
                own = {each: self.outcomes.next(each.key, started) for each in outputs}
                outcomes |= own
                takes, fails = (
                    max(each.takes for each in own.values()),
                    any(each.failed for each in own.values()),
                )
                blocks = fails or any(map(_fails_blocking_check, own, own.values()))
            if blocks:
                blocking.add(number)
            finished = ends[number] = started + takes
            level_ends[level] = max(level_ends.get(level, at), finished)
            yield outputs, started, finished, fails

    def finish(
        self, at: float, flight: Flight[R], landed: list[R], outcomes: Mapping[R, StepOutcome], is_last: bool
    ) -> None:
        daemon = self.daemon
        daemon.land(flight, [each for each in landed if each not in outcomes] if outcomes else landed, at)
        for record in (each for each in landed if each in outcomes) if outcomes else ():
            version = None if outcomes[record].changed else SAME_VERSION
            if isinstance(daemon, DagsterDaemon):
                failing = [check_key(record.key, name) for name in outcomes[record].failed_checks]
                cast(Any, daemon).land(flight, [record], at, version, failing)
            else:
                daemon.land(flight, [record], at, version)
        if is_last:
            daemon.end(flight, at)


def _fails_blocking_check(record: Record, outcome: StepOutcome) -> bool:
    return any(check.blocking and check.name in outcome.failed_checks for check in record.asset.checks)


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
