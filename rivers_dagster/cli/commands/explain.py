"""`rivers-dagster explain`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from rivers_dagster.cli.output import TargetArgument, stdout_to_stderr
from rivers_dagster.engine import Engine


class Output(StrEnum):
    TEXT = "text"
    JSON = "json"


def register(app: typer.Typer) -> None:
    app.command()(explain)


def explain(
    target: TargetArgument,
    asset: Annotated[str, typer.Argument(metavar="ASSET", help="The asset's name, such as raw/orders.")],
    at: Annotated[
        str,
        typer.Option(
            metavar="TIME",
            help="A date and time, or a time on the second simulated day. UTC unless it has an offset.",
        ),
    ],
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
    that holds it back.

    \b
    Examples:
      rivers-dagster explain my_project pubmed_postgres --at 04:00
      rivers-dagster explain my_project pubmed_postgres --at 2026-01-06T04:00 --scenario scenario.toml
    """
    import json
    from dataclasses import asdict

    from rivers_dagster.cadence.explanation import account, as_text
    from rivers_dagster.engines.read import read_graph
    from rivers_dagster.simulation import read_scenario

    given = read_scenario(scenario)
    with stdout_to_stderr():
        graph = read_graph(target)
    told = account(graph, asset, at, given, engine or graph.engine)
    if output is Output.JSON:
        print(json.dumps(asdict(told) | {"at": told.at.isoformat().replace("+00:00", "Z")}, indent=2))
    else:
        print(as_text(told), end="")
