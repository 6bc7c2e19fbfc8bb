"""An asset that the same definitions would run at different times on the two engines."""

from collections.abc import Iterator

from rivers_dagster.cadence.problem import Problem
from rivers_dagster.cadence.study import Study
from rivers_dagster.cadence.wording import MINUTE, count
from rivers_dagster.findings import Rule, Severity
from rivers_dagster.graph.partitions import time_dimension
from rivers_dagster.simulation import Run

RULE = Rule("engines-differ", Severity.WARNING, "The same spelling runs differently on the two engines.")

_ADVICE = (
    "`rivers-dagster migrate` and the adapters keep the source engine's behaviour. A port by hand does not."
)


def compare(one: Study, other: Study) -> Iterator[Problem]:
    differing: set[str] = set()
    for key in one.graph.order:
        if key in one.unsimulated or key in other.unsimulated:
            continue
        if one.follows(key) and not differing.isdisjoint(one.graph.parents[key]):
            differing.add(key)  # It only passes on a difference that is reported above it.
        elif lines := _times(one, other, key) or _partitions(one, other, key):
            differing.add(key)
            yield Problem(RULE, key, lines, advice=_ADVICE)


def _times(one: Study, other: Study, key: str) -> tuple[str, ...]:
    # The engines take a tick or two more or less to pass an update on.
    slack = max(5 * MINUTE, 2 * one.grace)
    ours, theirs = one.runs(key).requested, other.runs(key).requested
    parting = next(
        (min(pair) for pair in zip(ours, theirs, strict=False) if abs(pair[0] - pair[1]) > slack), None
    )
    if parting is None and len(ours) != len(theirs):
        parting = max(ours, theirs, key=len)[min(len(ours), len(theirs))]
    if parting is None or parting > one.end - slack:
        return ()
    return (
        f"{key} {_summary(one, key)}, and {_summary(other, key)}.",
        f"They first part at {one.moment(key, parting)}.",
    )


def _summary(study: Study, key: str) -> str:
    requested = study.runs(key).requested
    if not requested:
        return f"never runs on {study.engine.display}"
    when = study.times(key, requested)
    return f"runs {count(len(requested), 'time')} on {study.engine.display}, at {when}"


def _partitions(one: Study, other: Study, key: str) -> tuple[str, ...]:
    asset = one.graph.assets[key]
    if not asset.condition or not time_dimension(asset.partitions):
        return ()
    for ours, theirs in zip(one.timeline.runs(key), other.timeline.runs(key), strict=False):
        if _span(ours) != _span(theirs):
            return (
                f"{key} is built for different partitions.",
                f"At {one.moment(key, ours.requested.timestamp())}, {one.engine.display} requests "
                f"{_span(ours)} and {other.engine.display} requests {_span(theirs)}.",
            )
    return ()


def _span(run: Run) -> str:
    number = len(run.partitions)
    return count(number, "partition") if number != 1 else run.partitions[0]
