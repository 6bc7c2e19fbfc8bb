"""Splitting the project into units that are ported or bridged whole, and finding which uses which."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator

from rivers_codemods.index import Binding, Function, Kind
from rivers_codemods.index.scopes import parameters
from rivers_codemods.to_dagster.calls import text_of
from rivers_codemods.to_dagster.porter import REPOSITORIES, Porter

_ASSETS = ("rivers.Asset", "rivers.Asset.from_multi", "rivers.Asset.from_graph", "rivers.Asset.external")
_CONVERTED = {
    "partitions_def": (*_ASSETS, "rivers.Task"),
    "io_handler": (*_ASSETS, "rivers.Task", "rivers.AssetDef"),
    "automation_condition": _ASSETS,
}
_REGISTRIES = {
    "partitions_def": "partition_defs",
    "retry": "retries",
    "default_retry_policy": "retries",
    "io_handler": "resources",
    "node_io_handler": "resources",
}


class Units:
    """A unit is a definition, a function, a class, a variable's value, or a converted argument.

    In a converted argument, a ported definition takes a rivers object through a helper.
    """

    def __init__(self, porter: Porter, roots: Iterable[ast.AST]) -> None:
        self._porter = porter
        self._definitions = {node: kind for _, kind, node in porter.definitions if kind != "condition"}
        self._alias_values = {statement.value for statement in porter.aliases}
        self._origins: dict[Binding, list[ast.AST]] = {}
        self.converted: set[ast.AST] = set()
        self.uses: dict[ast.AST, set[ast.AST]] = {}
        self.users: dict[ast.AST, list[ast.AST]] = defaultdict(list)
        pending = [*self._definitions, *roots]
        while pending:
            unit = pending.pop()
            if unit not in self.uses:
                self.uses[unit] = set(self._used(unit)) - self._alias_values - {unit}
                for used in self.uses[unit]:
                    self.users[used].append(unit)
                pending += self.uses[unit]

    def nodes(self, unit: ast.AST) -> Iterator[ast.AST]:
        """The unit's own nodes. A nested unit is yielded, and not entered."""
        pending = [unit]
        while pending:
            node = pending.pop()
            if self._porter.callee(node) in REPOSITORIES:
                continue
            yield node
            if node is unit or not self._stands_alone(node):
                members = self._members(node)
                pending += (each for each in ast.iter_child_nodes(node) if each is not members)

    def containing(self, node: ast.AST | None) -> Iterator[ast.AST]:
        while node is not None:
            if node in self.uses:
                yield node
                if self._stands_alone(node):
                    return
            node = self._porter.index.parent(node)

    def _stands_alone(self, node: ast.AST) -> bool:
        return node in self._definitions or node in self.converted

    def _members(self, node: ast.AST) -> ast.AST | None:
        """A job's asset list, which may be ported apart from the job unless that has a retry or action."""
        if not isinstance(node, ast.Call) or self._definitions.get(node) != "job":
            return None
        given = {keyword.arg: keyword for keyword in node.keywords}
        if len(node.args) > 4 or given.keys() & {"retry", "action", None}:
            return None
        return node.args[1] if len(node.args) > 1 else given.get("assets")

    def _used(self, unit: ast.AST) -> Iterator[ast.AST]:
        porter, index = self._porter, self._porter.index
        applied = index.parent(unit)
        if (
            isinstance(applied, ast.Call)
            and unit in self._definitions
            and (applied.func is unit or unit in porter.decorators)
        ):
            yield from applied.args
        if self._definitions.get(unit) in ("asset", "task") and porter.facts.default_retry:
            yield porter.facts.default_retry
        yield from self._named(unit)
        for node in self.nodes(unit):
            if node is not unit and self._stands_alone(node):
                yield node
            elif isinstance(node, ast.Name | ast.Attribute):
                yield from self._origins_of(node, unit)
            elif isinstance(node, ast.keyword):
                if porter.callee(index.parent(node)) in _CONVERTED.get(node.arg or "", ()):
                    self.converted.add(node.value)
                else:
                    yield from self._named(node.value)
            elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
                yield from self._named(node.value)
            elif isinstance(node, Function):
                resources = porter.facts.registries["resources"]
                yield from (resources[each.arg] for each in parameters(node.args) if each.arg in resources)

    def _named(self, value: ast.AST) -> Iterator[ast.AST]:
        """The repository's entry that an argument or a class attribute refers to by name."""
        holder = self._porter.index.parent(value)
        target = next(iter(getattr(holder, "targets", ())), getattr(holder, "target", None))
        registry = _REGISTRIES.get(str(getattr(holder, "arg", getattr(target, "id", ""))))
        name = text_of(self._porter, value) if registry and isinstance(value, ast.expr) else None
        if registry and name in self._porter.facts.registries[registry]:
            yield self._porter.facts.registries[registry][name or ""]

    def _origins_of(self, name: ast.Name | ast.Attribute, unit: ast.AST) -> list[ast.AST]:
        binding = self._porter.index.binding(name)
        if binding is None or self._porter.is_inside(binding.scope.node, unit):
            return []
        if binding not in self._origins:
            self._origins[binding] = [each for rival in binding.rivals for each in self._given(rival, name)]
        return self._origins[binding]

    def _given(self, binding: Binding, use: ast.expr) -> Iterator[ast.AST]:
        """The nodes that assign the name's value, or add to it."""
        index = self._porter.index
        if binding.kind in (Kind.FUNCTION, Kind.CLASS):
            yield binding.node
        elif binding.kind is Kind.PARAMETER:
            yield from index.values(use)
        elif binding.kind is Kind.VARIABLE:
            holder = index.enclosing(binding.node, (ast.stmt, ast.comprehension))
            yield from filter(
                None, [binding.value or getattr(holder, "iter", getattr(holder, "value", None))]
            )
            for each in index.uses(binding):
                above = index.parent(each)
                is_stored = isinstance(getattr(above, "ctx", None), ast.Store)
                if is_stored or getattr(above, "attr", None) in ("append", "extend", "update", "insert"):
                    yield self._porter.statement_of(each)
