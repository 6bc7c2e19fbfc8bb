"""Dagster's conditions to the neutral tree and back."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Any

import dagster as dg
from dagster._core.definitions.asset_selection import KeysAssetSelection, OrAssetSelection
from dagster._core.definitions.auto_materialize_rule_impls import (
    AutoMaterializeAssetPartitionsFilter,
    DiscardOnMaxMaterializationsExceededRule,
)
from dagster._core.definitions.declarative_automation.legacy import RuleCondition
from dagster._core.definitions.declarative_automation.operators import (
    AndAutomationCondition,
    OrAutomationCondition,
)
from dagster._utils.warnings import disable_dagster_warnings

from rivers_dagster.conditions import Condition, ConditionError, Op, legacy
from rivers_dagster.conditions.borrowed import borrow, borrowed_leaf
from rivers_dagster.conditions.builder import tag_leaf
from rivers_dagster.conditions.dagster_builder import ALL_JOB_ROOTS, ANY_JOB_ROOTS
from rivers_dagster.conditions.edit import filtered
from rivers_dagster.conditions.names import DAGSTER_METHODS, dagster_name
from rivers_dagster.conditions.tree import CHECK_OPS, DEP_OPS, FRESHNESS_OPS, TAG_OPS, UserCode, check_depth
from rivers_dagster.engines.dagster.condition_leaves import RiversLeaf

Resolve = Callable[[dg.AssetSelection, bool], Iterable[str]]
"""The keys of a selection's assets or, if the flag is set, of its checks."""
_D: Any = dg.AutomationCondition
_MISSING = _D.missing()


def _ops() -> dict[type, Op]:
    """Each builtin's class, taken from what the public methods return."""
    samples = {
        Op.AND: _MISSING & _MISSING,
        Op.OR: _MISSING | _MISSING,
        Op.NOT: ~_MISSING,
        Op.NEWLY_TRUE: _MISSING.newly_true(),
        Op.SINCE: _MISSING.since(_MISSING),
        Op.ANY_DEPS: _D.any_deps_match(_MISSING),
        Op.ALL_DEPS: _D.all_deps_match(_MISSING),
        Op.ANY_CHECKS: _D.any_checks_match(_MISSING),
        Op.ALL_CHECKS: _D.all_checks_match(_MISSING),
        Op.ON_ASSETS: _D.asset_matches("key", _MISSING),
        Op.CRON_TICK_PASSED: _D.cron_tick_passed("@daily"),
    }
    with disable_dagster_warnings():
        methods = {op: getattr(_D, name, None) for op, name in DAGSTER_METHODS.items() if op not in samples}
        samples |= {op: method() for op, method in methods.items() if method}
    return {type(sample): op for op, sample in samples.items()}


_OPS = _ops()
_BY_NAME = {dagster_name(Condition(op)): op for op in (Op.CHECK_PASSED, Op.CHECK_FAILED, *FRESHNESS_OPS)}
"""The leaves that share a class."""


def read(
    condition: dg.AutomationCondition[Any] | dg.AutoMaterializePolicy, resolve: Resolve | None = None
) -> Condition:
    """Without `resolve`, a selection that is more than a list of keys stays pending."""
    if isinstance(condition, dg.AutoMaterializePolicy):
        condition = condition.to_automation_condition()
    return _read(condition, resolve, 1)


def _read(source: Any, resolve: Resolve | None, depth: int) -> Condition:
    check_depth(depth)
    op, label = _OPS.get(type(source)), source.get_label()
    if op is None and source.name in (ANY_JOB_ROOTS, ALL_JOB_ROOTS):
        return Condition(Op.OPAQUE, (_read(source.operand, resolve, depth + 1),), label, name=source.name)
    if op is None:
        return _read_other(source)
    if op in _BY_NAME.values():
        return (
            Condition(_BY_NAME[source.name], label=label) if source.name in _BY_NAME else _read_other(source)
        )
    if op in TAG_OPS:
        return tag_leaf(op, source.tag_keys, (source.tag_values or {}).items()).with_label(label)
    if op is Op.CRON_TICK_PASSED:
        return Condition(op, label=label, cron=source.cron_schedule, timezone=source.cron_timezone)
    if op is Op.IN_LATEST_TIME_WINDOW:
        return Condition(op, label=label, lookback=source.lookback_timedelta)
    if op is Op.ON_ASSETS:
        operand = _read(source.operand, resolve, depth + 1)
        return Condition(op, (operand,), label, keys=(source.key.to_user_string(),))
    if op in DEP_OPS or op in CHECK_OPS:
        operand = _read(source.operand, resolve, depth + 1)
        node = Condition(op, (operand,), label, blocking_only=op in CHECK_OPS and source.blocking_only)
        return _read_filters(node, source, resolve)
    children = [_read(child, resolve, depth + 1) for child in source.children]
    if op is Op.OR and all(isinstance(child, RuleCondition) for child in source.children):
        # Dagster orders a policy's rules by their descriptions.
        children.sort(key=lambda child: child.name or "")
    return _node(op, tuple(children), label)


@lru_cache(maxsize=4096)
def _node(op: Op, children: tuple[Condition, ...], label: str | None) -> Condition:
    """Thousands of assets have equal trees. Sharing them makes every later comparison quick."""
    return Condition(op, children, label)


def _read_other(source: Any) -> Condition:
    if isinstance(source, RiversLeaf):
        return borrow(source.leaf)
    if isinstance(source, RuleCondition):
        rule: Any = source.rule
        name = re.sub(r"(?<!^)(?=[A-Z])", "_", type(rule).__name__.removesuffix("Rule")).lower()
        return legacy.rule(name, **(rule._asdict() if name in legacy.RULES else {}))
    user_code = None if type(source).__module__.startswith("dagster.") else UserCode(source)
    return Condition(Op.OPAQUE, name=source.name, label=source.get_label(), user_code=user_code)


def _read_filters(node: Condition, source: Any, resolve: Resolve | None) -> Condition:
    for selection, allows in ((source.allow_selection, True), (source.ignore_selection, False)):
        if selection is not None:
            keys = frozenset(resolve(selection, node.op in CHECK_OPS)) if resolve else _plain_keys(selection)
            node = filtered(node, selection if keys is None else keys, allows=allows)
    return replace(node, through_virtual=True) if getattr(source, "resolves_virtual_deps", False) else node


def _plain_keys(selection: dg.AssetSelection) -> frozenset[str] | None:
    if isinstance(selection, KeysAssetSelection):
        return frozenset(key.to_user_string() for key in selection.selected_keys)
    if isinstance(selection, OrAssetSelection):
        parts = [_plain_keys(operand) for operand in selection.operands]
        return None if None in parts else frozenset(key for part in parts for key in part or ())
    return None


@lru_cache(maxsize=4096)
def write(tree: Condition) -> dg.AutomationCondition[Any]:
    if leaf := borrowed_leaf(tree):
        return RiversLeaf(leaf)
    if tree.user_code and isinstance(tree.user_code.instance, dg.AutomationCondition):
        return tree.user_code.instance
    with disable_dagster_warnings():
        if tree.name in legacy.RULES and tree.arguments is not None:
            return _write_rule(str(tree.name), dict(tree.arguments))
        built = _write(tree, [write(child) for child in tree.children])
    condition: dg.AutomationCondition[Any] = built.with_label(tree.label) if tree.label else built
    return condition


def _write_rule(name: str, arguments: dict[str, Any]) -> RuleCondition:
    if name == legacy.RATE_LIMIT:
        return RuleCondition(rule=DiscardOnMaxMaterializationsExceededRule(**arguments))
    if tags := arguments.get("updated_parent_filter"):
        arguments["updated_parent_filter"] = AutoMaterializeAssetPartitionsFilter(dict(tags))
    return RuleCondition(rule=getattr(dg.AutoMaterializeRule, name)(**arguments))


def _write(node: Condition, children: list[Any]) -> Any:
    match node.op:
        case Op.AND:
            return AndAutomationCondition(operands=children)
        case Op.OR:
            return OrAutomationCondition(operands=children)
        case Op.NOT:
            return ~children[0]
        case Op.NEWLY_TRUE:
            return children[0].newly_true()
        case Op.SINCE:
            return children[0].since(children[1])
        case Op.ON_ASSETS:
            each = [_D.asset_matches(dg.AssetKey.from_user_string(key), children[0]) for key in node.keys]
            return each[0] if len(each) == 1 else OrAutomationCondition(operands=each)
        case Op.CRON_TICK_PASSED:
            return _D.cron_tick_passed(node.cron, node.timezone or "UTC")
        case Op.IN_LATEST_TIME_WINDOW:
            return _D.in_latest_time_window(node.lookback)
    if node.op not in DAGSTER_METHODS:
        raise ConditionError(
            f"{node.name or node.op} cannot be rebuilt for Dagster. Lower the condition first."
        )
    method = getattr(_D, DAGSTER_METHODS[node.op])
    if node.op in TAG_OPS:
        return method(tag_keys=set(node.tag_keys) or None, tag_values=dict(node.tag_values) or None)
    if node.op in CHECK_OPS:
        return _write_filters(method(*children, blocking_only=node.blocking_only), node)
    return _write_filters(method(*children), node) if node.op in DEP_OPS else method()


def _selection(keys: Iterable[str]) -> dg.AssetSelection:
    checks = [dg.AssetCheckKey.from_user_string(key) for key in sorted(keys) if ":" in key]
    assets = dg.AssetSelection.assets(*sorted(key for key in keys if ":" not in key))
    return assets | dg.AssetSelection.checks(*checks) if checks else assets


def _write_filters(operator: Any, node: Condition) -> Any:
    if node.allow is not None:
        operator = operator.allow(_selection(node.allow))
    if node.ignore:
        operator = operator.ignore(_selection(node.ignore))
    for pending in node.pending:
        operator = (operator.allow if pending.allows else operator.ignore)(pending.selection)
    return operator.resolve_through_virtual() if node.through_virtual else operator
