"""Where a value goes, as far as the source alone can tell."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from rivers_codemods.index.flow import is_own, passed_through
from rivers_codemods.index.nodes import parent_of
from rivers_codemods.index.project import Index
from rivers_codemods.index.scopes import Binding, Function, Kind, parameters

Held = tuple[ast.AST, int]
"""A node, and how many containers deep the value is in it."""

_MOST_STEPS = 2000
_COLLECTORS = frozenset({"list", "tuple", "set", "sorted", "reversed", "filter", "iter"})
_PICKERS = frozenset({"next", "min", "max"})
_ADDERS = {"append": 1, "add": 1, "insert": 1, "extend": 0}
"""Methods of a collection, with how much deeper in it their argument then is."""
_INSPECTORS = frozenset({"print", "isinstance", "hasattr", "str", "repr", "type", "bool", "id", "len"})
_CALLERS = ("functools.partial", "asyncio.to_thread")
_COMPOSERS = (".job", ".graph", ".graph_asset", ".graph_multi_asset")
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.GeneratorExp)


class _Fields:
    """The keys under which a value was put into dictionaries. `record["other"]` then does not give it."""

    def __init__(self, is_open: bool) -> None:
        self._is_open = is_open
        """Whether it may be under any key."""
        self._keys: set[object] = set()
        self._waiting: list[tuple[object, Held]] = []

    def admits(self, held: Held) -> bool:
        node, depth = held
        match parent_of(node):
            case ast.Dict(keys=keys, values=values) if node in values:
                key = next(key for key, value in zip(keys, values, strict=True) if value is node)
                self._is_open |= key is not None and not isinstance(key, ast.Constant)
                self._keys.add(getattr(key, "value", None))
            case ast.Subscript(slice=ast.Constant(value=str(name))) if depth and not self._allows(name):
                self._waiting.append((name, held))
                return False
            case ast.DictComp() | ast.Assign(targets=[ast.Subscript()]):
                self._is_open = True
        return True

    def _allows(self, key: object) -> bool:
        return self._is_open or key in self._keys

    def released(self) -> list[Held]:
        ready = [held for key, held in self._waiting if self._allows(key)]
        self._waiting = [(key, held) for key, held in self._waiting if not self._allows(key)]
        return ready


def _paired_target(values: ast.Tuple, value: ast.AST) -> ast.expr | None:
    """The `b` for the `y` of `a, b = x, y`."""
    match parent_of(values):
        case ast.Assign(targets=[ast.Tuple(elts=targets)]) if len(targets) == len(values.elts):
            if not any(isinstance(one, ast.Starred) for one in (*targets, *values.elts)):
                return next(
                    (one for one, given in zip(targets, values.elts, strict=True) if given is value), None
                )
    return None


def _fits(call: ast.Call, method: Function, bound: int) -> bool:
    """False for a namesake that could not be called so, as it takes more or fewer arguments."""
    taken, names = method.args, {one.arg for one in call.keywords}
    if method.decorator_list and not all(map(_keeps_signature, method.decorator_list)):
        return True
    if None in names or any(isinstance(one, ast.Starred) for one in call.args):
        return True
    positional = [one.arg for one in (*taken.posonlyargs, *taken.args)]
    required = positional[bound + len(call.args) : len(positional) - len(taken.defaults)]
    is_too_long = bound + len(call.args) > len(positional) and not taken.vararg
    return not is_too_long and names.issuperset(required)


def _keeps_signature(decorator: ast.expr) -> bool:
    return getattr(decorator, "id", "") in ("abstractmethod", "classmethod", "override", "staticmethod")


class Sinks:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._by_name: dict[str, list[ast.Attribute]] = {}

    def of(self, start: ast.AST, depth: int = 0) -> list[ast.AST]:
        """Each `ast.Attribute` read from the value, and each node that takes it where it cannot be followed.

        `start` is an expression, a parameter or a def. It holds the value `depth` containers deep.
        """
        return self._follow(start, depth)[0]

    def holders(self, start: ast.AST, depth: int = 0) -> list[ast.AST]:
        """Each expression that may be the value."""
        return [node for node, deep in self._follow(start, depth)[1] if not deep]

    def carriers(self, start: ast.AST) -> list[ast.AST]:
        """Each expression that may be the value, or hold it."""
        return [node for node, _ in self._follow(start, 0)[1]]

    def _follow(self, start: ast.AST, depth: int) -> tuple[list[ast.AST], dict[Held, None]]:
        binding = self._index.binding(start) if isinstance(start, ast.arg | Function) else None
        pending: list[Held] = list(self._uses(binding, 0)) if binding else [(start, depth)]
        seen: dict[Held, None] = {}
        found: list[ast.AST] = []
        fields = _Fields(is_open=depth > 0)
        while (pending := pending or fields.released()) and len(seen) < _MOST_STEPS:
            if (held := pending.pop()) not in seen and fields.admits(held):
                seen[held] = None
                following = self._step(*held)
                if following is not None:
                    pending += (one for one in following if 0 <= one[1] <= 3)
                elif held[1] == 0 and (parent := self._index.parent(held[0])):
                    found.append(parent)
        return found, seen

    def _uses(self, binding: Binding | None, depth: int) -> Iterator[Held]:
        for rival in binding.rivals if binding else ():
            yield from ((use, depth) for use in self._index.uses(rival)[:_MOST_STEPS])

    def _step(self, node: ast.AST, depth: int) -> Iterable[Held] | None:
        """Where the value is next, or None if it ends at the node's parent."""
        match parent := self._index.parent(node):
            case ast.Attribute() if isinstance(call := self._index.parent(parent), ast.Call) and (
                self._index.idle.get(call) is node
            ):
                return [(call, depth)]
            case ast.Attribute(attr="values" | "get" | "pop") if depth:
                call = self._index.parent(parent)
                return [(call, depth - (parent.attr != "values"))] if call else []
            case ast.Attribute(attr="items") if depth:
                return self._unpacked(self._index.parent(parent), 1, depth)
            case ast.AugAssign(target=ast.Name() as target) if depth and parent.value is node:
                return self._uses(self._index.binding(target), depth)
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
                made = (call for call, use in calls if isinstance(call, ast.Call) and call.func is use)
                return [(call, depth) for call in made if not self._only_composes(call, function)]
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
            case ast.Tuple() if paired := _paired_target(parent, node):
                return self._assigned(paired, depth)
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
        if isinstance(target, ast.Subscript) and (owner := self._variable(target.value)):
            return self._uses(owner, depth + 1)
        if isinstance(target, ast.Attribute) and is_own(target):
            return self._read_back(target, depth)
        return self._uses(self._index.binding(target), depth) if isinstance(target, ast.Name) else None

    def _only_composes(self, call: ast.Call, callee: Function | None) -> bool:
        """In a job's or a graph's function, calling an op gives a handle, and not what the op returns."""
        caller = self._index.function_around(call)
        if not (callee and callee.decorator_list and caller):
            return False
        names = (self._index.qualified(getattr(one, "func", one)) or "" for one in caller.decorator_list)
        return any(name.endswith(_COMPOSERS) for name in names)

    def _variable(self, node: ast.expr) -> Binding | None:
        """A collection that is a variable. One that came as a parameter is another's too."""
        binding = self._index.binding(node)
        return binding if binding and binding.kind is Kind.VARIABLE else None

    def _unpacked(self, pairs: ast.AST | None, position: int, depth: int) -> Iterable[Held] | None:
        """For a loop over tuples, which have a member of the collection at that position."""
        match self._index.parent(pairs) if pairs else None:
            case ast.For(target=ast.Tuple(elts=names)) | ast.comprehension(target=ast.Tuple(elts=names)):
                return self._assigned(names[position], depth - 1) if position < len(names) else None
        return None

    def _iterated(self, call: ast.Call, name: str, given: ast.AST, depth: int) -> Iterable[Held] | None:
        """For a collection that is given to a builtin, whose function is then given each member."""
        if name in ("enumerate", "zip") and isinstance(given, ast.expr) and given in call.args:
            return self._unpacked(call, 1 if name == "enumerate" else call.args.index(given), depth)
        functions = (*call.args, *(each.value for each in call.keywords))
        firsts = (one.args.args[0] for one in functions if isinstance(one, ast.Lambda) and one.args.args)
        members = [held for first in firsts for held in self._uses(self._index.binding(first), depth - 1)]
        if name in _PICKERS:
            return [(call, depth - 1), *members]
        return [*members, *[(call, depth)] * (name != "map")] if name in (*_COLLECTORS, "map") else None

    def _read_back(self, stored: ast.Attribute, depth: int) -> list[Held] | None:
        """The reads of `self.name` in its class, if nothing else may read that attribute."""
        home = self._index.enclosing(stored, ast.ClassDef)
        reads = [one for one in self.attributes(stored.attr) if isinstance(one.ctx, ast.Load)]
        own: list[Held] = []
        for read in reads:
            around = self._index.enclosing(read, ast.ClassDef) if is_own(read) else None
            if around is home:
                own.append((read, depth))
            elif around is None or (home and self._may_extend(around, home)):
                return None
        return own

    def _may_extend(self, one: ast.ClassDef, other: ast.ClassDef) -> bool:
        return any(self._index.binding(base) for base in (*one.bases, *other.bases))

    def attributes(self, name: str) -> list[ast.Attribute]:
        """Those of this name that are no module's member."""
        if name not in self._by_name:
            self._by_name[name] = [one for one in self._index.attributes(name) if not self._index.target(one)]
        return self._by_name[name]

    def wrappers(self, decorator: ast.expr) -> Iterator[Function]:
        """The innermost functions in a decorator of the project's, which stand in for what it decorates."""
        called = decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], [])
        for function, _ in self._callees(called):
            inner = [one for one in ast.walk(function) if isinstance(one, Function) and one is not function]
            outer = {self._index.function_around(one) for one in inner}
            yield from (one for one in inner if one not in outer)

    def _passed(self, call: ast.Call, argument: ast.AST, depth: int) -> Iterable[Held] | None:
        given = argument.value if isinstance(argument, ast.keyword) else argument
        if passed_through(self._index, call) is given:
            return [(call, depth)]
        if self._is_decorated_function(call.func):
            return []
        if isinstance(call.func, ast.Name) and not self._index.target(call.func):
            if call.func.id in _INSPECTORS:
                return []
            if depth or call.func.id in _COLLECTORS:
                return self._iterated(call, call.func.id, given, depth)
        if isinstance(call.func, ast.Attribute) and call.func.attr in _ADDERS:
            owner = self._variable(call.func.value)
            if owner and call.func.attr not in self._methods:
                return self._uses(owner, depth + _ADDERS[call.func.attr])
        if self._calls_first_argument(call) and argument is not call.args[0]:
            call = ast.Call(call.args[0], call.args[1:], call.keywords)
        taken = [self._parameter(call, argument, *callee) for callee in self._callees(call)]
        if not any(taken):
            return None
        return [held for one in taken if one for held in self._uses(self._index.binding(one), depth)]

    def _calls_first_argument(self, call: ast.Call) -> bool:
        """With the others, as an executor's `submit` does."""
        is_submitted = getattr(call.func, "attr", "") == "submit" and "submit" not in self._methods
        return bool(call.args) and (is_submitted or self._index.qualified(call.func) in _CALLERS)

    def _is_decorated_function(self, callee: ast.expr) -> bool:
        """Whether a wrapper calls what it wraps, whose own parameters are followed from there."""
        binding = self._index.binding(callee)
        if binding is None or binding.kind is not Kind.PARAMETER:
            return False
        return self._index.function_around(callee) is not binding.scope.node and any(
            self._index.qualified(getattr(self._index.parent(use), "func", None)) == "functools.wraps"
            for use in self._index.uses(binding)
        )

    def _callees(self, call: ast.Call) -> list[tuple[Function, int]]:
        """The project's functions that a call may reach, each with the number of parameters bound already."""
        if isinstance(call.func, ast.Attribute) and not self._index.target(call.func):
            methods = self._methods.get(call.func.attr, [])
            home = self._index.enclosing(call.func, ast.ClassDef)
            if home and call.func.attr == "__init__":  # only a base's can be meant
                return methods if any(map(self._index.binding, home.bases)) else []
            return [one for one in methods if _fits(call, *one)] or methods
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
