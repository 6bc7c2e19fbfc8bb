"""Queries on rivers' run records."""

from collections.abc import Iterator

import rivers as rs

STATUSES = {
    "Queued": "QUEUED",
    "NotStarted": "STARTING",
    "Started": "STARTED",
    "Success": "SUCCESS",
    "Failure": "FAILURE",
    "Canceled": "CANCELED",
}
"""Dagster's name for each of rivers' run statuses, in the order in which a run passes through them."""

UNFINISHED = ("Queued", "NotStarted", "Started")

PARENT_TAG = "rivers-dagster/parent-run"
"""On a run that does part of another's work."""

REPORT_TAG = "rivers-dagster/report"
"""On a run that only records an asset event from outside."""

CARRIED_TAG = "rivers-dagster/carried"
"""On a run that `carry-state` wrote."""

INTERNAL_ACTION = "rivers_dagster_internal"
"""The action of such a run."""


def newest_runs(storage: rs.Storage, status: str | None = None) -> Iterator[rs.RunRecord]:
    """Newest first. rivers has no cursor, so each further page reads a longer list."""
    given: set[str] = set()
    limit = 16
    while True:
        runs = storage.get_runs(limit, status)
        yield from (run for run in runs if run.run_id not in given)
        if len(runs) < limit:
            return
        given.update(run.run_id for run in runs)
        limit *= 6


def runs_since(storage: rs.Storage, since: int) -> list[rs.RunRecord]:
    """The runs that were created after that time, in nanoseconds, oldest first."""
    limit = 16
    while len(runs := storage.get_runs(limit)) == limit and runs[-1].start_time > since:
        limit *= 4
    return [run for run in reversed(runs) if run.start_time > since]


def unfinished_runs(storage: rs.Storage, statuses: tuple[str, ...] = UNFINISHED) -> list[rs.RunRecord]:
    """Statuses are read in the order of a run's life, so one that moves on meanwhile is not missed."""
    return list({run.run_id: run for each in statuses for run in storage.get_runs(2**31, each)}.values())


def is_whole_run(record: rs.RunRecord) -> bool:
    """False for the runs that Dagster would not have: reports, and the parts of a larger run."""
    return record.action != INTERNAL_ACTION and {PARENT_TAG, REPORT_TAG}.isdisjoint(dict(record.tags))
