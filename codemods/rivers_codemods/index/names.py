"""The whole project's names, followed across its imports."""

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

from rivers_codemods.index.finder import Finder, Place
from rivers_codemods.index.module import Module
from rivers_codemods.index.nodes import parent_of
from rivers_codemods.index.scopes import Binding, Function, Kind, Scopes, look_up, preferred

Node = TypeVar("Node", bound=ast.AST)
Target = Binding | str | Place
"""Something defined in the project, an outside dotted name, or one of the project's modules."""


class NameIndex:
    def __init__(self, texts: Mapping[Path, str]) -> None:
        self.modules: dict[Path, Module] = {}
        self.broken: dict[Path, SyntaxError] = {}
        self.finder = Finder(texts)
        self.scopes: dict[Module, Scopes] = {}
        self._local: dict[ast.AST, Binding] = {}
        self._targets: dict[ast.AST, Target] = {}
        self._imports: dict[Binding, Target | None] = {}
        self._references: dict[Module, list[ast.expr]] = {}
        self._uses: dict[Binding, list[ast.expr]] = defaultdict(list)
        self.reexported: set[Binding] = set()
        """The imports that another module imports in turn."""
        self.idle: Mapping[ast.Call, ast.expr] = {}
        """Calls that a port knows to give one of their arguments back, each with that argument."""
        for path, text in texts.items():
            try:
                module = self.modules[path] = Module(path, text)
            except SyntaxError as error:
                self.broken[path] = error
            else:
                self.scopes[module] = Scopes(module)
        for module, scopes in self.scopes.items():
            self._references[module] = self._resolve(scopes)

    parent = staticmethod(parent_of)

    def release(self) -> None:
        """Free the largest tables. The trees are cycles, so nothing else would before the process ends."""
        for table in (self._targets, self._uses, self._local, self._references):
            table.clear()

    def enclosing(self, node: ast.AST, kind: type[Node] | tuple[type[Node], ...]) -> Node | None:
        """The nearest node of this kind above `node`."""
        above: Any = parent_of(node)
        while above is not None and not isinstance(above, kind):
            above = above.parent
        return cast("Node | None", above)

    def function_around(self, node: ast.AST) -> Function | None:
        return cast("Function | None", self.enclosing(node, (ast.FunctionDef, ast.AsyncFunctionDef)))

    def module_of(self, node: ast.AST) -> Module:
        return self._by_tree[self.enclosing(node, ast.Module) or node]

    def attributes(self, name: str) -> list[ast.Attribute]:
        """Each attribute of this name in the project, whatever it is read from or stored on."""
        return [node for scopes in self.scopes.values() for node in scopes.attributes.get(name, ())]

    def qualified(self, node: ast.AST | None) -> str | None:
        """The dotted name of something from outside the project, such as `dagster.AssetKey`."""
        target = self._targets.get(node) if node else None
        return target if isinstance(target, str) else None

    def binding(self, node: ast.AST | None) -> Binding | None:
        """Where the project defines what a name means. A def, class or parameter gives its own binding."""
        target = self._targets.get(node) if node else None
        return target if isinstance(target, Binding) else None

    def target(self, node: ast.AST) -> Target | None:
        return self._targets.get(node)

    def local(self, name: ast.AST) -> Binding | None:
        """The binding in the name's own module, which may be an import."""
        return self._local.get(name) or (self.binding(name) if isinstance(name, ast.Name) else None)

    def uses(self, binding: Binding) -> Sequence[ast.expr]:
        """Each use in the project. For an import, each use in its own module."""
        return self._uses.get(binding, ())

    def references(self, module: Module) -> Iterator[tuple[ast.expr, Target]]:
        """Each longest run of `name.attribute...` that still resolves, and what it means."""
        nodes = self._references[module]
        return zip(nodes, map(self._targets.__getitem__, nodes), strict=True)

    def family(self, definition: ast.ClassDef) -> list[ast.ClassDef]:
        """The class, the project's classes that extend it, and what those mix in."""
        found = [definition]
        for one in found:  # it grows
            children = map(parent_of, self.uses(binding) if (binding := self.binding(one)) else ())
            found += [child for child in children if isinstance(child, ast.ClassDef) and child not in found]
        bases = (self.binding(base) for one in found for base in one.bases)
        mixed_in = (base.node for base in bases if base and isinstance(base.node, ast.ClassDef))
        return list(dict.fromkeys([*found, *mixed_in]))

    def resolve_as(self, node: ast.expr, dotted: str) -> None:
        """Record that a node reaches something outside the project through one of its variables."""
        self._targets[node] = dotted

    def imported(self, binding: Binding) -> Target | None:
        """What an import brings in."""
        if binding not in self._imports:
            self._imports[binding] = None  # ends a cycle of imports
            self._imports[binding] = self._follow(binding)
        return self._imports[binding]

    @cached_property
    def _by_tree(self) -> dict[ast.AST, Module]:
        return {module.tree: module for module in self.modules.values()}

    def _resolve(self, scopes: Scopes) -> list[ast.expr]:
        for binding in scopes.bindings:
            self._targets[binding.node] = binding
            if binding.kind is Kind.IMPORT:
                self.imported(binding)
        references = []
        for name, scope in scopes.loads:
            target: Target | None
            if local := look_up(name, scope):
                target = self.imported(local) if local.kind is Kind.IMPORT else local
            else:
                local, target = self._starred(scopes, name.id)
            if local is None or target is None:
                continue
            if local is not target:
                self._local[name] = local
                self._uses[local].append(name)
            references.append(self._extend(name, target))
        scopes.loads.clear()
        return references

    def _extend(self, node: ast.expr, target: Target) -> ast.expr:
        self._targets[node] = target
        while not isinstance(target, Binding) and isinstance(above := parent_of(node), ast.Attribute):
            member = f"{target}.{above.attr}" if isinstance(target, str) else self._member(target, above.attr)
            if member is None:
                break
            node, target = above, member
            self._targets[node] = target
        if isinstance(target, Binding):
            self._uses[target].append(node)
        return node

    def _follow(self, binding: Binding) -> Target | None:
        alias, path = binding.node, binding.module.path
        statement = parent_of(alias)
        assert isinstance(alias, ast.alias)
        if isinstance(statement, ast.ImportFrom):
            place = self.finder.find(path, statement.module or "", statement.level)
            if place is None and not statement.level:
                place = self._namesake(path, statement.module or "", [alias.name])
            if alias.name == "*":
                return place or statement.module
            found = place and self._member(place, alias.name, binding)
            if not found and "." in (statement.module or "") and place in self.finder.files:
                return None  # a stale import from one of the project's own modules
            return found or f"{'.' * statement.level}{statement.module or ''}.{alias.name}"
        place = self.finder.find(path, alias.name)
        if place is None and self.finder.namesake(path, alias.name):
            members = re.findall(rf"(?<![\w.]){binding.name}\.(\w+)", binding.module.text)
            place = self._namesake(path, alias.name, members)
        if alias.asname:
            return place or alias.name
        return place[: len(place) - alias.name.count(".")] if place else binding.name

    def _namesake(self, importer: Path, name: str, members: list[str]) -> Place | None:
        """A module of the project's is taken for a library of its name unless it defines all that is used."""
        if not members or (place := self.finder.namesake(importer, name)) is None:
            return None
        module = self.modules.get(self.finder.files.get(place) or Path())
        names = self.scopes[module].top.names if module else {}

        def is_defined(member: str) -> bool:
            is_own = any(one.kind is not Kind.IMPORT for one in names.get(member, ()))
            return is_own or self.finder.child(place, member) is not None

        return place if all(map(is_defined, members)) else None

    def _member(self, place: Place, name: str, asker: Binding | None = None) -> Target | None:
        path = self.finder.files.get(place)
        if path in self.broken:
            return place
        if module := path and self.modules.get(path):
            scopes = self.scopes[module]
            if found := [one for one in scopes.top.names.get(name, ()) if one is not asker]:
                binding = preferred(found)
                if binding.kind is not Kind.IMPORT:
                    return binding
                self.reexported.add(binding)
                if target := self.imported(binding):
                    return target
            elif not self.finder.child(place, name):
                return self._starred(scopes, name)[1]
        return self.finder.child(place, name)

    def _starred(self, scopes: Scopes, name: str) -> tuple[Binding | None, Target | None]:
        """Look for a name behind `from x import *`. It is taken to be a library's only as a last resort."""
        pending: list[tuple[Binding | None, Scopes]] = [(None, scopes)]
        seen, libraries = {scopes}, []
        for first, importer in pending:  # it grows
            for star in importer.stars:
                source = self.imported(star)
                if isinstance(source, str):
                    libraries.append((first or star, f"{source}.{name}"))
                elif isinstance(source, tuple) and (path := self.finder.files.get(source)) in self.modules:
                    other = self.scopes[self.modules[path]]
                    if name in other.top.names:
                        return first or star, self._member(source, name)
                    if other not in seen:
                        seen.add(other)
                        pending.append((first or star, other))
        if not libraries or hasattr(builtins, name) or name.startswith("__"):
            return None, None
        engines = [one for one in libraries if one[1].rpartition(".")[0] in ("dagster", "rivers")]
        return (engines or libraries)[-1]
