"""Each named situation: the translation reports it, the trace shows it, and the two engines do differ."""

from functools import cache

import pytest

from rivers_dagster.lowering import situations
from tests.parity.translation.detectors import DETECTORS
from tests.parity.translation.examples import EXAMPLES
from tests.parity.translation.pairs import Source, spelled

EACH = pytest.mark.parametrize("number", range(len(EXAMPLES)), ids=[each.situation.id for each in EXAMPLES])


_MONTHS = "; ".join(f"t@2026-0{month}-01T00:01" for month in range(2, 6))
OUTSIDE = {
    situations.IDLE_TICK: ("m a,b; t; m a; t", "b"),
    situations.BACKFILL: ("m b #p; t; t", "b#q"),
    situations.UNMAPPED_PARTITION: ("t", "b#2026-01-05"),
    situations.WHOLE_ASSET: ("t; m a #p; m a #q; t; d; t", "b"),
    situations.PARTITION_MAPPING: ("t; m a #p; m a #q; t", "b#q"),
    situations.LEARNED_OVERLAP: (f"t; {_MONTHS}; m a #2026-03-04; t", "b#2026-04-01"),
    situations.OLDER_WINDOWS: ("t; m a #2025-11-15; t", "b#2025-11-01"),
    situations.SELF_DEPENDENCY: ("m b #2026-01-04; t; t@2026-01-06T00:01", "b#2026-01-05"),
    situations.LEARNED_WINDOW: ("t; t@2026-01-06T00:01; t@2026-01-07T00:01", "b#2026-01-06|p"),
    situations.SHARED_LATCH: ("m b; t; s b; t; t", "b"),
    situations.ALWAYS_INITIAL: ("t; t", "b#p"),
    situations.WINDOW_TIMEZONE: ("t@06:00:20; t", "b#2026-01-04"),
    situations.MULTI_ASSET: ("m a; m z; m b; t; t", "b"),
}
"""On each example's graph, a trace that keeps out of its situation, and a request to suppose in dispute."""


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


@EACH
def test_a_trace_outside_the_situation_excuses_nothing(number):
    example = EXAMPLES[number]
    trace, request = OUTSIDE.get(example.situation, ("t; t", "b"))
    source = Source(example.graph, trace, start=example.start)
    assert not DETECTORS[example.situation](source.evidence("b", len(source.played) - 1, {request}))


def test_every_situation_that_can_excuse_a_mismatch_has_a_strict_xfail():
    assert {example.situation for example in EXAMPLES} == DETECTORS.keys()
