"""Compare the live sensor with Dagster on random projects and histories.

    python -m tests.parity.live.fuzz --pairs 5000

A pair is the condition of one asset or check, and one history. The conditions of a project share a history.
"""

import argparse
import sys
from collections import Counter
from itertools import count

from tests.parity.harness import on_virtual_clock
from tests.parity.live import on_dagster, on_rivers
from tests.parity.live.cases import random_case


def compare(seed, counts):
    """The first difference, if there is one."""
    case = random_case(seed)
    difference = on_dagster.first_difference(case, on_virtual_clock(on_rivers.play, case), counts)
    counts.update(projects=1, pairs=len(case.pairs), partitioned=sum(case.pairs), differing=bool(difference))
    return difference


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pairs", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=0, help="of the first project")
    options, counts = parser.parse_args(), Counter()
    for seed in count(options.seed):
        if difference := compare(seed, counts):
            print(f"seed {seed}, {difference}", flush=True)
        if counts["pairs"] >= options.pairs or counts["projects"] % 10 == 0:
            print(f"to seed {seed}:", ", ".join(f"{n:,} {name}" for name, n in counts.items()), flush=True)
        if counts["pairs"] >= options.pairs:
            break
    return int(counts["differing"] > 0)


if __name__ == "__main__":
    sys.exit(main())
