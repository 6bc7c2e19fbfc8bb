"""Where a value goes, as far as the source alone can tell."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from rivers_codemods.index.project import Index
from rivers_codemods.index.scopes import Binding, Function, parameters

Held = tuple[ast.AST, int]
"""A node, and how many containers deep the value is in it."""

_MOST_STEPS = 2000
_COLLECTORS = frozenset({"list", "tuple", "set", "sorted", "reversed"})
_INSPECTORS = frozenset({"print", "isinstance", "hasattr", "str", "repr", "type", "bool", "id", "len"})
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.GeneratorExp)


class Sinks:
    def __init__(self, index: Index) -> None:
        self._index = index

    def of(self, start: ast.AST) -> list[ast.AST]:
        """Each `ast.Attribute` read from the value, and each node that takes it where it cannot be followed.

        `start` is an expression, a parameter or a def.
        """
        binding = self._index.binding(start) if isinstance(start, ast.arg | Function) else None
        pending: list[Held] = list(self._uses(binding, 0)) if binding else [(start, 0)]
        seen: set[Held] = set()
        found: list[ast.AST] = []
        while pending and len(seen) < _MOST_STEPS:
            if (held := pending.pop()) not in seen:
                seen.add(held)
                following = self._step(*held)
                if following is not None:
                    pending += (one for one in following if 0 <= one[1] <= 3)
                elif held[1] == 0 and (parent := self._index.parent(held[0])):
                    found.append(parent)
        return found

    def _uses(self, binding: Binding | None, depth: int) -> Iterator[Held]:
        for rival in binding.rivals if binding else ():
            yield from ((use, depth) for use in self._index.uses(rival)[:_MOST_STEPS])

    def _step(self, node: ast.AST, depth: int) -> Iterable[Held] | None:
        """Where the value is next, or None if it ends at the node's parent."""
        match parent := self._index.parent(node):
            case ast.Attribute(attr="values" | "get" | "pop") if depth:
                call = self._index.parent(parent)
                return [(call, depth - (parent.attr != "values"))] if call else []
            case ast.Call() if parent.func is not node:
                return self._passed(parent, node, depth)
            case ast.keyword() if isinstance(call := self._index.parent(parent), ast.Call):
                return self._passed(call, parent, depth)
            case (
                ast.Assign(targets=[target, *_]) | ast.AnnAssign(target=target) | ast.NamedExpr(target=target)
            ):
                return self._assigned(target, depth) if parent.value is node else []
            case ast.For() | ast.comprehension():
                return self._assigned(parent.target, depth - 1)
            case ast.Return():
                function = self._index.function_around(parent)
                calls = (
                    (self._index.parent(use), use) for use, _ in self._uses(self._index.binding(function), 0)
                )
                return [
                    (call, depth) for call, use in calls if isinstance(call, ast.Call) and call.func is use
                ]
            case ast.BoolOp() | ast.IfExp():
                return [] if node is getattr(parent, "test", None) else [(parent, depth)]
            case ast.BinOp() if depth:
                return [(parent, depth)]
            case ast.Starred() | ast.Subscript() if depth:
                return [(parent, depth - 1)] if parent.value is node else []
            case ast.Dict() if node not in parent.values:
                return []
            case ast.DictComp() if node is not parent.value:
                return []
            case ast.List() | ast.Tuple() | ast.Set() | ast.Dict() | ast.DictComp():
                return [(parent, depth + 1)]
            case ast.Compare() | ast.If() | ast.Expr() | ast.Delete() | ast.FormattedValue() | ast.Assert():
                return []
            case ast.UnaryOp(op=ast.Not()):
                return []
        return [(parent, depth + 1)] if isinstance(parent, _COMPREHENSIONS) else None

    def _assigned(self, target: ast.expr, depth: int) -> Iterable[Held] | None:
        if isinstance(target, ast.Tuple | ast.List):
            return [held for one in target.elts for held in self._assigned(one, depth - 1) or ()]
        return self._uses(self._index.binding(target), depth) if isinstance(target, ast.Name) else None

    def _passed(self, call: ast.Call, argument: ast.AST, depth: int) -> Iterable[Held] | None:
        if isinstance(call.func, ast.Name) and not self._index.target(call.func):
            if call.func.id in _COLLECTORS:
                return [(call, depth)]
            if call.func.id in _INSPECTORS:
                return []
        taken = [self._parameter(call, argument, *callee) for callee in self._callees(call)]
        if not any(taken):
            return None
        return [held for one in taken if one for held in self._uses(self._index.binding(one), depth)]

    def _callees(self, call: ast.Call) -> list[tuple[Function, int]]:
        """The project's functions that a call may reach, each with the number of parameters bound already."""
        if isinstance(call.func, ast.Attribute) and not self._index.target(call.func):
            return self._methods.get(call.func.attr, [])
        found: list[tuple[Function, int]] = []
        for value in self._index.values(call.func):
            if isinstance(value, Function):
                found.append((value, 0))
            elif isinstance(value, ast.ClassDef):
                found += [
                    (one, 1) for one in value.body if isinstance(one, Function) and one.name == "__init__"
                ]
        return found

    def _parameter(self, call: ast.Call, argument: ast.AST, function: Function, bound: int) -> ast.arg | None:
        if isinstance(argument, ast.keyword):
            return next((one for one in parameters(function.args) if one.arg == argument.arg), None)
        positional = [*function.args.posonlyargs, *function.args.args][bound:]
        return next(
            (one for one, given in zip(positional, call.args, strict=False) if given is argument), None
        )

    @cached_property
    def _methods(self) -> dict[str, list[tuple[Function, int]]]:
        methods = defaultdict(list)
        for scopes in self._index.scopes.values():
            for binding in scopes.bindings:
                if isinstance(binding.node, Function) and isinstance(binding.scope.node, ast.ClassDef):
                    is_static = any(
                        getattr(one, "id", "") == "staticmethod" for one in binding.node.decorator_list
                    )
                    methods[binding.name].append((binding.node, int(not is_static)))
        return methods
