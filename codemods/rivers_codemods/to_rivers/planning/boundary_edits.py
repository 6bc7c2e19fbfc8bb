"""The few edits that let code which stays use something that is ported."""

import ast
from collections.abc import Collection, Iterable
from pathlib import Path

from rivers_codemods.edits import Edits, Imported, Piece
from rivers_codemods.index import Binding, Function, Index
from rivers_codemods.to_rivers.analysis.links import is_target, key_argument, parameter_annotated
from rivers_codemods.to_rivers.analysis.literals import first_argument
from rivers_codemods.to_rivers.analysis.site import Site
from rivers_codemods.to_rivers.analysis.symbols import (
    BRIDGE,
    DBT_LOOKUPS,
    ValueKind,
    name_of,
    symbol_of,
    value_kinds,
)
from rivers_codemods.to_rivers.analysis.units import Edge, Link

_CONVERTIBLE = frozenset(
    {
        ValueKind.PARTITIONS,
        ValueKind.CONDITION,
        ValueKind.KEY,
        ValueKind.ENV_VAR,
        ValueKind.RESULT,
        ValueKind.METADATA,
        ValueKind.POLICY,
    }
)
FOR_DAGSTER = "rivers_dagster.in_rivers.bridge.for_dagster"


class Crossings:
    def __init__(self, index: Index, roots: Collection[Binding], read_only: Collection[Path]) -> None:
        self._index = index
        self._roots = {root for root in roots if root.value}
        self._read_only = read_only
        self._configs: set[Edge] = set()

    def can_cross(self, edge: Edge, made: set[ValueKind]) -> bool:
        """Whether `bridge.for_dagster` can convert what the edge's target gives, once that is ported."""
        if not isinstance(node := edge.node, ast.expr):
            return False
        if edge.link is Link.NAMES:
            argument = key_argument(self._index, self._whole(node))
            return not (isinstance(argument, ast.Attribute) and argument.attr == "keys")
        if self._index.binding(node) in self._roots:
            return self._index.function_around(node) is not None
        if self._index.binding(node) and value_kinds(self._index, node) == {ValueKind.SELECTION}:
            return ValueKind.CHECK not in made  # whichever assets it was made from
        if not made <= _CONVERTIBLE or node is edge.target.node:
            return False
        whole = self._whole(node)
        if whole is not node and any(map(self._is_dagsters, ast.walk(whole))):
            return False
        if all(isinstance(value, ast.Dict) for value in self._index.values(whole)):
            return True
        kinds = value_kinds(self._index, whole)
        return bool(kinds) and kinds <= _CONVERTIBLE

    def can_edit(self, edge: Edge) -> bool:
        return edge.source.module.path not in self._read_only

    def shares_config(self, edge: Edge) -> bool:
        """Whether code that stays can go on using a ported `Config` class, or a helper that uses one."""
        node, index = edge.node, self._index
        if not isinstance(node, ast.expr) or edge.link not in (Link.NEEDS, Link.ANNOTATES):
            return False
        statement, whole = index.enclosing(node, ast.stmt), self._whole(node)
        in_class = isinstance(statement, ast.ClassDef) or isinstance(
            index.parent(statement or node), ast.ClassDef
        )
        if in_class and not isinstance(statement, Function):  # a base or a field of one of Dagster's classes
            return False
        if value_kinds(index, whole) - {ValueKind.OTHER} or not (
            whole is not node or index.function_around(node)
        ):
            return False
        owner = index.binding(statement) if self._is_config_parameter(node) else None
        calls = map(index.parent, index.uses(owner) if owner else ())
        if any(one.arg == "config" for call in calls for one in getattr(call, "keywords", ())):
            return False
        self._configs.add(edge)
        return True

    def _is_config_parameter(self, node: ast.expr) -> bool:
        parameter = self._index.parent(node)
        return isinstance(parameter, ast.arg) and parameter.arg == "config" and self._is_definition(node)

    def only_calls_resource(self, edge: Edge, made: set[ValueKind]) -> bool:
        """Whether a function uses a ported resource as a plain object, without handing it to Dagster."""
        node = edge.node
        if edge.link is not Link.NEEDS or ValueKind.RESOURCE not in made or not isinstance(node, ast.expr):
            return False
        function = self._index.function_around(node)
        if function is None or value_kinds(self._index, self._whole(node)) - {ValueKind.OTHER}:
            return False
        keywords = (one.arg or "" for one in ast.walk(function) if isinstance(one, ast.keyword))
        is_returned = isinstance(self._index.enclosing(node, ast.stmt), ast.Return)
        return not is_returned and not any(keyword in ("resources", "resource_defs") for keyword in keywords)

    def _is_dagsters(self, argument: ast.AST) -> bool:
        is_value = isinstance(argument, ast.Name) and bool(
            value_kinds(self._index, argument) - {ValueKind.OTHER}
        )
        return is_value or symbol_of(self._index, argument) is not None

    def _whole(self, node: ast.expr) -> ast.expr:
        parent = self._index.parent(node)
        return parent if isinstance(parent, ast.Call) and parent.func is node else node

    def edit(self, edges: Collection[Edge], run_configs: Iterable[Site]) -> list[Edits]:
        """A ported config may reach any `RunConfig` that stays."""
        done: set[ast.AST] = set()
        batches = []
        for site in run_configs if self._configs.intersection(edges) else ():
            ops = first_argument(site.call, "ops")
            if ops and site.unit.stays and self._index.qualified(getattr(ops, "func", None)) != FOR_DAGSTER:
                batches.append(edits := Edits(site.unit.module))
                edits.wrap(ops, [BRIDGE, ".for_dagster("], [")"])
        for edge in edges:
            assert isinstance(edge.node, ast.expr)
            node, before, after = self._wrapping(edge, edge.node)
            above = self._index.parent(node) if node else None
            if (
                node
                and node not in done
                and self._index.qualified(getattr(above, "func", None)) != FOR_DAGSTER
            ):
                done.add(node)
                batches.append(edits := Edits(edge.source.module))
                if isinstance(node, ast.Call) and (ours := DBT_LOOKUPS.get(name_of(self._index, node) or "")):
                    edits.replace(node.func, ours)
                if (
                    isinstance(node, ast.Attribute)
                    and edge.link is Link.NAMES
                    and not self._index.target(node)
                ):
                    edits.replace(node, *before, node.value, after)
                else:
                    edits.wrap(node, before, [after])
        return batches

    def _wrapping(self, edge: Edge, node: ast.expr) -> tuple[ast.expr | None, list[Piece], str]:
        call: list[Piece] = [BRIDGE, ".for_dagster("]
        if edge in self._configs:
            return node if self._is_config_parameter(node) else None, call, ")"
        if edge.link is Link.ANNOTATES:
            return self._resource_annotation(node), self._resource_param(edge), "]"
        whole = self._whole(node)
        if edge.link is not Link.NAMES:
            return whole, call, ")"
        argument = key_argument(self._index, whole)
        taker = self._index.parent(argument or node)
        if isinstance(taker, ast.Call) and name_of(self._index, taker) in DBT_LOOKUPS:
            return taker, call, ")"
        if isinstance(argument, ast.Starred):
            return argument.value, call, ")"
        is_one_of_many = name_of(self._index, self._index.parent(argument or node)) == "AssetSelection"
        is_single = all(self._is_single(value) for value in self._index.values(whole))
        if is_one_of_many and argument is whole and not is_single:
            return argument, ["*", *call, "["], "])"
        if argument is whole and is_single and is_target(self._index, whole):
            return argument, [*call, "["], "])"  # Dagster takes a lone asset there, but no lone key
        return argument, call, ")"

    def _is_single(self, value: ast.AST) -> bool:
        maker = value.decorator_list[0] if isinstance(value, Function) and value.decorator_list else value
        return name_of(self._index, maker) in ("asset", "AssetSpec", "SourceAsset")

    def _resource_annotation(self, node: ast.expr) -> ast.expr | None:
        """Dagster knows a resource parameter by its annotation, which a ported class no longer satisfies."""
        parameter = parameter_annotated(self._index, node)
        if not (parameter and parameter.annotation):
            return None
        if any(name_of(self._index, one) == "ResourceParam" for one in ast.walk(parameter.annotation)):
            return None
        return node if self._is_definition(node) else None

    def _is_definition(self, node: ast.expr) -> bool:
        """Whether Dagster may read the signature that a node is in."""
        if (function := self._index.function_around(node)) is None:
            return False
        binding = self._index.binding(function)
        uses = self._index.uses(binding) if binding else ()
        is_passed = any(getattr(self._index.parent(use), "func", None) is not use for use in uses)
        is_decorated = any(symbol_of(self._index, one) for one in function.decorator_list)
        return is_decorated or is_passed

    def _resource_param(self, edge: Edge) -> list[Piece]:
        names = self._index.scopes[edge.source.module].top.names.values()
        if any(isinstance(one.node, ast.alias) and one.node.name == "dagster" for one, *_ in names):
            return [Imported("dagster", alias="dg"), ".ResourceParam["]
        return [Imported("dagster", "ResourceParam"), "["]
