"""The status of each definition, and a finding for all that is left as it was."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from rivers_codemods.edits import Edits, Imported
from rivers_codemods.to_rivers.analysis.reachability import closure
from rivers_codemods.to_rivers.analysis.symbols import ValueKind
from rivers_codemods.to_rivers.analysis.units import Link, Unit
from rivers_codemods.to_rivers.planning.bridging import UNWANTED
from rivers_dagster.findings import Definition, Finding, Rule, Severity, Status

BRIDGED = Rule(
    "bridged", Severity.WARNING, "A definition is left as Dagster code, and runs through the bridge."
)
LEFT = Rule("not-ported", Severity.WARNING, "Code that needs Dagster is left as it is.")
NOT_SELECTED = "it was not selected"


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
        return Status.BRIDGED if unit.stays else Status.COMPAT if unit in helped else Status.NATIVE

    return [
        Definition(entry.name, entry.kind.value, *unit.module.location(entry.node), status(unit))
        for unit in units
        for entry in unit.entries
    ]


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


def left_behind(unit: Unit) -> Iterator[Finding]:
    if not (why := unit.stays):
        return
    entries = [entry for entry in unit.entries if entry.kind is not ValueKind.CONDITION]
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
    for reason, at, _ in unit.obstacles:
        if reason not in said and reason != NOT_SELECTED:
            said.add(reason)
            yield LEFT.finding(f"This is left as it is, because {reason}.", at)
