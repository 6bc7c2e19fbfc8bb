"""Lowerings that are the same in both directions."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

from rivers_dagster.conditions import ALWAYS, NEVER, Condition, Op
from rivers_dagster.conditions.edit import all_of, any_of, negated
from rivers_dagster.conditions.names import dagster_name
from rivers_dagster.conditions.tree import CHECK_AND_FRESHNESS_OPS, DEP_OPS
from rivers_dagster.graph import DynamicKeys
from rivers_dagster.graph.calendars import is_calendar
from rivers_dagster.lowering import overlaps, situations
from rivers_dagster.lowering.scope import Part, Scope

_ENGINE_TAGS = ("dagster/", ".dagster/", "rivers/")


def same(scope: Scope, node: Condition) -> Condition:
    return node


def junction(scope: Scope, node: Condition) -> Condition:
    if scope.parent is None and (reach := _reach(node)) is not None:
        scope = replace(scope, reach=reach if scope.reach is None else min(reach, scope.reach))
    return (all_of if node.op is Op.AND else any_of)(*map(scope.lower, node.children))


def _reach(node: Condition) -> timedelta | None:
    """How far back `node` can be true."""
    if node.op is Op.IN_LATEST_TIME_WINDOW:
        return node.lookback or timedelta()
    reaches = [_reach(child) for child in node.children] if node.op in (Op.AND, Op.OR) else []
    bounds = [each for each in reaches if each is not None]
    if node.op is Op.AND:
        return min(bounds, default=None)
    return max(bounds, default=None) if bounds == reaches else None


def negation(scope: Scope, node: Condition) -> Condition:
    return negated(replace(scope, negated=not scope.negated).lower(node.children[0]))


def initial_evaluation(scope: Scope, node: Condition) -> Condition:
    scope.note(*[situations.ALWAYS_INITIAL] * is_always_initial(scope))
    return node


def is_always_initial(scope: Scope) -> bool:
    """Dagster takes a difference between the root's and the subject's partitions for a first tick."""
    return (
        isinstance(scope.root.partitions, DynamicKeys) and scope.subject.partitions != scope.root.partitions
    )


def check_tags(scope: Scope, node: Condition) -> None:
    if any(key.startswith(_ENGINE_TAGS) for key in (*node.tag_keys, *dict(node.tag_values))):
        scope.note(situations.ENGINE_TAG)


def over_deps(scope: Scope, node: Condition, lower: Callable[[Scope, Condition], Condition]) -> Condition:
    """Lower the operand for each dep. Name the deps only where it matters which they are."""
    if node.through_virtual:
        return scope.refuse(
            "resolve_through_virtual() has no equal, as rivers has no virtual assets. "
            "Name the assets behind the virtual ones with asset_matches()."
        )
    scopes, every_dep = scope.deps(node)
    groups: dict[tuple[Condition, tuple[Part, ...]], list[str]] = {}
    for dep in scopes:
        group = lower(dep, node.children[0]), overlaps.parts(dep)
        groups.setdefault(group, []).append(dep.subject.key or "")
    existential = node.op is Op.ANY_DEPS
    if not groups:
        return NEVER if existential else ALWAYS
    if every_dep and len(groups) == 1:
        plain = replace(node, allow=None, ignore=frozenset())
        return _by_parts(*next(iter(groups)), lambda operand: replace(plain, children=(operand,)))
    if existential:
        return any_of(*(on_named(scope, *group, keys) for group, keys in groups.items() if group[0] != NEVER))
    # Not "no dep fails it": through a mapping, a dep matches if any one of its partitions does.
    return all_of(*(on_named(scope, *group, [key]) for group, keys in groups.items() for key in keys))


def past_calendar(scope: Scope, node: Condition) -> Condition:
    """A tree that is already the target's, with dep operators that do not look at the subject's calendar."""
    if node.op is Op.ON_ASSETS or not any(map(is_calendar, scope.known_deps() or ())):
        return node
    if node.op in DEP_OPS:
        return over_deps(scope, node, lambda _, operand: operand)
    return node.with_children(past_calendar(scope, child) for child in node.children)


def on_named(scope: Scope, operand: Condition, parts: tuple[Part, ...], keys: list[str]) -> Condition:
    return _by_parts(operand, parts, lambda each: scope.named(each, keys))


def _by_parts(
    operand: Condition, parts: tuple[Part, ...], across: Callable[[Condition], Condition]
) -> Condition:
    return any_of(*(all_of(part.own, across(all_of(operand, part.dep))) for part in parts))


def unsupported(scope: Scope, node: Condition) -> Condition:
    name = node.name or (dagster_name(node) if node.op in CHECK_AND_FRESHNESS_OPS else node.op.value)
    handle = scope.label or node.label or name
    shown = name if handle == name else f"{handle} ({name})"
    target = scope.work.source.other.display
    return scope.refuse(
        f"{shown} has no equal in {target}. {_advice(name)} "
        f"Remove the node, or give a replacement: replacements={{{handle!r}: ...}}."
    )


def _advice(name: str) -> str:
    if "check" in name.lower():
        return (
            "It has no asset checks: raise in the checked asset, and use ~any_deps_match(execution_failed())."
        )
    if name.startswith("freshness"):
        return "It has no freshness policies: on_cron() keeps an asset fresh."
    if "JOB_ROOT" in name:
        return "Its conditions sit on assets: put this one on the job's root assets."
    return "It evaluates only its own nodes: a sensor can run custom logic."
