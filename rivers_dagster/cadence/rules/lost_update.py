"""A parent's update that an asset which follows it never acts on."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import reduce
from operator import or_
from typing import NamedTuple

from rivers_dagster.cadence import remedies
from rivers_dagster.cadence.intent import intent_of, operands, watched_parents
from rivers_dagster.cadence.problem import Problem, Remedy
from rivers_dagster.cadence.study import Study
from rivers_dagster.cadence.wording import HOUR, count, length
from rivers_dagster.conditions import Condition, Op
from rivers_dagster.conditions.edit import unlabelled
from rivers_dagster.conditions.latches import stamp
from rivers_dagster.conditions.spelling import is_since_last_handled
from rivers_dagster.findings import Rule, Severity
from rivers_dagster.partitions.links import union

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
        return _missed_recovery(study, key)
    watched = watched_parents(study.intent(key).watches, study.graph.parents[key])
    watched = [parent for parent in watched if parent not in study.graph.assets[key].siblings]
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
        f"{worst.parent} updates at {study.moment(key, worst.at, _EXACT)}. {cause}",
    )
    advice = (
        "Space its parents' updates further apart than its run length, or gate it with a cron after them."
    )
    return Problem(RULE, key, lines, lambda: _candidates(study, key), advice)


def _missed_recovery(study: Study, key: str) -> Problem | None:
    """A slot's run is skipped as a parent fails, and the parent is repaired long before the next slot."""
    if study.timeline.log(key).always_updates or not study.intent(key).slots or study.space(key).partitioned:
        return None
    runs = study.executions(key)
    for skipped, following in zip(runs, [*(each.requested for each in runs[1:]), study.end], strict=False):
        repairs = [
            (update, parent)
            for parent in (
                study.watched_parents(key) if skipped.failed and skipped.started == skipped.finished else ()
            )
            if any(each.failed and each.requested == skipped.requested for each in study.executions(parent))
            for update in study.updates(parent)
            if skipped.finished < update < following - HOUR - study.grace
        ]
        if repairs:
            at, parent = min(repairs)
            lines = (
                f"{key} is skipped at {study.moment(key, skipped.started)}, as {parent} fails in that run, "
                f"and stays out of date for {length(following - at)} after {parent} is repaired.",
                f"{parent} updates at {study.moment(key, at)}. "
                "The failed request counts as having handled the slot.",
            )
            return Problem(
                RULE, key, lines, lambda: [remedies.retry(study, key)], "Run it again with its parent."
            )
    return None


def _failed(study: Study, key: str, run: int) -> bool:
    return study.timeline.log(key).failed(run)


def _losses(study: Study, key: str, parent: str) -> Iterator[_Loss]:
    runs = study.runs(key)
    for update in study.updates(parent):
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
            and not _waiting(study, key, free, following)
            and _concerns(study, key, runs.started[run], parent, update)
        ):
            yield _Loss(following - update, update, parent, run)


def _concerns(study: Study, key: str, started: float, parent: str, update: float) -> bool:
    """Whether the run that started then reads a partition that the parent's update changed."""
    if not study.space(key).partitioned:
        return True
    link = next(study.link(key, dep) for dep in study.deps(key) if dep.key == parent)
    built = union(each.bits for each in study.executions(key) if each.started == started)
    return any(built & link.down(each.bits) for each in study.executions(parent) if each.finished == update)


def _waiting(study: Study, key: str, start: float, end: float) -> bool:
    """Whether the asset may just be waiting for a parent that runs from `start` until about `end`."""
    for parent in study.graph.parents[key]:
        runs = study.runs(parent)
        last = bisect_right(runs.requested, start) - 1
        if last >= 0 and runs.finished[last] > end - 2 * study.tick:
            return True
    return False


def _candidates(study: Study, key: str) -> Iterator[Remedy]:
    terms = operands(remedies.condition_of(study, key))
    for new in (
        [_reset_by_request(term) for term in terms],
        [term for term in terms if unlabelled(term) != _NOT_FAILED],
    ):
        if new != terms:
            yield remedies.change(study, key, Condition(Op.AND, tuple(new)))


def _reset_by_request(term: Condition) -> Condition:
    """Dagster's latch, cleared when a run is requested and no longer when one ends.

    An update that the tick after a request sees must survive that reset. Dagster settles the tie by time only
    if both sides have timestamps, and `|` drops them.
    """
    if not is_since_last_handled(term):
        return term
    trigger, requested = term.children[0], Condition(Op.NEWLY_REQUESTED)
    if stamp(trigger) is Op.NEWLY_UPDATED:
        return trigger.since(requested)
    updates = [each for each in operands(trigger, Op.OR) if intent_of(each).watches]
    if not updates:
        return term
    return trigger.since((requested & ~reduce(or_, updates)) | Condition(Op.INITIAL_EVALUATION))
