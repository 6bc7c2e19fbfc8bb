"""An asset that follows its parents twice for one delivery, or after updates that change nothing."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from rivers_dagster.cadence import remedies
from rivers_dagster.cadence.problem import Problem, Remedy
from rivers_dagster.cadence.study import Study
from rivers_dagster.cadence.wording import MINUTE, count, length, listed
from rivers_dagster.conditions import Condition, Op
from rivers_dagster.conditions.spelling import preset_of
from rivers_dagster.findings import Rule, Severity

RULE = Rule("redundant-run", Severity.WARNING, "An asset runs twice for one delivery, or with no new data.")

_BURST = 15 * MINUTE
_FEWEST = 3


def check(study: Study, key: str) -> Problem | None:
    if not study.follows(key) or study.space(key).partitioned or len(study.runs(key).requested) < _FEWEST:
        return None
    return _without_new_data(study, key) or _twice(study, key)


def _without_new_data(study: Study, key: str) -> Problem | None:
    repeating = [
        parent
        for parent in study.watched_parents(key)
        if not study.timeline.log(parent).always_updates
        and any(not (each.changed or each.failed) for each in study.executions(parent))
    ]
    if not repeating:
        return None
    changes, started = (
        sorted(at for each in study.watched_parents(key) for at in study.updates(each)),
        study.runs(key).started,
    )
    idle = sum(bisect_right(changes, one) == bisect_right(changes, other) for one, other in pairwise(started))
    if 2 * idle <= len(started):
        return None
    lines = (
        f"{key} has no new data in {idle:,} of its {count(len(started), 'run')}.",
        f"It follows every update of {listed(repeating)}, also those that keep the data version.",
    )
    changed = _on_version_change(study, key, remedies.condition_of(study, key))
    return Problem(
        RULE, key, lines, lambda: [remedies.change(study, key, changed)], "Follow `data_version_changed()`."
    )


def _on_version_change(study: Study, key: str, node: Condition) -> Condition:
    preset = preset_of(node, study.dialect(key))
    if preset and preset.name == "any_deps_updated":
        return node.with_children([Condition(Op.DATA_VERSION_CHANGED)]).with_label(None)
    children = tuple(_on_version_change(study, key, child) for child in node.children)
    return node if children == node.children else node.with_children(children).with_label(None)


def _twice(study: Study, key: str) -> Problem | None:
    """Only for parents that all deliver equally often, as only they can be waited for together."""
    requested, parents = study.runs(key).requested, study.watched_parents(key)
    gaps = [later - earlier for earlier, later in pairwise(requested)] if len(parents) > 1 else []
    short = [gap for gap in gaps if gap <= _BURST]
    if 3 * len(short) < len(requested) or any(map(study.is_guessed, parents)):
        return None
    paces = [pace for ancestor, _ in study.timed_ancestors(key) if (pace := study.paces[ancestor])]
    if len(paces) < len(parents) or not all(each.slots and each.period == paces[0].period for each in paces):
        return None
    if max(short) > paces[0].period / 8 or len(requested) > len(parents) * len(paces[0].ticks) + 1:
        return None
    if any(len(study.runs(parent).requested) > len(paces[0].ticks) + 1 for parent in parents):
        return None  # It only passes on the extra runs of a parent.
    first = next(at for at, gap in zip(requested, gaps, strict=False) if gap <= _BURST)
    lines = (
        f"{key} runs again within {length(max(median(short), 1))} in {len(short):,} of its "
        f"{count(len(requested), 'run')}, first after {study.moment(key, first)}.",
        f"{listed(parents)} update one after another, and it starts before the last of them has.",
    )

    def candidates() -> Iterator[Remedy]:
        builder, old = remedies.builder_for(study.dialect(key)), remedies.condition_of(study, key)
        for pace in sorted(
            {each for each in paces if len(each.slots) == 1}, key=lambda each: each.after(first - _BURST)
        ):
            tick = remedies.cron_tick(study, key, pace.slots[0])
            assert tick.cron
            together = builder.all_deps_updated_since_cron(tick.cron, pace.timezone)
            yield remedies.change(study, key, old & together.tree)

    return Problem(
        RULE, key, lines, candidates, "Update its parents in one run, or gate it with a cron after them."
    )
