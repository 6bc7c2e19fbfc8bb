"""Checking that two projects, of either engine, define the same things and run at the same times."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.findings import Definition, Finding, Location, Rule, Severity
from rivers_dagster.simulation import Scenario
from rivers_dagster.verification.assets import compare_assets
from rivers_dagster.verification.op_jobs import without_op_jobs
from rivers_dagster.verification.partitions import compare_partitions
from rivers_dagster.verification.snapshot import Failure, Side, Snapshot, take_snapshot
from rivers_dagster.verification.timelines import compare_timelines
from rivers_dagster.verification.triggers import (
    compare_automation,
    compare_jobs,
    compare_schedules,
    compare_sensors,
    lost_conditions,
)

__all__ = ["DOES_NOT_LOAD", "Side", "Verification", "compare", "unseen", "verify"]

DOES_NOT_LOAD = Rule("port-does-not-load", Severity.ERROR, "The original loads, and its port does not.")
NOT_VERIFIED = Rule("not-verified", Severity.WARNING, "A ported file is no part of what was verified.")


@dataclass(frozen=True, slots=True)
class Verification:
    name: str
    findings: list[Finding]
    compared: dict[str, int]
    """How many of each kind of thing the original has. Empty if the other side did not load."""
    imports_dagster: bool = False
    """Loading the second side imported Dagster."""
    files: frozenset[str] = frozenset()
    """The real path of each module that the original imported. Empty if it defines nothing."""


def verify(before: Side, after: Side, scenario: Scenario | None = None) -> Verification:
    """Raises if `before` does not load, as there is then nothing to compare with."""
    name = str(before.reference)
    if isinstance(old := take_snapshot(before), Failure):
        raise RiversDagsterError(
            f"The original, {name}, does not load, so nothing can be verified.\n{old.message}"
        )
    files = old.files if old.graph.assets or old.graph.jobs or old.graph.sensors else frozenset()
    if isinstance(new := take_snapshot(after), Failure):
        file = after.reference.file
        finding = DOES_NOT_LOAD.finding(new.message, Location(str(file), 1) if file else None)
        return Verification(name, [finding], {}, files=files)
    return Verification(name, *compare(old, new, scenario), new.imports_dagster, files)


def unseen(definitions: Iterable[Definition], verifications: Sequence[Verification]) -> Iterator[Finding]:
    """A finding for each file with definitions that none of the verified code locations imports."""
    seen = frozenset[str]().union(*(each.files for each in verifications))
    names = ", ".join(each.name for each in verifications)
    for file, found in groupby(definitions, lambda each: each.file):
        if os.path.realpath(file) not in seen:
            first, *others = found
            what = f"{first.name} and {len(others):,} more are" if others else f"{first.name} is"
            message = f"{what} ported and not verified, as loading {names} does not import this file."
            yield NOT_VERIFIED.finding(message, Location(file, first.line))


def compare(
    before: Snapshot, after: Snapshot, scenario: Scenario | None = None
) -> tuple[list[Finding], dict[str, int]]:
    """The differences, and how many of each kind of thing were compared."""
    before, after = without_op_jobs(before, after), without_op_jobs(after, before)
    findings = list(_compare_definitions(before, after))
    automated = before.automation or before.graph, after.automation or after.graph
    findings += compare_automation(*automated)
    differences, requests = compare_timelines(*automated, scenario)
    if not any(each.severity is Severity.ERROR for each in differences):
        differences += lost_conditions(*automated)
    graph = before.graph
    compared = {
        "assets": len(graph.assets),
        "edges": sum(len(asset.deps) for asset in graph.assets.values()),
        "partition sets": len({asset.partitions for asset in graph.assets.values()} - {None}),
        "jobs": len(graph.jobs),
        "schedules": len(graph.schedules),
        "sensors": sum(not sensor.evaluates_conditions for sensor in graph.sensors),
        "simulated requests": requests,
    }
    return findings + differences, compared


def _compare_definitions(before: Snapshot, after: Snapshot) -> Iterator[Finding]:
    yield from compare_assets(before, after)
    yield from compare_partitions(before, after)
    for comparison in (compare_jobs, compare_schedules, compare_sensors):
        yield from comparison(before.graph, after.graph)
