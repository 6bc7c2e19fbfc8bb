"""`rivers-dagster carry-state`: a Dagster instance's state into rivers' storage."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from rivers_dagster.cli.output import finish, say, stdout_to_stderr
from rivers_dagster.cli.parameters import TargetCommand, flag, folder_option, format_option
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.findings import Report
from rivers_dagster.findings.formats import Format


@click.command("carry-state", cls=TargetCommand)
@folder_option(
    "--dagster-home", envvar="DAGSTER_HOME", show_envvar=True, help="The instance. It is only read."
)
@folder_option(
    "--storage-path", help="An embedded store. Never give it to `rivers dev`, which deletes it on exit."
)
@click.option(
    "--surreal-endpoint",
    "--endpoint",
    "endpoint",
    metavar="URL",
    help="rivers' SurrealDB server. By default RIVERS_SURREAL_ENDPOINT.",
)
@click.option(
    "--code-location-id",
    envvar="RIVERS_CODE_LOCATION_ID",
    show_envvar=True,
    metavar="ID",
    help="The rivers code location to fill.",
)
@click.option("--location", metavar="NAME", help="The Dagster code location whose sensors to read.")
@flag("--every-data-version", "every_version", help="Keep the data version of every partition. Slow.")
@flag("--dry-run", help="Say what would be written.")
@format_option
def carry_state(
    target: str,
    dagster_home: Path | None,
    storage_path: Path | None,
    endpoint: str | None,
    code_location_id: str | None,
    location: str | None,
    every_version: bool,
    dry_run: bool,
    output: Format,
) -> None:
    """Carry partitions, data versions, staleness, cursors and run keys from Dagster into rivers.

    TARGET is the Dagster definitions or the rivers repository. Stop both engines' daemons first.
    It is safe to run again, and goes on where it was interrupted.

    Example: rivers-dagster carry-state pipeline.py --dagster-home ~/dagster --surreal-endpoint ws://db:8000
    """
    if dagster_home is None:
        raise RiversDagsterError("Name the Dagster instance with --dagster-home, or set DAGSTER_HOME.")
    if storage_path and endpoint:
        raise RiversDagsterError("Give --storage-path or --surreal-endpoint, not both.")
    endpoint = endpoint or (None if storage_path else os.environ.get("RIVERS_SURREAL_ENDPOINT"))
    if not (storage_path or endpoint or dry_run):
        raise RiversDagsterError("Name rivers' storage with --surreal-endpoint or --storage-path.")
    # rivers reads both when it is imported. It would log each of the runs that record the state.
    os.environ.setdefault("RUST_LOG", "off")
    if code_location_id:
        os.environ["RIVERS_CODE_LOCATION_ID"] = code_location_id

    from rivers_dagster.engines.dagster.instance_state import InstanceState
    from rivers_dagster.engines.dagster.instances import read_only
    from rivers_dagster.engines.rivers.destination import connect, open_embedded
    from rivers_dagster.in_rivers.carry import Carry
    from rivers_dagster.in_rivers.carry.project import read_project

    with stdout_to_stderr(), read_only(dagster_home) as instance:
        project = read_project(target)
        if storage_path:
            to = open_embedded(storage_path, create=not dry_run)
        else:
            to = connect(endpoint) if endpoint else None
        say(f"Reading {dagster_home}")
        source = InstanceState(instance)
        carry = Carry(
            project, source, to.storage if to else None, location=location, every_version=every_version
        )
        if to and not dry_run:
            with _progress(carry.size) as advance:
                carry.write(to, advance)
    if output is Format.TEXT:
        print(_summary(carry.counts, dry_run), end="\n" if carry.findings else "")
    if storage_path and not dry_run:
        say(f"Never run `rivers dev` on {storage_path}: it deletes its --storage-path when it exits.")
    if endpoint and not code_location_id:
        say("This is the code location 'default'. A deployed one has its own: give --code-location-id.")
    finish(Report(carry.findings, extra={"dry_run": dry_run, "carried": carry.counts}), output)


@contextmanager
def _progress(total: int) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(
        *columns,
        console=Console(stderr=True),
        redirect_stdout=False,
        redirect_stderr=False,
        disable=not total,
        refresh_per_second=2,
    )
    with bar:
        task = bar.add_task("Writing", total=total)
        yield lambda amount: bar.advance(task, amount)


def _summary(counts: dict[str, int], dry_run: bool) -> str:
    if not any(counts.values()):
        return "Nothing to carry: rivers has all that Dagster knows of this target.\n"
    rows = "".join(f"{count:>10,}  {name.replace('_', ' ')}\n" for name, count in counts.items())
    return f"{'Would carry' if dry_run else 'Carried'}:\n{rows}"
