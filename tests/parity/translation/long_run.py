"""The long parity run from rivers to Dagster: python -m tests.parity.translation.long_run [--pairs 2000]

Exits 1 if a pair differs and no situation that its translation reported is the cause.
"""

import argparse
import os
import random
import sys
from collections import Counter
from contextlib import suppress

from rivers_dagster.conditions.spelling import describe
from rivers_dagster.engine import Engine
from tests.parity.translation.cases import FAMILIES, random_case


def case_of(seed):
    """Every other graph has partitions, and in those three assets in four: over a third of all pairs."""
    family = None if seed % 2 else FAMILIES[seed // 2 % len(FAMILIES)]
    return random_case(random.Random(f"rivers/{seed}"), family)


def play(seed):
    case = case_of(seed)
    pairs = case.compare()
    for pair in pairs:
        if pair.is_fault:
            tree = case.graph.assets[pair.asset].condition
            print(f"FAULT seed {seed}: {tree and describe(tree, Engine.RIVERS)}\n  {pair}", flush=True)
    return pairs


def run(wanted, seed):
    """Ctrl-C ends the run early, with the pairs so far."""
    pairs = []
    with suppress(KeyboardInterrupt):
        while len(pairs) < wanted:
            pairs += play(seed)
            print(f"seed {seed}: {len(pairs)} pairs", file=sys.stderr, flush=True)
            seed += 1
    return pairs


def report(pairs):
    for name, partitioned in (("unpartitioned", False), ("partitioned", True)):
        group = [pair for pair in pairs if pair.partitioned == partitioned]
        excused = [pair for pair in group if pair.excuses]
        print(
            f"  {name}: {len(group)} pairs, {sum(any(pair.source) for pair in group)} with a request, "
            f"{sum(len(tick) for pair in group for tick in pair.source)} requests, "
            f"{len(excused)} excused ({len(excused) / max(len(group), 1):.1%}), "
            f"{sum(pair.is_fault for pair in group)} faults"
        )
        for excuse, number in Counter(each for pair in excused for each in pair.excuses).most_common():
            print(f"    {number:4} {excuse}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0, help="of the first graph")
    options = parser.parse_args()
    os.environ["TZ"] = "UTC"  # As for the rivers daemon of the harness.
    pairs = run(options.pairs, options.seed)
    report(pairs)
    return int(any(pair.is_fault for pair in pairs))


if __name__ == "__main__":
    sys.exit(main())
