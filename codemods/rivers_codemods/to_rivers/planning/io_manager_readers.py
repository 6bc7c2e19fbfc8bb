"""Keeping an asset in the engine of those that it loads, where an IO manager looks at the step."""

import ast
from collections import defaultdict
from collections.abc import Iterator

from rivers_codemods.index import Function
from rivers_codemods.index.scopes import parameters
from rivers_codemods.to_rivers.analysis.known_assets import static_key
from rivers_codemods.to_rivers.analysis.literals import first_argument, keyword, known_key
from rivers_codemods.to_rivers.analysis.reachability import closure, contents
from rivers_codemods.to_rivers.analysis.site import DagsterProject, Site, Unsupported
from rivers_codemods.to_rivers.analysis.step_reads import reads_step
from rivers_codemods.to_rivers.analysis.units import Link, Unit
from rivers_codemods.to_rivers.rules.contexts import CONTEXT_NAMES
from rivers_codemods.to_rivers.rules.shared.asset_functions import find_function

_GRAPHS = ("graph_asset", "graph_multi_asset")


def link_readers(project: DagsterProject) -> None:
    """The bridge loads a value in a step and a run of its own, which such a manager must not see."""
    if not any(reads_step(module.text) for module in project.index.modules.values()):
        return
    watched = _users_of_such_managers(project)
    makers = _by_last_part(project)
    every = {unit for units in makers.values() for unit in units}
    for name in ("asset", "multi_asset", *_GRAPHS):
        for site in (one for one in project.sites.get(name, ()) if one.unit not in project.outside):
            if name in _GRAPHS and project.reads_step_contexts:
                site.unit.block("an IO manager may read the step of one of its ops", site.node)
            inputs = (makers.get((key or "").rpartition("/")[2], every) for key in _inputs(site))
            for unit in sorted(set().union(*inputs), key=lambda one: one.module.location(one.node)):
                if watched.isdisjoint([unit, site.unit]):
                    continue
                site.unit.link(unit, Link.FOLLOWS)
                if project.reads_step_contexts:
                    unit.link(site.unit, Link.FOLLOWS)


def _users_of_such_managers(project: DagsterProject) -> set[Unit]:
    """A rule that gave up on an asset may not have noted its keys, so that asset may use any."""
    found = {unit for unit in project.units if unit.obstacles and "manager_key" in ast.unparse(unit.node)}
    for key in project.resources.starting_with(""):
        code = closure(project.resources.providers(key), contents)
        if any(reads_step(unit.module.source(unit.node)) for unit in code):
            found.update(project.resources.users(key))
            if key in ("io_manager", ""):
                found.update(unit for unit in project.units if unit.obstacles)
    return found


def _by_last_part(project: DagsterProject) -> dict[str, set[Unit]]:
    """An input finds its asset by the last part of the key, whatever prefix that has."""
    found: dict[str, set[Unit]] = defaultdict(set)
    for name, units in project.assets_by_name.items():
        found[name.rpartition("/")[2]] |= units - project.outside
    for site in (one for one in project.sites.get("multi_asset", ()) if one.unit not in project.outside):
        for written, output in _entries(project, keyword(site.call, "outs")).items():
            if isinstance(written, str) and (key := static_key(project, output, written)):
                found[key.rpartition("/")[2]].add(site.unit)
    return found


def _inputs(site: Site) -> Iterator[str | None]:
    """The key of each, or None where that cannot be told."""
    project, ins = site.project, keyword(site.call, "ins")
    try:
        function: Function = site.decorated or find_function(site)[0]
    except Unsupported:
        yield None
        return
    written = _entries(project, ins)
    for name in (one.arg for one in parameters(function.args)):
        if name not in (*CONTEXT_NAMES, "config") and name not in project.resources:
            given = first_argument(written.get(name), "key")
            yield known_key(project, given) if given else None if ins and not written else name


def _entries(project: DagsterProject, table: ast.expr | None) -> dict[object, ast.expr]:
    pairs = zip(table.keys, table.values, strict=True) if isinstance(table, ast.Dict) else ()
    return {project.constant(name): given for name, given in pairs}
