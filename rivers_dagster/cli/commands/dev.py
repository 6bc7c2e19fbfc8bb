"""`rivers-dagster dev`"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from rivers_dagster.cli.output import TargetArgument, say


def register(app: typer.Typer) -> None:
    app.command()(dev)


def dev(
    target: TargetArgument,
    port: Annotated[int, typer.Option("--port", "-p", min=1, max=65535, help="On 127.0.0.1.")] = 3000,
    home: Annotated[
        Path | None,
        typer.Option(
            file_okay=False,
            help="Where history and values are kept. Default: $DAGSTER_HOME, or .rivers-dagster/<module>.",
        ),
    ] = None,
    conditions: Annotated[
        Literal["exact", "native"],
        typer.Option(help="Keep the behaviour of rivers' conditions, or use Dagster's presets."),
    ] = "exact",
) -> None:
    """Open a rivers repository in the Dagster UI, with its automation, schedules and sensors running.

    Example: rivers-dagster dev pipeline:repo
    """
    import warnings

    from rivers_dagster.engines.references import resolve
    from rivers_dagster.in_dagster.dev import HOST, prepare, serve
    from rivers_dagster.lowering import Mode

    reference = resolve(target)
    with warnings.catch_warnings(record=True) as caught:
        environment = prepare(reference, home, port, Mode(conditions))
    for warning in caught:
        say(f"warning: {warning.message}")
    folder = environment["DAGSTER_HOME"]
    say(f"Starting the Dagster UI for {reference} at http://{HOST}:{port}. History is kept in {folder}.")
    serve(port, environment)
