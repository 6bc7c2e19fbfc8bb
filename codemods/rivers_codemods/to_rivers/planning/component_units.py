"""A unit for each component's YAML file, so that it is ported exactly when the code that it names is."""

import ast
import os
from collections.abc import Collection, Iterable
from pathlib import Path

from rivers_codemods.index import Module
from rivers_codemods.to_rivers.analysis.component_files import ComponentFile, component_files
from rivers_codemods.to_rivers.analysis.component_yaml import OTHER_COMPONENTS
from rivers_codemods.to_rivers.analysis.reachability import closure, contents
from rivers_codemods.to_rivers.analysis.site import DagsterProject
from rivers_codemods.to_rivers.analysis.symbols import ValueKind
from rivers_codemods.to_rivers.analysis.units import Entry, Link, Unit
from rivers_codemods.to_rivers.rules.shared.integration_calls import DIFFERS

_ADVICE = "Write its definitions in Python and run migrate again, or leave it on the bridge."
_ASSETS = (ValueKind.ASSET, ValueKind.EXTERNAL_ASSET)


def add_component_unit(project: DagsterProject, loader: Unit, file: ComponentFile) -> Unit:
    if file.path not in project.components:
        path = file.path if loader.module.path.is_absolute() else Path(os.path.relpath(file.path))
        unit = project.components[file.path] = project.units.add_file(module := Module(path, "pass"))
        project.autoloaded.add(module)
        unit.entries.append(Entry(ValueKind.COMPONENT, file.path.parent.name, unit.node))
        unit.makes.add(ValueKind.OTHER)
        unit.uses_dagster = True
        for problem in file.problems:
            unit.block(problem, unit.node, _ADVICE)
        for kind in file.types.values():
            unit.requirements += tuple(kind.sdk.split())
            unit.findings.append(DIFFERS.finding(kind.differs, module.location(unit.node)))
    loader.link(project.components[file.path], Link.HOLDS)
    return project.components[file.path]


def link_components(project: DagsterProject) -> None:
    """Once every rule has run, and so has said which code uses Dagster."""
    files = [file for file in component_files(project).values() if file.path in project.components]
    code = (one for one, units in project.units.by_module.items() if not project.outside.issuperset(units))
    are_linked = files and (
        any(file.asks_for_others for file in files) or any(OTHER_COMPONENTS.search(one.text) for one in code)
    )
    for file in files:
        unit = project.components[file.path]
        if are_linked:
            unit.block("one component loads another, which only Dagster can do", unit.node, _ADVICE)
        named = [project.units.of(node) for node in file.named]
        below = _below(project, file) if file.loads_folder else []
        for other in (one for one in (*named, *below) if _uses_dagster(one)):
            _tie(unit, other)
        if file.changes_assets:  # only ported assets can be changed
            for held in _sorted(closure([unit], contents)):
                if any(entry.kind in _ASSETS for entry in held.entries):
                    unit.link(held, Link.FOLLOWS)


def _tie(component: Unit, code: Unit) -> None:
    component.link(code, Link.HOLDS)
    component.link(code, Link.FOLLOWS)
    code.link(component, Link.FOLLOWS)


def _uses_dagster(unit: Unit) -> bool:
    return any(one.uses_dagster for one in closure([unit], contents))


def _below(project: DagsterProject, file: ComponentFile) -> list[Unit]:
    """The definitions and the components in a folder that is a component itself."""
    by_module: Iterable[tuple[Module, list[Unit]]] = project.units.by_module.items()
    return [
        unit
        for module, units in by_module
        if file.path.parent in Path(os.path.abspath(module.path)).parents  # noqa: PTH100 (as the finder does)
        for unit in units
        if (unit.assembles or unit.entries) and unit not in project.outside
        if not (isinstance(unit.node, ast.FunctionDef) and not unit.node.decorator_list)
    ]


def _sorted(units: Collection[Unit]) -> list[Unit]:
    return sorted(units, key=lambda one: one.module.location(one.node))
