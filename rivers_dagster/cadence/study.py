"""`Study`: one simulation, with the queries that rules make of it. All times are POSIX seconds."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from rivers_dagster.cadence.intent import Intent, Slot, intent_of, watched_parents
from rivers_dagster.cadence.pace import Driver, Pace, pace_of
from rivers_dagster.cadence.source_conditions import dialect, source_condition
from rivers_dagster.cadence.wording import DAY, moment, times
from rivers_dagster.conditions import Condition
from rivers_dagster.cron import rewrite
from rivers_dagster.engine import Engine
from rivers_dagster.graph import Dep, Graph, Schedule
from rivers_dagster.graph.partitions import time_dimension
from rivers_dagster.partitions.links import Link
from rivers_dagster.partitions.spaces import Space
from rivers_dagster.simulation import Scenario, Timeline, simulate, unknown_arrivals
from rivers_dagster.simulation.arrivals import schedules, untriggered
from rivers_dagster.simulation.timeline import Execution


class Runs(NamedTuple):
    requested: Sequence[float]
    started: Sequence[float]
    finished: Sequence[float]

    def first_from(self, since: float) -> int | None:
        """The index of the first run that is requested at or after `since`."""
        index = bisect_left(self.requested, since)
        return index if index < len(self.requested) else None


class SlotRun(NamedTuple):
    """One slot, and the run that answers it."""

    slot: float
    until: float
    """The next slot."""
    run: int | None
    delay: float


def match_slots(pace: Pace, requested: Sequence[float], end: float) -> list[SlotRun]:
    """The last slot is left out if a run may still come for it after `end`."""
    slot_runs = []
    for slot, until in zip(pace.ticks, pace.upcoming[1:], strict=False):
        run = bisect_left(requested, slot)
        if run < len(requested) and requested[run] < until:
            slot_runs.append(SlotRun(slot, until, run, requested[run] - slot))
        elif until <= end:
            slot_runs.append(SlotRun(slot, until, None, until - slot))
    return slot_runs


class Inactivity(NamedTuple):
    source: str
    """The asset where it starts."""
    ends: bool
    """Its next update is merely beyond the simulated time."""


class Study:
    def __init__(self, graph: Graph, given: Scenario, engine: Engine, tried: Scenario | None = None) -> None:
        """`given` is what the user said, and `tried` is that with guesses filled in."""
        self.source, self.given = graph, given
        self.timeline: Timeline = simulate(graph, tried or given, engine)
        self.graph = self.timeline.graph
        self.scenario = self.timeline.scenario
        self.engine = engine
        self.start, self.end = self.timeline.start.timestamp(), self.timeline.end.timestamp()
        assert self.scenario.tick
        self.tick = self.scenario.tick.total_seconds()
        self.grace = max(3 * self.tick, 120)
        """A run that is no later than this is on time."""
        self._conditions = {
            key: source_condition(asset.condition) for key, asset in self.graph.assets.items()
        }
        self._intents = {key: intent_of(condition) for key, condition in self._conditions.items()}
        self._runs: dict[str, Runs] = {}
        self._updates: dict[str, list[float]] = {}
        self._executions: dict[str, list[Execution]] = {}
        self._slot_runs: dict[str, list[SlotRun]] = {}

    def runs(self, key: str) -> Runs:
        if key not in self._runs:
            self._runs[key] = Runs(*self.timeline.seconds(key))
        return self._runs[key]

    def executions(self, key: str) -> list[Execution]:
        """The asset's steps, in the order of their starts."""
        if key not in self._executions:
            self._executions[key] = sorted(self.timeline.log(key).executions(), key=attrgetter("started"))
        return self._executions[key]

    def updates(self, key: str) -> Sequence[float]:
        """When the asset's data changed."""
        log = self.timeline.log(key)
        if log.always_updates and not log.batches:
            return self.runs(key).finished
        if key not in self._updates:
            self._updates[key] = sorted(each.finished for each in self.executions(key) if each.changed)
        return self._updates[key]

    def space(self, key: str) -> Space:
        return self.timeline.log(key).space

    def link(self, key: str, dep: Dep) -> Link:
        """Which partitions of `dep` each partition of the asset reads."""
        return self.timeline.plan.catalog.link(dep.mapping, self.space(key), self.space(dep.key))

    def deps(self, key: str) -> Sequence[Dep]:
        """As simulated, without the mappings that cannot be."""
        return self.timeline.plan.loadable.assets[key].deps

    def is_guessed(self, key: str) -> bool:
        """Whether neither the definitions nor the scenario say when the asset updates."""
        return not (self.condition(key) or self.schedules.get(key)) and self.given.of(key).arrives is None

    def moment(self, key: str, seconds: float, clock: str = "%H:%M") -> str:
        return moment(seconds, self.zones[key], clock)

    def times(self, key: str, moments: Sequence[float]) -> str:
        """The pattern in `moments`, in the asset's zone."""
        pace = self.paces[key]
        return times(moments, self.zones[key], pace.period if pace else DAY)

    @cached_property
    def zones(self) -> Mapping[str, str]:
        """The zone for an asset's times: that of its slots, its partitions, or all its parents."""
        found: dict[str, str] = {}
        for key in self.graph.order:
            pace, windows = self.paces[key], time_dimension(self.graph.assets[key].partitions)
            if pace and pace.slots and (pace.driver is not Driver.ARRIVAL or pace.timezone != "UTC"):
                found[key] = pace.timezone
            elif windows:
                found[key] = windows.timezone
            else:
                above = {found[parent] for parent in self.graph.parents[key]}
                found[key] = above.pop() if len(above) == 1 else "UTC"
        return found

    def intent(self, key: str) -> Intent:
        return self._intents[key]

    def condition(self, key: str) -> Condition | None:
        """As it was written, in `dialect(key)`."""
        return self._conditions[key]

    def dialect(self, key: str) -> Engine:
        return dialect(self.graph, key)

    def takes(self, key: str) -> float:
        own = self.scenario.of(key).takes
        return (self.scenario.takes if own is None else own).total_seconds()

    def is_cold(self, key: str) -> bool:
        return (self.scenario.of(key).history or self.scenario.history) == "cold"

    def awaited(self, key: str) -> list[str]:
        """The parents that must all update before the asset runs."""
        return watched_parents(self.intent(key).awaits, self.graph.parents[key])

    def watched_parents(self, key: str) -> Sequence[str]:
        """The parents that the condition listens to, or all of them if it listens to none."""
        intent, parents = self.intent(key), self.graph.parents[key]
        operators = intent.awaits + intent.watches
        return watched_parents(operators, parents) if operators else parents

    def follows(self, key: str) -> bool:
        """Whether the asset runs when its parents do, at no time of its own."""
        intent = self.intent(key)
        return not intent.slots and bool(intent.watches or intent.awaits)

    def slotted(self, key: str) -> Pace | None:
        """The asset's pace, if the definitions give it one."""
        pace = self.paces[key]
        return pace if pace and pace.driver is not Driver.ARRIVAL else None

    def slot_runs(self, key: str) -> list[SlotRun]:
        if key not in self._slot_runs:
            pace = self.slotted(key)
            self._slot_runs[key] = match_slots(pace, self.runs(key).requested, self.end) if pace else []
        return self._slot_runs[key]

    def updates_for(self, parent: str, slot_run: SlotRun) -> bool:
        """Whether `parent` runs, or ends a run, between a child's slot and its next."""
        runs = self.runs(parent)
        after = runs.first_from(slot_run.slot)
        if after is not None and runs.requested[after] < slot_run.until:
            return True
        before = (len(runs.finished) if after is None else after) - 1
        return before >= 0 and runs.finished[before] >= slot_run.slot

    def released_by(self, key: str, at: float) -> tuple[str, bool] | None:
        """The parent whose update let the asset run then, and whether the two were requested together."""
        found = []
        for parent in self.watched_parents(key):
            runs = self.runs(parent)
            last = bisect_right(runs.requested, at) - 1
            if last >= 0 and runs.finished[last] > at - self.grace:
                together = runs.requested[last] == at and self.condition(parent) is not None
                found.append((runs.finished[last], parent, together))
        return max(found)[1:] if found else None

    def is_late(self, key: str) -> bool:
        """Whether most of the asset's runs come well after their slot."""
        delays = [slot_run.delay for slot_run in self.slot_runs(key) if slot_run.run is not None]
        return 2 * sum(delay > self.grace for delay in delays) > len(delays)

    @cached_property
    def unsimulated(self) -> frozenset[str]:
        return frozenset(key for each in self.timeline.unsimulated for key in (each.asset, *each.dependants))

    @cached_property
    def unknown(self) -> Mapping[str, str | None]:
        """The assets that nothing is known to update, with the cron assumed for each. None is never."""
        assumed = unknown_arrivals(self.source, self.scenario)
        return {asset.key: assumed.get(asset.key) for asset in untriggered(self.source, self.scenario)}

    @cached_property
    def rank(self) -> Mapping[str, int]:
        """Each asset's place in an order with parents first."""
        return {key: number for number, key in enumerate(self.graph.order)}

    @cached_property
    def inactive(self) -> Mapping[str, Inactivity]:
        """Why each asset that never updates in the simulated time does not."""
        found: dict[str, Inactivity] = {}
        for key in self.graph.order:
            if not self.runs(key).requested:
                found[key] = self._inactivity(key, found)
        return found

    def _inactivity(self, key: str, above: Mapping[str, Inactivity]) -> Inactivity:
        watched = self.watched_parents(key) if self.intent(key).watches else ()
        if blocking := [above[parent] for parent in self.awaited(key) if parent in above]:
            return min(blocking, key=lambda inactivity: inactivity.ends)
        if watched and all(parent in above for parent in watched):
            return max((above[parent] for parent in watched), key=lambda inactivity: inactivity.ends)
        pace = self.paces[key]
        grows = self.intent(key).fills_missing and self.graph.assets[key].partitions is not None
        if not pace:
            return Inactivity(key, ends=grows)
        # A slot says something of the condition only if the parents gave it the chance to be true.
        awaited = self.awaited(key)
        chances = [
            slot_run
            for slot_run in self.slot_runs(key)
            if all(self.updates_for(each, slot_run) for each in awaited)
        ]
        return Inactivity(key, ends=len(chances) < (2 if self.watched_parents(key) else 1))

    @cached_property
    def schedules(self) -> Mapping[str, list[Schedule]]:
        found = defaultdict(list)
        for schedule, usable in schedules(self.graph, self.scenario):
            for key in schedule.assets if usable else ():
                found[key].append(schedule)
        return found

    @cached_property
    def paces(self) -> Mapping[str, Pace | None]:
        return {key: None if key in self.unsimulated else self._pace(key) for key in self.graph.assets}

    def _pace(self, key: str) -> Pace | None:
        window = (self.start, self.end)
        if slots := self.intent(key).slots:
            spelled = tuple(Slot(rewrite(cron, self.dialect(key), self.engine), zone) for cron, zone in slots)
            return pace_of(Driver.GATE, spelled, (), self.engine, *window)
        if self.follows(key) and self.watched_parents(key):
            return None
        if own_schedules := self.schedules.get(key):
            slots = tuple(Slot(cron, each.timezone) for each in own_schedules for cron in each.crons)
            return pace_of(Driver.SCHEDULE, slots, (), self.engine, *window)
        own = self.scenario.of(key)
        arrives = own.arrives or (self.unknown.get(key),)
        slots = tuple(Slot(each, own.timezone) for each in arrives if isinstance(each, str))
        moments = tuple(each.timestamp() for each in arrives if isinstance(each, datetime))
        return pace_of(Driver.ARRIVAL, slots, moments, Engine.DAGSTER, *window)

    def timed_ancestors(self, key: str) -> list[tuple[str, str]]:
        """The nearest assets above `key` that have a pace, each with the parent that it acts through."""
        return [
            (ancestor, parent)
            for parent in self.watched_parents(key)
            for ancestor in self._sources[parent].values()
        ]

    @cached_property
    def _sources(self) -> Mapping[str, Mapping[Pace, str]]:
        """Of the assets that share a pace, only the slowest is kept, which bounds the work in deep graphs."""
        sources: dict[str, dict[Pace, str]] = {}
        for key in self.graph.order:
            pace = self.paces[key]
            found = sources[key] = {pace: key} if pace else {}
            for parent in self.watched_parents(key) if not pace and self.follows(key) else ():
                for other, ancestor in sources[parent].items():
                    if other not in found or self.takes(ancestor) > self.takes(found[other]):
                        found[other] = ancestor
        return sources

    def describe(self, key: str, reader: str | None = None) -> str:
        """The asset's cadence, to follow its name. In a sentence about `reader`, times are in its zone."""
        pace = self.paces[key]
        assert pace
        verb = {Driver.GATE: "is gated", Driver.SCHEDULE: "is scheduled", Driver.ARRIVAL: "arrives"}
        return f"{verb[pace.driver]} at {times(pace.sample, self.zones[reader or key], pace.period)}"
