"""Each named situation: the translation reports it, and the two engines differ as the manual says."""

import pytest

from rivers_dagster.engine import Engine
from rivers_dagster.lowering import lower_graph
from tests.parity.translation.causes import WITHOUT
from tests.parity.translation.examples import EXAMPLES
from tests.parity.translation.pairs import spelled

FROM_RIVERS = [each for each in EXAMPLES if each.graph.engine is Engine.RIVERS]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda each: f"{each.graph.engine}: {each.situation.id}")
def test_the_mismatch_is_reported_and_as_documented(example):
    pair = example.pair()
    assert example.situation in lower_graph(example.graph)["b"].situations
    assert (spelled(pair.source), spelled(pair.target)) == (example.source, example.target)
    assert example.source != example.target
    assert pair.excuses == ((example.situation.id,) if example in FROM_RIVERS else ())


def test_every_situation_that_can_excuse_a_mismatch_has_an_example():
    assert {example.situation for example in FROM_RIVERS} == WITHOUT.keys()
