"""`rivers-dagster migrate`"""

import gc
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from rivers_dagster.cli.commands.verify import PartitionOption, RunOption
from rivers_dagster.cli.output import FormatOption
from rivers_dagster.engine import Engine
from rivers_dagster.findings.formats import Format
from rivers_dagster.gc_utils import uncollected


class Conditions(StrEnum):
    EXACT = "exact"
    NATIVE = "native"


def register(app: typer.Typer) -> None:
    app.command()(migrate)


def migrate(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Files and folders, or - for standard input.")
    ],
    to: Annotated[Engine, typer.Option(help="The engine to port to.")] = Engine.RIVERS,
    diff: Annotated[bool, typer.Option("--diff", help="Print the changes as a patch.")] = False,
    write: Annotated[bool, typer.Option("--write", help="Change the files in place: all or none.")] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the whole tree, ported, to a new folder.")
    ] = None,
    conditions: Annotated[
        Conditions,
        typer.Option(help="exact keeps the source engine's behaviour; native writes the target's presets."),
    ] = Conditions.EXACT,
    native: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATTERN", help="Give only these assets rivers' own conditions. May be repeated."
        ),
    ] = None,
    select: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="Port only these assets, and bridge the rest. May be repeated."),
    ] = None,
    vendor: Annotated[
        bool,
        typer.Option("--vendor", help="Copy the helpers in use into the project, so it needs only rivers."),
    ] = False,
    verify: Annotated[
        bool, typer.Option("--verify", help="Import the original and its port, and compare them.")
    ] = False,
    scenario: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The scenario that --verify simulates.")
    ] = None,
    run: RunOption = None,
    partition: PartitionOption = None,
    allow_dirty: Annotated[
        bool, typer.Option("--allow-dirty", help="Let --write change files with uncommitted changes.")
    ] = False,
    stdin_filename: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The file that standard input stands for.")
    ] = None,
    output: FormatOption = Format.TEXT,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="List every definition, finding and note.")
    ] = False,
) -> None:
    """Port source code from Dagster to rivers, or back.

    With no flag, this changes nothing and reports what would be ported. Only --verify imports
    your code.

    \b
    Examples:
      rivers-dagster migrate my_project
      rivers-dagster migrate my_project --out ported --verify
      rivers-dagster migrate my_project --to dagster --diff
    """
    with uncollected():
        from rivers_codemods.migration import Options
        from rivers_dagster.cli import migrating

        gc.freeze()

    options = Options(select=tuple(select or ()), conditions=conditions.value, native=tuple(native or ()))
    migrating.run(
        migrating.Request(
            paths,
            to,
            options,
            diff,
            write,
            out,
            vendor,
            verify,
            scenario,
            run or [],
            partition,
            allow_dirty,
            stdin_filename,
            output,
            verbose,
        )
    )
