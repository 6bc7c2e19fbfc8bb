"""`rivers-dagster audit`"""

from enum import StrEnum
from typing import Any

import click

from rivers_dagster.cli.parameters import (
    TargetCommand,
    choice_option,
    file_option,
    flag,
    format_option,
    scenario_option,
)


class Engines(StrEnum):
    DAGSTER = "dagster"
    RIVERS = "rivers"
    BOTH = "both"


@click.command(cls=TargetCommand)
@choice_option("--engine", of=Engines, help="Whose meaning the conditions get. The default is the target's.")
@scenario_option
@click.option(
    "--history",
    metavar="PLACE",
    help="Show, replay and learn from real runs: a DAGSTER_HOME, or rivers' storage folder or URL.",
)
@file_option("--html", help="Also write the timeline as a page.")
@flag("--fix", help="Write the fixes into the source.")
@flag("--diff", help="Print what --fix would write, as a patch.")
@flag("--allow-dirty", help="Let --fix change files with uncommitted changes.")
@click.option(
    "--ignore",
    multiple=True,
    metavar="RULE[:ASSET]",
    help="Suppress a rule, or only for some assets. May be repeated.",
)
@click.option(
    "--select",
    multiple=True,
    metavar="PATTERN",
    help="Show these assets in the terminal's timeline. May be repeated.",
)
@format_option
def audit(**given: Any) -> None:
    """Show when each asset really runs, what is wrong with that, and the fix.

    This imports the target and simulates its conditions and schedules. It runs no asset.

    \b
    Examples:
      rivers-dagster audit my_project
      rivers-dagster audit my_project --scenario scenario.toml --engine both --html audit.html
      rivers-dagster audit my_project --ignore 'eager-storm:staging/*' --fix
    """
    from rivers_dagster.cli.auditing import Request, run

    run(Request(**given))
