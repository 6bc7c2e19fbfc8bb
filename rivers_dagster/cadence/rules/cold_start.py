"""A missing asset that its condition does not build, though its parents exist."""

from functools import reduce
from operator import and_

from rivers_dagster.cadence import remedies
from rivers_dagster.cadence.problem import Problem, Remedy
from rivers_dagster.cadence.study import Study
from rivers_dagster.conditions import Condition, Op
from rivers_dagster.engine import Engine
from rivers_dagster.findings import Rule, Severity
from rivers_dagster.graph.partitions import time_dimension

RULE = Rule("cold-start", Severity.ERROR, "A missing asset stays missing, though its parents exist.")

_CAUSES = {
    Engine.DAGSTER: "Dagster takes whatever is missing on its first evaluation as already handled.",
    Engine.RIVERS: "rivers tries only on its first evaluation, and a parent was still missing then.",
}


def check(study: Study, key: str) -> Problem | None:
    intent = study.intent(key)
    if not study.is_cold(key) or not intent.fills_missing or intent.slots:
        return None
    ready = _parents_ready(study, key)
    if ready is None:
        return None
    requested = study.runs(key).requested
    if (requested[0] if requested else study.end) <= ready + study.grace:
        return None
    until = f"until {study.moment(key, requested[0])}" if requested else "throughout"
    since = "the start" if ready == study.start else study.moment(key, ready)
    though = f", though its parents exist from {since}" if study.graph.parents[key] else ""
    lines = (
        f"{key} is missing when automation starts and stays missing {until}{though}.",
        _CAUSES[study.dialect(key)],
    )
    return Problem(RULE, key, lines, lambda: [_also_when_missing(study, key)], "Materialize it once by hand.")


def _parents_ready(study: Study, key: str) -> float | None:
    ready = study.start
    for parent in study.graph.parents[key]:
        if study.is_cold(parent):
            finished = study.runs(parent).finished
            # One run of a partitioned parent need not be all that the asset needs.
            if not finished or study.graph.assets[parent].partitions:
                return None
            ready = max(ready, finished[0])
    return ready


def _also_when_missing(study: Study, key: str) -> Remedy:
    builder = remedies.builder_for(study.dialect(key))
    windowed = time_dimension(study.graph.assets[key].partitions) is not None
    terms = [
        *[Condition(Op.IN_LATEST_TIME_WINDOW)] * windowed,
        Condition(Op.MISSING),
        *[~builder.any_deps_missing().tree] * bool(study.graph.parents[key]),
        remedies.not_running(study.dialect(key)),
        ~Condition(Op.EXECUTION_FAILED),
    ]
    return remedies.change(study, key, remedies.condition_of(study, key) | reduce(and_, terms))
