"""Compare the live sensor with Dagster on random projects and histories.

    python -m tests.parity.live.fuzz --pairs 5000

A pair is the condition of one asset or check, and one history. The conditions of a project share a history.
"""

import argparse
import gc
import sys
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count, pairwise

from tests.parity.harness import on_virtual_clock
from tests.parity.live import on_dagster, on_rivers
from tests.parity.live.cases import random_case


def play(case):
    return on_virtual_clock(on_rivers.play, case)


def compare(case, entries, counts):
    """The first difference, if there is one."""
    difference = on_dagster.first_difference(case, entries, counts)
    counts.update(projects=1, pairs=len(case.pairs), partitioned=sum(case.pairs), differing=bool(difference))
    return difference


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pairs", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=0, help="of the first project")
    options, counts = parser.parse_args(), Counter()
    gc.set_threshold(100_000)  # Dagster makes many short-lived objects
    with ThreadPoolExecutor(1) as pool:
        started = ((case, pool.submit(play, case)) for case in map(random_case, count(options.seed)))
        for (case, played), _ in pairwise(started):  # rivers plays the next case while Dagster has this one
            try:
                difference = compare(case, played.result(), counts)
            except Exception:
                difference = traceback.format_exc()
                counts["differing"] += 1
            if difference:
                print(f"seed {case.seed}, {difference}", flush=True)
            if counts["pairs"] >= options.pairs or counts["projects"] % 5 == 0:
                totals = ", ".join(f"{number:,} {name}" for name, number in counts.items())
                print(f"to seed {case.seed}: {totals}", flush=True)
            if counts["pairs"] >= options.pairs:
                break
    return int(counts["differing"] > 0)


if __name__ == "__main__":
    sys.exit(main())
