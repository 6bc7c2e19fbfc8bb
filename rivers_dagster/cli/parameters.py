"""The arguments and options that several commands take."""

from collections.abc import Callable
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import click

from rivers_dagster.findings.formats import Format

Command = TypeVar("Command", bound=Callable[..., Any])

PATH = click.Path(path_type=Path, readable=False, allow_dash=True)
TARGET_FORMS = "pkg.module[:name], path/to/file.py[:name] or a project folder"


def choice_option(
    *names: str, of: type[StrEnum], default: StrEnum | None = None, **more: Any
) -> Callable[[Command], Command]:
    """The command is given the member."""
    return click.option(
        *names,
        type=click.Choice([member.value for member in of], case_sensitive=False),
        default=default and default.value,
        show_default=True,
        callback=lambda _context, _option, value: value and of(value),
        **more,
    )


flag = partial(click.option, is_flag=True)
file_option = partial(click.option, type=PATH, metavar="FILE")
folder_option = partial(click.option, type=PATH, metavar="DIR")

conditions_option = partial(
    click.option, "--conditions", type=click.Choice(["exact", "native"]), default="exact", show_default=True
)
scenario_option = file_option("--scenario", help="Arrival times, run lengths and dates, in TOML.")
run_option = click.option(
    "--run",
    multiple=True,
    metavar="SELECTION",
    help="Really run these assets, schedules or sensors on both sides, with your resources, and compare "
    "the results. A name, a glob or a group. May be repeated.",
)
partition_option = click.option(
    "--partition", metavar="KEY", help="The partition for --run, in place of each asset's last."
)


def format_option(command: Command) -> Command:
    text = "How to print the findings."
    return choice_option("--format", "output", of=Format, default=Format.TEXT, help=text)(command)


class TargetCommand(click.Command):
    """One whose first argument names the definitions."""

    def __init__(self, *given: Any, **more: Any) -> None:
        super().__init__(*given, **more)
        self.params.insert(0, click.Argument(["target"]))
        self.epilog = f"TARGET is {TARGET_FORMS}."
