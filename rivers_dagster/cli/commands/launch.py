"""`rivers-dagster launch`: convert, check and write launch documents and run config."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rivers_dagster.cli.output import FormatOption, TargetArgument, finish, say, stdout_to_stderr
from rivers_dagster.engine import Engine
from rivers_dagster.findings import Report
from rivers_dagster.findings.formats import Format, render

if TYPE_CHECKING:
    from rivers_dagster.launch.parsing import Text
    from rivers_dagster.launch.surface import Surface


class Syntax(StrEnum):
    JSON = "json"
    YAML = "yaml"


File = Annotated[str, typer.Argument(metavar="[FILE]", help="JSON or YAML. Standard input if absent or -.")]
Select = Annotated[
    list[str] | None, typer.Option("--select", "-s", metavar="NAME", help="An asset to launch. Repeatable.")
]
Job = Annotated[str | None, typer.Option(metavar="NAME", help="The job to launch.")]
Action = Annotated[str | None, typer.Option(metavar="VERB", help="The rivers action to launch.")]


def register(app: typer.Typer) -> None:
    launch = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
    for command in (convert, check, schema, template):
        launch.command()(command)
    app.add_typer(
        launch,
        name="launch",
        help="Convert, check and write launch documents and run config.\n\n"
        "Example: rivers-dagster launch convert pipeline.py launch.yaml",
    )


def convert(
    target: TargetArgument,
    file: File = "-",
    to: Annotated[Engine | None, typer.Option(help="By default, the engine that FILE is not for.")] = None,
    syntax: Annotated[Syntax | None, typer.Option("--format", help="By default, that of FILE.")] = None,
    changed_only: Annotated[
        bool, typer.Option("--changed-only", help="Leave out a document's values that equal the template's.")
    ] = False,
    job: Job = None,
    action: Action = None,
) -> None:
    """Turn a launch document into Dagster run config, or run config into a launch document.

    Example: rivers-dagster launch convert pipeline.py launch.yaml > run_config.yaml
    """
    from rivers_dagster.launch import conversion, editing
    from rivers_dagster.launch.parsing import Unreadable

    text = _read(file)
    try:
        value = text.parse()
    except Unreadable as error:
        say(render(Report([text.unreadable(error)]), Format.TEXT).rstrip())
        raise typer.Exit(1) from None
    with stdout_to_stderr():
        surface, _ = _load(target, None, job, action)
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
        raise typer.Exit(1)
    _write(converted.result, syntax or (Syntax.JSON if text.is_json else Syntax.YAML))


def check(
    target: TargetArgument,
    file: File = "-",
    select: Select = None,
    job: Job = None,
    action: Action = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Check a launch document or run config as a launch would, validators included.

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


def schema(
    target: TargetArgument,
    select: Select = None,
    job: Job = None,
    action: Action = None,
    syntax: Annotated[Syntax, typer.Option("--format")] = Syntax.JSON,
) -> None:
    """Print the JSON Schema of the launch document, for an editor to complete and check with.

    Example: rivers-dagster launch schema pipeline.py > launch.schema.json
    """
    from rivers_dagster.launch import editing

    with stdout_to_stderr():
        result = editing.schema(*_load(target, select, job, action))
    _write(result, syntax)


def template(
    target: TargetArgument,
    select: Select = None,
    job: Job = None,
    action: Action = None,
    syntax: Annotated[Syntax, typer.Option("--format")] = Syntax.JSON,
) -> None:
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
        return Text.read("<stdin>", typer.get_binary_stream("stdin"))
    with Path(file).open("rb") as stream:
        return Text.read(file, stream)


def _load(
    target: str, select: list[str] | None, job: str | None, action: str | None
) -> tuple["Surface", list[str] | None]:
    from rivers_dagster.launch.conversion import surface_of

    surface = surface_of(target, job, action)
    return surface, surface.selection(select, job)


def _write(value: Any, syntax: Syntax) -> None:
    from rivers_dagster.launch.writing import as_json, as_yaml

    typer.echo((as_json if syntax is Syntax.JSON else as_yaml)(value).encode(), nl=False)
