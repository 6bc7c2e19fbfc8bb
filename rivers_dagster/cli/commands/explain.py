"""`rivers-dagster explain`"""

import os
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rivers_dagster.cli.output import stdout_to_stderr
from rivers_dagster.cli.parameters import TargetCommand, choice_option, folder_option, scenario_option
from rivers_dagster.engine import Engine
from rivers_dagster.errors import RiversDagsterError

if TYPE_CHECKING:
    from rivers_dagster.cadence.explanation import Explanation


class Output(StrEnum):
    TEXT = "text"
    JSON = "json"


@click.command(cls=TargetCommand)
@click.argument("asset")
@click.option(
    "--at",
    metavar="TIME",
    help="A date and time, or a time on the second simulated day. UTC unless it has an offset.",
)
@click.option(
    "--surreal-endpoint", "endpoint", metavar="URL", help="Read this live store, and simulate nothing."
)
@folder_option("--storage-path", help="Likewise, an embedded store that no daemon has open.")
@click.option("--code-location-id", metavar="ID", help="The rivers code location in that store.")
@choice_option("--engine", of=Engine, help="Whose meaning the condition gets. The default is the target's.")
@scenario_option
@choice_option("--format", "output", of=Output, default=Output.TEXT, help="How to print the tree.")
def explain(
    target: str,
    asset: str,
    at: str | None,
    endpoint: str | None,
    storage_path: Path | None,
    code_location_id: str | None,
    engine: Engine | None,
    scenario: Path | None,
    output: Output,
) -> None:
    """Show why an asset is or is not requested at a moment.

    ASSET is its name, such as raw/orders.

    Prints each node of its condition with its value on the first evaluation at or after TIME, and the parent
    that holds it back. With a store, the values are those of the automation sensor's next tick.

    \b
    Examples:
      rivers-dagster explain my_project pubmed_postgres --at 04:00
      rivers-dagster explain my_project pubmed_postgres --at 2026-01-06T04:00 --scenario scenario.toml
      rivers-dagster explain my_project pubmed_postgres --surreal-endpoint ws://db:8000
    """
    import json
    from dataclasses import asdict

    from rivers_dagster.cadence.explanation import explain_simulated, format_text
    from rivers_dagster.engines.read import read_graph
    from rivers_dagster.simulation import read_scenario

    if [bool(at), bool(endpoint), bool(storage_path)].count(True) != 1:
        raise RiversDagsterError("Give one of --at, to simulate, --surreal-endpoint and --storage-path.")
    with stdout_to_stderr():
        if at:
            given, graph = read_scenario(scenario), read_graph(target)
            explanation = explain_simulated(graph, asset, at, given, engine or graph.engine)
        else:
            explanation = _live(target, asset, endpoint, storage_path, code_location_id)
    if output is Output.JSON:
        print(
            json.dumps(
                asdict(explanation) | {"at": explanation.at.isoformat().replace("+00:00", "Z")}, indent=2
            )
        )
    else:
        print(format_text(explanation), end="")


def _live(
    target: str, asset: str, endpoint: str | None, path: Path | None, location: str | None
) -> "Explanation":
    given = {"RIVERS_CODE_LOCATION_ID": location, "RIVERS_SURREAL_ENDPOINT": endpoint}
    os.environ.setdefault("RUST_LOG", "off")
    os.environ.update({name: value for name, value in given.items() if value})

    import warnings

    from rivers_dagster.cadence.live_explanation import explain_live
    from rivers_dagster.engines.rivers.destination import connect, open_embedded
    from rivers_dagster.engines.targets import load

    loaded = load(target)
    repository = loaded.value
    if loaded.engine is Engine.DAGSTER:
        from rivers_dagster.in_rivers import DiffersOnRivers, from_dagster

        with warnings.catch_warnings(action="ignore", category=DiffersOnRivers):
            repository = from_dagster(loaded)
    store = connect(endpoint) if endpoint else path and open_embedded(path, create=False)
    if not store:
        raise RiversDagsterError(f"There is no rivers store in {path}.")
    return explain_live(repository, store.storage, asset)
