"""The resources and IO managers that ported assets can use even if they stay Dagster's objects."""

import ast
import re
from collections import defaultdict
from functools import cache

from rivers_codemods.integrations import BY_SPELLING
from rivers_codemods.to_rivers.analysis.reachability import closure
from rivers_codemods.to_rivers.analysis.site import DagsterProject, Site
from rivers_codemods.to_rivers.analysis.step_reads import reads_step
from rivers_codemods.to_rivers.analysis.symbols import symbol_of
from rivers_codemods.to_rivers.analysis.third_party import origins, other_package
from rivers_codemods.to_rivers.analysis.units import Link, Unit

_IO_MANAGERS = frozenset(
    {"ConfigurableIOManager", "ConfigurableIOManagerFactory", "IOManager", "UPathIOManager", "io_manager"}
)
_KEPT_INSIDE = _IO_MANAGERS | {
    *("ConfigurableResource", "ConfigurableResourceFactory", "resource", "ResourceDependency", "EnvVar"),
    *("Field", "String", "StringSource", "Int", "IntSource", "Bool", "Noneable", "get_dagster_logger"),
}
"""Dagster's names whose objects a resource never hands to its user."""
_READS_THE_RUN = re.compile(r"\.(get_identifier|get_run_scoped_output_identifier|step_key|run_id)\b")


def shared_keys(project: DagsterProject) -> set[str]:
    """The keys of such resources. A parameter that is annotated with their class no longer depends on it."""
    index, sites = project.index, defaultdict[Unit, list[Site]](list)
    for site in (site for each in project.sites.values() for site in each if not site.is_annotation):
        sites[site.unit].append(site)

    @cache
    def is_self_contained(home: Unit) -> bool:
        units = closure([home], lambda unit: (one.target for one in unit.edges if one.link is Link.NEEDS))
        names = {site.symbol.name for unit in units for site in sites[unit]}
        if names.isdisjoint(_IO_MANAGERS) and not any("IOManager" in name for name in names):
            return all(name in _KEPT_INSIDE or _is_library_object(name) for name in names)
        # It stores and loads in steps of Dagster's. Any name works there, but they are not the asset's.
        sources = (unit.module.source(unit.node) for unit in units)
        return not any(reads_step(one) or _READS_THE_RUN.search(one) for one in sources)

    def makers(value: ast.AST) -> list[Unit] | None:
        """The project's class or function that makes the value. None if it cannot be shared."""
        while isinstance(value, ast.Call) or (isinstance(value, ast.Attribute) and not index.target(value)):
            value = value.func if isinstance(value, ast.Call) else value.value  # as in `.configured(...)`
        if isinstance(value, ast.Constant) or other_package(index, value):
            return []
        if symbol := symbol_of(index, value):
            is_none = symbol == ("ResourceDefinition", ("none_resource",))
            return [] if is_none or _is_library_object(symbol.name) else None
        node = getattr(index.binding(value), "node", None)
        is_definition = isinstance(node, ast.ClassDef) or getattr(node, "decorator_list", None)
        return (
            [unit] if node and is_definition and is_self_contained(unit := project.units.of(node)) else None
        )

    shared = set()
    for key in project.resources.starting_with("")[1:]:
        found = [makers(value) for entry in project.resources.entries(key) for value in origins(index, entry)]
        if key and None not in found:
            shared.add(key)
            for unit in (unit for each in found for unit in each or ()):
                unit.serves_ported_code = True
    return shared


def _is_library_object(name: str) -> bool:
    """From a package other than `dagster` itself. Some of those give Dagster's results to a step."""
    if "steplauncher" in name.lower().replace("_", ""):  # it takes the step elsewhere
        return False
    return "." in name and (name not in BY_SPELLING or BY_SPELLING[name].is_shared)
