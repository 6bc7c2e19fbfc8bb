"""`rivers-dagster launch`: convert, check and write launch documents and run config."""

import sys
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rivers_dagster.cli.output import finish, say, stdout_to_stderr
from rivers_dagster.cli.parameters import TargetCommand, choice_option, flag, format_option
from rivers_dagster.engine import Engine
from rivers_dagster.findings import Report
from rivers_dagster.findings.formats import Format, render

if TYPE_CHECKING:
    from rivers_dagster.launch.parsing import Text
    from rivers_dagster.launch.surface import Surface


class Syntax(StrEnum):
    JSON = "json"
    YAML = "yaml"


_file = click.argument("file", default="-")
_select = click.option(
    "--select", "-s", multiple=True, metavar="NAME", help="An asset to launch. Repeatable."
)
_job = click.option("--job", metavar="NAME", help="The job to launch.")
_action = click.option("--action", metavar="VERB", help="The rivers action to launch.")
_syntax = choice_option("--format", "syntax", of=Syntax, default=Syntax.JSON)


@click.group()
def launch() -> None:
    """Convert, check and write launch documents and run config.

    Example: rivers-dagster launch convert pipeline.py launch.yaml
    """


@launch.command(cls=TargetCommand)
@_file
@choice_option("--to", of=Engine, help="By default, the engine that FILE is not for.")
@choice_option("--format", "syntax", of=Syntax, help="By default, that of FILE.")
@flag("--changed-only", help="Leave out a document's values that equal the template's.")
@_job
@_action
def convert(
    target: str,
    file: str,
    to: Engine | None,
    syntax: Syntax | None,
    changed_only: bool,
    job: str | None,
    action: str | None,
) -> None:
    """Turn a launch document into Dagster run config, or run config into a launch document.

    FILE is JSON or YAML. Without it, or with -, standard input is read.

    Example: rivers-dagster launch convert pipeline.py launch.yaml > run_config.yaml
    """
    from rivers_dagster.launch import conversion, editing
    from rivers_dagster.launch.parsing import Unreadable

    text = _read(file)
    try:
        value = text.parse()
    except Unreadable as error:
        say(render(Report([text.unreadable(error)]), Format.TEXT).rstrip())
        sys.exit(1)
    with stdout_to_stderr():
        surface, _ = _load(target, (), job, action)
        if (to or editing.engine_of(value).other) is Engine.RIVERS:
            converted = conversion.to_document(surface, value)
        else:
            converted = conversion.to_run_config(
                surface, editing.changes(surface, value) if changed_only else value
            )
    report = Report([text.finding(problem) for problem in converted.problems])
    if report.findings:
        say(render(report, Format.TEXT).rstrip())
    if report.has_errors:
        sys.exit(1)
    _write(converted.result, syntax or (Syntax.JSON if text.is_json else Syntax.YAML))


@launch.command(cls=TargetCommand)
@_file
@_select
@_job
@_action
@format_option
def check(
    target: str, file: str, select: Sequence[str], job: str | None, action: str | None, output: Format
) -> None:
    """Check a launch document or run config as a launch would, validators included.

    FILE is JSON or YAML. Without it, or with -, standard input is read.

    Example: rivers-dagster launch check pipeline.py launch.yaml --select filtered_data
    """
    from rivers_dagster.launch.editing import review
    from rivers_dagster.launch.parsing import Unreadable

    text = _read(file)
    try:
        value = text.parse()
    except Unreadable as error:
        finish(Report([text.unreadable(error)]), output)
    with stdout_to_stderr():
        surface, selection = _load(target, select, job, action)
        findings = [text.finding(problem) for problem in review(surface, value, selection)]
    if not findings:
        say(f"{text.name} is fit to launch.")
    finish(Report(sorted(findings, key=lambda finding: (finding.line, finding.column))), output)


@launch.command(cls=TargetCommand)
@_select
@_job
@_action
@_syntax
def schema(target: str, select: Sequence[str], job: str | None, action: str | None, syntax: Syntax) -> None:
    """Print the JSON Schema of the launch document, for an editor to complete and check with.

    Example: rivers-dagster launch schema pipeline.py > launch.schema.json
    """
    from rivers_dagster.launch import editing

    with stdout_to_stderr():
        result = editing.schema(*_load(target, select, job, action))
    _write(result, syntax)


@launch.command(cls=TargetCommand)
@_select
@_job
@_action
@_syntax
def template(target: str, select: Sequence[str], job: str | None, action: str | None, syntax: Syntax) -> None:
    """Print the launch document filled with today's values, and list what is required and not set.

    Example: rivers-dagster launch template pipeline.py --format yaml > launch.yaml
    """
    from rivers_dagster.launch import editing
    from rivers_dagster.launch.problems import dotted

    with stdout_to_stderr():
        surface, selection = _load(target, select, job, action)
        result, unset = editing.template(surface, selection), list(editing.unset_fields(surface, selection))
    _write(result, syntax)
    if unset:
        say("Required, not set:")
    for path, is_refused in unset:
        say(f"  {dotted(path)}{'' if is_refused else '  (unless the run gets it from its environment)'}")


def _read(file: str) -> "Text":
    from rivers_dagster.launch.parsing import Text

    if file == "-":
        return Text.read("<stdin>", sys.stdin.buffer)
    with Path(file).open("rb") as stream:
        return Text.read(file, stream)


def _load(
    target: str, select: Sequence[str], job: str | None, action: str | None
) -> tuple["Surface", list[str] | None]:
    from rivers_dagster.launch.conversion import surface_of

    surface = surface_of(target, job, action)
    return surface, surface.selection(list(select) or None, job)


def _write(value: Any, syntax: Syntax) -> None:
    from rivers_dagster.launch.writing import as_json, as_yaml

    click.echo((as_json if syntax is Syntax.JSON else as_yaml)(value).encode(), nl=False)
