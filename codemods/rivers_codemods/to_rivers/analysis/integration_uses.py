"""Whether a project asks more of an integration's class than its equal has.

A resource reaches its users by key, from bridged code too, so one such use keeps the class for all.
"""

import ast
from collections.abc import Iterator
from functools import cached_property
from itertools import chain

from rivers_codemods.index import Function
from rivers_codemods.integrations import BY_SPELLING, Equal
from rivers_codemods.to_rivers.analysis import pipes_uses
from rivers_codemods.to_rivers.analysis.links import parameter_annotated
from rivers_codemods.to_rivers.analysis.site import DagsterProject, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import name_of
from rivers_codemods.to_rivers.analysis.third_party import other_package
from rivers_codemods.to_rivers.rules.resources import subclass_of


class Uses:
    def __init__(self, project: DagsterProject, equal: Equal) -> None:
        self._project, self._index, self._equal = project, project.index, equal
        every = (site for name in equal.spellings for site in project.sites.get(name, ()))
        self._sites = [site for site in every if site.unit not in project.outside]
        self._mentions = [site.node for site in self._sites]
        """Each use of the class, or of one of the project's subclasses."""
        self._subclasses: list[ast.ClassDef] = []
        for node in self._mentions:  # it grows
            above = self._index.parent(node)
            if isinstance(above, ast.ClassDef) and node in above.bases and above not in self._subclasses:
                self._subclasses.append(above)
                binding = self._index.binding(above)
                self._mentions += filter(self._is_inside, self._index.uses(binding) if binding else ())

    def problem(self) -> Unsupported | None:
        problems = (self._as_values(), self._overrides(), self._reads(), self._reads_by_name())
        pipes = pipes_uses.problems(self._project, self._equal) if self._equal.run_keywords else ()
        return next(chain(*problems, pipes), None)

    def subclass_calls(self) -> Iterator[ast.Call]:
        """Those whose keywords are fields."""
        if "__init__" not in self._own:
            yield from filter(None, map(self._call_of, self._mentions[len(self._sites) :]))

    @cached_property
    def own_keywords(self) -> set[str]:
        keywords = (
            one for each in self._subclasses for one in ast.walk(each) if isinstance(one, ast.keyword)
        )
        return self._own | {self._project.constant(one.value) for one in keywords if one.arg == "alias"}

    def _as_values(self) -> Iterator[Unsupported]:
        for site in self._sites:
            if not _is_plain(site, self._equal):
                yield Unsupported(
                    f"{self._equal.name} is used in a way that could tell it from its equal", site.node
                )

    def _overrides(self) -> Iterator[Unsupported]:
        for subclass in self._subclasses:
            for name, node in _defined(subclass):
                if name in self._equal.lacks.split():
                    yield self._lacking(name, node)

    def _reads(self) -> Iterator[Unsupported]:
        equal = self._equal
        known = {*equal.fields.split(), *equal.members.split(), *self._own, "__class__", "__init__"}
        if equal.base and equal.base.startswith("Configurable"):
            known |= {"setup_for_execution", "teardown_after_execution", "yield_for_execution"}
        for start in self._instances():
            for sink in self._project.sinks.of(start):
                call = self._index.parent(sink) if isinstance(sink, ast.keyword) else sink
                if not self._is_inside(sink):
                    continue
                if isinstance(sink, ast.Attribute) and sink.attr not in known:
                    yield self._lacking(sink.attr, sink)
                elif isinstance(call, ast.Call) and (taker := self._outside_taker(call)):
                    yield Unsupported(f"{equal.name} is given to {taker}, which may need Dagster's own", call)

    def _outside_taker(self, call: ast.Call) -> str | None:
        """Outside a function, Dagster code that is given the value keeps that one by naming it."""
        name = name_of(self._index, call) if self._index.function_around(call) else None
        is_dagsters = (
            name and "." in name and not name.startswith("dagster_shared.") and name not in BY_SPELLING
        )
        return name if is_dagsters else other_package(self._index, call)

    def _reads_by_name(self) -> Iterator[Unsupported]:
        """For the values that cannot be followed, as those in `context.resources` and in fields."""
        names = set(self._equal.lacks.split()) if self._equal.base != "UPathIOManager" else set()
        for module in self._index.modules.values():
            if any(module.mentions(f".{name}") for name in names):
                for node in ast.walk(module.tree):
                    if (
                        isinstance(node, ast.Attribute)
                        and node.attr in names
                        and getattr(node.value, "id", "") != "self"
                        and not self._index.target(node)
                        and self._is_inside(node)
                    ):
                        yield self._lacking(node.attr, node)

    def _instances(self) -> Iterator[ast.AST]:
        for node in self._mentions:
            yield from filter(None, [self._call_of(node) or parameter_annotated(self._index, node)])
        for subclass in self._subclasses:
            for method in subclass.body:
                if isinstance(method, Function):
                    yield from (one for one in method.args.args[:1] if one.arg == "self")
            calls = (one for one in ast.walk(subclass) if isinstance(one, ast.Call))
            yield from (one for one in calls if getattr(one.func, "id", "") == "super")

    @cached_property
    def _own(self) -> set[str]:
        """The attributes that the project's subclasses and their mixins add."""
        classes = list(self._subclasses)
        for each in classes:  # it grows
            bases = (getattr(self._index.binding(base), "node", None) for base in each.bases)
            classes += (base for base in bases if isinstance(base, ast.ClassDef) and base not in classes)
        stored = (
            node.attr
            for each in classes
            for node in ast.walk(each)
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        )
        return {*stored, *(name for each in classes for name, _ in _defined(each))} - {
            *self._equal.lacks.split()
        }

    def _call_of(self, node: ast.AST) -> ast.Call | None:
        above = self._index.parent(node)
        return above if isinstance(above, ast.Call) and above.func is node else None

    def _is_inside(self, node: ast.AST) -> bool:
        return self._project.units.of(node) not in self._project.outside

    def _lacking(self, name: str, node: ast.AST) -> Unsupported:
        return Unsupported(f"{self._equal.name}.{name} has no equivalent in rivers", node)


def _is_plain(site: Site, equal: Equal) -> bool:
    """`isinstance`, for one, would tell the two classes apart."""
    if (
        site.is_annotation
        or site.index.qualified(getattr(site.index.parent(site.node), "func", None)) == "typing.cast"
    ):
        return True
    if equal.is_function:
        return bool(site.call) == site.symbol.name.endswith(".configured")
    return bool(site.call and equal.fields) or bool(equal.base and subclass_of(site))


def _defined(owner: ast.ClassDef) -> Iterator[tuple[str, ast.AST]]:
    for node in owner.body:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                yield name, node
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
                yield name, node
