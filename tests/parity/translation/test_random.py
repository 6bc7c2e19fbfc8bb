"""A short seeded slice of the long run from rivers to Dagster, and the mutants that it must reject."""

import random

import pytest

from tests.parity.translation.cases import FAMILIES, random_case
from tests.parity.translation.mutants import by_name, never_fires

each_kind = pytest.mark.parametrize("partitions", [None, *FAMILIES])


def case(partitions, seed="slice"):
    return random_case(
        random.Random(f"{seed}/{partitions}"), partitions, size=6 if partitions else 24, ticks=13
    )


@each_kind
def test_every_mismatch_is_caused_by_a_reported_situation(partitions):
    assert [str(pair) for pair in case(partitions).compare() if pair.is_fault] == []


@each_kind
def test_no_situation_excuses_a_translator_that_never_fires(partitions):
    pairs = [pair for pair in case(partitions, "2").compare(never_fires) if pair.differs_at is not None]
    assert any(pair.partitioned == bool(partitions) for pair in pairs)
    assert [str(pair) for pair in pairs if pair.excuses] == []


def test_random_traces_reject_a_translator_that_maps_by_name():
    cases = (random_case(random.Random(seed), size=16, ticks=12) for seed in range(5))
    assert any(pair.is_fault for case in cases for pair in case.compare(by_name))
