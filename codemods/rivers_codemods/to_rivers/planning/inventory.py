"""The status of each definition, and the findings and causes for all that stays Dagster code."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace

from rivers_codemods.edits import Edits, Imported
from rivers_codemods.index import Function, Index
from rivers_codemods.to_rivers.analysis.reachability import closure
from rivers_codemods.to_rivers.analysis.symbols import ValueKind
from rivers_codemods.to_rivers.analysis.units import Entry, Link, Obstacle, Unit
from rivers_codemods.to_rivers.planning.bridging import UNWANTED
from rivers_dagster.findings import Cause, Definition, Finding, Rule, Severity, Status

BRIDGED = Rule(
    "bridged", Severity.WARNING, "A definition is left as Dagster code, and runs through the bridge."
)
LEFT = Rule("not-ported", Severity.WARNING, "Code that needs Dagster is left as it is.")
NOT_SELECTED = "it was not selected"

_DEFAULT_ADVICE = "Rewrite that code without it and run migrate again, or leave it on the bridge."
_KIND_BY_NAME = {
    ValueKind.SENSOR: "sensor",
    ValueKind.SCHEDULE: "schedule",
    ValueKind.CHECK: "checks?$",
    ValueKind.IO_MANAGER: "io_?manager",
    ValueKind.RESOURCE: "(resource|client|workspace)$",
    ValueKind.EXTERNAL_ASSET: "asset_specs?$",
    ValueKind.ASSET: "assets?(_definitions?)?$",
}


def add_unlisted(index: Index, units: Iterable[Unit]) -> None:
    """Give a row to each unit that needs Dagster and defines nothing that a rule knows."""
    for unit in units:
        if unit.obstacles and not unit.entries and not (unit.parent and unit.parent.entries):
            maker = _maker(index, unit.node)
            named = (kind for kind, words in _KIND_BY_NAME.items() if re.search(words, maker, re.IGNORECASE))
            name = _name(unit.node) or maker or unit.module.source(unit.node).partition("\n")[0][:40]
            unit.entries.append(Entry(next(named, ValueKind.CODE), name, unit.node))


def _maker(index: Index, node: ast.AST) -> str:
    """The last part of the imported name that a statement calls or is decorated with."""
    made = node.decorator_list[0] if isinstance(node, Function) and node.decorator_list else node
    made = getattr(made, "value", made) if isinstance(made, ast.stmt) else made
    return (index.qualified(getattr(made, "func", made)) or "").rpartition(".")[2]


def _name(node: ast.AST) -> str:
    match node:
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return node.name
    return ""


def definitions(units: Collection[Unit], every: Iterable[Unit], manual: Collection[Unit]) -> list[Definition]:
    helped = closure(
        (unit for unit in every if not unit.stays and _uses_compat(unit.edits)),
        lambda unit: (
            edge.source for edge in unit.users if edge.link is not Link.NAMES and not edge.source.assembles
        ),
    )

    def status(unit: Unit) -> Status:
        if unit in manual:
            return Status.MANUAL
        is_helped = unit in helped or any(entry.kind is ValueKind.COMPONENT for entry in unit.entries)
        return Status.BRIDGED if unit.stays else Status.COMPAT if is_helped else Status.NATIVE

    rows = [
        Definition(entry.name, entry.kind.value, *unit.module.location(entry.node), status(unit))
        for unit in units
        for entry in unit.entries
    ]
    parts = dict.fromkeys(part for unit in units for part in unit.bridged_parts)
    return rows + [Definition(name, kind, *why.at, Status.BRIDGED) for kind, name, why in parts]


def _uses_compat(edits: Edits) -> bool:
    lists = [
        *(splice.pieces for splice in edits.splices),
        *(pieces for change in edits.calls.values() for pieces in (*change.add, change.first)),
    ]
    return any(
        isinstance(one, Imported) and one.module.startswith("rivers_dagster")
        for pieces in lists
        for one in pieces
    )


def causes(units: Collection[Unit], holds_back: Mapping[Unit, list[Unit]]) -> list[Cause]:
    """Each obstacle once, with all the definitions that it would keep on Dagster by itself."""
    first: dict[str, Obstacle] = {}
    blocked: dict[str, set[Unit]] = defaultdict(set)
    parts: dict[str, set[object]] = defaultdict(set)
    for unit in units:
        for why in unit.obstacles:
            first.setdefault(why.cause, why)
            blocked[why.cause].add(unit)
        for part in unit.bridged_parts:
            first.setdefault(part.why.cause, part.why)
            parts[part.why.cause].add(part)
    found = []
    for cause, why in first.items():
        held = closure(blocked[cause], lambda unit: holds_back.get(unit, ()))
        if count := sum(len(unit.entries) for unit in held) + len(parts[cause]):
            found.append(Cause(cause, why.advice or _DEFAULT_ADVICE, *why.at, count))
    return sorted(found, key=lambda one: -one.definitions)


def bridged_findings(unit: Unit) -> Iterator[Finding]:
    for kind, name, left in unit.bridged_parts:
        yield BRIDGED.finding(f"The {kind} {name} is left to Dagster, because {left.reason}.", left.at)
    if not (why := unit.stays):
        return
    entries = [entry for entry in unit.entries if entry.kind not in (ValueKind.CONDITION, ValueKind.CODE)]
    for entry in entries:
        at = unit.module.location(entry.node)
        where = "" if why.at == at else f" ({why.at.file}:{why.at.line})"
        message = (
            f"The {entry.kind.replace('_', ' ')} {entry.name} is left as Dagster code, because "
            f"{why.reason}{where}."
        )
        finding = BRIDGED.finding(message, at, entry.name if entry.kind is ValueKind.ASSET else None)
        yield (
            replace(finding, severity=Severity.INFO)
            if why.reason.endswith((UNWANTED, NOT_SELECTED))
            else finding
        )
    said = {why.reason} if entries else set()
    for obstacle in unit.obstacles:
        if obstacle.reason not in said and obstacle.reason != NOT_SELECTED:
            said.add(obstacle.reason)
            yield LEFT.finding(f"This is left as it is, because {obstacle.reason}.", obstacle.at)
