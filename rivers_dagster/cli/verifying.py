"""What `verify` and `migrate --verify` share: pairing the code locations, and saying what was compared."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NoReturn

from rivers_codemods.files.discovery import discover, top_package
from rivers_codemods.files.source import MAX_BYTES
from rivers_codemods.project_files import VARIABLES, entry_of
from rivers_codemods.runner import Plan, Progress
from rivers_dagster.cli.inventory import counted
from rivers_dagster.cli.output import say
from rivers_dagster.cli.progress import progress_bar
from rivers_dagster.cli.verdict import verdict
from rivers_dagster.engine import Engine
from rivers_dagster.engines.references import Reference, resolve
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.findings import Finding, Report, Severity
from rivers_dagster.findings.formats import Format, printable, render
from rivers_dagster.simulation import read_scenario
from rivers_dagster.verification import RunOptions, Side, Verification, Verifier, unseen
from rivers_dagster.verification.differences import Acceptances
from rivers_dagster.verification.execution.comparison import DIFFERS as RESULT_DIFFERS
from rivers_dagster.verification.locating import locate


@dataclass(frozen=True, slots=True)
class Outcome:
    verifications: list[Verification]
    left_out: Sequence[Finding] = ()
    """One for each file that a migration changes and no code location imports."""
    unused: Sequence[Finding] = ()
    """One for each accepted difference that was not found."""

    @property
    def findings(self) -> list[Finding]:
        differences = (finding for each in self.verifications for finding in each.findings)
        return [*map(_from_here, (*differences, *self.unused)), *self.left_out]

    @property
    def loads(self) -> bool:
        return all(each.compared for each in self.verifications)

    def summary(self) -> list[str]:
        lines = [line for each in self.verifications for line in verdict(each)]
        if number := len(self.left_out):
            lines.append(f"That leaves out {counted(number, 'ported files')}, which nothing there imports.")
        return lines

    def as_json(self) -> list[dict[str, object]]:
        return [
            {
                "target": each.name,
                "same": not any(finding.severity is Severity.ERROR for finding in each.findings),
                "compared": each.compared,
                "rehearsed": dict(each.rehearsed),
                "settings": dict(each.settings),
                "executed": dict(each.executed),
                "imports_dagster": each.imports_dagster,
            }
            for each in self.verifications
        ]


@dataclass(frozen=True, slots=True)
class Checks:
    """The options that `verify` and `migrate --verify` share."""

    scenario: Path | None = None
    run: Sequence[str] = ()
    partition: str | None = None


def run(before: str, after: str, checks: Checks, output: Format) -> NoReturn:
    with progress_bar() as progress:
        outcome = _verify_all(_pairs(before, after), checks, progress)
    if not outcome.loads:
        reasons = [each.findings[0].message for each in outcome.verifications if not each.compared]
        raise RiversDagsterError("\n".join([f"{after} does not load, so it cannot be verified.", *reasons]))
    report = Report(outcome.findings, extra={"verified": outcome.as_json()})
    text = render(report, output)
    summary = "".join(f"{printable(line)}\n" for line in outcome.summary())
    if output is Format.TEXT:
        text = "\n".join(filter(None, (text, summary)))
    else:
        sys.stderr.write(summary)
    sys.stdout.write(text)
    sys.exit(int(report.has_errors))


def verify_plan(plan: Plan, paths: Sequence[Path], to: Engine, checks: Checks, progress: Progress) -> Outcome:
    """Compare the project with what it would be after the changes, which need not have been written."""
    overlay = {os.path.realpath(change.path): change.after for change in plan.changes}
    names = {**dict.fromkeys(plan.renamed.values(), VARIABLES[to]), **plan.beside}
    pairs = []
    for reference in dict.fromkeys(each for path in paths for each in _locations(path)):
        ported = replace(reference, attribute=names.get(reference.attribute or "", reference.attribute))
        if reference.autoload and any(change.before is None for change in plan.changes):
            ported = entry_of(reference)
        pairs.append((Side(reference), Side(ported, overlay)))
    changed = {str(change.path) for change in plan.changes if change.before is not None}
    definitions = [each for each in plan.definitions if each.file in changed]
    outcome = _verify_all(pairs, checks, progress)
    return replace(outcome, left_out=list(unseen(definitions, outcome.verifications)))


def _verify_all(pairs: Sequence[tuple[Side, Side]], checks: Checks, progress: Progress) -> Outcome:
    if checks.partition and not checks.run:
        raise RiversDagsterError("--partition is for --run. Add that option.")
    acceptances = Acceptances.near(side.reference.root for pair in pairs for side in reversed(pair))
    verifications = Verifier(
        read_scenario(checks.scenario) if checks.scenario else None,
        RunOptions(checks.run, checks.partition) if checks.run else None,
        lambda stage: progress(stage, 0, None),
        _announce,
    ).verify(pairs)
    if not any(each.files for each in verifications):
        names = ", ".join(each.name for each in verifications)
        raise RiversDagsterError(f"There is no asset, job or sensor in {names}, so nothing can be verified.")
    for each in (each for each in verifications if each.compared):
        each.findings = list(map(acceptances.applied, each.findings))
    found = (finding for each in verifications for finding in each.findings)
    # Whether a result differs depends on what was selected.
    return Outcome(verifications, unused=acceptances.unused(found, unchecked=[RESULT_DIFFERS.id]))


def _announce(lines: Sequence[str]) -> None:
    say("Running these on the original and on its port, with the project's own resources:")
    say("\n".join(f"  {line}" for line in lines))


def _sources(path: Path) -> dict[Path, bytes]:
    files = discover([path]).ending(".py")
    return {file: file.read_bytes() for file in files if file.stat().st_size <= MAX_BYTES}


def _locations(path: Path) -> list[Reference]:
    """The code locations in `path`, or else those of the package that it is a part of."""
    package = top_package(path.resolve().parent)
    sources = _sources(path)
    if found := locate(path, sources) or (package and locate(package, _sources(package))):
        return found
    # Dagster takes a lone module of assets as a code location too.
    loose = [file for file, raw in sources.items() if path.is_file() or b"dagster" in raw or b"rivers" in raw]
    if len(loose) == 1:
        return [resolve(loose[0])]
    raise RiversDagsterError(
        f"No module in {path} builds Dagster Definitions or a rivers CodeRepository at its top level. "
        "Name the two targets yourself: rivers-dagster verify path/to/before.py:name path/to/after.py:name"
    )


def _pairs(before: str, after: str) -> list[tuple[Side, Side]]:
    old, new = (
        _locations(Path(each)) if Path(each).is_dir() else [resolve(each)] for each in (before, after)
    )
    if len(old) == len(new) == 1:
        return [(Side(old[0]), _in_place_of(old[0], Path(before), new[0], Path(after)))]
    ported = {_place(reference, after): reference for reference in new}
    if ported.keys() != {_place(reference, before) for reference in old}:
        raise RiversDagsterError(
            f"{before} holds {', '.join(map(str, old))}, and {after} holds {', '.join(map(str, new))}. "
            "Verify one pair at a time, naming each side's file."
        )
    return [
        (Side(each), _in_place_of(each, Path(before), ported[_place(each, before)], Path(after)))
        for each in old
    ]


def _place(reference: Reference, given: str | Path) -> str:
    return (
        os.path.relpath(reference.file.resolve(), Path(given).resolve())
        if reference.file
        else reference.module
    )


def _in_place_of(old: Reference, before: Path, new: Reference, after: Path) -> Side:
    """A package that was ported into a folder of another name still imports itself by the old one."""
    is_copy = before.is_dir() and after.is_dir() and _place(old, before) == _place(new, after)
    if not is_copy or old.module == new.module:
        return Side(new)
    overlay = {str(before.resolve() / file.relative_to(after)): raw for file, raw in _sources(after).items()}
    return Side(replace(old, attribute=new.attribute), overlay)


def _from_here(finding: Finding) -> Finding:
    if finding.file and Path(finding.file).is_relative_to(Path.cwd()):
        return replace(finding, file=os.path.relpath(finding.file))
    return finding
