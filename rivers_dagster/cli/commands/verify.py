"""`rivers-dagster verify`"""

from collections.abc import Sequence
from pathlib import Path

import click

from rivers_dagster.cli.parameters import (
    TARGET_FORMS,
    file_option,
    format_option,
    partition_option,
    run_option,
)
from rivers_dagster.findings.formats import Format


@click.command(epilog=f"BEFORE is the original and AFTER its port: {TARGET_FORMS}.")
@click.argument("before")
@click.argument("after")
@file_option("--scenario", help="Simulate this scenario, in place of a warm and a cold week.")
@run_option
@partition_option
@format_option
def verify(
    before: str, after: str, scenario: Path | None, run: Sequence[str], partition: str | None, output: Format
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

    verifying.run(before, after, verifying.Checks(scenario, run, partition), output)
