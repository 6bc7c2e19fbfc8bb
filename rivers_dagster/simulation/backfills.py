"""Simulated backfills: the runs that each engine makes of a request for several partitions."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise

from rivers_dagster.evaluation.dagster.backfills import Backfill, Subsets, add
from rivers_dagster.evaluation.dagster.record import DagsterRecord
from rivers_dagster.evaluation.dagster.requests import split_off_backfill
from rivers_dagster.evaluation.records import R, Tags
from rivers_dagster.graph import BackfillPolicy
from rivers_dagster.partitions.links import SAME
from rivers_dagster.partitions.spaces import positions
from rivers_dagster.simulation.replay import StepOutcome
from rivers_dagster.simulation.runs import Runs
from rivers_dagster.simulation.timeline import Cause, Execution

MAX_BATCHES = 32
"""A longer rivers backfill lands in this many parts, at the right pace, and not one partition at a time."""


def start_on_rivers(runs: Runs[R], at: float, parts: Mapping[R, int]) -> None:
    """One partition after another, oldest first, or all in a single run. The first run gets the outcome."""
    ((record, bits),) = parts.items()
    log, outcome, finished = runs.logs[record], runs.outcomes.next(record.key, at), at
    is_single_run = record.asset.backfill_policy == BackfillPolicy()
    number, batches = log.add_backfill(at, bits), list[Execution]()
    for batch in [bits] if is_single_run else reversed(_batches(bits)):
        started, finished = finished, finished + outcome.takes * (1 if is_single_run else batch.bit_count())
        failed, changed = (
            (False, True) if batches else (outcome.failed, outcome.changed and not outcome.failed)
        )
        batches.append(Execution(at, started, finished, Cause.CONDITION, failed, changed, batch))
        log.add_batch(number, batches[-1])
    runs.daemon.set_backfill(parts, active=True)
    _next_batch(at, runs, parts, iter(batches), {record: outcome})


def _next_batch(
    at: float,
    runs: Runs[R],
    parts: Mapping[R, int],
    batches: Iterator[Execution],
    outcomes: Mapping[R, StepOutcome],
) -> None:
    (record,), batch = parts, next(batches, None)
    if batch is None:
        runs.daemon.set_backfill(parts, active=False)
        return
    flight = runs.daemon.start({record: batch.bits})
    runs.events.add(batch.finished, runs.finish, flight, [] if batch.failed else [record], outcomes, True)
    runs.events.add(batch.finished, _next_batch, runs, parts, batches, {})


def _batches(bits: int) -> list[int]:
    """Newest first, and the oldest partition by itself."""
    *newer, oldest = positions(bits)
    cuts = [*newer[:: -(-len(newer) // (MAX_BATCHES - 1))], oldest, oldest + 1]
    return [bits & (1 << high) - (1 << low) for low, high in pairwise(cuts)]


def start_on_dagster(
    runs: Runs[DagsterRecord], at: float, requests: Subsets, tags: Tags, never: Collection[str]
) -> Subsets:
    """Start the backfills in which a run waits for another, and return the other requests.

    `never` names the automation sensors that emit no backfills.
    """
    if not any(bits & bits - 1 for bits in requests.values()):
        return requests
    by_sensor: dict[str, Subsets] = defaultdict(dict)
    for record, bits in requests.items():
        by_sensor[record.sensor][record] = bits
    left: Subsets = {}
    for sensor, own in by_sensor.items():
        target, rest = split_off_backfill(own)
        edges = (link for record in target for dep, link in record.deps if dep in target)
        if sensor in never or all(link is SAME for link in edges):
            left |= own
        else:
            _DagsterBackfill(runs, at, dict(target), tags).advance(at)
            left |= rest
    return left


class _DagsterBackfill:
    """Dagster's backfill daemon, without the interval between its iterations."""

    def __init__(self, runs: Runs[DagsterRecord], at: float, target: Subsets, tags: Tags) -> None:
        self.runs, self.requested, self._tags = runs, at, tags
        self._state = Backfill("", at, target)
        self._logs = {record: _BatchLog(self, record, bits) for record, bits in target.items()}
        self._open: Subsets = {}

    def advance(self, at: float) -> None:
        daemon = self.runs.daemon
        if self._open:
            daemon.set_backfill(self._open, active=False)
        self._open = self._state.in_progress()
        if self._open:
            daemon.set_backfill(self._open, active=True)
        alike: dict[object, Subsets] = defaultdict(dict)
        # One that Dagster would fail goes on, so that `audit` finds the partition that is read too early.
        for record, bits in self._state.ready(may_fail=False).items():
            if bits:
                alike[record.space, bits, record.asset.backfill_policy][record] = bits
                add(self._state.requested, [record], bits)
        for parts in alike.values():
            self.runs.launch(at, parts, Cause.CONDITION, self._tags, self._logs)

    def step_ended(self, at: float, record: DagsterRecord, bits: int, failed: bool) -> None:
        add(self._state.failed if failed else self._state.materialized, [record], bits)
        self.runs.events.add(at, self.advance)  # After the step's own events, which are due now too.


class _BatchLog:
    """Files an asset's steps under the backfill's one request, and tells the backfill when each ends."""

    def __init__(self, backfill: _DagsterBackfill, record: DagsterRecord, bits: int) -> None:
        self._backfill, self._record, self._log = backfill, record, backfill.runs.logs[record]
        self._number = self._log.add_backfill(backfill.requested, bits)

    def add(
        self, times: tuple[float, float, float], cause: Cause, failed: bool, bits: int, changed: bool
    ) -> None:
        backfill, (_, started, finished) = self._backfill, times
        step = Execution(backfill.requested, started, finished, cause, failed, changed and not failed, bits)
        self._log.add_batch(self._number, step)
        backfill.runs.events.add(finished, backfill.step_ended, self._record, bits, failed)
