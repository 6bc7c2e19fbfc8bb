"""The search for a fix, on graphs with many tangled problems."""

import random

import pytest

from rivers_dagster.cadence import examine
from tests.cadence.support import HALF_PAST, D, R, asset, at, found, gate, graph, scenario, scheduled, waiting


def tangle(seed):
    chance, assets, given, schedules = random.Random(seed), [], {}, {}
    C = chance.choice([D, D, R])
    for number in range(chance.randint(3, 8)):
        key, parents = f"n{number}", chance.sample(sorted(given), min(number, chance.randint(0, 3)))
        cron = at(chance.randint(0, 8), chance.choice([0, 30]))
        below = [waiting(cron, C), gate(cron, C), C.eager()] if parents else []
        condition = chance.choice([None, C.on_cron(cron), *below])
        given[key] = {"takes": chance.choice(["1m", "1m", "1m", "70m", "3h"])}
        if condition is None and chance.random() < 0.5:
            schedules[f"s{number}"] = (cron, key)
        elif condition is None:
            given[key]["arrives"] = HALF_PAST
        assets.append(asset(key, " ".join(parents), condition))
    return scheduled(graph("dagster" if C is D else "rivers", *assets), **schedules), scenario(given, days=4)


@pytest.mark.parametrize("seed", range(60))
def test_a_fix_does_what_it_says_and_leaves_nothing_to_fix(seed):
    tangled, given = tangle(seed)
    first = examine(tangled, given)
    second = examine(first.fix.remedy.apply(tangled), given)

    assert not second.fix.remedy
    serious = [finding for finding in second.findings if finding.severity != "info"]
    assert first.fix.by_problem.keys().isdisjoint(found(serious))
