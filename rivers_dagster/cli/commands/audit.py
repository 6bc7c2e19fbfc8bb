"""`rivers-dagster audit`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from rivers_dagster.cli.output import FormatOption, TargetArgument
from rivers_dagster.findings.formats import Format


class Engines(StrEnum):
    DAGSTER = "dagster"
    RIVERS = "rivers"
    BOTH = "both"


def register(app: typer.Typer) -> None:
    app.command()(audit)


def audit(
    target: TargetArgument,
    engine: Annotated[
        Engines | None,
        typer.Option(
            case_sensitive=False, help="Whose meaning the conditions get. The default is the target's."
        ),
    ] = None,
    scenario: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Arrival times, run lengths and dates, in TOML.")
    ] = None,
    history: Annotated[
        str | None,
        typer.Option(
            metavar="PLACE",
            help="Show, replay and learn from real runs: a DAGSTER_HOME, or rivers' storage folder or URL.",
        ),
    ] = None,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the timeline as a page.")
    ] = None,
    fix: Annotated[bool, typer.Option("--fix", help="Write the fixes into the source.")] = False,
    diff: Annotated[bool, typer.Option("--diff", help="Print what --fix would write, as a patch.")] = False,
    allow_dirty: Annotated[
        bool, typer.Option("--allow-dirty", help="Let --fix change files with uncommitted changes.")
    ] = False,
    ignore: Annotated[
        list[str] | None,
        typer.Option(
            metavar="RULE[:ASSET]", help="Suppress a rule, or only for some assets. May be repeated."
        ),
    ] = None,
    select: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATTERN", help="Show these assets in the terminal's timeline. May be repeated."
        ),
    ] = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Show when each asset really runs, what is wrong with that, and the fix.

    This imports the target and simulates its conditions and schedules. It runs no asset.

    \b
    Examples:
      rivers-dagster audit my_project
      rivers-dagster audit my_project --scenario scenario.toml --engine both --html audit.html
      rivers-dagster audit my_project --ignore 'eager-storm:staging/*' --fix
    """
    from rivers_dagster.cli.auditing import Request, run

    run(
        Request(
            target,
            engine,
            scenario,
            history,
            html,
            fix,
            diff,
            allow_dirty,
            ignore or (),
            select or (),
            output,
        )
    )
