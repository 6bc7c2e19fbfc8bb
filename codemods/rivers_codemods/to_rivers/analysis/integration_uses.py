"""Whether a project uses a part of an integration's class that the ported class lacks.

A resource reaches its users by key, from bridged code too, so one such use keeps the class for all.
"""

import ast
from collections.abc import Iterator
from functools import cached_property
from itertools import chain

from rivers_codemods.integrations import NAMES, Equivalent
from rivers_codemods.to_rivers.analysis import pipes_uses
from rivers_codemods.to_rivers.analysis.integration_values import Instances
from rivers_codemods.to_rivers.analysis.site import DagsterProject, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import name_of
from rivers_codemods.to_rivers.analysis.third_party import other_package
from rivers_codemods.to_rivers.rules.resources import DAGSTER_METHODS, subclass_of

_PORTED = frozenset(spelling for name in NAMES for spelling in name.spellings)


class Uses:
    def __init__(self, project: DagsterProject, equivalent: Equivalent) -> None:
        self._project, self._index, self._equivalent = project, project.index, equivalent
        self._instances = Instances.of(project, equivalent)

    def problem(self) -> Unsupported | None:
        problems = (self._as_values(), self._overrides(), self._reads(), self._reads_by_name())
        pipes = pipes_uses.problems(self._project, self._equivalent) if self._equivalent.run_keywords else ()
        return next(chain(*problems, pipes), None)

    def subclass_calls(self) -> Iterator[ast.Call]:
        """Those whose keywords are fields."""
        if "__init__" not in self._own:
            yield from filter(
                None, map(self._instances.call_of, self._instances.mentions[len(self._instances.sites) :])
            )

    @cached_property
    def own_keywords(self) -> set[str]:
        keywords = (
            one
            for each in self._instances.subclasses
            for one in ast.walk(each)
            if isinstance(one, ast.keyword)
        )
        return self._own | {self._project.constant(one.value) for one in keywords if one.arg == "alias"}

    def _as_values(self) -> Iterator[Unsupported]:
        for site in self._instances.sites:
            if not _is_plain(site, self._equivalent):
                yield Unsupported(
                    f"{self._equivalent.name} is used as more than a constructor, base class or annotation",
                    site.node,
                )

    def _overrides(self) -> Iterator[Unsupported]:
        for subclass in self._instances.subclasses:
            for name, node in _defined(subclass):
                if name in self._equivalent.lacks.split():
                    yield self._lacking(name, node)

    def _reads(self) -> Iterator[Unsupported]:
        equivalent = self._equivalent
        known = {
            *equivalent.fields.split(),
            *equivalent.members.split(),
            *equivalent.methods,
            *self._own,
            "__class__",
            "__init__",
        }
        if equivalent.base and equivalent.base.startswith("Configurable"):
            known |= {"setup_for_execution", "teardown_after_execution", "yield_for_execution"}
        for sink in self._instances.sinks:
            call = self._index.parent(sink) if isinstance(sink, ast.keyword) else sink
            if (
                isinstance(sink, ast.Attribute)
                and sink.attr not in known
                and self._may_be_dagsters(sink.attr)
            ):
                yield self._lacking(sink.attr, sink)
            elif isinstance(call, ast.Call) and (taker := self._outside_taker(call)):
                yield Unsupported(
                    f"{equivalent.name} is given to {taker}, which may need Dagster's own", call
                )

    def _may_be_dagsters(self, attribute: str) -> bool:
        """A value is followed into each method of one name, and so meets other classes' attributes."""
        equivalent = self._equivalent
        is_inherited = attribute in DAGSTER_METHODS or attribute.startswith(("_", "model_"))
        return equivalent.is_shared or is_inherited or attribute in equivalent.lacks.split()

    def _outside_taker(self, call: ast.Call) -> str | None:
        """Outside a function, Dagster code that is given the value keeps that one by naming it."""
        name = name_of(self._index, call) if self._index.function_around(call) else None
        is_dagsters = name and "." in name and not name.startswith("dagster_shared.") and name not in _PORTED
        return name if is_dagsters else other_package(self._index, call)

    def _reads_by_name(self) -> Iterator[Unsupported]:
        """For the values that cannot be followed, as those in `context.resources` and in fields."""
        names = set(self._equivalent.lacks.split()) if self._equivalent.is_resource else set()
        for node in (node for name in sorted(names) for node in self._index.attributes(name)):
            is_own = getattr(node.value, "id", "") == "self" or self._index.target(node)
            if not is_own and self._instances.is_inside(node):
                yield self._lacking(node.attr, node)

    @cached_property
    def _own(self) -> set[str]:
        """The attributes that the project's subclasses and their mixins add."""
        classes = list(self._instances.subclasses)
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
            *self._equivalent.lacks.split()
        }

    def _lacking(self, name: str, node: ast.AST) -> Unsupported:
        return Unsupported(f"{self._equivalent.name}.{name} has no equivalent in rivers", node)


def _is_plain(site: Site, equivalent: Equivalent) -> bool:
    """`isinstance`, for one, would tell the two classes apart."""
    if (
        site.is_annotation
        or site.index.qualified(getattr(site.index.parent(site.node), "func", None)) == "typing.cast"
    ):
        return True
    if equivalent.is_function:
        return bool(site.call) == site.symbol.name.endswith(".configured")
    return bool(
        site.call and (equivalent.fields or equivalent.methods or equivalent.takes_any_keyword)
    ) or bool(equivalent.base and subclass_of(site))


def _defined(owner: ast.ClassDef) -> Iterator[tuple[str, ast.AST]]:
    for node in owner.body:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                yield name, node
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
                yield name, node
