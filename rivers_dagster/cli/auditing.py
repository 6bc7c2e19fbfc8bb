"""What `rivers-dagster audit` does with its options."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from rivers_dagster.cadence import Audit, examine, terminal
from rivers_dagster.cadence.suppression import matching
from rivers_dagster.cadence.wording import count, listed
from rivers_dagster.cli.output import finish, say, stdout_to_stderr
from rivers_dagster.engines.history import read_history
from rivers_dagster.engines.read import read_graph
from rivers_dagster.engines.references import resolve_workspace
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.findings import Report
from rivers_dagster.findings.formats import Format
from rivers_dagster.graph import Graph
from rivers_dagster.simulation import read_scenario

if TYPE_CHECKING:
    from rivers_dagster.cli.fixing import Edited


@dataclass(frozen=True)
class Request:
    target: str
    engine: str | None
    scenario: Path | None
    history: str | None
    html: Path | None
    fix: bool
    diff: bool
    allow_dirty: bool
    ignore: Sequence[str]
    select: Sequence[str]
    output: Format


def run(request: Request) -> NoReturn:
    _check(request)
    scenario, reference = read_scenario(request.scenario), resolve_workspace(request.target)

    def audit_of(graph: Graph) -> Audit:
        return examine(graph, scenario, request.engine, ignore=request.ignore, history=history)

    with stdout_to_stderr():
        graph = read_graph(reference)
        selected = {key for pattern in request.select for key in matching(pattern, graph.assets)}
        history = read_history(request.history, graph) if request.history else None
        audit, edited = audit_of(graph), None
        if request.fix or request.diff:
            from rivers_dagster.cli.fixing import edit

            edited = edit(reference, audit, audit_of)
        if edited and request.fix and edited.changes:
            _write(edited, request.allow_dirty)
            # The history was made by the old conditions, so it is still compared with those.
            audit = replace(audit_of(edited.graph), history=audit.history)
        if audit.fix.remedy and not (request.diff and request.html is None):
            from rivers_dagster.cli.fixing import source_edits

            audit = replace(audit, edits=source_edits(reference, audit))
    if request.html:
        from rivers_dagster.cadence.page import page

        request.html.write_text(page(audit, str(reference)), "utf-8", "replace")
        say(f"Wrote {request.html}")
    if edited:
        _say_what_was_left(edited, audit)
    if edited and request.diff:
        from rivers_codemods.files.change import unified_diff

        sys.stdout.buffer.write(unified_diff(edited.changes))
        sys.exit(int(Report(audit.findings).has_errors))
    _report(audit, request, selected, edited)


def _check(request: Request) -> None:
    if request.fix and request.diff:
        raise RiversDagsterError("--diff shows what --fix would write. Give one of them.")
    html = request.html
    if html and (html.is_dir() or not html.parent.is_dir()):
        raise RiversDagsterError(f"--html needs a file name in a folder that exists, unlike {html}.")
    if html and html.exists() and html.suffix.lower() not in (".html", ".htm") and html.is_file():
        raise RiversDagsterError(f"--html would write over {html}, which is not an HTML file.")


def _write(edited: "Edited", allow_dirty: bool) -> None:
    from rivers_codemods.files.git import require_committed
    from rivers_codemods.files.writing import write_changes

    if not allow_dirty:
        require_committed(change.path for change in edited.changes)
    write_changes(edited.changes)
    say(f"Fixed {listed(edited.names)} in {listed([str(change.path) for change in edited.changes])}.")


def _say_what_was_left(edited: "Edited", audit: Audit) -> None:
    for sentence in edited.left:
        say(sentence)
    if audit.graph.engine not in audit.studies:
        say(f"Nothing was fixed: the source is for {audit.graph.engine.display}, which was not audited.")
    elif not edited.changes and not edited.left:
        say("No finding has a fix to apply.")


def _report(audit: Audit, request: Request, selected: set[str], edited: "Edited | None") -> NoReturn:
    if request.output is Format.JSON:
        requests = {engine.value: dict(each.timeline.requests) for engine, each in audit.studies.items()}
        extra: dict[str, object] = {"assumptions": audit.assumptions, "possible": audit.doubts}
        extra |= {"fixed": edited.names, "not_fixed": edited.left} if edited else {}
        extra |= {"history": audit.history.as_json()} if audit.history else {}
        finish(Report(audit.findings, requests=requests, extra=extra), request.output)
    report = Report(audit.findings)
    if request.output is not Format.TEXT:
        finish(report, request.output)
    fixable = len(audit.fix.by_problem) if not edited else 0
    hint = f" --fix removes {count(fixable, 'finding')}, and --diff shows how." if fixable else ""
    sections = (terminal.history(audit, selected), terminal.notes(audit), terminal.findings(audit))
    print(terminal.timeline(audit, selected), f"{''.join(sections)}{terminal.summary(audit)}{hint}", sep="\n")
    sys.exit(int(report.has_errors))
