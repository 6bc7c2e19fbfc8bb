"""Offering each use of Dagster to its rule, and noting what stands in the way of a port."""

import ast
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rivers_codemods.edits import Imported
from rivers_codemods.index import Function, Module
from rivers_codemods.to_rivers.analysis import third_party as outside
from rivers_codemods.to_rivers.analysis.known_assets import static_key
from rivers_codemods.to_rivers.analysis.literals import first_argument, keyword
from rivers_codemods.to_rivers.analysis.plain_libraries import keep_plain_name
from rivers_codemods.to_rivers.analysis.reachability import closure, containers
from rivers_codemods.to_rivers.analysis.site import DagsterProject, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import (
    LOADERS,
    Symbol,
    ValueKind,
    made_by,
    name_of,
    parse_symbol,
    symbol_of,
)
from rivers_codemods.to_rivers.analysis.units import Entry, Link, Obstacle
from rivers_codemods.to_rivers.planning import earlier_port
from rivers_codemods.to_rivers.rules.catalog import HANDLERS
from rivers_codemods.to_rivers.rules.resources import subclass_of
from rivers_codemods.to_rivers.rules.type_tests import is_type_test, port_type_test

_NOT_LISTED = frozenset(
    {
        ValueKind.CONDITION,
        ValueKind.DEFINITIONS,
        ValueKind.KEY,
        ValueKind.POLICY,
        ValueKind.SELECTION,
        ValueKind.ENV_VAR,
        ValueKind.RESULT,
        ValueKind.METADATA,
    }
)
_COMPONENT_API = re.compile(r"\w*[Cc]omponent\w*|(Resol|resolve_|Scaffold)\w*|Model|template_var")
_SUPERSEDED = {
    "load_assets_from_dbt_\\w+|dbt_cli_resource|DbtCliClientResource|dbt_\\w+_op": (
        "@dbt_assets and DbtCliResource"
    ),
    "Airbyte(Cloud)?Resource|airbyte_(cloud_)?resource|build_airbyte_assets|load_assets_from_airbyte_\\w+": (
        "AirbyteWorkspace and @airbyte_assets"
    ),
    "build_sling_asset|Sling(Source|Target)Connection": "@sling_assets and SlingConnectionResource",
}
"""The older forms of the integrations that have a port."""
_CLASSES = {
    "ConfigurableResource": ValueKind.RESOURCE,
    "Config": ValueKind.CONFIG,
    **dict.fromkeys(
        ("IOManager", "ConfigurableIOManager", "ConfigurableIOManagerFactory", "UPathIOManager"),
        ValueKind.IO_MANAGER,
    ),
}


def find_sites(project: DagsterProject, module: Module) -> list[Site]:
    sites = []
    for node, target in project.index.references(module):
        if not isinstance(target, str):
            continue
        if symbol := parse_symbol(target):
            sites.append(site := Site(project, project.units.of(node), symbol, node))
            project.sites.setdefault(symbol.name, []).append(site)
            site.unit.entries += filter(None, [_entry(site)])
            sites += _through_alias(site)
        elif target.startswith("rivers_dagster."):
            earlier_port.note(project, node, target)
    return sites


def _through_alias(site: Site) -> Iterator[Site]:
    project, name = site.project, site.symbol.name
    for use in project.index.uses(alias) if (alias := site.alias) else ():
        if isinstance(member := project.index.parent(use), ast.Attribute):
            project.index.resolve_as(member, f"dagster.{name}.{member.attr}")
            yield Site(
                project, project.units.of(member), Symbol(name, (member.attr,)), member, is_aliased=True
            )


def apply_rule(site: Site) -> None:
    project, unit, name = site.project, site.unit, site.symbol.name
    if site.node in project.claimed:
        return
    unit.uses_dagster = True
    outside.check_arguments(site)
    if _reimport(site):
        return
    with _noting_obstacle(site):
        if is_type_test(site):
            port_type_test(site)
            return
        if name not in HANDLERS:
            if outside.only_annotates_resource(site) or keep_plain_name(site) or _drop_annotation(site):
                return
            raise _without_rule(name)
        if _is_misplaced(site):
            raise Unsupported(f"Python 3.11 cannot tell where {name} is in this f-string")
        HANDLERS[name](site)
        if site.alias:
            unit.makes.add(ValueKind.OTHER)  # the bridge converts values, not classes


def finish_rules(project: DagsterProject) -> None:
    while project.after_survey:
        site, rest = project.after_survey.pop()
        with _noting_obstacle(site):
            rest()


@contextmanager
def _noting_obstacle(site: Site) -> Iterator[None]:
    try:
        yield
    except Unsupported as problem:
        node = problem.node or site.node
        at = site.project.units.of(node).module.location(node)
        site.unit.obstacles.append(Obstacle(problem.reason, at, problem.advice, problem.group))


def _drop_annotation(site: Site) -> bool:
    """One of Dagster's classes that has no port, where only a type checker reads it, becomes `Any`."""
    index, holder = site.index, site.index.enclosing(site.node, ast.stmt)
    if "." in site.symbol.name or not site.is_annotation or _COMPONENT_API.fullmatch(site.symbol.name):
        return False
    is_field = isinstance(holder, ast.AnnAssign) and isinstance(index.parent(holder), ast.ClassDef)
    is_read = any(symbol_of(index, one) for one in getattr(holder, "decorator_list", ()))
    if is_field or (is_read and not _is_yielded_type(site)):
        return False
    above = index.parent(site.node)
    whole = above if isinstance(above, ast.Subscript) and above.value is site.node else site.node
    site.claim(whole)
    site.edits.replace(whole, Imported("typing", "Any"))
    return True


def _is_yielded_type(site: Site) -> bool:
    """Dagster does not look inside the `Iterator[...]` that a function is said to return."""
    returns = getattr(site.index.enclosing(site.node, ast.stmt), "returns", None)
    if not isinstance(returns, ast.Subscript) or site.node not in ast.walk(returns):
        return False
    return (site.index.qualified(returns.value) or "").endswith((".Generator", ".Iterator", ".Iterable"))


def _without_rule(name: str) -> Unsupported:
    package = name.partition(".")[0]
    for former, present in _SUPERSEDED.items():
        if any(re.fullmatch(former, part) for part in name.split(".")[1:]):
            reason = f"it uses the former API of {package}"
            advice = f"Move it to {present}, as Dagster advises, and run migrate again."
            return Unsupported(f"{name} is superseded", advice=advice, group=reason)
    if package != name:
        advice = "Call the service's own client in its place, or leave it on the bridge."
        return Unsupported(f"{name} needs Dagster", advice=advice, group=f"{package} needs Dagster")
    if _COMPONENT_API.fullmatch(name):
        advice = "Write the component as a function that returns Definitions, or leave it on the bridge."
        group = "it uses a part of Dagster's Components that has no port"
        return Unsupported(
            f"{name} is a part of Dagster's Components that has no port", advice=advice, group=group
        )
    return Unsupported(f"{name} has no equivalent in rivers")


def _reimport(site: Site) -> bool:
    """An editor's auto-import may have taken `os` from one of Dagster's modules, which imports it too."""
    root = site.node
    while isinstance(root, ast.Attribute):
        root = root.value
    imported = site.index.qualified(root) or ""
    if imported.endswith((".os", ".sys")):
        site.edits.replace(root, Imported(imported.rpartition(".")[2]))
        return True
    return False


def _is_misplaced(site: Site) -> bool:
    if sys.version_info >= (3, 12) or not site.index.enclosing(site.node, ast.JoinedStr):
        return False
    return site.unit.module.source(site.node) != ast.unparse(site.node)


def link_loaders(project: DagsterProject) -> None:
    holders = {}
    for loader, seen, kinds in project.loaded:
        if kinds not in holders:
            defining = (
                unit
                for unit in project.units
                if unit.assembles or any(one.kind in kinds for one in unit.entries)
            )
            holders[kinds] = closure(defining, containers)
        for unit in dict.fromkeys(seen):
            is_factory = isinstance(unit.node, Function | ast.ClassDef) and not unit.node.decorator_list
            if (
                unit in holders[kinds]
                and not is_factory
                and (ValueKind.DEFINITIONS in kinds or not unit.assembles)
            ):
                loader.link(unit, Link.HOLDS)


def link_reflection(project: DagsterProject) -> None:
    """Code that finds definitions by reflection may be given any of them, and gives them to anything."""
    for finder, kinds in project.reflected:
        for unit in (one for one in project.units if one not in project.outside):
            if any(entry.kind in kinds for entry in unit.entries):
                finder.link(unit, Link.NEEDS)


def _entry(site: Site) -> Entry | None:
    name = site.symbol.name
    if name in _CLASSES and (subclass := subclass_of(site)):
        return Entry(_CLASSES[name], subclass.name, subclass)
    kind = made_by(name)
    if (
        kind is None
        or kind in _NOT_LISTED
        or name in LOADERS
        or site.member
        or not (site.call or site.decorated)
    ):
        return None
    around = site.index.enclosing(site.whole, ast.Call)
    if kind in (ValueKind.EXTERNAL_ASSET, ValueKind.PARTITIONS) and made_by(
        name_of(site.index, around)
    ) not in (
        None,
        ValueKind.DEFINITIONS,
    ):
        return None
    return Entry(kind, definition_name(site, kind), site.whole)


def definition_name(site: Site, kind: ValueKind) -> str:
    """The name that the definition has when it runs, or else the one that it has in the source."""
    project, holder = site.project, site.index.parent(site.whole)
    written = getattr(holder, "name", None) if site.decorated else None
    if kind in (ValueKind.ASSET, ValueKind.EXTERNAL_ASSET):
        known = static_key(project, site.whole, written)
    elif kind is ValueKind.JOB or site.symbol.name in (
        "ScheduleDefinition",
        "AutomationConditionSensorDefinition",
    ):
        known = project.constant(first_argument(site.call, "name"))
    else:
        known = project.constant(keyword(site.call, "name")) if kind is not ValueKind.PARTITIONS else None
    if isinstance(known, str):
        return known
    match holder:
        case ast.Assign(targets=[ast.Name(id=variable)]) | ast.AnnAssign(target=ast.Name(id=variable)):
            return variable
    function = site.index.function_around(site.whole)
    return written or (function.name if function else site.symbol.name)
