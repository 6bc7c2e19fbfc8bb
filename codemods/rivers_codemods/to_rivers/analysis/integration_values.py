"""Following the objects of an integration's classes, and what their methods return."""

import ast
from collections.abc import Iterator
from functools import cached_property
from weakref import WeakKeyDictionary

from rivers_codemods.index import Function, Index
from rivers_codemods.index.flow import is_own
from rivers_codemods.integrations import EQUIVALENTS, Equivalent
from rivers_codemods.integrations.components import COMPONENT, STEP_METHODS
from rivers_codemods.to_rivers.analysis.component_files import base_of
from rivers_codemods.to_rivers.analysis.links import parameter_annotated
from rivers_codemods.to_rivers.analysis.site import DagsterProject
from rivers_codemods.to_rivers.analysis.third_party import origins

_INSTANCES: WeakKeyDictionary[Index, dict[Equivalent, "Instances"]] = WeakKeyDictionary()
_TAKING_CONTEXT = {
    name: [one for one in EQUIVALENTS if name in one.methods]
    for each in EQUIVALENTS
    for name, method in each.methods.items()
    if method.takes_context
}


class Instances:
    """Where a project has an object of one class, or of its own subclasses."""

    def __init__(self, project: DagsterProject, equivalent: Equivalent) -> None:
        self._project, self._index, self._equivalent = project, project.index, equivalent
        every = (site for name in equivalent.spellings for site in project.sites.get(name, ()))
        self.sites = [site for site in every if site.unit not in project.outside]
        self.mentions = [site.node for site in self.sites]
        """Each use of the class, and then each of a subclass."""
        self.subclasses: list[ast.ClassDef] = []
        for node in self.mentions:  # it grows
            above = self._index.parent(node)
            if isinstance(above, ast.ClassDef) and node in above.bases and above not in self.subclasses:
                self.subclasses.append(above)
                binding = self._index.binding(above)
                self.mentions += filter(self.is_inside, self._index.uses(binding) if binding else ())

    @staticmethod
    def of(project: DagsterProject, equivalent: Equivalent) -> "Instances":
        known = _INSTANCES.setdefault(project.index, {})
        if equivalent not in known:
            known[equivalent] = Instances(project, equivalent)
        return known[equivalent]

    def call_of(self, node: ast.AST) -> ast.Call | None:
        above = self._index.parent(node)
        return above if isinstance(above, ast.Call) and above.func is node else None

    def is_inside(self, node: ast.AST) -> bool:
        return self._project.units.of(node) not in self._project.outside

    @cached_property
    def sinks(self) -> list[ast.AST]:
        """Each attribute that is read from one, and each place that takes one and cannot be followed."""
        found = (sink for start in self._starts() for sink in self._project.sinks.of(start))
        return list(filter(self.is_inside, dict.fromkeys(found)))

    @cached_property
    def resource_keys(self) -> list[str]:
        calls, resources = set(map(self.call_of, self.mentions)), self._project.resources
        return [
            key
            for key in resources.starting_with("")
            if any(not calls.isdisjoint(origins(self._index, entry)) for entry in resources.entries(key))
        ]

    def _starts(self) -> Iterator[ast.AST]:
        for node in self.mentions:
            yield from filter(None, [self.call_of(node) or parameter_annotated(self._index, node)])
        for subclass in self.subclasses:
            for method in subclass.body:
                if isinstance(method, Function):
                    yield from (one for one in method.args.args[:1] if one.arg == "self")
            calls = (one for one in ast.walk(subclass) if isinstance(one, ast.Call))
            yield from (one for one in calls if getattr(one.func, "id", "") == "super")
        if self._equivalent.methods and self.mentions:
            yield from self._on_contexts()

    def _on_contexts(self) -> Iterator[ast.AST]:
        read = (node for key in self.resource_keys for node in self._index.attributes(key))
        return (node for node in read if getattr(node.value, "attr", "") == "resources")


def integration_takes_context(project: DagsterProject, sink: ast.AST) -> bool:
    """Whether a context is given to a method such as `dbt.cli`, whose own rule judges the call."""
    call = project.index.parent(sink) if isinstance(sink, ast.keyword) else sink
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)):
        return False
    if call.func.attr in STEP_METHODS and is_own(call.func):
        owner = project.index.enclosing(call, ast.ClassDef)
        return owner is not None and base_of(project.index, owner) not in (None, COMPONENT)
    return any(
        call.func in Instances.of(project, one).sinks for one in _TAKING_CONTEXT.get(call.func.attr, ())
    )
