"""The conditions that a ported or adapted repository evaluates in its own sensors, with Dagster's meaning."""

import io
import pickle
from contextlib import suppress
from dataclasses import replace

from rivers_dagster.conditions import Condition, Op
from rivers_dagster.cron import CronError, rewrite
from rivers_dagster.engine import Engine
from rivers_dagster.engines.rivers.assembled import host_of
from rivers_dagster.engines.rivers.model import Repository
from rivers_dagster.graph import Asset, Graph, Schedule
from rivers_dagster.host.automation.scope import conditions_of
from rivers_dagster.lowering import lower_graph

_PACKAGE = __name__.partition(".")[0]


def exact_graph(repository: Repository) -> Graph | None:
    """Its assets, by Dagster key, and its automation sensors. None if it has no such condition."""
    conditions = getattr(host_of(repository), "conditions", None)
    if conditions is None:
        return None
    graph = conditions.as_evaluated()
    if not isinstance(graph, Graph):
        graph = _Unvendoring(graph).load()
    assert isinstance(graph, Graph)
    return graph if any(any(conditions_of(asset)) for asset in graph.assets.values()) else None


def with_dagster_meaning(graph: Graph, repository: Repository) -> Graph:
    """`graph` is what rivers sees, by Dagster key. With exact conditions, the result is a Dagster graph.

    Any of rivers' own conditions is translated for it, so that it keeps rivers' meaning.
    """
    if (exact := exact_graph(repository)) is None:
        return graph
    lowered = lower_graph(graph) if any(asset.condition for asset in graph.assets.values()) else {}

    def merged(seen: Asset) -> Asset:
        asset = replace(exact.assets.get(seen.key, seen), location=seen.location)
        if seen.condition is None:
            return asset
        tree = lowered[seen.key].tree if seen.key in lowered else None
        return replace(asset, condition=tree or Condition(Op.OPAQUE, name="of rivers' own"))

    return replace(
        graph,
        engine=Engine.DAGSTER,
        assets={key: merged(asset) for key, asset in graph.assets.items()},
        schedules=tuple(map(_in_dagster_dialect, graph.schedules)),
        sensors=(*graph.sensors, *exact.sensors),
    )


def _in_dagster_dialect(schedule: Schedule) -> Schedule:
    with suppress(CronError):
        return replace(
            schedule, crons=tuple(rewrite(cron, Engine.RIVERS, Engine.DAGSTER) for cron in schedule.crons)
        )
    return schedule


class _Unvendoring(pickle.Unpickler):
    """Copies a value whose classes are a vendored copy's into this package's."""

    def __init__(self, graph: object) -> None:
        super().__init__(io.BytesIO(pickle.dumps(graph)))
        self._vendored = type(graph).__module__.removesuffix(Graph.__module__.removeprefix(_PACKAGE))

    def find_class(self, module: str, name: str) -> object:
        is_copy = module.startswith(f"{self._vendored}.")
        return super().find_class(_PACKAGE + module.removeprefix(self._vendored) if is_copy else module, name)
