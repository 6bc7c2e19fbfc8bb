"""Calls that give assets back changed only in what rivers does not have: links to code, and freshness."""

import ast
from collections.abc import Iterator

from rivers_codemods.index import Binding, Function, Index
from rivers_codemods.index.flow import argument_for, own_nodes
from rivers_codemods.to_rivers.analysis.symbols import CODE_LINKERS, name_of

_SPEC_MAPS = ("map_asset_specs", "map_resolved_asset_specs", "permissive_map_resolved_asset_specs")
_DEEPEST = 5


def find_idle_calls(index: Index) -> dict[ast.Call, ast.expr]:
    """Each such call, with the expression that it gives back."""
    texts = [module.text for module in index.modules.values()]
    is_read = any(f"freshness_{state}(" in text for text in texts for state in ("passed", "warned", "failed"))
    has_policies = not is_read and any("freshness_policy" in text for text in texts)
    proof, found = _Proof(index), {}
    for module in index.modules.values():
        if not (has_policies or "code_references" in module.text):
            continue
        for node, _ in index.references(module):
            above = index.parent(node)
            call = index.parent(above) if isinstance(above, ast.Attribute) else above
            if not isinstance(call, ast.Call) or call.func not in (node, above):
                continue
            if name_of(index, call) in CODE_LINKERS:
                given = _argument(call, 0, "assets_defs")
            else:
                given = proof.mapped(call, 0) if has_policies else None
            if given and not _loses_comment(module.source(call), module.source(given)):
                found[call] = given
    return found


def _loses_comment(whole: str, kept: str) -> bool:
    return whole.count("#") != kept.count("#")


def _argument(call: ast.Call, position: int, name: str) -> ast.expr | None:
    named = (one.value for one in call.keywords if one.arg == name)
    return call.args[position] if len(call.args) > position else next(named, None)


class _Proof:
    """That a function gives back all of what it takes, with no change but a freshness policy."""

    def __init__(self, index: Index) -> None:
        self._index = index

    def mapped(self, call: ast.Call, depth: int) -> ast.expr | None:
        """The definitions, asset or list whose specs a call maps."""
        if name_of(self._index, call) == "map_asset_specs":
            return _argument(call, 1, "iterable") if self._keeps(_argument(call, 0, "func"), depth) else None
        if isinstance(call.func, ast.Attribute) and call.func.attr in _SPEC_MAPS:
            return call.func.value if self._keeps(_argument(call, 0, "func"), depth) else None
        binding = self._index.binding(call.func)
        function = binding.node if binding else None
        if not isinstance(function, ast.FunctionDef) or function.decorator_list or not function.args.args:
            return None
        first = function.args.args[0]
        if (
            binding
            and binding.module.mentions("freshness_policy")
            and self._keeps_all(function, first, depth)
        ):
            return argument_for(call, function, first.arg)
        return None

    def _keeps(self, given: ast.expr | None, depth: int) -> bool:
        """For a function of one spec."""
        binding = self._index.binding(given)
        function = binding.node if binding else given
        if not isinstance(function, ast.FunctionDef | ast.Lambda) or not function.args.args:
            return False
        spec = self._index.binding(function.args.args[0])
        if isinstance(function, ast.Lambda):
            return self._is_same(function.body, spec, depth + 1)
        statements = list(_statements(function))
        return isinstance(function.body[-1], ast.Return) and all(
            self._is_same(one.value, spec, depth + 1)
            if isinstance(one, ast.Return)
            else isinstance(one, ast.If | ast.Assign)
            for one in statements
        )

    def _is_same(self, node: ast.expr | None, value: Binding | None, depth: int) -> bool:
        if value is None or len(value.rivals) > 1 or depth > _DEEPEST:
            return False
        match node:
            case ast.Name():
                return self._index.binding(node) is value
            case ast.IfExp():
                return self._is_same(node.body, value, depth) and self._is_same(node.orelse, value, depth)
            case ast.Call(
                func=ast.Attribute(attr="replace_attributes", value=owner),
                args=[],
                keywords=[ast.keyword(arg="freshness_policy")],
            ):
                return self._is_same(owner, value, depth)
            case ast.Call() if name_of(self._index, node) == "apply_freshness_policy":
                return self._is_same(_argument(node, 0, "spec"), value, depth)
            case ast.Call(args=[given], keywords=[]) if self._keeps(node.func, depth):
                return self._is_same(given, value, depth)
            case ast.Call():
                return self._is_same(self.mapped(node, depth + 1), value, depth)
        return False

    def _keeps_all(self, function: ast.FunctionDef, first: ast.arg, depth: int) -> bool:
        """For a function of a list."""
        assets = self._index.binding(first)
        body = [one for one in function.body if not (isinstance(one, Function) or _is_docstring(one))]
        match body:
            case [ast.Return(value=ast.ListComp(generators=[ast.comprehension(ifs=[]) as loop]) as made)]:
                each = self._index.binding(loop.target)
                return self._is_same(loop.iter, assets, depth) and self._is_same(made.elt, each, depth + 1)
            case [ast.Return(value=ast.Call() as call)]:
                return self._is_same(call, assets, depth + 1)
            case [
                ast.Assign(value=ast.List(elts=[])) | ast.AnnAssign(value=ast.List(elts=[])),
                ast.For(orelse=[]) as each_of,
                ast.Return(value=ast.Name(id=result)),
            ]:
                each = self._index.binding(each_of.target)
                is_whole = self._is_same(each_of.iter, assets, depth)
                return is_whole and self._appends(each_of.body, result, each, depth + 1)
        return False

    def _appends(self, block: list[ast.stmt], result: str, each: Binding | None, depth: int) -> bool:
        match block:
            case [ast.If(body=body, orelse=orelse)]:
                return self._appends(body, result, each, depth) and self._appends(orelse, result, each, depth)
            case [
                ast.Expr(value=ast.Call(func=ast.Attribute(attr="append", value=ast.Name(id=name))) as call)
            ]:
                return name == result and self._is_same(_argument(call, 0, ""), each, depth)
        return False


def _statements(function: Function) -> Iterator[ast.AST]:
    return (one for one in own_nodes(function) if not _is_docstring(one))


def _is_docstring(statement: ast.AST) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
