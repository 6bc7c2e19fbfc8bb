"""A short slice of `python -m tests.parity.live.fuzz`."""

from collections import Counter

import pytest

from tests.libraries import IS_DAGSTER_1_12

if IS_DAGSTER_1_12:
    pytest.skip("The sensor follows the backfill daemon of 1.13.", allow_module_level=True)

from tests.parity.live import log, on_dagster
from tests.parity.live.cases import random_case
from tests.parity.live.fuzz import compare, play


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 6, 20])
def test_the_sensor_requests_the_runs_that_dagster_requests(seed):
    case, counts = random_case(seed, size=8), Counter()
    assert compare(case, play(case), counts) is None
    assert counts["ticks"] and counts["runs"]


def test_a_run_that_dagster_does_not_request_is_a_difference():
    entries = [log.Loaded(1.8e9, 0), log.Ticked(1.8e9, [(log.Request(("a",), (), ()), "run")])]
    assert "assets=('a',)" in on_dagster.first_difference(random_case(0), entries, Counter())
