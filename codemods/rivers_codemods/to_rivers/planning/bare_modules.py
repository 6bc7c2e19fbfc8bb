"""Dagster loads a module of bare assets, or with one job, as it is. rivers needs a repository of them."""

import ast
from typing import NamedTuple

from rivers_codemods.index import Function, Module
from rivers_codemods.index.scopes import parameters
from rivers_codemods.to_rivers.analysis.literals import keyword
from rivers_codemods.to_rivers.analysis.site import DagsterProject
from rivers_codemods.to_rivers.analysis.symbols import ValueKind
from rivers_codemods.to_rivers.analysis.units import Unit
from rivers_codemods.to_rivers.rules.contexts import CONTEXT_NAMES
from rivers_dagster.findings import Rule, Severity

NO_REPOSITORY = Rule("no-repository", Severity.WARNING, "Ported definitions are in no repository.")

_LISTS = {
    ValueKind.ASSET: "assets",
    ValueKind.EXTERNAL_ASSET: "assets",
    ValueKind.JOB: "jobs",
    ValueKind.SCHEDULE: "schedules",
    ValueKind.SENSOR: "sensors",
    ValueKind.CHECK: "asset_checks",
}


class Loose(NamedTuple):
    module: Module
    arguments: str
    is_mixed: bool


def loose_definitions(project: DagsterProject, modules: list[Module]) -> Loose | None:
    """What to make a repository of, if the assets, or else the jobs, are in one module and stand alone."""
    units = [unit for module in modules for unit in project.units.by_module[module]]
    assets, jobs = (
        [
            unit
            for unit in units
            if unit not in project.outside and any(one.kind is kind for one in unit.entries)
        ]
        for kind in (ValueKind.ASSET, ValueKind.JOB)
    )
    if not (first := next((unit for unit in assets or jobs if not unit.stays), None)):
        return None
    module = first.module
    lists = _by_kind(project, module)
    known = {*CONTEXT_NAMES, "config", *lists.get("assets", ())}
    is_free = "repo" not in project.index.scopes[module].top.names
    if not (is_free and all(unit.module is module and _stands_alone(unit, known) for unit in assets or jobs)):
        name = "assets" if assets else "jobs"
        message = f"No Definitions were found. To run these, give them to `compat.repository({name}=[...])`."
        first.findings.append(NO_REPOSITORY.finding(message, module.location(first.node)))
        return None
    arguments = ", ".join(f"{name}=[{', '.join(members)}]" for name, members in lists.items())
    left = (entry for unit in project.units.by_module[module] if unit.stays for entry in unit.entries)
    return Loose(module, arguments, any(entry.kind in _LISTS for entry in left))


def _by_kind(project: DagsterProject, module: Module) -> dict[str, list[str]]:
    lists: dict[str, list[str]] = {}
    for name, (*_, binding) in project.index.scopes[module].top.names.items():
        for entry in project.units.of(binding.node).entries:
            is_named = entry.node is binding.value or project.index.parent(entry.node) is binding.node
            if is_named and entry.kind in _LISTS:
                lists.setdefault(_LISTS[entry.kind], []).append(name)
    return lists


def _stands_alone(unit: Unit, known: set[str]) -> bool:
    function = unit.node
    if not isinstance(function, Function) or not function.decorator_list:
        return False
    decorator = function.decorator_list[0]
    renamed = {
        ast.literal_eval(key)
        for key in getattr(keyword(decorator, "ins"), "keys", ())
        if isinstance(key, ast.Constant)
    }
    has_resources = keyword(decorator, "required_resource_keys") or keyword(decorator, "io_manager_key")
    return not has_resources and {one.arg for one in parameters(function.args)} <= known | renamed
