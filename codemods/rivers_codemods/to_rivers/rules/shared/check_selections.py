"""Selections that choose checks apart from their assets."""

import ast

from rivers_codemods.to_rivers.analysis.site import Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind, name_of
from rivers_codemods.to_rivers.analysis.units import Link

_JOB_MAKERS = ("define_asset_job", "ScheduleDefinition", "schedule")


def port_check_selection(site: Site, call: ast.Call, method: str) -> None:
    """Each engine's job sees only that engine's checks, so the selection cannot be given to the other's."""
    project = site.project
    checks = [unit for unit in project.units if any(one.kind is ValueKind.CHECK for one in unit.entries)]
    own_checks = [
        one
        for name, sites in project.sites.items()
        for one in sites
        if name == "AssetCheckSpec" or name.endswith(".dbt_cloud_assets")
    ]
    if method == "without_checks" and not (checks or own_checks):
        return
    user = project.units.of(call)
    user.makes.add(ValueKind.CHECK)
    _require_job(site, call)
    if method == "checks":  # it names them, which ties it to them
        return
    if own := next((one for one in own_checks if one.unit not in project.outside), None):
        advice = "Name the checks to run in AssetSelection.checks(...)."
        raise Unsupported("a job may choose among the checks that an asset runs itself", own.node, advice)
    for unit in (one for one in checks if one not in project.outside):
        unit.link(user, Link.FOLLOWS)
        user.link(unit, Link.FOLLOWS)


def _require_job(site: Site, selection: ast.AST) -> None:
    index, pending = site.index, [selection]
    for value in pending:  # it grows
        for sink in site.project.sinks.of(value):
            taker = index.parent(sink) if isinstance(sink, ast.keyword | ast.Attribute) else sink
            if isinstance(sink, ast.BinOp | ast.AugAssign | ast.Attribute) and taker:
                pending += [taker] * (taker not in pending)
            elif (
                name_of(index, taker) not in _JOB_MAKERS
                and site.project.units.of(sink) not in site.project.outside
            ):
                advice = "Give the selection to define_asset_job, and that job to the sensor."
                raise Unsupported("checks are selected for something other than a job", sink, advice)
