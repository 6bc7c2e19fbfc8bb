"""Following rivers' runs, and telling the evaluator what Dagster's event log would hold.

rivers has no event cursor. So a tick lists the runs created since the last one, and reads the events of
those and of every run that was unfinished then. Its cost does not grow with the history.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import rivers as rs

from rivers_dagster.conditions import Op
from rivers_dagster.evaluation.compiler import holds
from rivers_dagster.evaluation.dagster.daemon import DagsterDaemon, Run
from rivers_dagster.evaluation.dagster.record import CheckRecord, DagsterRecord
from rivers_dagster.evaluation.records import Flight
from rivers_dagster.graph import check_key
from rivers_dagster.host.automation.events import is_update, partition_bits
from rivers_dagster.host.instance import Host
from rivers_dagster.host.runs import stages
from rivers_dagster.host.runs.run_requests import StoredRunRequest, request_id
from rivers_dagster.host.steps.records import CheckStatus, check_results
from rivers_dagster.host.steps.selection import chosen_checks, skipped_assets
from rivers_dagster.host.storage.run_records import PARENT_TAG, UNFINISHED, runs_since, unfinished_runs

SLACK_SECONDS = 60
"""How long after its creation time a run may first show in storage, as when its host's clock is behind."""

_PLANNING_ACTIONS = (None, "observe", stages.ACTION_NAME)
_MANY_RUNS = 20
_DATA_VERSION = frozenset({Op.DATA_VERSION_CHANGED})


class Happening(NamedTuple):
    at: float
    order: int
    """At one instant, a run's creation comes before its events, and they come before its end."""
    apply: Callable[[], None]


def in_order(happenings: Iterable[Happening]) -> list[Happening]:
    return sorted(happenings, key=lambda each: (each.at, each.order))


@dataclass
class OpenRun:
    """A run that had not ended by the last tick, or a request that waits to become one."""

    flight: Run
    run_id: str | None
    read: set[str] = field(default_factory=set)
    """The events and check results that the evaluator has been given."""
    has_failed_step: bool = False
    """rivers calls a run successful if only some partitions of a step failed."""
    is_described: bool = True
    """False after a restart, until `flight` has its parts and tags again."""


class RunFollower:
    def __init__(self, host: Host, daemon: DagsterDaemon, assets: Collection[str]) -> None:
        """Only `assets` are followed."""
        self.host, self._daemon = host, daemon
        self._records = {key: daemon.records[key] for key in assets}
        self._has_checks = any(record.checks for record in self._records.values())
        self.open: dict[str, OpenRun] = {}
        """By the id of the request, if the run was first seen as one, and else by that of the run."""
        self.horizon = 0.0
        """Every run created before this time is either open or done with."""
        self._finished: dict[str, float] = {}
        """The runs since then that are done with, and when each was created."""
        self._earlier: Collection[rs.RunRecord] = ()
        """Unfinished runs from before the first tick."""
        self._by_run_id: dict[str | None, OpenRun] = {}
        self.new_records: Collection[DagsterRecord] = ()
        """Those that were not followed when the open runs were created."""
        self.on_update: Callable[[Run, DagsterRecord, int], None] = lambda run, record, bits: None
        self.on_end: Callable[[Run], None] = lambda run: None
        self.on_plan: Callable[[Run, rs.RunRecord], None] = lambda run, record: None
        self.versioned = {
            record
            for record in self._records.values()
            if record.observed
            or any(
                holds(each.asset.condition, _DATA_VERSION) for each in record.watchers if each.asset.condition
            )
        }
        """The assets whose data versions matter."""

    def dump(self) -> dict[str, Any]:
        runs = {
            name: [run.run_id, run.flight.created, sorted(run.read), [each.key for each in run.flight.landed]]
            for name, run in self.open.items()
        }
        return {"horizon": self.horizon, "finished": self._finished, "open": runs}

    def restore(self, stored: Mapping[str, Any]) -> None:
        self.horizon, self._finished = stored["horizon"], dict(stored["finished"])
        records = self._daemon.records
        for name, (run_id, created, read, landed) in stored["open"].items():
            done = {records[key] for key in landed if key in records}
            self.open[name] = OpenRun(
                Flight({}, (), done, id=name, created=created), run_id, set(read), is_described=False
            )

    def start_at(self, since: float) -> None:
        """Pass over the runs that had ended by then. Read the assets' facts after this, to miss none."""
        storage, self.horizon = self.host.storage, since - SLACK_SECONDS
        recent = runs_since(storage, int(self.horizon * 1e9))
        ended = (run for run in recent if run.status not in UNFINISHED and (run.end_time or 0) / 1e9 <= since)
        self._finished = {run.run_id: run.start_time / 1e9 for run in ended}
        self._earlier = unfinished_runs(storage)

    def read(self, now: float) -> list[Happening]:
        """What is new up to `now`, in order. All of it must be applied before the next call."""
        waiting = self.host.waiting_requests()
        found: list[Happening] = []
        records = self._runs()
        for record in records:
            found += self._progress(self._opened(record, found), record, now)
        launched = set(map(request_id, records)) if waiting else ()
        for request in (each for each in waiting if each.id not in launched):
            self._wait(request, now, found)
        self.horizon = max(self.horizon, now - SLACK_SECONDS)
        self._finished = {run: at for run, at in self._finished.items() if at >= self.horizon - 1}
        self.new_records = self._earlier = ()
        return in_order(found)

    def _runs(self) -> list[rs.RunRecord]:
        """The new and the open runs, oldest first."""
        storage = self.host.storage
        listed = (*self._earlier, *runs_since(storage, int(self.horizon * 1e9)))
        records = {run.run_id: run for run in listed if run.run_id not in self._finished}
        older = {run.run_id for run in self.open.values() if run.run_id} - records.keys()
        if len(older) > _MANY_RUNS:
            records |= {run.run_id: run for run in storage.get_queued_runs() if run.run_id in older}
        for run_id in older - records.keys():
            if record := storage.get_run(run_id):
                records[run_id] = record
        self._by_run_id = {run.run_id: run for run in self.open.values()}
        return sorted(records.values(), key=lambda run: run.start_time)

    def _opened(self, record: rs.RunRecord, found: list[Happening]) -> OpenRun:
        run, created = self._by_run_id.get(record.run_id), record.start_time / 1e9
        if run is None and (asked := self.open.get(request_id(record) or "")) and asked.run_id is None:
            run = self._by_run_id[record.run_id] = asked
            run.run_id = record.run_id
        if run is None:
            run = OpenRun(Flight({}, id=record.run_id, created=created), record.run_id)
            self.open[record.run_id] = self._by_run_id[record.run_id] = run
            self.describe(run.flight, record)
            found.append(Happening(created, 0, partial(self._plan, run.flight, record)))
        elif not run.is_described:
            self.describe(run.flight, record)
            self._plan_new_records(run)
        return run

    def _wait(self, request: StoredRunRequest, now: float, found: list[Happening]) -> None:
        """Dagster creates a run at once, and holds it in its queue."""
        run = self.open.get(request.id)
        if run and run.is_described:
            return
        flight = run.flight if run else Flight({}, id=request.id, created=now)
        host = self.host
        self._fill(flight, host.requested_assets(request), request.rivers_key, host.request_tags(request))
        flight.names_its_assets = request.assets is not None
        if run:
            self._plan_new_records(run)
        else:
            self.open[request.id] = OpenRun(flight, None)
            found.append(Happening(flight.created, 0, partial(self._daemon.plan, flight)))

    def _plan(self, flight: Run, record: rs.RunRecord) -> None:
        self._daemon.plan(flight)
        self.on_plan(flight, record)

    def _plan_new_records(self, run: OpenRun) -> None:
        run.is_described = True
        for record, bits in run.flight.parts.items():
            if record in self.new_records:
                record.plan(run.flight, bits)

    def describe(self, flight: Run, record: rs.RunRecord) -> None:
        """Give the flight the run's assets, checks and tags."""
        is_staged = record.action == stages.ACTION_NAME
        if record.action not in _PLANNING_ACTIONS or PARENT_TAG in dict(record.tags):
            return
        if is_staged or not self._records.keys().isdisjoint(record.node_names):
            run = self.host.run(record.run_id)
            self._fill(flight, run.assets, record.partition_key, run.tags)
            plan = self.host.jobs.get(run.job_name or "")
            flight.names_its_assets = not (plan and set(plan.assets) == set(run.assets))

    def _fill(
        self, flight: Run, assets: Iterable[str], key: rs.PartitionKey | None, tags: Mapping[str, str]
    ) -> None:
        chosen, skipped = chosen_checks(tags), skipped_assets(tags)
        parts: dict[DagsterRecord, int] = {}
        for record in filter(None, map(self._records.get, assets)):
            bits = partition_bits(record, key)
            parts |= {record: bits} if bits and record.key not in skipped else {}
            for check, _ in record.checks:
                if chosen is None or check.key in chosen:
                    parts[check] = bits if check.space.partitioned else 1
        flight.parts, flight.tags = parts, tuple(sorted(tags.items()))

    def _progress(self, run: OpenRun, record: rs.RunRecord, now: float) -> Iterator[Happening]:
        if record.status == "Queued":
            return
        # A stage's events count for the run that it is part of.
        flight = self._by_run_id.get(dict(record.tags).get(PARENT_TAG, ""), run).flight
        is_behind, ended = False, (record.end_time or record.start_time) / 1e9
        if not self._records.keys().isdisjoint(record.node_names):
            for name, happening in (*self._events(run, flight, record), *self._results(flight, record)):
                is_behind |= happening.at > now
                if name not in run.read and happening.at <= now:
                    run.read.add(name)
                    ended = max(ended, happening.at)
                    yield happening
        if record.status not in UNFINISHED and ended <= now and not is_behind:
            yield Happening(ended, 2, partial(self._end, run, record))

    def _events(self, run: OpenRun, flight: Run, stored: rs.RunRecord) -> Iterator[tuple[str, Happening]]:
        for event in self.host.storage.get_events_for_run(stored.run_id):
            kind = event.event_type
            run.has_failed_step |= kind == "StepFailure" and event.partition_key is not None
            if kind in ("Materialization", "Observation", "Deletion") and (
                record := self._records.get(event.asset_key or "")
            ):
                apply = partial(self._update, flight, record, event)
                yield event.id[-14:-2], Happening(event.timestamp / 1e9, 1, apply)

    def _results(self, flight: Run, run: rs.RunRecord) -> Iterator[tuple[str, Happening]]:
        for result in check_results(self.host, run.run_id) if self._has_checks else ():
            check = self._daemon.records.get(check_key(result.asset, result.name))
            if isinstance(check, CheckRecord) and result.status is not CheckStatus.EXECUTION_FAILED:
                bits = check.space.bits([result.partition or ""]) if check.space.partitioned else 1
                apply = partial(self._daemon.record_result, flight, check, bits, result.passed)
                yield (
                    f"{check.key} {result.partition} {result.timestamp}",
                    Happening(result.timestamp, 1, apply),
                )

    def _update(self, flight: Run, record: DagsterRecord, event: rs.StoredEvent) -> None:
        bits = partition_bits(record, event.partition_key)
        if event.event_type == "Deletion":
            record.wipe(bits if event.partition_key else record.built)
            self._daemon.wake([record])
        elif bits and is_update(record, event):
            version = (event.data_version or "") if record in self.versioned else None
            self._daemon.record_update(flight, record, bits, event.timestamp / 1e9, version)
            self.on_update(flight, record, bits)

    def _end(self, run: OpenRun, record: rs.RunRecord) -> None:
        failed = record.status == "Failure" or (record.status == "Success" and run.has_failed_step)
        self._daemon.end(run.flight, (record.end_time or 0) / 1e9, failed)
        del self.open[run.flight.id]
        self._finished[record.run_id] = record.start_time / 1e9
        self.on_end(run.flight)
