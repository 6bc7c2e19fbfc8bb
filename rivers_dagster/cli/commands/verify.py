"""`rivers-dagster verify`"""

from pathlib import Path
from typing import Annotated

import typer

from rivers_dagster.cli.output import FormatOption
from rivers_dagster.findings.formats import Format

_TARGET = "A folder, path/to/file.py[:name] or pkg.module[:name]."


def register(app: typer.Typer) -> None:
    app.command()(verify)


def verify(
    before: Annotated[str, typer.Argument(metavar="BEFORE", help=f"The original. {_TARGET}")],
    after: Annotated[str, typer.Argument(metavar="AFTER", help=f"Its port. {_TARGET}")],
    scenario: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Simulate this scenario, in place of a warm and a cold week."),
    ] = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Check that two projects define the same things and run at the same times.

    Each may belong to either engine. Both are imported, and no asset is run.

    \b
    Example:
      rivers-dagster verify my_project ported
    """
    from rivers_dagster.cli import verifying

    verifying.run(before, after, scenario, output)
