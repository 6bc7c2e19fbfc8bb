"""One directed trace, and the small graphs that most of them use."""

from collections.abc import Callable
from dataclasses import dataclass

from rivers_dagster.conditions import DagsterCondition as D
from rivers_dagster.conditions import RiversCondition as R
from tests.parity.harness import asset, graph
from tests.parity.harness.trace import START

HOURLY = "0 * * * *"


@dataclass(frozen=True)
class Row:
    name: str
    assets: Callable
    """From an engine's condition builder to the assets."""
    trace: str
    rivers: str | None
    dagster: str | None
    """What each engine plays, or None if it cannot say this."""
    edited: Callable | None = None
    """The assets after `reload`."""
    busy: bool = False
    start: str = START

    def play(self, player, engine):
        builder = R if engine == "rivers" else D
        first, *reloads = (graph(engine, *each(builder)) for each in (self.assets, self.edited) if each)
        options = {"busy": self.busy} if engine == "rivers" else {}
        return player(first, self.trace, reloads=reloads, start=self.start, **options)


def alone(condition, **fields):
    """The asset `a`, and an unrelated `z`."""
    return lambda C: [asset("z"), asset("a", "", condition(C), **fields)]


def below(condition, **fields):
    """`b` below `a`, and an unrelated `z`."""
    return lambda C: [asset("z"), asset("a"), asset("b", "a", condition(C), **fields)]


def below_two(condition):
    return lambda C: [asset("a"), asset("b"), asset("c", "a b", condition(C))]


def probing(probes, **fields):
    """`b` below `a`, with probes only."""
    return lambda C: [asset("a"), asset("b", "a", None, probes(C), **fields)]


def on(key, condition):
    return condition.on_selected(key) if isinstance(condition, R) else D.asset_matches(key, condition)
