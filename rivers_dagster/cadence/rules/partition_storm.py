"""A condition that asks for an asset's whole history of time partitions."""

from datetime import UTC
from math import prod

from rivers_dagster.cadence import remedies
from rivers_dagster.cadence.problem import Problem
from rivers_dagster.cadence.study import Study
from rivers_dagster.cadence.wording import count
from rivers_dagster.conditions import Condition, Op
from rivers_dagster.engine import Engine
from rivers_dagster.findings import Rule, Severity
from rivers_dagster.graph.partitions import MultiKeys, StaticKeys, time_dimension
from rivers_dagster.partitions.clocks import widths
from rivers_dagster.simulation import Cause, Run

RULE = Rule("partition-storm", Severity.ERROR, "One request asks for every time partition that there is.")

_FEWEST = 3


def check(study: Study, key: str) -> Problem | None:
    asset, condition = study.graph.assets[key], study.condition(key)
    if not condition or not time_dimension(asset.partitions) or study.intent(key).latest_only:
        return None
    runs = [run for run in study.timeline.runs(key) if run.cause is Cause.CONDITION]
    storms = [run for run in runs if _is_whole_history(study, key, run)]
    # Filling an empty asset once is a backfill. Doing it again, or to a full one, is not.
    if study.is_cold(key):
        # Asking again while the first backfill runs is `run-overlap`.
        storms = [run for run in storms if run is storms[0] or run.requested > storms[0].finished]
    if len(storms) <= study.is_cold(key):
        return None
    last = storms[-1]
    cause = "Nothing in its condition limits it to recent partitions."
    if study.dialect(key) is Engine.RIVERS:
        cause += " rivers' presets cover all of history, where Dagster's cover the latest window."
    lines = (
        f"{key} is requested for {count(len(last.partitions), 'partition')} at once, "
        f"from {last.partitions[0]} to {last.partitions[-1]}, "
        f"at {study.moment(key, last.requested.timestamp())} "
        f"({len(storms):,} of {count(len(runs), 'request')}).",
        cause,
    )
    limited = condition & Condition(Op.IN_LATEST_TIME_WINDOW)
    return Problem(RULE, key, lines, lambda: [remedies.change(study, key, limited)])


def _is_whole_history(study: Study, key: str, run: Run) -> bool:
    partitions = study.graph.assets[key].partitions
    windows = time_dimension(partitions)
    assert windows
    dimensions = partitions.dimensions if isinstance(partitions, MultiKeys) else ()
    requested = len(run.partitions) / prod(
        len(each.keys) for _, each in dimensions if isinstance(each, StaticKeys)
    )
    if requested < _FEWEST:
        return False
    until = min(run.requested, windows.end.replace(tzinfo=UTC)) if windows.end else run.requested
    age = (until - windows.start.replace(tzinfo=UTC)).total_seconds()
    return requested >= 0.9 * (age // widths(windows, study.engine)[1])
