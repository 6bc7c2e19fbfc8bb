"""`rivers-dagster migrate`"""

import gc
from pathlib import Path
from typing import Any

import click

from rivers_dagster.cli.parameters import (
    PATH,
    choice_option,
    conditions_option,
    file_option,
    flag,
    folder_option,
    format_option,
    partition_option,
    run_option,
)
from rivers_dagster.engine import Engine
from rivers_dagster.gc_utils import uncollected


@click.command()
@click.argument("paths", nargs=-1, required=True, type=PATH, metavar="PATH...")
@choice_option("--to", of=Engine, default=Engine.RIVERS, help="The engine to port to.")
@flag("--diff", help="Print the changes as a patch.")
@flag("--write", help="Change the files in place: all or none.")
@folder_option("--out", help="Write the whole tree, ported, to a new folder.")
@conditions_option(
    help="exact keeps the source engine's behaviour; native writes the target's presets.",
)
@click.option(
    "--native",
    multiple=True,
    metavar="PATTERN",
    help="Give only these assets rivers' own conditions. May be repeated.",
)
@click.option(
    "--select",
    multiple=True,
    metavar="PATTERN",
    help="Port only these assets, and bridge the rest. May be repeated.",
)
@flag("--vendor", help="Copy the helpers in use into the project, so it needs only rivers.")
@flag("--verify", help="Import the original and its port, and compare them.")
@file_option("--scenario", help="The scenario that --verify simulates.")
@run_option
@partition_option
@flag("--allow-dirty", help="Let --write change files with uncommitted changes.")
@file_option("--stdin-filename", help="The file that standard input stands for.")
@format_option
@flag("--verbose", "-v", help="List every definition, finding and note.")
def migrate(
    paths: tuple[Path, ...], conditions: str, native: tuple[str, ...], select: tuple[str, ...], **given: Any
) -> None:
    """Port source code from Dagster to rivers, or back.

    Each PATH is a file or a folder, or - for standard input. With no flag, this changes nothing and
    reports what would be ported. Only --verify imports your code.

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

    options = Options(select=select, conditions=conditions, native=native)
    migrating.run(migrating.Request(list(paths), options=options, **given))
