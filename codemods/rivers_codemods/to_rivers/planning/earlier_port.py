"""Code from an earlier, partial port. Its use of the bridge goes once both ends are ported."""

import ast

from rivers_codemods.to_rivers.analysis.partition_methods import METHODS
from rivers_codemods.to_rivers.analysis.site import DagsterProject, Site
from rivers_codemods.to_rivers.analysis.symbols import Symbol, compat
from rivers_codemods.to_rivers.analysis.units import ASSEMBLERS
from rivers_codemods.to_rivers.analysis.usage import port_methods
from rivers_codemods.to_rivers.planning.boundary_edits import FOR_DAGSTER

_BRIDGE_ONLY = frozenset({"executor", "loggers", "metadata", "stop"})


def note(project: DagsterProject, node: ast.expr, dotted: str) -> None:
    call, unit = project.index.parent(node), project.units.of(node)
    if not isinstance(call, ast.Call):
        return
    if dotted == FOR_DAGSTER and call.args:
        unit.finishers.append(lambda: _unwrap(project, call))
        port_methods(Site(project, unit, Symbol("for_dagster"), node), call, "name", METHODS)
    elif dotted in ASSEMBLERS:
        project.has_repository = unit.assembles = True
        if "bridge" in dotted and not _BRIDGE_ONLY.intersection(one.arg for one in call.keywords):
            unit.finishers.append(lambda: _leave_bridge(project, call))


def _unwrap(project: DagsterProject, call: ast.Call) -> None:
    unit = project.units.of(call)
    holder = unit.parent if isinstance(unit.node, ast.expr) and unit.parent else unit
    if not holder.stays and (holder.uses_dagster or unit.uses_dagster):
        unit.edits.replace(call, call.args[0])


def _leave_bridge(project: DagsterProject, call: ast.Call) -> None:
    changed = [unit for unit in project.units if unit.uses_dagster and unit not in project.outside]
    if changed and not any(unit.stays or unit.needs_bridge for unit in changed):
        edits = project.units.of(call).edits
        edits.replace(call.func, *compat("repository"))
        edits.arguments(call, remove=[one for one in call.keywords if one.arg == "start"])
