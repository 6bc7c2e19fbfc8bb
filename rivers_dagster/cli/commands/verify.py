"""`rivers-dagster verify`"""

from pathlib import Path
from typing import Annotated

import typer

from rivers_dagster.cli.output import FormatOption
from rivers_dagster.findings.formats import Format

_TARGET = "A folder, path/to/file.py[:name] or pkg.module[:name]."
RunOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="SELECTION",
        help="Really run these assets, schedules or sensors on both sides, with your resources, and compare "
        "the results. A name, a glob or a group. May be repeated.",
    ),
]
PartitionOption = Annotated[
    str | None, typer.Option(metavar="KEY", help="The partition for --run, in place of each asset's last.")
]


def register(app: typer.Typer) -> None:
    app.command()(verify)


def verify(
    before: Annotated[str, typer.Argument(metavar="BEFORE", help=f"The original. {_TARGET}")],
    after: Annotated[str, typer.Argument(metavar="AFTER", help=f"Its port. {_TARGET}")],
    scenario: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Simulate this scenario, in place of a warm and a cold week."),
    ] = None,
    run: RunOption = None,
    partition: PartitionOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Check that two projects define, launch and compute the same things.

    Each may belong to either engine. Both are imported. None of your functions runs, unless
    --run selects it.

    \b
    Examples:
      rivers-dagster verify my_project ported
      rivers-dagster verify my_project ported --run 'orders_*' --partition 2026-01-01
    """
    from rivers_dagster.cli import verifying

    verifying.run(before, after, verifying.Checks(scenario, run or (), partition), output)
