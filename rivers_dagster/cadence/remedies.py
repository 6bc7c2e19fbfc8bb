"""Builders of the candidate conditions that rules propose as fixes."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import lru_cache, reduce
from operator import and_, or_

from rivers_dagster.cadence.intent import Slot, intent_of, operands, slots_of
from rivers_dagster.cadence.pace import Driver
from rivers_dagster.cadence.problem import Remedy
from rivers_dagster.cadence.study import Study
from rivers_dagster.cadence.time_partitions import time_dimension_of
from rivers_dagster.cadence.wording import DAY
from rivers_dagster.conditions import Condition, DagsterCondition, Op, RiversCondition
from rivers_dagster.conditions.edit import edit_dep_operators, filtered, unlabelled
from rivers_dagster.conditions.spelling import preset_of
from rivers_dagster.engine import Engine
from rivers_dagster.graph.partitions import time_dimension

_WAITS = ("any_deps_updated", "all_deps_updated_since_cron")


def change(study: Study, key: str, new: Condition | None) -> Remedy:
    old = study.condition(key)
    if new is None or (old and unlabelled(new) == unlabelled(old)):
        return Remedy()
    # rivers has one condition for all the outputs of a multi-asset.
    shared = study.graph.assets[key].siblings if study.dialect(key) is Engine.RIVERS else ()
    return Remedy(dict.fromkeys((key, *shared), new))


def condition_of(study: Study, key: str) -> Condition:
    condition = study.condition(key)
    assert condition
    return condition


def builder_for(engine: Engine) -> type[DagsterCondition] | type[RiversCondition]:
    return DagsterCondition if engine is Engine.DAGSTER else RiversCondition


def not_running(engine: Engine) -> Condition:
    return ~(DagsterCondition.in_progress() if engine is Engine.DAGSTER else RiversCondition.in_flight()).tree


def window(seconds: float | None = None) -> Condition:
    """`in_latest_time_window`, with this lookback."""
    return Condition(Op.IN_LATEST_TIME_WINDOW, lookback=timedelta(seconds=seconds) if seconds else None)


def with_window(condition: Condition, *windows: Condition) -> Condition:
    """The condition, with these terms in the place of its own `in_latest_time_window`."""
    if condition.op is Op.OR:
        return reduce(or_, (with_window(branch, *windows) for branch in condition.children))
    others = [term for term in operands(condition) if term.op is not Op.IN_LATEST_TIME_WINDOW]
    return reduce(and_, [*windows, *others])


def parents_exist(study: Study, key: str) -> list[Condition]:
    """The guard against missing parents, if the asset has parents."""
    builder = builder_for(study.dialect(key))
    return [~builder.any_deps_missing().tree] if study.graph.assets[key].deps else []


def cron_tick(study: Study, key: str, slot: Slot) -> Condition:
    return builder_for(study.dialect(key)).cron_tick_passed(*_arguments(slot)).tree


def gate(study: Study, key: str, slots: Sequence[Slot] = ()) -> Condition | None:
    """Run at the slot if a parent has changed since the last run. The asset's own guards are kept."""
    windowed = time_dimension(study.graph.assets[key].partitions) is not None
    return _gate(condition_of(study, key), study.dialect(key), windowed, tuple(slots))


@lru_cache(maxsize=4096)
def _gate(old: Condition, engine: Engine, windowed: bool, slots: tuple[Slot, ...]) -> Condition | None:
    if old.op is Op.OR:
        branches = [_gate(branch, engine, windowed, slots) for branch in old.children]
        return reduce(or_, filter(None, branches)) if all(branches) else None
    builder, intent = builder_for(engine), intent_of(old)
    eager = {unlabelled(term) for term in operands(builder.eager().tree)} if slots else set()
    windows, guards = [], []
    for term in operands(old):
        if term.op is Op.IN_LATEST_TIME_WINDOW:
            windows += [term] if windowed else []
        elif _is_trigger(term, engine) or unlabelled(term) in {*eager, unlabelled(not_running(engine))}:
            continue
        elif slots_of(term) or intent_of(term).watches or intent_of(term).awaits:
            return None  # A trigger of the author's own, which a gate would not stand for.
        else:
            guards.append(term)
    changed = builder.any_deps_updated().tree
    if listens := next(iter(intent.watches or intent.awaits), None):
        changed = replace(changed, allow=listens.allow, ignore=listens.ignore)
    if engine is Engine.DAGSTER:
        changed = DagsterCondition(changed).since_last_handled().tree
    ticks = [builder.cron_tick_passed(*_arguments(slot)).tree for slot in slots or intent.slots]
    if not ticks:
        return None
    return reduce(and_, [*windows, reduce(or_, ticks), changed, not_running(engine), *guards])


def _arguments(slot: Slot) -> tuple[str, ...]:
    return (slot.cron,) if slot.timezone == "UTC" else slot


def _is_trigger(term: Condition, engine: Engine) -> bool:
    if term.op is Op.CRON_TICK_PASSED:
        return True
    if term.op in (Op.SINCE, Op.SINCE_LAST_HANDLED):
        return _is_trigger(term.children[0], engine)
    preset = preset_of(term, engine)
    return preset is not None and preset.name in _WAITS


def gates(study: Study, key: str) -> Remedy:
    """Gate an asset, and those above it that run late, which would otherwise hand it old data."""
    conditions: dict[str, Condition] = {}
    pending, seen = [key], {key}
    while pending:
        current = pending.pop()
        pace = study.paces[current]
        if not pace or pace.driver is not Driver.GATE or (current != key and not study.is_late(current)):
            continue
        conditions.update(change(study, current, gate(study, current)).conditions)
        for ancestor, _ in study.timed_ancestors(current):
            if ancestor not in seen and (current == key or study.paces[ancestor] is pace):
                seen.add(ancestor)
                pending.append(ancestor)
    return Remedy(conditions)


def retry(study: Study, key: str) -> Remedy:
    """Ask again on the hour after a failure. A retry on every tick would never let up on a lasting fault."""
    if not (old := study.condition(key)):
        return Remedy()
    dimension, failed = time_dimension_of(study, key), Condition(Op.EXECUTION_FAILED)
    terms = [
        *([window(max(2 * dimension.width, DAY))] if dimension else []),
        failed,
        cron_tick(study, key, Slot("0 * * * *", "UTC")),
        *parents_exist(study, key),
        *([~Condition(Op.ANY_DEPS, (failed,))] if study.graph.parents[key] else []),
        not_running(study.dialect(key)),
    ]
    return change(study, key, old | reduce(and_, terms))


def ignoring(study: Study, key: str, parents: Collection[str]) -> Condition | None:
    """Stop waiting for `parents`. Only Dagster can leave a dep out."""
    if study.dialect(key) is not Engine.DAGSTER:
        return None
    return edit_dep_operators(
        condition_of(study, key),
        lambda node: filtered(node, set(parents), allows=False) if node.op is Op.ALL_DEPS else node,
    )


def without(condition: Condition, *ops: Op) -> Condition | None:
    """Drop the top-level terms that are one of these dep operators, leaving presets whole where possible."""
    if condition.op is not Op.AND:
        return None if condition.op in ops else condition
    kept = [term for child in condition.children if (term := without(child, *ops))]
    if tuple(kept) == condition.children:
        return condition
    return reduce(and_, kept) if kept else None
