"""Automation conditions. They are translated by meaning, as the same names differ between the engines."""

import ast
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from rivers_codemods.edits import Imported
from rivers_codemods.to_dagster.calls import Call
from rivers_codemods.to_dagster.porter import DG, Porter, Rewrite, dg, fill
from rivers_dagster.conditions import Condition, RiversCondition
from rivers_dagster.conditions.spelling import source
from rivers_dagster.engine import Engine
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.lowering import Lowered, MissingFact, Mode, lower
from rivers_dagster.lowering.situations import NEEDS_SENSOR

_CLASS = "rivers.AutomationCondition"
_BUILDER = Imported("rivers_dagster.dagster_compat", "RiversCondition")
# Control characters stand for the imported names, as the source of a condition has none of its own.
_NAMES = {"\0": DG, "\1": Imported("datetime", "timedelta")}


class _NotConstant(Exception):
    """The expression's value is known only when it runs."""


def run(porter: Porter) -> None:
    """`native` mode applies only if it fits every condition, as conditions may share operands."""
    lowered = {root: _lower(porter, root) for root in _written_conditions(porter)}
    is_native = porter.options.conditions == Mode.NATIVE and all(
        each and each.tree and not each.needs_sensor for each in lowered.values()
    )
    porter.facts.has_native_conditions = bool(lowered) and is_native
    for root, result in lowered.items():
        if result and result.tree and is_native:
            porter.mark_handled(root)
            text = source(result.tree, Engine.DAGSTER, "\0.AutomationCondition")
            is_operand = isinstance(porter.index.parent(root), ast.BinOp | ast.UnaryOp)
            text = f"({text})" if is_operand and (" & " in text or " | " in text) else text
            porter.replace(root, *fill(text.replace("(timedelta(", "(\1("), _NAMES))
    for reference in porter.take(f"{_CLASS}*"):
        member = (porter.name_of(reference) or "").removeprefix(_CLASS)
        porter.replace(reference, *(dg("AutomationCondition") if is_native else [_BUILDER]), member)


def attach(call: Call) -> None:
    """Port the `automation_condition` of an asset, and say where the result can differ."""
    porter, value = call.porter, call.get("automation_condition")
    if value is None:
        return
    porter.define(call.title(), "condition", value)
    if porter.is_round_trip and not any(_is_rivers(porter, each) for each in porter.index.values(value)):
        porter.facts.has_native_conditions |= not porter.references("rivers.AutomationCondition*")
        return
    if value in porter.kept or not porter.facts.has_native_conditions:
        porter.facts.has_conditions = True
        mode = ', mode="native")' if porter.options.conditions == Mode.NATIVE else ")"
        porter.wrap(value, *porter.helper("condition(", value), closing=mode)
    for finding in result.findings if (result := _lower(porter, value)) else ():
        if finding.rule != NEEDS_SENSOR.id:
            porter.report_once(finding, value, call.title())


def _is_rivers(porter: Porter, node: ast.AST) -> bool:
    return any((porter.name_of(each) or "").startswith(_CLASS) for each in ast.walk(node))


def _written_conditions(porter: Porter) -> Iterator[ast.expr]:
    """Each top-level condition. One with a variable among its operands is split, to keep the variable."""
    seen: set[ast.AST] = set()
    for reference in porter.references(f"{_CLASS}.*"):
        if porter.is_unhandled(reference) and reference not in seen:
            whole = _outermost(porter, reference)
            seen.update(ast.walk(whole))
            operands = list(_operands(whole))
            written = [each for each in operands if _is_rivers(porter, each)]
            yield from [whole] if written == operands else written


def _outermost(porter: Porter, node: ast.expr) -> ast.expr:
    while isinstance(above := porter.index.parent(node), ast.Call | ast.Attribute | ast.BinOp | ast.UnaryOp):
        if isinstance(above, ast.Call) and above.func is not node and not _is_condition_method(porter, above):
            break
        node = above
    return node


def _operands(whole: ast.expr) -> Iterator[ast.expr]:
    pending = [whole]
    while pending:
        match pending.pop():
            case ast.BinOp(left=left, right=right):
                pending += [left, right]
            case ast.UnaryOp(operand=operand):
                pending.append(operand)
            case operand:
                yield operand


def _is_condition_method(porter: Porter, call: Any) -> bool:
    if (porter.callee(call) or "").startswith(_CLASS):
        return True
    return isinstance(call.func, ast.Attribute) and hasattr(RiversCondition, call.func.attr)


def _lower(porter: Porter, node: ast.expr) -> Lowered | None:
    try:
        condition = _evaluate(porter, node)
        if isinstance(condition, RiversCondition):
            return _lowered(condition.tree, Mode(porter.options.conditions))
    except (_NotConstant, MissingFact, RiversDagsterError, TypeError, ValueError, RecursionError):
        pass
    return None


@lru_cache
def _lowered(tree: Condition, mode: Mode) -> Lowered:
    return lower(tree, Engine.RIVERS, mode=mode)


def _evaluate(porter: Porter, expression: ast.expr) -> Any:
    node, *others = porter.index.values(expression)
    if others or not isinstance(node, ast.expr):
        raise _NotConstant
    match node:
        case ast.BinOp(op=ast.BitAnd()):
            return _evaluate(porter, node.left) & _evaluate(porter, node.right)
        case ast.BinOp(op=ast.BitOr()):
            return _evaluate(porter, node.left) | _evaluate(porter, node.right)
        case ast.UnaryOp(op=ast.Invert()):
            return ~_evaluate(porter, node.operand)
        case ast.Call(func=ast.Attribute(value=receiver, attr=method)) if _is_condition_method(porter, node):
            owner = RiversCondition if porter.callee(node) else _evaluate(porter, receiver)
            if not hasattr(owner, method) or method.startswith("_") != (method in ("__and__", "__or__")):
                raise _NotConstant
            keywords = {keyword.arg or "": _evaluate(porter, keyword.value) for keyword in node.keywords}
            return getattr(owner, method)(*(_evaluate(porter, each) for each in node.args), **keywords)
    return ast.literal_eval(node)


REWRITE = Rewrite(
    "Conditions",
    "A condition keeps rivers' behaviour, and gets a running sensor. `native` writes Dagster's presets.",
    """
import rivers as rs

@rs.Asset(automation_condition=rs.AutomationCondition.on_cron("0 3 * * *"))
def report() -> int:
    return 1

repo = rs.CodeRepository(assets=[report])
""",
    run,
)
