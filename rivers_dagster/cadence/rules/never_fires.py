"""A condition that is never true."""

from collections.abc import Iterator

from rivers_dagster.cadence import remedies
from rivers_dagster.cadence.pace import Driver
from rivers_dagster.cadence.problem import Problem, Remedy
from rivers_dagster.cadence.staleness import stale_assets
from rivers_dagster.cadence.study import Study
from rivers_dagster.cadence.time_partitions import time_dimension_of
from rivers_dagster.cadence.wording import listed
from rivers_dagster.conditions import Op, RiversCondition
from rivers_dagster.engine import Engine
from rivers_dagster.findings import Rule, Severity
from rivers_dagster.graph import AssetKind

RULE = Rule("never-fires", Severity.ERROR, "An asset's condition never requests it.")

_EXPLAIN = "`rivers-dagster explain` shows the value of each part of the condition."


def check(study: Study, key: str) -> Problem | None:
    inactivity, intent = study.inactive.get(key), study.intent(key)
    if inactivity is None or inactivity.ends:
        return None
    if not intent.slots:
        return (
            _follower_with_parents(study, key)
            if study.graph.parents[key]
            else _follower_without_parents(study, key)
        )
    pace = study.paces[key]
    if pace is None:
        cause = f"No date matches {listed([repr(slot.cron) for slot in intent.slots])}."
        return Problem(RULE, key, (f"{key} never runs.", cause), advice="Correct the cron's day or month.")
    what = f"{key} {study.describe(key)} but never runs."
    if inactivity.source == key:
        return _blocked_by_itself(study, key, what)
    silent = [parent for parent in study.watched_parents(key) if parent in study.inactive]
    if any((own := study.paces[parent]) and own.driver is Driver.GATE for parent in silent):
        return None  # Reported on that parent.
    return _blocked_by_parents(study, key, what, inactivity.source)


def _follower_with_parents(study: Study, key: str) -> Problem | None:
    updating = [parent for parent in study.watched_parents(key) if len(study.runs(parent).requested) > 1]
    if not study.follows(key) or not updating or study.graph.assets[key].partitions:
        return None
    what = f"{key} never runs, though {listed(updating)} {'keep' if len(updating) > 1 else 'keeps'} updating."
    externals = [
        each
        for each in study.graph.parents[key]
        if study.graph.assets[each].kind is not AssetKind.MATERIALIZABLE
    ]
    if externals and study.dialect(key) is Engine.RIVERS:
        cause = f"rivers counts {listed(externals)} as missing even once observed, which blocks it."
        return Problem(RULE, key, (what, cause), lambda: [_despite_missing(study, key)], _EXPLAIN)
    idle = [parent for parent in study.graph.parents[key] if parent in study.inactive]
    if not idle and key in stale_assets(study):
        return None  # `left-stale` finds the guard that holds it back.
    cause = (
        f"It is held back by {listed(idle)}, with no update."
        if idle
        else "A guard in its condition stays false."
    )
    return Problem(RULE, key, (what, cause), advice=_EXPLAIN)


def _despite_missing(study: Study, key: str) -> Remedy:
    written = RiversCondition(remedies.condition_of(study, key))
    return remedies.change(study, key, written.without(~RiversCondition.any_deps_missing()).tree)


def _follower_without_parents(study: Study, key: str) -> Problem | None:
    asset = study.graph.assets[key]
    builds_once = study.dialect(key) is Engine.RIVERS and study.intent(key).fills_missing
    if not study.follows(key) or builds_once or asset.siblings:
        return None
    if any(key in sensor.assets for sensor in study.graph.sensors if not sensor.evaluates_conditions):
        return None
    lines = (f"{key} never runs.", "Its condition waits for a parent to update, and it has no parents.")
    return Problem(RULE, key, lines, advice="Give it a cron, a schedule or a sensor.")


def _blocked_by_itself(study: Study, key: str, what: str) -> Problem:
    if study.intent(key).watches and not study.watched_parents(key):
        cause = "Its condition asks that some parent has updated, and it has no parent to look at."
        return Problem(RULE, key, (what, cause), lambda: [_without(study, key, Op.ANY_DEPS)])
    cause = "The parts of its condition are never true on the same tick."
    if time_dimension_of(study, key) and (awaited := study.awaited(key)):
        cause = (
            f"It waits for {listed(awaited)} to update, after the slot, a partition that it reads. "
            "Later updates are of newer partitions."
        )
    return Problem(RULE, key, (what, cause), lambda: [remedies.gates(study, key)], _EXPLAIN)


def _blocked_by_parents(study: Study, key: str, what: str, source: str) -> Problem | None:
    stated = study.given.of(source).arrives is not None
    dead = [each for each in study.awaited(key) if each in study.inactive and not study.inactive[each].ends]
    if not dead and not stated:
        return None  # It would run if anything changed, and nothing is known to.
    if stated:
        why = f"the scenario gives {source} no updates"
    elif study.graph.assets[source].kind is AssetKind.EXTERNAL:
        why = f"{source} is an external asset for which nothing here reports an event"
    else:
        why = f"nothing makes {source} run again"

    def candidates() -> Iterator[Remedy]:
        if any(study.inactive[each].source != each for each in dead):
            return  # That parent would update if the one above it did, so the wait for it is real.
        if len(dead) < len(study.watched_parents(key)):
            yield remedies.change(study, key, remedies.ignoring(study, key, dead))
            yield remedies.gates(study, key)
        elif ignoring := remedies.ignoring(study, key, dead):
            yield remedies.change(study, key, remedies.without(ignoring, Op.ANY_DEPS))
        else:
            yield _without(study, key, Op.ANY_DEPS, Op.ALL_DEPS)

    lines = [what, f"It waits for an update of {listed(dead or study.watched_parents(key))}, and {why}."]
    if not stated:
        lines.append(f"If something else does update {source}, give it `arrives` in a scenario.")
    return Problem(RULE, key, tuple(lines), candidates if dead else tuple)


def _without(study: Study, key: str, *ops: Op) -> Remedy:
    return remedies.change(study, key, remedies.without(remedies.condition_of(study, key), *ops))
