"""`rivers-dagster explain`"""

import os
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rivers_dagster.cli.output import TargetArgument, stdout_to_stderr
from rivers_dagster.engine import Engine
from rivers_dagster.errors import RiversDagsterError

if TYPE_CHECKING:
    from rivers_dagster.cadence.explanation import Explanation


class Output(StrEnum):
    TEXT = "text"
    JSON = "json"


def register(app: typer.Typer) -> None:
    app.command()(explain)


def explain(
    target: TargetArgument,
    asset: Annotated[str, typer.Argument(metavar="ASSET", help="The asset's name, such as raw/orders.")],
    at: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help="A date and time, or a time on the second simulated day. UTC unless it has an offset.",
        ),
    ] = None,
    endpoint: Annotated[
        str | None,
        typer.Option("--surreal-endpoint", metavar="URL", help="Read this live store, and simulate nothing."),
    ] = None,
    storage_path: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Likewise, an embedded store that no daemon has open.")
    ] = None,
    code_location_id: Annotated[
        str | None, typer.Option(metavar="ID", help="The rivers code location in that store.")
    ] = None,
    engine: Annotated[
        Engine | None,
        typer.Option(
            case_sensitive=False, help="Whose meaning the condition gets. The default is the target's."
        ),
    ] = None,
    scenario: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Arrival times, run lengths and dates, in TOML.")
    ] = None,
    output: Annotated[Output, typer.Option("--format", help="How to print the tree.")] = Output.TEXT,
) -> None:
    """Show why an asset is or is not requested at a moment.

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
