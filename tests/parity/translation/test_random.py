"""A short seeded slice of the long run."""

import random

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from rivers_dagster.engine import Engine
from tests.parity.translation.by_name import by_name
from tests.parity.translation.cases import FAMILIES, random_case


@pytest.mark.parametrize("engine", Engine)
@pytest.mark.parametrize("partitions", [None, *FAMILIES])
# Each example plays both engines, which is too slow for shrinking.
@settings(max_examples=1, phases=[Phase.generate])
@given(rng=st.randoms(use_true_random=True))
def test_every_mismatch_is_in_a_reported_situation(engine, partitions, rng):
    case = random_case(rng, engine, partitions, size=6 if partitions else 24, ticks=13)
    assert [str(pair) for pair in case.compare() if pair.is_fault] == []


@pytest.mark.parametrize("engine", Engine)
def test_random_traces_reject_a_translator_that_maps_by_name(engine):
    cases = (random_case(random.Random(seed), engine, size=16, ticks=12) for seed in range(5))
    assert any(pair.is_fault for case in cases for pair in case.compare(by_name))
