"""The event loop: a daemon, and the arrivals, schedules and runs around it."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from math import ceil
from typing import Any, Generic, cast

from rivers_dagster.engine import Engine
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.evaluation.daemon import Daemon
from rivers_dagster.evaluation.dagster.daemon import DagsterDaemon
from rivers_dagster.evaluation.records import R, Tags
from rivers_dagster.evaluation.rivers.daemon import RiversDaemon
from rivers_dagster.partitions.catalog import Catalog
from rivers_dagster.partitions.spaces import Unsupported
from rivers_dagster.simulation import backfills
from rivers_dagster.simulation.arrivals import Times
from rivers_dagster.simulation.merging import merged, representatives
from rivers_dagster.simulation.plan import Plan
from rivers_dagster.simulation.replay import Replay
from rivers_dagster.simulation.runs import EventQueue, Runs
from rivers_dagster.simulation.scenario import ManualRun
from rivers_dagster.simulation.timeline import Cause, Timeline, moment

_REQUEST_TAGS = {Engine.DAGSTER: (("dagster/auto_materialize", "true"),), Engine.RIVERS: ()}


def new_daemon(engine: Engine, catalog: Catalog) -> Daemon[Any]:
    return DagsterDaemon(catalog) if engine is Engine.DAGSTER else RiversDaemon(catalog)


class World(Generic[R]):
    def __init__(self, plan: Plan, noted: Collection[str] = ()) -> None:
        self._plan, self._events = plan, EventQueue()
        self.daemon: Daemon[R] = new_daemon(plan.engine, plan.catalog)
        self._representative = representatives(plan, noted)
        self._graph, self._noted = merged(plan.loadable, self._representative), noted
        self.daemon.load(self._graph, noted)
        self._runs = Runs(plan, self.daemon, self._events)
        self._no_backfills = {each.name for each in plan.graph.sensors if not each.emit_backfills}
        self._next_tick = 0
        self._evaluated = 0
        self._add_dynamic_keys()
        self._write_history()
        self._plan_reloads()
        for times, run in plan.runs:
            self._repeat(iter(times), self._run_manually, self._records(run.assets), run)
        for times, keys in plan.arrivals:
            self._repeat(iter(times), self._arrive, self._records(keys), plan.start)
        for schedule, ticks in plan.schedules:
            tags = (("dagster/schedule_name", schedule.name),) if plan.engine is Engine.DAGSTER else ()
            times = ticks.within(plan.start, plan.end) if ticks else []
            self._repeat(iter(times), self._run_schedule, self._records(schedule.assets), tags)

    def _records(self, keys: Sequence[str]) -> list[R]:
        return [self.daemon.records[key] for key in keys if self._representative[key] == key]

    def _add_dynamic_keys(self) -> None:
        for name, added in self._plan.dynamic_keys.items():
            with suppress(Unsupported):  # Its assets are reported as not simulated.
                earlier = [key for key, at in added.items() if at < self._plan.start]
                self._plan.catalog.set_keys(name, earlier, exist=True)
                for key, at in list(added.items())[len(earlier) :]:
                    self._events.add(at, self._add_key, name, key)

    def _add_key(self, at: float, name: str, key: str) -> None:
        self._plan.catalog.set_keys(name, [key], exist=True)

    def _write_history(self) -> None:
        plan, daemon = self._plan, self.daemon
        daemon.advance(plan.start)
        for key, record in daemon.records.items():
            built = record.space.built(plan.start) if plan.starts_built(key) else 0
            if key in plan.replay.built:
                built = record.space.bits(plan.replay.built[key])
            if built:
                self._runs.logs[record].initial = built
                flight = daemon.start({record: built})
                daemon.land(flight, [record], plan.start - plan.tick)
                daemon.end(flight, plan.start - plan.tick)

    def _plan_reloads(self) -> None:
        plan = self._plan
        changes: dict[float, list[str]] = {
            at: [] for at in Times(plan.given.reloads).within(plan.start, plan.end)
        }
        for key, own in plan.given.assets.items():
            for at in plan.moments(key, own.code_changes):
                changes.setdefault(at, []).append(key)
        for at, keys in changes.items():
            self._events.add(at, self._reload, keys)

    def _reload(self, at: float, changed: Sequence[str]) -> None:
        assets = self._graph.assets
        new = {key: replace(assets[key], code_version=f"{moment(at):%Y-%m-%dT%H:%M:%S}") for key in changed}
        self._graph = replace(self._graph, assets={**assets, **new})
        self.daemon.load(self._graph, self._noted)

    def _repeat(self, times: Iterator[float], action: Any, records: Sequence[R], argument: object) -> None:
        if (at := next(times, None)) is not None:
            self._events.add(at, action, times, records, argument)

    def _arrive(self, at: float, times: Iterator[float], records: Sequence[R], previous: float) -> None:
        self.daemon.advance(at)
        for record in records:
            if bits := record.space.current(previous, at):
                self._runs.arrive(at, record, bits, tuple(self._plan.scenario.of(record.key).tags.items()))
        self._repeat(times, self._arrive, records, at)

    def _run_schedule(self, at: float, times: Iterator[float], records: Sequence[R], tags: Tags) -> None:
        self.daemon.advance(at)
        if parts := {record: bits for record in records if (bits := record.space.current(at, at))}:
            self._runs.launch(at, parts, Cause.SCHEDULE, tags)
        self._repeat(times, self._run_schedule, records, tags)

    def _run_manually(self, at: float, times: Iterator[float], records: Sequence[R], run: ManualRun) -> None:
        self.daemon.advance(at)
        if parts := {record: bits for record in records if (bits := self._partitions_of(run, record, at))}:
            self._runs.launch(at, parts, Cause.ARRIVAL, tuple(run.tags.items()))
        self._repeat(times, self._run_manually, records, run)

    def _partitions_of(self, run: ManualRun, record: R, at: float) -> int:
        space, due = record.space, at - run.late_by.total_seconds()
        if not (run.partitions and space.partitioned):
            return space.current(due, due)
        unknown = [key for key in run.partitions if not space.bits([key]) & space.listed]
        if unknown and not isinstance(self._plan.given, Replay):
            newest = "".join(f" Its newest is {key!r}." for key in space.keys(space.listed & -space.listed))
            raise RiversDagsterError(
                f"The scenario runs the partition {unknown[0]!r} of {record.key} at "
                f"{moment(at):%Y-%m-%d %H:%M} UTC, when it has no such partition.{newest}"
            )
        return space.bits(run.partitions) & space.listed

    def run(self, ticks: int) -> None:
        """Play the ticks before the one with this number, passing over those on which nothing can happen."""
        start, interval = self._plan.start, self._plan.tick
        while True:
            due = min(self.daemon.due, self._events.due, start + ticks * interval)
            number = max(self._next_tick, ceil((max(due, start) - start) / interval - 1e-9))
            if number >= ticks:
                return
            self.tick(number)

    def tick(self, number: int) -> None:
        now = self._plan.start + number * self._plan.tick
        self._events.run_until(now)
        requests: dict[Any, int] = self.daemon.tick(now)
        tags = _REQUEST_TAGS[self._plan.engine]
        if requests and self._plan.engine is Engine.DAGSTER:
            requests = backfills.start_on_dagster(
                cast(Any, self._runs), now, requests, tags, self._no_backfills
            )
        for parts, is_backfill in self.daemon.launches(requests) if requests else ():
            if is_backfill:
                backfills.start_on_rivers(self._runs, now, parts)
            else:
                self._runs.launch(now, parts, Cause.CONDITION, tags)
        self._next_tick = number + 1
        self._evaluated += 1

    def timeline(self) -> Timeline:
        """Play to the end."""
        plan = self._plan
        self.run(ceil((plan.end - plan.start) / plan.tick))
        self._events.run_until(plan.end)
        logs = {
            key: self._runs.logs[self.daemon.records[other]] for key, other in self._representative.items()
        }
        return Timeline(plan, logs, self._evaluated)
