"""`rivers-dagster dev`"""

from pathlib import Path

import click

from rivers_dagster.cli.output import say
from rivers_dagster.cli.parameters import TargetCommand, conditions_option


@click.command(cls=TargetCommand)
@click.option(
    "--port", "-p", type=click.IntRange(1, 65535), default=3000, show_default=True, help="On 127.0.0.1."
)
@click.option(
    "--home",
    type=click.Path(path_type=Path, file_okay=False),
    help="Where history and values are kept. Default: $DAGSTER_HOME, or .rivers-dagster/<module>.",
)
@conditions_option(
    help="Keep the behaviour of rivers' conditions, or use Dagster's presets.",
)
def dev(target: str, port: int, home: Path | None, conditions: str) -> None:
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
