"""Where a value comes from, as far as the source alone can tell."""

import ast
from collections.abc import Iterator

from rivers_codemods.index.names import NameIndex
from rivers_codemods.index.scopes import Binding, Function, Kind

_GIVEN_BACK = {"inst": "obj", "inst_param": "obj", "not_none": "value"}
_CACHES = ("functools.cache", "functools.lru_cache")
_MOST_STEPS = 400
"""Keeps the search linear in projects where one helper has thousands of callers."""


def possible_values(index: NameIndex, node: ast.expr) -> list[ast.AST]:
    """The expressions, defs and classes at which the search ends. One that it cannot follow is among them."""
    if isinstance(node, ast.Constant):
        return [node]
    found: list[ast.AST] = []
    pending: list[ast.AST] = [node]
    seen: set[ast.AST] = set()
    while pending:
        current = pending.pop()
        if current not in seen:
            seen.add(current)
            origins = _origins(index, current) if len(seen) < _MOST_STEPS else None
            if origins:
                pending += reversed(origins)
            else:
                found.append(current)
    return found


def _origins(index: NameIndex, node: ast.AST) -> list[ast.AST] | None:
    match node:
        case ast.IfExp():
            return [node.body, node.orelse]
        case ast.BoolOp():
            return list(node.values)
        case ast.NamedExpr():
            return [node.value]
        case ast.Call() if given := passed_through(index, node):
            return [given]
        case ast.Call() if (callees := _callees(index, node)) and all(
            index.qualified(getattr(decorator, "func", decorator)) in _CACHES
            for one in callees
            for decorator in one.decorator_list
        ):
            statements = (one for callee in callees for one in own_nodes(callee))
            return [one.value for one in statements if isinstance(one, ast.Return) and one.value]
        case ast.Name() | ast.Attribute() if (binding := index.binding(node)) and binding.node is not node:
            return [origin for rival in binding.rivals for origin in _bound(index, rival)]
        case ast.Attribute(attr="value", value=ast.Attribute() as member):
            return _enum_value(index, member)
    return None


def _enum_value(index: NameIndex, member: ast.Attribute) -> list[ast.AST] | None:
    """The text of `Keys.ONE`, for an enum of the project's that has no methods to change it."""
    owner = getattr(index.binding(member.value), "node", None)
    if not isinstance(owner, ast.ClassDef) or any(isinstance(one, Function) for one in owner.body):
        return None
    if not any(index.qualified(base) in ("enum.Enum", "enum.StrEnum") for base in owner.bases):
        return None
    for statement in owner.body:
        match statement:
            case ast.Assign(targets=[ast.Name(id=member.attr)], value=ast.Constant(value=str()) as text):
                return [text]
    return None


def _callees(index: NameIndex, call: ast.Call) -> list[Function]:
    """For a method that its own class calls, each that a subclass may put in its place too."""
    if isinstance(call.func, ast.Attribute) and is_own(call.func):
        home, name = index.enclosing(call, ast.ClassDef), call.func.attr
        if home is None or not _methods(home, name):
            return []
        return [method for relative in index.family(home) for method in _methods(relative, name)]
    callee = index.binding(call.func)
    return [callee.node] if callee and isinstance(callee.node, Function) else []


def _methods(owner: ast.ClassDef, name: str) -> list[Function]:
    return [one for one in owner.body if isinstance(one, Function) and one.name == name]


def is_own(attribute: ast.Attribute) -> bool:
    return isinstance(attribute.value, ast.Name) and attribute.value.id == "self"


def passed_through(index: NameIndex, call: ast.Call) -> ast.expr | None:
    """The argument that a call gives back as it is."""
    if call in index.idle:
        return index.idle[call]
    if (dotted := index.qualified(call.func)) is None:
        return None
    module, _, name = dotted.rpartition(".")
    if (module, name) == ("typing", "cast"):
        return call.args[1] if len(call.args) == 2 else None
    if (
        name not in _GIVEN_BACK
        or not module.endswith(("check", "check.functions"))
        or "dagster" not in module
    ):
        return None
    named = (one.value for one in call.keywords if one.arg == _GIVEN_BACK[name])
    return call.args[0] if call.args else next(named, None)


def _bound(index: NameIndex, binding: Binding) -> list[ast.AST]:
    if binding.kind is Kind.PARAMETER:
        return _arguments(index, binding) or [binding.node]
    loop = index.parent(binding.node)
    if isinstance(loop, ast.For | ast.comprehension) and isinstance(loop.iter, ast.List | ast.Tuple):
        return list(loop.iter.elts)
    return [binding.value or binding.node]


def _arguments(index: NameIndex, parameter: Binding) -> list[ast.AST]:
    """What the callers pass, or nothing if some caller cannot be seen."""
    function = parameter.scope.node
    owner = index.binding(function)
    if owner is None or not isinstance(function, Function) or function.decorator_list:
        return []
    passed: list[ast.AST] = []
    for use in index.uses(owner)[:_MOST_STEPS]:
        call = index.parent(use)
        if not isinstance(call, ast.Call) or call.func is not use:
            return []
        value = argument_for(call, function, parameter.name) or default_of(function, parameter.name)
        if value is None or is_spread(call):
            passed.append(parameter.node)
        if value is not None:
            passed.append(value)
    return passed if len(index.uses(owner)) <= _MOST_STEPS else [*passed, parameter.node]


def further_keywords(index: NameIndex, parameter: ast.AST) -> list[ast.keyword] | None:
    """What the callers put in a `**kwargs`. None for any other node, or if some caller cannot be seen."""
    function = index.function_around(parameter)
    owner = index.binding(function)
    if not (function and owner) or function.args.kwarg is not parameter or function.decorator_list:
        return None
    calls = [(index.parent(use), use) for use in index.uses(owner)]
    if not calls or not all(isinstance(call, ast.Call) and call.func is use for call, use in calls):
        return None
    named = {one.arg for one in (*function.args.args, *function.args.kwonlyargs)}
    given = [one for call, _ in calls for one in getattr(call, "keywords", ()) if one.arg not in named]
    return given if all(one.arg for one in given) else None


def is_spread(call: ast.Call) -> bool:
    """Whether a call has `*args` or `**kwargs`."""
    return any(isinstance(one, ast.Starred) for one in call.args) or any(not one.arg for one in call.keywords)


def argument_for(call: ast.Call, function: Function, name: str) -> ast.expr | None:
    positional = [one.arg for one in (*function.args.posonlyargs, *function.args.args)]
    if name in positional[: len(call.args)]:
        return call.args[positional.index(name)]
    return next((keyword.value for keyword in call.keywords if keyword.arg == name), None)


def default_of(function: Function, name: str) -> ast.expr | None:
    arguments = function.args
    positional = [*arguments.posonlyargs, *arguments.args]
    pairs = [
        *zip(reversed(positional), reversed(arguments.defaults), strict=False),
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    ]
    return next((default for parameter, default in pairs if parameter.arg == name), None)


def own_nodes(function: Function) -> Iterator[ast.AST]:
    """A function's statements, without those of the functions and classes in it."""
    pending: list[ast.AST] = list(reversed(function.body))
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, Function | ast.ClassDef):
            for name in ("finalbody", "orelse", "handlers", "cases", "body"):
                pending += reversed(getattr(node, name, ()))
