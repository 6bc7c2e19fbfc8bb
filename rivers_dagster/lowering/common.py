"""Lowerings that are the same in both directions."""

from collections.abc import Callable
from dataclasses import replace

from rivers_dagster.conditions import ALWAYS, NEVER, Condition, Op
from rivers_dagster.conditions.edit import all_of, any_of, negated
from rivers_dagster.conditions.names import dagster_name
from rivers_dagster.conditions.tree import CHECK_AND_FRESHNESS_OPS
from rivers_dagster.engine import Engine
from rivers_dagster.graph import DynamicKeys
from rivers_dagster.lowering import situations
from rivers_dagster.lowering.scope import USE_THE_SENSOR, Scope

_ENGINE_TAGS = ("dagster/", ".dagster/", "rivers/")


def same(scope: Scope, node: Condition) -> Condition:
    return node


def junction(scope: Scope, node: Condition) -> Condition:
    return (all_of if node.op is Op.AND else any_of)(*map(scope.lower, node.children))


def negation(scope: Scope, node: Condition) -> Condition:
    return negated(scope.lower(node.children[0]))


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
            "resolve_through_virtual() has no equivalent, as rivers has no virtual assets. "
            f"{USE_THE_SENSOR} Or name the assets behind the virtual ones with asset_matches()."
        )
    scopes, every_dep = scope.deps(node)
    groups: dict[Condition, list[str]] = {}
    for dep in scopes:
        groups.setdefault(lower(dep, node.children[0]), []).append(dep.subject.key or "")
    existential = node.op is Op.ANY_DEPS
    if not groups:
        return NEVER if existential else ALWAYS
    if every_dep and len(groups) == 1:
        return replace(node, allow=None, ignore=frozenset(), children=tuple(groups))
    if existential:
        return any_of(*(scope.named(operand, keys) for operand, keys in groups.items() if operand != NEVER))
    # Not "no dep fails it": through a mapping, a dep matches if any one of its partitions does.
    return all_of(*(scope.named(operand, [key]) for operand, keys in groups.items() for key in keys))


def unsupported(scope: Scope, node: Condition) -> Condition:
    name = node.name or (dagster_name(node) if node.op in CHECK_AND_FRESHNESS_OPS else node.op.value)
    handle = scope.label or node.label or name
    shown = name if handle == name else f"{handle} ({name})"
    source = scope.work.source
    way_out = f"{USE_THE_SENSOR} Or remove" if source is Engine.DAGSTER else "Remove"
    return scope.refuse(
        f"{shown} has no equivalent among the conditions of {source.other.display}. "
        f"{way_out} the node, or give a replacement: replacements={{{handle!r}: ...}}."
    )
