"""Checking that two projects, of either engine, define, launch and compute the same things."""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.findings import Definition, Finding, Location, Rule, Severity
from rivers_dagster.simulation import Scenario
from rivers_dagster.verification.definitions import compare, compare_locations, in_dependency_order
from rivers_dagster.verification.differences import difference
from rivers_dagster.verification.execution.comparison import ResultComparison
from rivers_dagster.verification.execution.plan import Results, RunOptions, RunPlan, make_plans
from rivers_dagster.verification.rehearsal.comparison import RehearsalComparison
from rivers_dagster.verification.rehearsal.model import Rehearsal
from rivers_dagster.verification.snapshot import Failure, Side, Snapshot, execute, take_snapshot
from rivers_dagster.verification.values import Folders

__all__ = ["DOES_NOT_LOAD", "RunOptions", "Side", "Verification", "Verifier", "compare", "unseen"]

DOES_NOT_LOAD = Rule("port-does-not-load", Severity.ERROR, "The original loads, and its port does not.")
NOT_VERIFIED = Rule("not-verified", Severity.WARNING, "A ported file is no part of what was verified.")


NOTHING_RAN = Rule("nothing-ran", Severity.ERROR, "`--run` had no result to compare.")
NOT_REHEARSED = Rule("not-rehearsed", Severity.WARNING, "A side could not be rehearsed.")


@dataclass
class Verification:
    """Of one code location, or of several that depend on each other's assets."""

    name: str
    findings: list[Finding]
    compared: dict[str, int] = field(default_factory=dict)
    """How many of each kind of thing the original has. Empty if the other side did not load."""
    imports_dagster: bool = False
    """Loading the second side imported Dagster."""
    files: frozenset[str] = frozenset()
    """The real path of each module that the original imported. Empty if it defines nothing."""
    rehearsed: Counter[str] = field(default_factory=Counter)
    """How many jobs were launched, triggers ticked and functions bound."""
    settings: Counter[str] = field(default_factory=Counter)
    """By aspect, how many definitions set it and were compared in it."""
    executed: Counter[str] = field(default_factory=Counter)
    """By kind, how many results of `--run` were compared."""


@dataclass(frozen=True)
class _CodeLocation:
    before: Side
    after: Side
    old: Snapshot
    new: Snapshot

    @property
    def folders(self) -> Folders:
        """A path that a project builds from its own place is the same if it is so in the copy."""
        roots = ([each.reference.root, *each.reference.root.parents] for each in (self.before, self.after))
        pairs = [(self.before.reference.workdir, self.after.reference.workdir), *zip(*roots, strict=False)]
        return [(str(old), str(new)) for old, new in pairs if old != new]


@dataclass(frozen=True)
class Verifier:
    scenario: Scenario | None = None
    run: RunOptions | None = None
    progress: Callable[[str], None] = lambda stage: None
    announce: Callable[[Sequence[str]], None] = lambda lines: None
    """Is told what `run` selects, before any of it runs."""
    now: datetime = field(default_factory=lambda: datetime.now(UTC))

    def verify(self, pairs: Sequence[tuple[Side, Side]]) -> list[Verification]:
        """Raises if an original does not load, as there is then nothing to compare with."""
        loaded = [self._load(*pair) for pair in pairs]
        failed = [each for each in loaded if isinstance(each, Verification)]
        locations = [each for each in loaded if isinstance(each, _CodeLocation)]
        orders = in_dependency_order([each.old.graph for each in locations])
        groups = [[locations[index] for index in order] for order in orders]
        verifications = list(map(self._compare, groups))
        if self.run and not failed:
            plans = iter(make_plans([each.old.graph for group in groups for each in group], self.run))
            planned = [[(each, next(plans)) for each in group] for group in groups]
            self.announce([line for group in planned for _, plan in group for line in plan.lines()])
            for group_plans, verification in zip(planned, verifications, strict=True):
                self._execute([each for each in group_plans if each[1]], verification)
        return [*verifications, *failed]

    def _load(self, before: Side, after: Side) -> _CodeLocation | Verification:
        name = str(before.reference)
        self.progress(f"Loading the original {name}")
        if isinstance(old := take_snapshot(before, self.now), Failure):
            raise RiversDagsterError(
                f"The original, {name}, does not load, so nothing can be verified.\n{old.message}"
            )
        self.progress(f"Rehearsing the port of {name}")
        if isinstance(new := take_snapshot(after, self.now), Failure):
            file = after.reference.file
            finding = DOES_NOT_LOAD.finding(new.message, Location(str(file), 1) if file else None)
            return Verification(name, [finding], files=_files(old))
        return _CodeLocation(before, after, old, new)

    def _compare(self, group: Sequence[_CodeLocation]) -> Verification:
        name = " + ".join(str(each.before.reference) for each in group)
        self.progress(f"Comparing {name}")
        result = Verification(
            name,
            *compare_locations([(each.old, each.new) for each in group], self.scenario, self.progress),
            any(each.new.imports_dagster for each in group),
            frozenset[str]().union(*(_files(each.old) for each in group)),
        )
        for location in group:
            self._compare_rehearsals(location, result)
        return result

    def _compare_rehearsals(self, location: _CodeLocation, result: Verification) -> None:
        old, new = location.old.rehearsal, location.new.rehearsal
        if error := old.error or new.error:
            side = "original" if old.error else "port"
            result.findings.append(NOT_REHEARSED.finding(f"The {side} could not be rehearsed. {error}"))
            return

        def again() -> Rehearsal:
            self.progress("Loading the original again, to tell what changes by itself")
            snapshot = take_snapshot(location.before, self.now)
            return snapshot.rehearsal if isinstance(snapshot, Snapshot) else old

        comparison = RehearsalComparison(old, new, location.old.graph, location.folders, again)
        result.findings += comparison.findings()
        result.rehearsed += new.done
        result.settings.update({str(aspect): count for aspect, count in comparison.compared.items() if count})

    def _execute(self, planned: Sequence[tuple[_CodeLocation, RunPlan]], result: Verification) -> None:
        with TemporaryDirectory(prefix="rivers-dagster-") as name:
            scratch = Path(name, "scratch")

            def run(stage: str, is_port: bool = False) -> list[Results]:
                """Each time in the same folder, emptied, so that the paths in metadata are the same."""
                self.progress(stage)
                shutil.rmtree(scratch, ignore_errors=True)
                scratch.mkdir()
                return [
                    execute(each.after if is_port else each.before, self.now, replace(plan, scratch=scratch))
                    for each, plan in planned
                ]

            before, after = run("Running the original"), run("Running the port", is_port=True)
            again = cache(lambda: run("Running the original again, to tell what changes by itself"))
            for index, (location, _) in enumerate(planned):
                comparison = ResultComparison(
                    (before[index], after[index]),
                    (location.old.rehearsal, location.new.rehearsal),
                    location.old.graph,
                    location.folders,
                    lambda index=index: again()[index],  # type: ignore[misc]
                )
                result.findings += comparison.findings()
                result.executed.update(f"{each.kind}s" for each in comparison.compared)
        if planned and not result.executed:
            message = "Nothing that --run selects gave a result. The warnings say why."
            result.findings.append(difference(NOTHING_RAN, "selection", message, None))


def _files(original: Snapshot) -> frozenset[str]:
    graph = original.graph
    return original.files if graph.assets or graph.jobs or graph.sensors else frozenset()


def unseen(definitions: Iterable[Definition], verifications: Sequence[Verification]) -> Iterator[Finding]:
    """A finding for each file with definitions that none of the verified code locations imports."""
    seen = frozenset[str]().union(*(each.files for each in verifications))
    names = ", ".join(each.name for each in verifications)
    for file, found in groupby((each for each in definitions if each.kind != "test"), lambda each: each.file):
        if os.path.realpath(file) not in seen:
            first, *others = found
            what = f"{first.name} and {len(others):,} more are" if others else f"{first.name} is"
            message = f"{what} ported and not verified, as loading {names} does not import this file."
            yield NOT_VERIFIED.finding(message, Location(file, first.line))
