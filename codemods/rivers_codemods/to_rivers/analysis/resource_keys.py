"""Which code provides the resource of each key."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterable

from rivers_codemods.index import Index
from rivers_codemods.to_rivers.analysis.locations import Locations
from rivers_codemods.to_rivers.analysis.symbols import ValueKind, name_of, value_kinds
from rivers_codemods.to_rivers.analysis.units import (
    ASSEMBLERS,
    Link,
    Unit,
    Units,
    changed_by,
    parts_of,
    repositories,
)


class ResourceKeys:
    def __init__(self, index: Index, units: Units) -> None:
        self._index, self._units = index, units
        self._providers: dict[str, list[Unit]] = defaultdict(list)
        self._unknown: list[Unit] = []
        """Code that provides resources whose keys cannot be told."""
        self._uses: dict[str, dict[Unit, None]] = defaultdict(dict)
        self._entries: dict[str, list[ast.expr]] = defaultdict(list)
        self._seen: set[ast.AST] = set()
        for scopes in index.scopes.values():
            for keyword in scopes.keywords:
                if keyword.arg == "resources" and isinstance(call := index.parent(keyword), ast.Call):
                    maker = name_of(index, call) or ""
                    if "definitions" in maker.lower() or index.qualified(call.func) in ASSEMBLERS:
                        self._read(keyword.value)
        for function in (one for module in index.modules.values() for one in repositories(index, module)):
            for call in (one for one in ast.walk(function) if isinstance(one, ast.Call)):
                if (index.qualified(call.func) or "").endswith(".with_resources"):
                    named = (one.value for one in call.keywords if one.arg == "resource_defs")
                    for given in (*call.args[1:2], *named):
                        self._read(given)
        for method in index.attributes("with_resources"):
            call = index.parent(method)
            if isinstance(call, ast.Call) and ValueKind.DEFINITIONS in value_kinds(index, method.value):
                for given in (*call.args, *(one.value for one in call.keywords)):
                    self._read(given)

    def __contains__(self, key: str) -> bool:
        return key in self._providers

    def starting_with(self, start: str) -> list[str]:
        """The keys that start so. The start itself stands for those that cannot be told."""
        return [start, *(key for key in self._providers if key.startswith(start))]

    def entries(self, key: str) -> list[ast.expr]:
        return self._entries.get(key, [])

    def providers(self, key: str) -> list[Unit]:
        return self._providers.get(key, self._unknown)

    def users(self, key: str) -> list[Unit]:
        """The empty key stands for all that have no known provider."""
        keys = [key] if key else [one for one in self._uses if one not in self._providers]
        return [unit for one in keys for unit in self._uses.get(one, ())]

    def use(self, unit: Unit, keys: Iterable[str] | None) -> None:
        """Make a unit depend on the resources with these keys, or on all of them if that is None."""
        for key in self.starting_with("") if keys is None else keys:
            self._uses[key][unit] = None

    def link(self, outside: Collection[Unit], shared_keys: Collection[str]) -> None:
        """Once the loaders are linked. A key is looked up in the code locations that hold its user."""
        locations = Locations(self._units, outside)
        for key, users in self._uses.items():
            providers = list(dict.fromkeys(self.providers(key)))
            for unit in users:
                for provider in locations.beside(unit, providers) if len(providers) > 1 else providers:
                    unit.link(provider, Link.SHARES if key in shared_keys else Link.USES)

    def _read(self, mapping: ast.expr) -> None:
        self._read_changes(mapping)
        for value in self._index.values(mapping):
            if value in self._seen:
                continue
            self._seen.add(value)
            match value:
                case ast.Dict():
                    for key, entry in zip(value.keys, value.values, strict=True):
                        self._add(key, entry)
                case ast.Call(func=ast.Name(id="dict")):
                    for part in value.args:
                        self._read(part)
                    for keyword in value.keywords:
                        self._add(ast.Constant(keyword.arg) if keyword.arg else None, keyword.value)
                case ast.Subscript(value=table) | ast.Call(func=ast.Attribute(value=table, attr="get")):
                    for choices in self._index.values(table):
                        self._read_each(choices)
                case ast.BinOp():
                    self._read(value.left)
                    self._read(value.right)
                case _:
                    self._unknown.append(self._units.of(value))

    def _read_each(self, table: ast.AST) -> None:
        """A table of mappings, such as one for each environment."""
        if (choices := parts_of(table)) is None:
            self._unknown.append(self._units.of(table))
        for choice in choices or ():
            self._read(choice)

    def _read_changes(self, mapping: ast.expr) -> None:
        binding = self._index.binding(mapping)
        for use in self._index.uses(binding) if binding else ():
            statement = self._index.enclosing(use, ast.stmt)
            if statement and statement not in self._seen and changed_by(statement) is use:
                self._seen.add(statement)
                match statement:
                    case ast.Assign(targets=[ast.Subscript(slice=key)]):
                        self._add(key, statement.value)
                    case ast.AugAssign(value=more) | ast.Expr(value=ast.Call(args=[more])):
                        self._read(more)

    def _add(self, key: ast.expr | None, entry: ast.expr) -> None:
        if key is None:
            self._read(entry)
            return
        for name in self._index.values(key):
            is_known = isinstance(name, ast.Constant) and isinstance(name.value, str)
            providers = self._providers[getattr(name, "value", "")] if is_known else self._unknown
            self._entries[getattr(name, "value", "") if is_known else ""].append(entry)
            parts = (entry, *(parts_of(entry) or ()))
            providers += dict.fromkeys(
                self._units.of(one) for one in parts if not isinstance(one, ast.Constant)
            )
