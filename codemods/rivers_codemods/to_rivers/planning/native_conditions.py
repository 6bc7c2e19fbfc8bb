"""Writing an asset's condition in rivers' own nodes, for native mode."""

import ast
from dataclasses import replace
from functools import cache

from rivers_codemods.to_rivers.analysis.condition_values import Evaluated
from rivers_codemods.to_rivers.analysis.literals import has_comment, keyword
from rivers_codemods.to_rivers.analysis.neighbourhood import SUBJECT, Neighbourhood, neighbourhood
from rivers_codemods.to_rivers.analysis.site import DagsterProject
from rivers_codemods.to_rivers.analysis.symbols import RS, name_of
from rivers_codemods.to_rivers.analysis.units import Unit
from rivers_dagster.conditions import Condition
from rivers_dagster.conditions.spelling import source
from rivers_dagster.engine import Engine
from rivers_dagster.findings import Rule, Severity
from rivers_dagster.lowering import Lowered, Mode, lower_graph, situations

NOT_WRITTEN = Rule(
    "native-not-written", Severity.WARNING, "The source does not say enough to write rivers' own condition."
)
STARTS = Rule(
    "conditions-start", Severity.WARNING, "rivers evaluates its own conditions without being switched on."
)


def make_native(
    project: DagsterProject,
    unit: Unit,
    evaluated: Evaluated | None,
    call: ast.Call,
    value: ast.expr,
    owner: str | None,
) -> None:
    at = unit.module.location(unit.node)
    lowered = evaluated and _lower(evaluated.tree, neighbourhood(project, call))
    is_written = bool(evaluated and _can_be_written(project, evaluated, call, value))
    if lowered and lowered.tree is None:
        reason = next(iter(lowered.errors), situations.NOT_NATIVE.summary)
        unit.findings.append(situations.NOT_NATIVE.finding(reason, at, owner))
    elif not (is_written or project.options.conditions == "native"):
        message = f"This condition stays exact. Give the repository conditions={{{owner!r}: 'native'}}."
        unit.findings.append(NOT_WRITTEN.finding(message, at, owner))
    elif lowered and (tree := lowered.tree):
        unit.findings += (replace(each, file=at.file, line=at.line, asset=owner) for each in lowered.findings)
        if is_written:
            unit.findings.append(STARTS.finding(STARTS.summary, at, owner))
            unit.finishers.append(lambda: _write_native(project, unit, value, tree))


def _can_be_written(project: DagsterProject, evaluated: Evaluated, call: ast.Call, value: ast.expr) -> bool:
    is_plain = name_of(project.index, call) == "asset" and all(one.arg for one in call.keywords)
    is_known = evaluated.is_spelled_out and not keyword(call, "partitions_def")
    return is_plain and is_known and not has_comment(project, value)


def _write_native(project: DagsterProject, unit: Unit, value: ast.expr, tree: Condition) -> None:
    if unit.parent and not unit.parent.stays:
        project.native_conditions.add(value)
        first, *rest = source(tree, Engine.RIVERS, "\0.AutomationCondition").split("\0")
        unit.edits.forget(value)
        unit.edits.replace(value, first, *(piece for text in rest for piece in (RS, text)))


@cache
def _lower(tree: Condition, around: Neighbourhood) -> Lowered:
    return lower_graph(around.graph(tree), Mode.NATIVE)[SUBJECT]
