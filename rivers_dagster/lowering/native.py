"""`native` mode: each name becomes the target's own, with guards against what would do harm.

The guards keep a translation from requesting a partition history, and from stalling on an external asset.
"""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

from rivers_dagster.conditions import NEVER, Condition, DagsterCondition, Op, RiversCondition
from rivers_dagster.conditions.edit import all_of, edit_dep_operators
from rivers_dagster.conditions.latches import stamp
from rivers_dagster.conditions.spelling import Preset, dep_filter, is_since_last_handled, preset_of
from rivers_dagster.conditions.tree import CHECK_OPS, DEP_OPS, TAG_OPS
from rivers_dagster.engine import Engine
from rivers_dagster.findings import Rule
from rivers_dagster.graph import AssetKind
from rivers_dagster.graph.mappings import EVERY_PARTITION
from rivers_dagster.graph.partitions import time_dimension
from rivers_dagster.lowering import crons, situations, windows
from rivers_dagster.lowering.common import check_tags, over_deps
from rivers_dagster.lowering.leaves import LATEST
from rivers_dagster.lowering.scope import Facts, Scope
from rivers_dagster.partitions.clocks import widths

_RENAMED = {"in_progress": "in_flight", "in_flight": "in_progress"}
_WINDOWED: dict[str, tuple[Rule, ...]] = {
    "eager": (situations.NATIVE_HANDLED, situations.NATIVE_FAILED),
    "on_missing": (situations.NATIVE_HANDLED, situations.NATIVE_FAILED),
    "on_cron": (situations.NATIVE_CRON,),
}
_REMAINS: dict[Op, tuple[Rule, ...]] = {
    Op.RUN_IN_PROGRESS: (situations.MID_RUN, situations.OVERLAPPING_RUNS),
    Op.EXECUTION_FAILED: (situations.NATIVE_FAILED, situations.OVERLAPPING_RUNS),
    Op.CODE_VERSION_CHANGED: (situations.NATIVE_LEVEL,),
    Op.RAN_WITH_ROOT: (situations.MID_RUN,),
    Op.LAST_RUN_HAS_TAGS: (situations.MID_RUN,),
    Op.ANY_NEW_RUN_HAS_TAGS: (situations.MID_RUN, situations.RESTART, situations.FIRST_EVENT),
    Op.ALL_NEW_RUNS_HAVE_TAGS: (situations.MID_RUN, situations.RESTART, situations.FIRST_EVENT),
}
_REMAINS_ON_DEPS = {
    Op.NEWLY_UPDATED: situations.NATIVE_UPDATED,
    Op.DATA_VERSION_CHANGED: situations.NATIVE_LEVEL,
}


def suits(facts: Facts) -> bool:
    """False if an edge carries a dep's partitions to others than those that read them, or to all windows.

    There rivers' own `newly_updated` holds until every partition has been rebuilt, which a condition on the
    latest window never does.
    """
    is_timed = time_dimension(facts.root.partitions) is not None
    return not any(
        facts.is_unmappable(dep) or (is_timed and (dep.partitions is None or dep.mapping == EVERY_PARTITION))
        for dep in facts.own_deps or ()
    )


def preset(scope: Scope, node: Condition) -> Condition | None:
    """The target's preset of the same name, if `node` is a preset."""
    source = scope.work.source
    found = preset_of(node, source)
    if any(each.op in CHECK_OPS for each in node.walk()):
        return None
    filters = found and dep_filter(node)
    if not found or not filters or found.name == "newly_missing":
        return None
    arguments = found.arguments
    if arguments:
        tick = crons.rewritten(scope, next(child for child in node.walk() if child.cron))
        if not tick.cron:
            return tick
        arguments = (tick.cron, *arguments[1:])
    tree = Preset(_RENAMED.get(found.name, found.name), arguments).build(source.other)
    tree = edit_dep_operators(
        tree, lambda each: replace(filters, op=each.op, children=each.children, label=each.label)
    )
    scope.note(*_WINDOWED.get(found.name, ()), *[situations.TREE_EDIT] * (found.name in _WINDOWED))
    guarded = _guarded(scope, tree)
    if found.name not in _WINDOWED or not (
        time_dimension(scope.subject.partitions) or scope.root.kind is None
    ):
        return guarded
    scope.note(situations.NATIVE_WINDOW)
    return (
        all_of(guarded, windows.in_latest_time_window(scope, LATEST)) if source is Engine.DAGSTER else guarded
    )


def _guarded(scope: Scope, node: Condition) -> Condition:
    """Visit a tree that is already the target's, for its dep operators and what they see."""
    if node.op in DEP_OPS:
        return _over_deps(scope, node, _guarded)
    if not node.children:
        return node if node.op in (Op.IN_LATEST_TIME_WINDOW, Op.CRON_TICK_PASSED) else leaf(scope, node)
    children = [_guarded(scope, child) for child in node.children]
    return NEVER if node.op is Op.AND and NEVER in children else node.with_children(children)


def _over_deps(scope: Scope, node: Condition, lower: Callable[[Scope, Condition], Condition]) -> Condition:
    def on_dep(dep: Scope, operand: Condition) -> Condition:
        dep.note(*[situations.WHOLE_ASSET] * dep.as_whole)
        return lower(dep, operand)

    scopes, every_dep = scope.deps(node)
    if every_dep and not scopes:
        # Keep the operator, so that a preset is still that preset.
        return node.with_children([lower(scope, node.children[0])])
    if scope.work.source is Engine.DAGSTER:
        return over_deps(scope, node, on_dep)
    # Dagster's tree is the same for every dep. Each is visited for what it adds to the findings.
    return node.with_children([on_dep(dep, node.children[0]) for dep in scopes][:1])


def deps(scope: Scope, node: Condition) -> Condition:
    return _over_deps(scope, node, Scope.lower)


def on_assets(scope: Scope, node: Condition) -> Condition:
    each = [scope.named(scope.at(key).lower(node.children[0]), [key]) for key in node.keys]
    return each[0] if len(each) == 1 else Condition(Op.OR, tuple(each))


def latch(scope: Scope, node: Condition) -> Condition:
    source = scope.work.source
    handled = is_since_last_handled(node) if source is Engine.DAGSTER else node.op is Op.SINCE_LAST_HANDLED
    if handled:
        scope.note(situations.NATIVE_HANDLED)
        builder = RiversCondition if source is Engine.DAGSTER else DagsterCondition
        return builder(scope.lower(node.children[0])).since_last_handled().tree
    if node.op is Op.SINCE and all(map(stamp, node.children)):
        scope.note(situations.NATIVE_LATCH)
    return node.with_children(map(scope.lower, node.children))


def leaf(scope: Scope, node: Condition) -> Condition:
    check_tags(scope, node)
    subject, on_dep = scope.subject, not scope.on_root
    scope.note(*_REMAINS.get(node.op, ()))
    if on_dep and node.op in _REMAINS_ON_DEPS:
        scope.note(_REMAINS_ON_DEPS[node.op])
    if on_dep and node.op is Op.WILL_BE_REQUESTED and not (subject.kind and scope.shares_run):
        scope.note(situations.NATIVE_REQUESTED)
    if node.op is Op.RUN_IN_PROGRESS and on_dep and scope.by_partition:
        scope.note(situations.DEP_PARTITION_RUNNING)
    if node.op in (Op.MISSING, Op.NEWLY_UPDATED) and subject.kind is AssetKind.OBSERVABLE:
        scope.note(situations.NATIVE_EXTERNAL)
        if node.op is Op.MISSING and scope.work.source is Engine.DAGSTER:
            return NEVER
    no_filter = node.op in TAG_OPS and not node.tag_keys and not node.tag_values
    return scope.refuse("rivers refuses a tag condition with no tags. Name one.") if no_filter else node


def in_latest_time_window(scope: Scope, node: Condition) -> Condition:
    if scope.work.source is Engine.DAGSTER:
        return windows.in_latest_time_window(scope, node)
    if node.lookback is None:
        return node
    # rivers looks back from the start of the latest window, and Dagster from its end.
    partitions = time_dimension(scope.subject.partitions)
    if partitions is None:
        scope.note(situations.WINDOW_EDGE)
        return node
    return replace(node, lookback=node.lookback + timedelta(seconds=widths(partitions, Engine.RIVERS).least))
