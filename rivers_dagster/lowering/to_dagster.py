"""rivers' condition nodes as Dagster's. Those with no Dagster builtin become custom conditions."""

from dataclasses import replace

from rivers_dagster.conditions import NEVER, Condition, Op
from rivers_dagster.conditions.borrowed import borrow
from rivers_dagster.conditions.edit import all_of, any_of
from rivers_dagster.conditions.latches import stamp
from rivers_dagster.conditions.tree import TAG_OPS
from rivers_dagster.findings import Rule
from rivers_dagster.graph import AssetKind, DynamicKeys, MultiKeys, StaticKeys
from rivers_dagster.lowering import crons, situations
from rivers_dagster.lowering.common import check_tags, is_always_initial, over_deps
from rivers_dagster.lowering.leaves import REQUESTED
from rivers_dagster.lowering.scope import Scope, Subject


def _known(scope: Scope) -> bool:
    """Whether the subject's kind and partitions are facts. An unknown root is taken as materializable."""
    return scope.parent is None or scope.subject.kind is not None


def _alike(scope: Scope) -> bool:
    """Whether both engines keep the same record of the subject here."""
    return _known(scope) and not scope.subject.is_external and not scope.as_whole


def _unpartitioned(scope: Scope) -> bool:
    return scope.subject.kind is AssetKind.MATERIALIZABLE and scope.subject.partitions is None


def _may_gain_partitions(scope: Scope) -> bool:
    return scope.by_partition and not isinstance(scope.subject.partitions, StaticKeys)


def _hides_runs(scope: Scope) -> bool:
    """Where rivers sees an asset as one whole, it finds none of the runs that it files by partition."""
    return scope.as_whole and bool(scope.subject.runs_by_partition)


def _reads_runs(tree: Condition) -> bool:
    return any(node.op in TAG_OPS or node.op is Op.RAN_WITH_ROOT for node in tree.walk())


def latch(scope: Scope, node: Condition) -> Condition:
    scope.note(*[situations.NEW_PARTITION] * _may_gain_partitions(scope))
    children = [scope.lower(child) for child in node.children]
    if node.op is Op.SINCE and all(map(stamp, children)):
        # An AND has no timestamp, so the reset wins a tie, as in rivers.
        children[1] = Condition(Op.AND, (children[1],))
    return node.with_children(children)


def since_last_handled(scope: Scope, node: Condition) -> Condition:
    unhandled = ~REQUESTED if scope.parent is None else borrow(Condition(Op.SINCE_LAST_HANDLED))
    return all_of(scope.lower(node.children[0]), unhandled)


def deps(scope: Scope, node: Condition) -> Condition:
    """A borrowed leaf finds out what kind of dep it is on, so deps of several kinds need no names."""
    scopes, _ = scope.deps(node)
    operands = {dep.lower(node.children[0]) for dep in scopes}
    if len(operands) != 1 and any(map(_hides_runs, scopes)) and _reads_runs(node):
        return over_deps(scope, node, Scope.lower)
    if len(operands) != 1:
        operands = {replace(scope, subject=Subject(), parent=scope).lower(node.children[0])}
    return node.with_children(operands)


def on_assets(scope: Scope, node: Condition) -> Condition:
    """rivers takes an unknown key as false, where Dagster raises."""
    graph = scope.work.facts.graph
    keys = [key for key in node.keys if graph is None or key in graph.assets]
    return any_of(*(scope.named(scope.at(key).lower(node.children[0]), [key]) for key in keys))


def missing(scope: Scope, node: Condition) -> Condition:
    if scope.subject.is_external and scope.parent:
        scope.note(situations.STALLED_BY_EXTERNAL)
    return node if _alike(scope) else borrow(node)


def newly_updated(scope: Scope, node: Condition) -> Condition:
    return node if scope.parent is None and _alike(scope) else borrow(node)


def newly_requested(scope: Scope, node: Condition) -> Condition:
    return node if _known(scope) and not scope.as_whole else borrow(node)


def will_be_requested(scope: Scope, node: Condition) -> Condition:
    if scope.on_root:
        return NEVER
    if not scope.subject.is_dep:
        scope.note(situations.EVALUATION_ORDER)
    return node if _alike(scope) and scope.shares_run else borrow(node)


def borrowed(scope: Scope, node: Condition) -> Condition:
    return borrow(node)


def data_version_changed(scope: Scope, node: Condition) -> Condition:
    if scope.parent is None and _unpartitioned(scope):
        return node
    if scope.parent and not scope.on_root and (scope.parent.parent or not scope.subject.is_dep):
        scope.note(situations.EVALUATION_ORDER)
    return borrow(node)


def initial_evaluation(scope: Scope, node: Condition) -> Condition:
    may_misfire = is_always_initial(scope) or not (_known(scope) and (scope.root.kind or scope.on_root))
    return borrow(node) if may_misfire else node


def cron_tick_passed(scope: Scope, node: Condition) -> Condition:
    if scope.work.borrows_crons or not crons.dagster_can_say(node):
        return borrow(node)
    return crons.rewritten(scope, node)


def in_latest_time_window(scope: Scope, node: Condition) -> Condition:
    partitions = scope.subject.partitions
    plain = node.lookback is None and not isinstance(partitions, StaticKeys | DynamicKeys | MultiKeys)
    return node if plain and _known(scope) and not scope.as_whole else borrow(node)


def last_run(scope: Scope, node: Condition) -> Condition:
    """`last_run_includes_target` and `last_executed_with_tags`."""
    check_tags(scope, node)
    if (node.op is Op.RAN_WITH_ROOT and scope.on_root) or _hides_runs(scope):
        return NEVER
    scope.note(situations.MID_RUN, *_whole_asset(scope))
    scope.note(*[situations.RESTART] * scope.by_partition)
    return node if _unpartitioned(scope) else borrow(node)


def new_runs(scope: Scope, node: Condition) -> Condition:
    check_tags(scope, node)
    if _hides_runs(scope):
        return NEVER
    scope.note(situations.MID_RUN, situations.RESTART, situations.FIRST_EVENT, *_whole_asset(scope))
    return node


def _whole_asset(scope: Scope) -> list[Rule]:
    """Without the graph, it is not known how rivers files the subject's runs."""
    return [situations.WHOLE_ASSET] * (scope.as_whole and scope.subject.runs_by_partition is None)
