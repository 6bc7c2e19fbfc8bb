"""Each place where a condition is attached: its row in the inventory, and what its lowering will report."""

import ast
from dataclasses import replace
from functools import cache

from rivers_codemods.index import Index, Kind
from rivers_codemods.to_rivers.analysis.condition_values import Evaluated, evaluate
from rivers_codemods.to_rivers.analysis.literals import first_argument, has_comment, is_none, keyword
from rivers_codemods.to_rivers.analysis.neighbourhood import SUBJECT, Neighbourhood, neighbourhood
from rivers_codemods.to_rivers.analysis.site import DagsterProject
from rivers_codemods.to_rivers.analysis.symbols import RS, Symbol, ValueKind, name_of, symbol_of, value_kinds
from rivers_codemods.to_rivers.analysis.units import CONDITION_KEYWORDS, Entry, Link, Obstacle, Unit
from rivers_dagster.conditions import Condition
from rivers_dagster.conditions.spelling import source
from rivers_dagster.engine import Engine
from rivers_dagster.findings import Severity
from rivers_dagster.lowering import Lowered, Mode, lower_graph

_COMBINERS = ("match", "since", "replace", "without", "_rules")


class AttachedConditions:
    def __init__(self, project: DagsterProject) -> None:
        self._project, self._index = project, project.index
        self._mode = Mode(project.options.conditions)
        self._reported: set[str] = set()

    def survey(self, unit: Unit) -> None:
        attached = self._index.parent(unit.node)
        if not (isinstance(attached, ast.keyword) and attached.arg in CONDITION_KEYWORDS and unit.parent):
            return
        value, call = attached.value, self._index.parent(attached)
        assert isinstance(call, ast.Call)
        if _has_local_operand(self._index, value):
            self._link_origins(unit, unit.parent, value)
        given = self._index.binding(value)
        if is_none(value) or (given and given.kind is Kind.PARAMETER and given.name == attached.arg):
            return  # each caller's condition is listed
        owner = next((entry.name for entry in unit.parent.entries if entry.node is call), None)
        unit.entries.append(Entry(ValueKind.CONDITION, owner or ast.unparse(call.func), value))
        if evaluated := evaluate(self._index, value):
            lowered = _lower(evaluated.tree, neighbourhood(self._project, call), self._mode)
            self._report(unit, lowered, owner)
            if self._can_be_native(evaluated, call, value) and (tree := lowered.tree):
                unit.finishers.append(lambda: self._write_native(unit, value, tree))

    def _link_origins(self, unit: Unit, around: Unit, value: ast.expr) -> None:
        """Code that only hands on conditions which are written elsewhere can stay while those are ported."""
        origins = [one for one in self._index.values(value) if not is_none(one)]
        homes = dict.fromkeys(map(self._project.units.of, origins))
        is_elsewhere = all(home not in (unit, around) and home not in self._project.outside for home in homes)
        are_conditions = all(
            isinstance(one, ast.expr) and value_kinds(self._index, one) == {ValueKind.CONDITION}
            for one in origins
        )
        if homes and is_elsewhere and are_conditions:
            for home in homes:
                unit.link(home, Link.FOLLOWS)
        else:
            unit.link(around, Link.NEEDS)

    def _can_be_native(self, evaluated: Evaluated, call: ast.Call, value: ast.expr) -> bool:
        is_plain = name_of(self._index, call) == "asset" and all(one.arg for one in call.keywords)
        is_known = evaluated.is_spelled_out and not keyword(call, "partitions_def")
        return self._mode is Mode.NATIVE and is_plain and is_known and not has_comment(self._project, value)

    def _report(self, unit: Unit, lowered: Lowered, owner: str | None) -> None:
        at = unit.module.location(unit.node)
        for finding in lowered.findings:
            placed = replace(finding, file=at.file, line=at.line, asset=owner)
            if finding.severity is Severity.ERROR:
                self._project.unsupported_conditions.add(unit)
                self._project.findings.append(placed)
                unit.obstacles.append(Obstacle("its condition has no equivalent in rivers", at))
            elif finding.severity is Severity.WARNING:
                unit.findings.append(placed)
            elif finding.rule not in self._reported:
                self._reported.add(finding.rule)
                unit.findings.append(replace(placed, message=f"{finding.message} This is said only once."))

    def _write_native(self, unit: Unit, value: ast.expr, tree: Condition) -> None:
        if unit.parent and not unit.parent.stays:
            self._project.native_conditions.add(value)
            first, *rest = source(tree, Engine.RIVERS, "\0.AutomationCondition").split("\0")
            unit.edits.forget(value)
            unit.edits.replace(value, first, *(piece for text in rest for piece in (RS, text)))


@cache
def _lower(tree: Condition, around: Neighbourhood, mode: Mode) -> Lowered:
    return lower_graph(around.graph(tree), mode)[SUBJECT]


def _has_local_operand(index: Index, node: ast.expr) -> bool:
    """Whether part of a condition comes from the code around it, which may stay as it is."""
    operands: list[ast.expr]
    match node:
        case ast.BinOp():
            operands = [node.left, node.right]
        case ast.UnaryOp():
            operands = [node.operand]
        case ast.Set() | ast.List():
            operands = node.elts
        case ast.Call() if symbol_of(index, node) == Symbol("AutoMaterializePolicy"):
            operands = [first_argument(node, "rules") or node.func]
        case ast.Call():
            operands = (
                [node.func, *node.args]
                if getattr(node.func, "attr", "").endswith(_COMBINERS)
                else [node.func]
            )
        case ast.Attribute() if not index.target(node):
            operands = [node.value]
        case ast.IfExp():
            operands = [node.body, node.orelse]
        case ast.BoolOp():  # the bridge passes Dagster's own conditions through
            operands = node.values[-1:]
        case ast.Constant():
            operands = []
        case _:
            binding = index.binding(node)
            return symbol_of(index, node) is None and (binding is None or binding.scope.parent is not None)
    return any(_has_local_operand(index, operand) for operand in operands)
