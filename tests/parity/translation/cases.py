"""Random rivers graphs and traces, for the translation to Dagster."""

import re
from dataclasses import dataclass, replace

from rivers_dagster.conditions import Condition, Op
from rivers_dagster.engine import Engine
from rivers_dagster.graph import Graph
from rivers_dagster.lowering import lower_graph
from tests.parity.harness import generators
from tests.parity.translation.pairs import compare

FAMILIES = ("time", "static", "dynamic", "multi", "mixed")


@dataclass(frozen=True)
class Case:
    graph: Graph
    trace: str
    reloads: tuple[Graph, ...]
    busy: bool

    def compare(self, translate=lower_graph):
        timing = {"start": generators.START, "every": generators.EVERY}
        return compare(
            self.graph, self.trace, reloads=self.reloads, busy=self.busy, translate=translate, **timing
        )


def random_case(rng, partitions=None, size=24, ticks=15):
    """Half of the traces keep clear of overlaps, ties and restarts, so that those can excuse nothing."""
    wild = rng.random() < 0.5
    multi = rng.random() < 0.25
    options = {"observed": rng.random() < 0.4, "multi": multi, "hops": rng.choice([1, 1, 2])}
    graph = _playable(generators.random_graph(rng, Engine.RIVERS, size, partitions=partitions, **options))
    trace = generators.random_trace(rng, graph, ticks, overlap=wild, ties=wild, restarts=wild)
    # Finishing "the runs with n3" would let one asset's mismatch change what happens to all the others.
    trace = re.sub(r"\b[dn] n\d+", "d", _in_few_runs(trace))
    reloads = []
    if "restart" in trace and rng.random() < 0.7:
        trace = trace.replace("restart", "reload", 1)
        reloads.append(_changed(rng, graph))
    return Case(graph, trace, tuple(reloads), busy=rng.random() < 0.75)


def _playable(graph):
    """A rivers multi-asset can always be subset."""
    assets = {
        key: replace(asset, condition=_guarded(asset), can_subset=asset.can_subset or bool(asset.siblings))
        for key, asset in graph.assets.items()
    }
    return replace(graph, assets=assets)


def _guarded(asset):
    """On partitions, guard as the presets do. Unguarded, a level starts hundreds of runs."""
    tree, running = asset.condition, Condition(Op.RUN_IN_PROGRESS)
    if not tree or not asset.partitions or tree.label:
        return tree
    kept = tree.children[:-1] if tree.op is Op.AND and tree.children[-1] == ~running else (tree,)
    return Condition(Op.AND, (*kept, ~(running | Condition(Op.BACKFILL_IN_PROGRESS))))


def _in_few_runs(trace):
    """Make the history of the assets with conditions in one run for each partition, which is far quicker."""
    history, _, rest = f"; {trace}".partition("; t;")
    steps, runs = [], {}
    for step in filter(None, history.split("; ")):
        if found := re.fullmatch(r"m (n\d+)(.*)", step):
            runs.setdefault(found[2], []).append(found[1])
        else:
            steps.append(step)
    return "; ".join(
        [*steps, *(f"m {','.join(keys)}{partition}" for partition, keys in runs.items()), f"t;{rest}"]
    )


def _changed(rng, graph):
    """New code for the assets with a version, and an edit to one condition."""
    edited = rng.choice(
        [key for key, asset in graph.assets.items() if asset.condition and not asset.siblings]
    )
    assets = {
        key: replace(each, code_version=each.code_version and "2") for key, each in graph.assets.items()
    }
    assets[edited] = replace(
        assets[edited], condition=assets[edited].condition & ~Condition(Op.EXECUTION_FAILED)
    )
    return replace(graph, assets=assets)
