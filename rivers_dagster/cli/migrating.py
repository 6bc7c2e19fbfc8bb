"""What `migrate` does with its options."""

import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from rivers_codemods.dependencies import update_dependencies
from rivers_codemods.files.change import Change, unified_diff
from rivers_codemods.files.discovery import Discovered, discover
from rivers_codemods.files.source import MAX_BYTES, Source
from rivers_codemods.files.tree import link_source_package, require_free, write_tree
from rivers_codemods.files.writing import interrupted, undo, write_changes
from rivers_codemods.migration import Options
from rivers_codemods.runner import Plan, plan_files, plan_source
from rivers_dagster.cli.inventory import counted
from rivers_dagster.cli.migration_report import text_report, verdict_lines
from rivers_dagster.cli.output import say
from rivers_dagster.cli.progress import progress_bar
from rivers_dagster.engine import Engine
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.findings import Report
from rivers_dagster.findings.formats import Format, printable, render

if TYPE_CHECKING:
    from rivers_dagster.cli.verifying import Outcome


@dataclass(frozen=True, slots=True)
class Request:
    paths: list[Path]
    to: Engine
    options: Options
    diff: bool
    write: bool
    out: Path | None
    vendor: bool
    verify: bool
    scenario: Path | None
    run: Sequence[str]
    partition: str | None
    allow_dirty: bool
    stdin_filename: Path | None
    output: Format
    verbose: bool

    @property
    def is_stdin(self) -> bool:
        return Path("-") in self.paths


def run(request: Request) -> NoReturn:
    _check(request)
    if request.is_stdin:
        _from_stdin(request)
    if request.out:
        require_free(request.out, request.paths)
    found = _discover(request)
    outcome = None
    with progress_bar() as progress:
        plan = plan_files(found, request.to, request.options, progress)
        if request.vendor:
            from rivers_codemods.vendor import vendor

            vendor(plan, request.paths)
        update_dependencies(plan, found, request.to)
        if request.write and not request.allow_dirty:
            from rivers_codemods.files.git import require_committed

            require_committed(change.path for change in plan.changes)
        if request.verify:
            from rivers_dagster.cli.verifying import Checks, verify_plan

            checks = Checks(request.scenario, request.run, request.partition)
            outcome = verify_plan(plan, request.paths, request.to, checks, progress)
    closing = _deliver(request, plan, outcome)
    patch = _patch(plan.changes) if request.diff else None
    _report(request, plan, outcome, closing, ("diff", patch) if patch is not None else None)


def _check(request: Request) -> None:
    refusals = {
        "Choose one of --diff, --write and --out.": request.diff + request.write + bool(request.out) > 1,
        "--scenario is for --verify. Add that flag.": request.scenario and not request.verify,
        "--run is for --verify. Add that flag.": (request.run or request.partition) and not request.verify,
        "--vendor is for ports to rivers.": request.vendor and request.to is Engine.DAGSTER,
        "--select is for ports to rivers.": request.options.select and request.to is Engine.DAGSTER,
        "--stdin-filename needs - as the path.": request.stdin_filename and not request.is_stdin,
        "Standard input is one file. It goes with no other path, nor with --out, --vendor or --verify.": (
            request.is_stdin and (len(request.paths) > 1 or request.out or request.vendor or request.verify)
        ),
    }
    for message, applies in refusals.items():
        if applies:
            raise RiversDagsterError(message)


def _discover(request: Request) -> Discovered:
    found = discover(request.paths)
    if found.journals and not request.write:
        raise RiversDagsterError(interrupted(found.journals[0]))
    if found.journals:
        for journal in {journal.resolve() for journal in found.journals}:
            undo(journal)
            say(f"Put back the files of a write that was cut short in {journal.parent}.")
        found = discover(request.paths)
    if not found.ending(".py") and not found.findings:
        places = ", ".join(map(str, request.paths))
        raise RiversDagsterError(f"There is no Python file in {places}, other than any that git ignores.")
    return found


def _from_stdin(request: Request) -> NoReturn:
    source = Source.decode(request.stdin_filename or Path("stdin.py"), sys.stdin.buffer.read(MAX_BYTES + 1))
    plan = plan_source(source, request.to, request.options)
    result = None
    if request.diff:
        result = "diff", _patch(plan.changes)
    elif request.write or request.output in (Format.TEXT, Format.JSON):
        result = "source", plan.changes[0].after if plan.changes else source.raw
    _report(request, plan, None, "", result)


def _patch(changes: list[Change]) -> bytes:
    """Paths are given from the working folder where they can be, so that the patch applies there."""
    here = Path.cwd()
    return unified_diff(
        Change(each.path.relative_to(here), each.before, each.after)
        if each.path.is_relative_to(here)
        else each
        for each in changes
    )


def _deliver(request: Request, plan: Plan, outcome: "Outcome | None") -> str:
    """Write what was asked for. Returns what was done, and the next step."""
    files = counted(len(plan.changes), "files")
    if not plan.changes and plan.causes and not plan.has_earlier_port:
        return (
            "No file was changed. To run the project on rivers as it is, put "
            '`repo = from_dagster("your.definitions:defs")` in a new module: see docs/from-dagster.md.'
        )
    if request.out:
        write_tree(request.paths, plan.changes, request.out)
        if request.to is Engine.RIVERS:
            link_source_package(request.out)
        return f"Wrote {request.out}, with {files} changed. {_next_step(request)}"
    if not plan.changes:
        return "There is nothing to change."
    if not request.write:
        review = "" if request.diff else "review them with --diff, then "
        return f"{files} would change. Next: {review}apply them with --write --verify."
    if outcome and not outcome.loads:
        return "No file was written, because the port does not load. Use --out DIR to look at it."
    write_changes(plan.changes)
    return f"Changed {files}. {_next_step(request)}"


def _next_step(request: Request) -> str:
    command = "rivers dev" if request.to is Engine.RIVERS else "dagster dev"
    return f"Next: install the dependencies, run the tests, and start `{command}`."


def _report(
    request: Request, plan: Plan, outcome: "Outcome | None", closing: str, result: tuple[str, bytes] | None
) -> NoReturn:
    """A patch or a ported file has stdout to itself, except in JSON, where it is one more key."""
    extra: dict[str, object] = {
        "changed": [str(change.path) for change in plan.changes],
        "causes": [asdict(cause) for cause in plan.causes],
        "still_importing": [str(path) for path in plan.still_importing],
    }
    if outcome:
        extra["verified"] = outcome.as_json()
    if result and request.output is Format.JSON:
        extra[result[0]] = result[1].decode(errors="backslashreplace")
        result = None
    report = Report([*plan.findings, *(outcome.findings if outcome else ())], plan.definitions, extra=extra)
    ending = [*(outcome.summary() if outcome else ()), closing]
    if request.output is Format.TEXT:
        text = text_report(plan, request.to, report.findings, ending, request.verbose)
    else:
        text = render(report, request.output)
        say("\n".join(filter(None, (*verdict_lines(plan, request.to), *ending))))
    if result:
        _write_source(result[1])
    (sys.stderr if result else sys.stdout).write(text)
    sys.exit(int(report.has_errors))


def _write_source(content: bytes) -> None:
    if sys.stdout.isatty():
        for line in (
            content.decode(errors="backslashreplace").replace("\r\n", "\n").removesuffix("\n").split("\n")
        ):
            print("\t".join(map(printable, line.split("\t"))))
    else:
        sys.stdout.buffer.write(content)
    sys.stdout.flush()
