"""Compare the simulator with each real engine on random conditions and traces.

    python -m tests.parity.simulator_fuzz --pairs 2000

A pair is one asset's condition and one trace. The assets of a graph share a trace.
"""

import argparse
import random
import sys
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from rivers_dagster.conditions.spelling import describe
from rivers_dagster.engine import Engine
from rivers_dagster.graph import Graph
from tests.parity.harness import Played, generators, play, play_simulator

SIZE = 8
_PARTITIONS = [None, "time", None, "static", None, "multi", None, "dynamic", None, "time", None]


class Case(NamedTuple):
    graph: Graph
    trace: str
    reloads: list[Graph]

    def play(self, player):
        return player(
            self.graph, self.trace, reloads=self.reloads, start=generators.START, every=generators.EVERY
        )


def random_case(engine, seed):
    rng = random.Random(seed)
    partitions = _PARTITIONS[seed % len(_PARTITIONS)]
    shape = {"observed": rng.random() < 0.3, "multi": rng.random() < 0.3, "hops": rng.choice([1, 1, 2])}
    if seed % 4 == 3:
        partitions, shape["wide"] = rng.choice([None, "mixed", "mixed", "multi"]), True
    graph = generators.random_graph(rng, engine, SIZE, partitions=partitions, **shape)
    trace = generators.random_trace(rng, graph).replace("restart", "reload", 1)
    versioned = [each for each in graph.assets.values() if each.code_version and not each.siblings]
    edited = {each.key: replace(each, code_version="2") for each in versioned[::2]}
    return Case(graph, trace, [replace(graph, assets={**graph.assets, **edited})])


def mismatches(case, real: Played, simulated: Played):
    """A description of each asset whose requests differ, the earliest difference first."""
    found = []
    for key in case.graph.order:
        ticks = enumerate(zip(real.of(key), simulated.of(key), strict=True))
        if difference := next(((tick, *both) for tick, both in ticks if both[0] != both[1]), None):
            tick, theirs, ours = difference
            tree = case.graph.assets[key].condition
            text = f"{key}, tick {tick}: real {sorted(theirs)}, simulated {sorted(ours)}"
            found.append((tick, f"{text}\n  {tree and describe(tree, case.graph.engine)}"))
    return [text for _, text in sorted(found, key=lambda each: each[0])]


def compare(engine, seeds):
    counts = Counter()
    for seed in seeds:
        case = random_case(engine, seed)
        real = case.play(play)
        found = mismatches(case, real, case.play(play_simulator))
        if found:
            print(f"{engine.display}, seed {seed}: {found[0]}", flush=True)
        automated = [each for each in case.graph.assets.values() if each.condition]
        counts["pairs"] += len(automated)
        counts["partitioned"] += sum(each.partitions is not None for each in automated)
        counts["requests"] += sum(map(len, real.requests))
        counts["mismatches"] += len(found)
        yield counts


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pairs", type=int, default=2000, help="for each engine")
    parser.add_argument("--engine", type=Engine, choices=Engine, action="append")
    parser.add_argument("--seed", type=int, default=0, help="of the first graph")
    options = parser.parse_args()
    failed = False
    for engine in options.engine or Engine:
        totals = compare(engine, range(options.seed, sys.maxsize))
        counts = next(each for each in totals if each["pairs"] >= options.pairs)
        print(f"{engine.display}:", ", ".join(f"{count:,} {name}" for name, count in counts.items()))
        failed |= counts["mismatches"] > 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
