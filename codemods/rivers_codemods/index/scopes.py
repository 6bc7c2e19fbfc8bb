"""One walk over a module, which records its scopes, their bindings and each use of a name."""

import ast
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any

from rivers_codemods.index.module import Module
from rivers_codemods.index.nodes import compact, parent_of

Function = ast.FunctionDef | ast.AsyncFunctionDef
_CAPTURES = (ast.ExceptHandler, ast.MatchAs, ast.MatchStar, ast.MatchMapping)
_NONE_OUTER: Mapping[str, "Scope"] = {}


class Kind(StrEnum):
    IMPORT = auto()
    FUNCTION = auto()
    CLASS = auto()
    VARIABLE = auto()
    PARAMETER = auto()


@dataclass(eq=False, slots=True)
class Scope:
    node: ast.AST
    parent: "Scope | None"
    names: dict[str, list["Binding"]] = field(default_factory=dict)
    outer: Mapping[str, "Scope"] = field(default_factory=lambda: _NONE_OUTER)
    """Where the names declared `global` or `nonlocal` live."""


@dataclass(eq=False, slots=True)
class Binding:
    """One place that gives a name a value."""

    name: str
    kind: Kind
    node: ast.AST
    """The alias, def, class, parameter or assigned name."""
    module: Module
    scope: Scope
    after: Any
    """The node from whose end the name has this value."""
    value: ast.expr | None = None
    """What is assigned, if the name is a whole target."""

    @property
    def position(self) -> tuple[int, int]:
        if isinstance(self.node, _CAPTURES):  # these hold the code that uses the name
            return self.after.lineno, self.after.col_offset
        return self.after.end_lineno, self.after.end_col_offset

    @property
    def rivals(self) -> list["Binding"]:
        """Every binding of the same name in the same scope, this one included."""
        return self.scope.names[self.name]


_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class Scopes:
    """The scopes of one module."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.top = Scope(module.tree, None)
        self.loads: list[tuple[ast.Name, Scope]] = []
        """Each use of a name, until the index has resolved them."""
        self.read: set[str] = set()
        self.bindings: list[Binding] = []
        self.stars: list[Binding] = []
        self.keywords: list[ast.keyword] = []
        self.attributes: dict[str, list[ast.Attribute]] = {}
        self._stack: list[tuple[Any, Scope]] = [(module.tree, self.top)]
        self._walk()

    def _walk(self) -> None:
        stack = self._stack
        while stack:
            node, scope = stack.pop()
            if (kind := node.plain) is ast.Name:
                self._name(node, scope)
            elif kind is ast.Attribute:
                self.attributes.setdefault(node.attr, []).append(node)
                stack.append((node.value, scope))
            elif kind is ast.Constant:
                continue
            elif (visit := _VISITORS.get(kind)) is None or not visit(self, node, scope):
                for name in reversed(node.branches):
                    if type(value := getattr(node, name)) is list:
                        for child in reversed(value):
                            if child is not None:
                                stack.append((child, scope))
                    elif value is not None:
                        stack.append((value, scope))

    def _push(self, children: Sequence[ast.AST | None], scope: Scope) -> None:
        self._stack += [(child, scope) for child in reversed(children) if child is not None]

    def _bind(self, name: str, kind: Kind, node: Any, scope: Scope, after: Any = None) -> Binding:
        scope = scope.outer.get(name, scope)
        binding = Binding(name, kind, node, self.module, scope, after or node)
        scope.names.setdefault(name, []).append(binding)
        self.bindings.append(binding)
        return binding

    def _name(self, node: Any, scope: Scope) -> None:
        parent = node.parent
        if type(node.ctx) is not ast.Store or isinstance(parent, ast.AugAssign):
            self.loads.append((node, scope))
            self.read.add(node.id)
        elif isinstance(parent, ast.Assign | ast.AnnAssign | ast.NamedExpr):
            while isinstance(scope.node, _COMPREHENSIONS) and scope.parent:
                scope = scope.parent
            self._bind(node.id, Kind.VARIABLE, node, scope, parent).value = parent.value
        else:
            while isinstance(parent, ast.Tuple | ast.List | ast.Starred):
                parent = parent_of(parent)
            after = parent.iter if isinstance(parent, ast.For | ast.AsyncFor) else parent
            self._bind(node.id, Kind.VARIABLE, node, scope, after if hasattr(after, "lineno") else node)

    def _annotation(self, node: ast.expr | None, scope: Scope) -> None:
        """An annotation in quotes is parsed in place, so that its names are seen and can be edited."""
        pending = [node]
        while pending:
            match part := pending.pop():
                case ast.Constant(value=str()):
                    self._push([self._unquoted(part)], scope)
                case ast.Subscript(value=outer, slice=inner):
                    if getattr(outer, "id", getattr(outer, "attr", "")) not in ("Literal", "Annotated"):
                        pending.append(inner)
                case ast.Tuple(elts=parts):
                    pending += parts
                case ast.BinOp(left=left, right=right):
                    pending += [left, right]
        self._push([node], scope)

    def _unquoted(self, node: Any) -> ast.expr | None:
        if self.module.source(node)[1:-1] != node.value:
            return None
        try:
            with warnings.catch_warnings(action="ignore"):
                parsed: ast.expr = ast.parse(node.value, mode="eval").body
        except (SyntaxError, ValueError):
            return None
        part: Any
        for part in ast.walk(parsed):
            if hasattr(part, "lineno"):
                part.lineno = part.end_lineno = node.lineno
                part.col_offset += node.col_offset + 1
                part.end_col_offset += node.col_offset + 1
        return compact(parsed, node)

    # Each visitor returns True if it has dealt with the node's children itself.

    def _function(self, node: Function | ast.Lambda, scope: Scope) -> bool:
        inner, arguments = Scope(node, scope), node.args
        body: Sequence[ast.AST] = [node.body] if isinstance(node, ast.Lambda) else node.body
        self._push(body, inner)
        for parameter in parameters(arguments):
            self._bind(parameter.arg, Kind.PARAMETER, parameter, inner)
            self._annotation(parameter.annotation, scope)
        self._push([*arguments.defaults, *arguments.kw_defaults], scope)
        if not isinstance(node, ast.Lambda):
            self._bind(node.name, Kind.FUNCTION, node, scope)
            self._annotation(node.returns, scope)
            self._push(node.decorator_list, scope)
        return True

    def _class(self, node: ast.ClassDef, scope: Scope) -> bool:
        self._bind(node.name, Kind.CLASS, node, scope)
        self._push(node.body, Scope(node, scope))
        self._push([*node.decorator_list, *node.bases, *node.keywords], scope)
        return True

    def _comprehension(self, node: Any, scope: Scope) -> bool:
        inner = Scope(node, scope)
        self._push([node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt], inner)
        for number, loop in enumerate(node.generators):
            self._push([loop.target, *loop.ifs], inner)
            self._push([loop.iter], inner if number else scope)
        return True

    def _annotated(self, node: ast.AnnAssign, scope: Scope) -> bool:
        self._annotation(node.annotation, scope)
        self._push([node.target, node.value], scope)
        return True

    def _import(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> bool:
        for alias in node.names:
            binding = self._bind(alias.asname or alias.name.partition(".")[0], Kind.IMPORT, alias, scope)
            if alias.name == "*":
                self.stars.append(binding)
        return True

    def _declaration(self, node: ast.Global | ast.Nonlocal, scope: Scope) -> bool:
        home = self.top if isinstance(node, ast.Global) else scope.parent
        scope.outer = {**scope.outer, **dict.fromkeys(node.names, home or self.top)}
        return True

    def _keyword(self, node: ast.keyword, scope: Scope) -> bool:
        self.keywords.append(node)
        return False

    def _capture(self, node: Any, scope: Scope) -> bool:
        if name := getattr(node, "name", None) or getattr(node, "rest", None):
            self._bind(name, Kind.VARIABLE, node, scope)
        return False


_VISITORS: dict[type, Any] = {
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda), Scopes._function),
    **dict.fromkeys(_COMPREHENSIONS, Scopes._comprehension),
    **dict.fromkeys((ast.Import, ast.ImportFrom), Scopes._import),
    **dict.fromkeys((ast.Global, ast.Nonlocal), Scopes._declaration),
    **dict.fromkeys(_CAPTURES, Scopes._capture),
    ast.ClassDef: Scopes._class,
    ast.keyword: Scopes._keyword,
    ast.AnnAssign: Scopes._annotated,
}


def parameters(arguments: ast.arguments) -> list[ast.arg]:
    every = [
        *arguments.posonlyargs,
        *arguments.args,
        arguments.vararg,
        *arguments.kwonlyargs,
        arguments.kwarg,
    ]
    return [parameter for parameter in every if parameter]


def look_up(name: ast.Name, scope: Scope) -> Binding | None:
    """The binding that a use sees: the last one before it or, from inside a function, the last of all."""
    position, deferred = (name.lineno, name.col_offset), False
    current: Scope | None = scope
    while current:
        is_class = isinstance(current.node, ast.ClassDef)
        found = current.names.get(name.id) if current is scope or not is_class else None
        if found:
            if len(found) == 1 and not is_class:
                return found[0]
            earlier = found if deferred else [one for one in found if one.position <= position]
            if earlier or not is_class:
                return preferred(earlier or found)
        deferred = deferred or isinstance(current.node, Function | ast.Lambda)
        current = current.outer.get(name.id, current.parent)
    return None


def preferred(bindings: list[Binding]) -> Binding:
    """The last binding, unless it is the `name = None` that stands in for an import that failed."""
    for binding in reversed(bindings):
        if not (isinstance(binding.value, ast.Constant) and binding.value.value is None):
            return binding
    return bindings[-1]
