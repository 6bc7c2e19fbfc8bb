"""Each place where a condition is attached: its row in the inventory, and what its lowering will report."""

import ast
from dataclasses import replace
from datetime import timedelta
from typing import Any

from rivers_codemods.index import Kind
from rivers_codemods.to_rivers.literals import has_comment, is_none, keyword
from rivers_codemods.to_rivers.site import Project
from rivers_codemods.to_rivers.symbols import RS, Thing, name_of, symbol_of
from rivers_codemods.to_rivers.units import CONDITION_KEYWORDS, Entry, Link, Obstacle, Unit
from rivers_dagster.conditions import Condition, DagsterCondition
from rivers_dagster.conditions.edit import resolve_selections
from rivers_dagster.conditions.spelling import source
from rivers_dagster.engine import Engine
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.findings import Severity
from rivers_dagster.lowering import Lowered, Mode, lower

_SOME_CRON = "0 0 * * *"
_TAKES_CRON = ("on_cron", "cron_tick_passed", "all_deps_updated_since_cron")


class _Unknown(Exception):
    """The source alone does not say what a condition is."""


class AttachedConditions:
    def __init__(self, project: Project) -> None:
        self._project, self._index = project, project.index
        self._lowered: dict[Condition, Lowered | None] = {}
        self._reported: set[str] = set()
        self._is_spelled_out = True
        self.manual: set[Unit] = set()

    def survey(self, unit: Unit) -> None:
        attached = self._index.parent(unit.node)
        if not (isinstance(attached, ast.keyword) and attached.arg in CONDITION_KEYWORDS and unit.parent):
            return
        value, call = attached.value, self._index.parent(attached)
        if self._uses_local_condition(value):
            unit.link(unit.parent, Link.NEEDS)
        parameter = self._index.binding(value)
        if is_none(value) or (
            parameter and parameter.kind is Kind.PARAMETER and parameter.name == attached.arg
        ):
            return
        owner = next((entry.name for entry in unit.parent.entries if entry.node is call), None)
        unit.entries.append(Entry(Thing.CONDITION, owner or ast.unparse(getattr(call, "func", value)), value))
        self._is_spelled_out = not has_comment(self._project, value)
        try:
            lowered = self._lower(self._evaluate(value, 0).tree)
        except (_Unknown, RiversDagsterError, TypeError, AttributeError, ValueError):
            return
        if lowered:
            self._report(unit, lowered, owner)
        is_plain_asset = name_of(self._index, call) == "asset" and not keyword(call, "partitions_def")
        if lowered and lowered.tree and self._project.options.conditions == Mode.NATIVE:
            if (
                self._is_spelled_out
                and is_plain_asset
                and all(one.arg for one in getattr(call, "keywords", ()))
            ):
                unit.finishers.append(lambda tree=lowered.tree: self._write_native(unit, value, tree))  # type: ignore[misc]

    def _uses_local_condition(self, node: ast.expr) -> bool:
        """Whether an operand comes from the code around the condition, which may stay as it is."""
        match node:
            case ast.BinOp():
                return self._uses_local_condition(node.left) or self._uses_local_condition(node.right)
            case ast.UnaryOp(operand=inner) | ast.Call(func=inner):
                nested = [
                    one
                    for one in getattr(node, "args", ())
                    if getattr(inner, "attr", "").endswith(("match", "since", "replace", "without"))
                ]
                return any(
                    map(
                        self._uses_local_condition,
                        [inner, *(one for one in nested if not isinstance(one, ast.Constant))],
                    )
                )
            case ast.Attribute() if not self._index.target(node):
                return self._uses_local_condition(node.value)
            case ast.IfExp():
                return self._uses_local_condition(node.body) or self._uses_local_condition(node.orelse)
            case ast.BoolOp():  # the bridge passes Dagster's own conditions through
                return self._uses_local_condition(node.values[-1])
        binding = self._index.binding(node)
        return (
            not is_none(node)
            and symbol_of(self._index, node) is None
            and (binding is None or binding.scope.parent is not None)
        )

    def _lower(self, tree: Condition) -> Lowered | None:
        if tree not in self._lowered:
            resolved = resolve_selections(tree, lambda selection: ())
            self._lowered[tree] = None
            self._lowered[tree] = lower(resolved, Engine.DAGSTER, mode=Mode(self._project.options.conditions))
        return self._lowered[tree]

    def _report(self, unit: Unit, lowered: Lowered, owner: str | None) -> None:
        at = unit.module.location(unit.node)
        for finding in lowered.findings:
            placed = replace(finding, file=at.file, line=at.line, asset=owner)
            if finding.severity is Severity.ERROR:
                self.manual.add(unit)
                self._project.findings.append(placed)
                unit.obstacles.append(Obstacle("its condition has no equal in rivers", at))
            elif finding.severity is Severity.WARNING:
                unit.findings.append(placed)
            elif finding.rule not in self._reported:
                self._reported.add(finding.rule)
                unit.findings.append(
                    replace(placed, message=f"{finding.message} This holds for other conditions too.")
                )

    def _write_native(self, unit: Unit, value: ast.expr, tree: Condition) -> None:
        if unit.parent and not unit.parent.stays:
            self._project.native_conditions.add(value)
            first, *rest = source(tree, Engine.RIVERS, "\0.AutomationCondition").split("\0")
            unit.edits.splices.clear()
            unit.edits.replace(value, first, *(piece for text in rest for piece in (RS, text)))

    def _evaluate(self, node: ast.AST, depth: int) -> Any:
        if depth > 100:
            raise _Unknown
        match node:
            case ast.BinOp(op=ast.BitAnd()):
                return self._evaluate(node.left, depth + 1) & self._evaluate(node.right, depth + 1)
            case ast.BinOp(op=ast.BitOr()):
                return self._evaluate(node.left, depth + 1) | self._evaluate(node.right, depth + 1)
            case ast.UnaryOp(op=ast.Invert()):
                return ~self._evaluate(node.operand, depth + 1)
            case ast.Constant():
                return node.value
            case ast.Call() if self._index.qualified(node.func) == "datetime.timedelta":
                self._is_spelled_out = False
                return self._call(timedelta, node, depth)
            case ast.Call(func=ast.Attribute(attr=name) as method) if not self._index.binding(method):
                if name_of(self._index, method) == "AutomationCondition":
                    return self._call(getattr(DagsterCondition, name), node, depth)
                if name in ("allow", "ignore"):
                    self._is_spelled_out = False
                    return self._evaluate(method.value, depth + 1)
                return self._call(getattr(self._evaluate(method.value, depth + 1), name), node, depth)
        self._is_spelled_out = False
        values = (
            [one for one in self._index.values(node) if not is_none(one)]
            if isinstance(node, ast.expr)
            else []
        )
        if not values or node in values:
            raise _Unknown
        return self._evaluate(values[0], depth + 1)

    def _call(self, function: Any, call: ast.Call, depth: int) -> Any:
        def argument(node: ast.expr, is_cron: bool) -> Any:
            try:
                return self._evaluate(node, depth + 1)
            except _Unknown:
                if is_cron:
                    return _SOME_CRON
                raise

        takes_cron = getattr(call.func, "attr", "") in _TAKES_CRON
        positional = [argument(one, takes_cron and not number) for number, one in enumerate(call.args)]
        named = {one.arg or "": argument(one.value, one.arg == "cron_schedule") for one in call.keywords}
        return function(*positional, **named)
