"""A short slice of `python -m tests.parity.live.fuzz`."""

from collections import Counter

import pytest

from tests.parity.live import log, on_dagster
from tests.parity.live.cases import random_case
from tests.parity.live.fuzz import compare


@pytest.mark.parametrize("seed", range(5))
def test_the_sensor_requests_the_runs_that_dagster_requests(seed):
    counts = Counter()
    assert compare(seed, counts) is None
    assert counts["ticks"] and counts["runs"]


def test_a_run_that_dagster_does_not_request_is_a_difference():
    entries = [log.Loaded(1.8e9, 0), log.Ticked(1.8e9, [(log.Request(("a",), (), ()), "run")])]
    assert "assets=('a',)" in on_dagster.first_difference(random_case(0), entries, Counter())
