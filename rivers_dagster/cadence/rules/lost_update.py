"""A parent's update that an asset which follows it never acts on."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from rivers_dagster.cadence import remedies
from rivers_dagster.cadence.intent import heeded, operands
from rivers_dagster.cadence.problem import Problem, Remedy
from rivers_dagster.cadence.study import Study
from rivers_dagster.cadence.wording import count, length, moment
from rivers_dagster.conditions import Condition, Op
from rivers_dagster.conditions.edit import unlabelled
from rivers_dagster.conditions.spelling import is_since_last_handled
from rivers_dagster.findings import Rule, Severity

RULE = Rule("lost-update", Severity.ERROR, "A parent's update never reaches an asset that follows it.")

_EXACT = "%H:%M:%S"
_NOT_FAILED = ~Condition(Op.EXECUTION_FAILED)


class _Loss(NamedTuple):
    stale_for: float
    at: float
    parent: str
    run: int
    """The asset's last run before the update."""


def check(study: Study, key: str) -> Problem | None:
    if not study.follows(key):
        return None
    watched = heeded(study.intent(key).watches, study.graph.parents[key])
    losses = [loss for parent in watched for loss in _losses(study, key, parent)]
    if not losses:
        return None
    worst, runs = max(losses, key=lambda loss: round(loss.stale_for / study.grace)), study.runs(key)
    ended = runs.finished[worst.run]
    if _failed(study, key, worst.run) and worst.at > ended + study.tick:
        cause = "Its previous run had failed, and its condition stays off until someone runs it successfully."
    else:
        when = "while it is running" if worst.at <= ended else "between its run and the next evaluation"
        cause = f"That comes {when}, so the end of its own run counts as having handled the update."
    is_last = worst.run == len(runs.started) - 1
    stale = "for the rest of the simulated time" if is_last else f"for {length(worst.stale_for)}"
    lines = (
        f"{key} misses {count(len(losses), 'update')} of its parents, "
        f"and after one it stays out of date {stale}.",
        f"{worst.parent} updates at {moment(worst.at, clock=_EXACT)}. {cause}",
    )
    advice = (
        "Space its parents' updates further apart than its run length, or gate it with a cron after them."
    )
    return Problem(RULE, key, lines, lambda: _candidates(study, key), advice)


def _failed(study: Study, key: str, run: int) -> bool:
    return bool(study.scenario.of(key).fails) and study.timeline.runs(key)[run].failed


def _losses(study: Study, key: str, parent: str) -> Iterator[_Loss]:
    runs, updates = study.runs(key), study.runs(parent).finished
    for index, update in enumerate(updates):
        run = bisect_right(runs.started, update - 0.001) - 1
        if run < 0:
            continue
        ended = runs.finished[run]
        if update > ended + study.tick and not _failed(study, key, run):
            continue
        free = max(update, ended) + 2 * study.tick
        following = runs.requested[run + 1] if run + 1 < len(runs.requested) else study.end
        if (
            following > free
            and not _failed(study, parent, index)
            and not _waiting(study, key, free, following)
        ):
            yield _Loss(following - update, update, parent, run)


def _waiting(study: Study, key: str, start: float, end: float) -> bool:
    """Whether the asset may just be waiting for a parent that runs from `start` until about `end`."""
    for parent in study.graph.parents[key]:
        runs = study.runs(parent)
        last = bisect_right(runs.requested, start) - 1
        if last >= 0 and runs.finished[last] > end - 2 * study.tick:
            return True
    return False


def _candidates(study: Study, key: str) -> Iterator[Remedy]:
    old = remedies.condition_of(study, key)
    terms = operands(old)
    for new in (
        [_reset_by_request(term) for term in terms],
        [t for t in terms if unlabelled(t) != _NOT_FAILED],
    ):
        if new != terms:
            yield remedies.change(study, key, Condition(Op.AND, tuple(new)))


def _reset_by_request(term: Condition) -> Condition:
    """Dagster's latch, cleared when a run is requested and no longer when one ends."""
    if not is_since_last_handled(term):
        return term
    return term.children[0].since(Condition(Op.NEWLY_REQUESTED) | Condition(Op.INITIAL_EVALUATION))
