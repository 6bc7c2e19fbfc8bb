"""One trace, played tick by tick on the real rivers daemon or on Dagster's evaluator.

    eager = graph("rivers", asset("a"), asset("b", "a", RiversCondition.eager()))
    assert str(play_rivers(eager, "m a,b; t; m a; t; d; t; t")) == ". b . zz"

`trace` has the language, and `generators` makes random graphs and traces.
"""

import logging

from tests.parity.harness import playing
from tests.parity.harness.forking import on_virtual_clock
from tests.parity.harness.graphs import asset, daily, graph, hourly
from tests.parity.harness.playing import Played, Tick
from tests.parity.harness.trace import EVERY, START, moment, parse

__all__ = [
    "Played",
    "Tick",
    "asset",
    "daily",
    "graph",
    "hourly",
    "on_virtual_clock",
    "play",
    "play_dagster",
    "play_rivers",
    "play_simulator",
]


def play(graph, trace, **options):
    """Play on the real engine that `graph` is written for."""
    return (play_rivers if graph.engine == "rivers" else play_dagster)(graph, trace, **options)


def play_rivers(source, trace, *, reloads=(), auto=False, busy=False, start=START, every=EVERY):
    """`source` is a `Graph`, or a function that returns a repository. Each `reload` takes one of `reloads`.

    With `auto`, requested runs finish right after their tick. With `busy`, no tick is skipped as idle.
    """
    steps = parse(trace, start, every)
    return on_virtual_clock(_play_rivers_here, [source, *reloads], steps, moment(start), auto, busy)


def _play_rivers_here(*args):
    from tests.parity.harness.rivers_player import play_here

    return play_here(*args)


def play_dagster(source, trace, *, reloads=(), auto=False, start=START, every=EVERY):
    """`source` is a `Graph` or `Definitions`. No asset body runs."""
    import dagster as dg

    from tests.parity.harness.dagster_player import DagsterPlayer

    logging.disable(logging.INFO)  # once rivers is imported, the root logger prints every evaluation
    try:
        with dg.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}) as instance:
            player = DagsterPlayer(instance, moment(start))
            return playing.play(player, parse(trace, start, every), [source, *reloads], auto)
    finally:
        logging.disable(logging.NOTSET)


def play_simulator(graph, trace, *, reloads=(), auto=False, busy=False, start=START, every=EVERY):
    """Play on the simulator's model of `graph.engine`. It does not report which ticks rivers skips."""
    from tests.parity.harness.simulator_player import SimulatorPlayer

    steps = parse(trace, start, every)
    player = SimulatorPlayer(graph.engine, steps, moment(start), busy)
    return playing.play(player, steps, [graph, *reloads], auto)
