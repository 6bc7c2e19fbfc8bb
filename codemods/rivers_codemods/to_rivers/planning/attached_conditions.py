"""Each place where a condition is attached: its row in the inventory, and whether it can be ported."""

import ast
from fnmatch import fnmatchcase

from rivers_codemods.index import Index, Kind
from rivers_codemods.to_rivers.analysis.condition_values import Evaluated, evaluate
from rivers_codemods.to_rivers.analysis.literals import first_argument, is_none
from rivers_codemods.to_rivers.analysis.site import DagsterProject
from rivers_codemods.to_rivers.analysis.symbols import Symbol, ValueKind, symbol_of, value_kinds
from rivers_codemods.to_rivers.analysis.units import CONDITION_KEYWORDS, Entry, Link, Obstacle, Unit
from rivers_dagster.conditions import Op
from rivers_dagster.errors import RiversDagsterError

_COMBINERS = ("match", "since", "replace", "without", "_rules")


class AttachedConditions:
    def __init__(self, project: DagsterProject) -> None:
        self._project, self._index = project, project.index
        self._all_native = project.options.conditions == "native"
        self._unmatched = set(project.options.native)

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
        evaluated = evaluate(self._index, value)
        if evaluated:
            self._check(unit, evaluated, owner)
        chosen = {each for each in self._project.options.native if owner and fnmatchcase(owner, each)}
        self._unmatched -= chosen
        if (chosen or self._all_native) and not unit.obstacles:
            from rivers_codemods.to_rivers.planning.native_conditions import make_native  # slow to import

            make_native(self._project, unit, evaluated, call, value, owner)

    def require_matches(self) -> None:
        """After an earlier port, a pattern may be for an asset that is rivers' already."""
        if self._unmatched and not self._project.has_repository:
            raise RiversDagsterError(
                f"--native {min(self._unmatched)!r} matches no asset that has a condition."
            )

    def _check(self, unit: Unit, evaluated: Evaluated, owner: str | None) -> None:
        at = unit.module.location(unit.node)
        if evaluated.subclass:
            unit.obstacles.append(Obstacle("only Dagster can evaluate a subclass of AutomationCondition", at))
        elif node := next(
            (each for each in evaluated.tree.walk() if each.op is Op.OPAQUE and each.arguments is None), None
        ):
            from rivers_dagster.lowering import situations  # slow to import

            message = (
                f"{node.label or node.name} cannot be evaluated on rivers, so this condition is left off."
            )
            self._project.unsupported_conditions.add(unit)
            self._project.findings.append(situations.UNSUPPORTED.finding(message, at, owner))
            unit.obstacles.append(Obstacle("its condition has no equivalent in rivers", at))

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
