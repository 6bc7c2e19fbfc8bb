"""Each named situation: the translation reports it, the trace shows it, and the two engines do differ."""

from functools import cache

import pytest

from tests.parity.translation.detectors import DETECTORS
from tests.parity.translation.examples import EXAMPLES
from tests.parity.translation.pairs import spelled

EACH = pytest.mark.parametrize("number", range(len(EXAMPLES)), ids=[each.situation.id for each in EXAMPLES])


@cache
def pair_of(number):
    return EXAMPLES[number].pair()


@EACH
@pytest.mark.xfail(
    strict=True, raises=AssertionError, reason="a named situation, which the translation reports"
)
def test_the_translation_requests_what_its_source_does(number):
    assert pair_of(number).differs_at is None


@EACH
def test_the_mismatch_is_reported_detected_and_as_documented(number):
    example, pair = EXAMPLES[number], pair_of(number)
    assert example.situation.id in pair.excuses
    assert (spelled(pair.source), spelled(pair.target)) == (example.source, example.target)


def test_every_situation_that_can_excuse_a_mismatch_has_a_strict_xfail():
    assert {example.situation for example in EXAMPLES} == DETECTORS.keys()
