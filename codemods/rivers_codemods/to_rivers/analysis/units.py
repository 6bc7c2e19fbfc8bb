"""A project in units: stretches of code that are ported whole or left whole."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

from rivers_codemods.edits import Edits
from rivers_codemods.index import Function, Index, Module
from rivers_codemods.to_rivers.analysis.symbols import DEFINITIONS_CALLS, ValueKind, name_of
from rivers_dagster.findings import Finding, Location

CONDITION_KEYWORDS = ("automation_condition", "auto_materialize_policy")
ASSEMBLERS = (
    "rivers_dagster.compat.Bundle",
    "rivers_dagster.compat.repository",
    "rivers_dagster.in_rivers.bridge.repository",
)
_LISTED = "rivers_dagster.compat.listed"
_BLOCKS = (ast.If, ast.Try, ast.With, ast.For, ast.ExceptHandler)
_MUTATORS = ("append", "extend", "update", "insert", "add")


class Link(Enum):
    NEEDS = auto()
    """The source can be ported only if the target is."""
    ANNOTATES = auto()
    """The same, but the source names the target only as a parameter's type."""
    USES = auto()
    """The same, but the source meets the target only while it runs, as by a resource key."""
    SHARES = auto()
    """The source meets the target by a resource key, and can use it whether or not it is ported."""
    FOLLOWS = auto()
    """The source can be ported only if the target is, and asks nothing of it if it stays."""
    HOLDS = auto()
    """The source is a collection, which can hold both engines' things."""
    NAMES = auto()
    """The source wants only the target's asset keys."""


class Edge(NamedTuple):
    source: "Unit"
    target: "Unit"
    link: Link
    node: ast.AST | None = None


class Obstacle(NamedTuple):
    """Why some code cannot be ported."""

    reason: str
    at: Location
    advice: str = ""
    group: str = ""
    """The reason in more general words, if the report should count several obstacles as one cause."""
    is_shared: bool = False

    @property
    def cause(self) -> str:
        return self.group or self.reason


class BridgedPart(NamedTuple):
    """A row of the inventory for something that is no unit, such as a setting."""

    kind: str
    name: str
    why: Obstacle


class Entry(NamedTuple):
    """A row of the inventory, still without its status."""

    kind: ValueKind
    name: str
    node: ast.AST


@dataclass(eq=False, repr=False, slots=True)
class Unit:
    node: ast.AST
    module: Module
    edits: Edits
    parent: "Unit | None" = None
    entries: list[Entry] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    users: list[Edge] = field(default_factory=list)
    obstacles: list[Obstacle] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    """Reported if the unit is ported."""
    requirements: tuple[str, ...] = ()
    """The packages that it needs once it is ported."""
    finishers: list[Callable[[], None]] = field(default_factory=list)
    """Edits that depend on what else is ported."""
    makes: set[ValueKind] = field(default_factory=set)
    """What its ported form makes that Dagster could not take."""
    uses_dagster: bool = False
    assembles: bool = False
    needs_bridge: bool = False
    """It gathers something of Dagster's that is in no unit."""
    bridged_parts: list[BridgedPart] = field(default_factory=list)
    stays: Obstacle | None = None
    """Why it is left as Dagster code."""
    mixed: bool = False
    """It holds something that stays."""
    serves_ported_code: bool = False
    """It is a resource's class, which ported code can use even if it stays."""

    def link(self, target: "Unit", link: Link, node: ast.AST | None = None) -> None:
        if target is not self:
            self.edges.append(edge := Edge(self, target, link, node))
            target.users.append(edge)

    def block(self, reason: str, node: ast.AST, advice: str = "", group: str = "") -> None:
        self.obstacles.append(Obstacle(reason, self.module.location(node), advice, group))

    def bridge_part(self, kind: str, name: str, why: Obstacle) -> None:
        self.needs_bridge = True
        self.bridged_parts.append(BridgedPart(kind, name, why))


class Units:
    """Each statement of a module is a unit. So is a member of a collection, and an attached condition."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._units: dict[ast.AST, Unit] = {}
        self.by_module: dict[Module, list[Unit]] = {}
        for module in index.modules.values():
            self.by_module[module] = []
            self._divide(module)

    def __iter__(self) -> Iterator[Unit]:
        return iter(self._units.values())

    def of(self, node: ast.AST) -> Unit:
        current: Any = node
        while (unit := self._units.get(current)) is None:
            current = current.parent
        return unit

    def add_file(self, module: Module) -> Unit:
        """The one unit of a file that is not Python. A module with one statement stands for it."""
        [statement] = module.tree.body
        self.by_module[module] = []
        return self._add(statement, module, None)

    def _add(self, node: ast.AST, module: Module, link: Link | None) -> Unit:
        if node not in self._units:
            above = self._index.parent(node)
            parent = self.of(above) if link and above else None
            self._units[node] = unit = Unit(node, module, Edits(module), parent)
            self.by_module[module].append(unit)
            if parent and link:
                parent.link(unit, link, node)
        return self._units[node]

    def _divide(self, module: Module) -> None:
        index = self._index
        calls = [
            call
            for node, target in index.references(module)
            if isinstance(target, str) and (name_of(index, node) in DEFINITIONS_CALLS or target in ASSEMBLERS)
            if isinstance(call := index.parent(node), ast.Call) and call.func is node
        ]
        assemblers = {index.enclosing(call, ast.FunctionDef) for call in calls}
        assemblers.update(repositories(index, module))
        for statement in module.tree.body:
            self._statement(statement, module, assemblers, None)
        for call in calls:
            for argument in (*call.args, *(keyword.value for keyword in call.keywords)):
                self._members(argument, module)
        for call in (call for call in index.idle if index.module_of(call) is module):
            unit = self.of(call)
            if call is unit.node or call is getattr(unit.node, "value", None):
                self._members(index.idle[call], module)
        if any(keyword in module.text for keyword in CONDITION_KEYWORDS):
            for keyword in index.scopes[module].keywords:
                if keyword.arg in CONDITION_KEYWORDS:
                    self._add(keyword.value, module, Link.NEEDS)

    def _statement(
        self, node: ast.AST, module: Module, assemblers: set[ast.FunctionDef | None], link: Link | None
    ) -> None:
        self._add(node, module, link)
        if (
            isinstance(node, _BLOCKS)
            or _is_test_class(node)
            or (node in assemblers and isinstance(node, Function))
        ):
            for name in ("body", "handlers", "orelse", "finalbody"):
                for inner in getattr(node, name, ()):
                    self._statement(inner, module, assemblers, Link.HOLDS)
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Return) and node.value:
            if parts_of(node.value) is not None:
                self._members(node.value, module)
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) and changed_by(node):
            for argument in node.value.args:
                self._members(argument, module)

    def _members(self, node: ast.expr, module: Module) -> None:
        pending = [node]
        while pending:
            current = pending.pop()
            if (parts := parts_of(current)) is not None:
                pending += reversed(parts)
            elif not isinstance(current, ast.Constant):
                self._add(current, module, Link.HOLDS)
                if isinstance(current, ast.Call) and current in self._index.idle:
                    pending.append(self._index.idle[current])


def _is_test_class(node: ast.AST) -> bool:
    methods = node.body if isinstance(node, ast.ClassDef) and "Test" in node.name else ()
    return any(isinstance(one, Function) and one.name.startswith("test_") for one in methods)


def repositories(index: Index, module: Module) -> Iterator[ast.FunctionDef]:
    """The functions under `@repository`, or under its port."""
    for statement in module.tree.body:
        if isinstance(statement, ast.FunctionDef) and statement.decorator_list:
            first = statement.decorator_list[0]
            if name_of(index, first) == "repository" or index.qualified(first) == _LISTED:
                yield statement


def parts_of(node: ast.AST) -> list[ast.expr] | None:
    """What a collection is put together from. None for any other expression."""
    match node:
        case ast.List() | ast.Tuple() | ast.Set():
            return node.elts
        case ast.Dict():
            return node.values
        case ast.Starred() | ast.Subscript():
            return [node.value]
        case ast.IfExp():
            return [node.body, node.orelse]
        case ast.BoolOp(op=ast.Or(), values=[*_, ast.List() | ast.Dict() | ast.Constant(value=None)]):
            return node.values
        case ast.BinOp(op=ast.Add()):
            return [node.left, node.right]
        case ast.BinOp(op=ast.BitOr()) if isinstance(node.left, ast.Dict) or isinstance(node.right, ast.Dict):
            return [node.left, node.right]
        case ast.Call(func=ast.Name(id="list" | "tuple" | "dict")):
            return [*node.args, *(keyword.value for keyword in node.keywords)]
        case ast.Call(func=ast.Attribute(attr="values", value=owner), args=[]):
            return [owner]
    return None


def changed_by(statement: ast.AST) -> ast.expr | None:
    """The collection that a statement adds to."""
    match statement:
        case ast.AugAssign(target=ast.Name() as collection):
            return collection
        case ast.Assign(targets=[ast.Subscript(value=collection)]):
            return collection
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=collection, attr=method))) if (
            method in _MUTATORS
        ):
            return collection
    return None
