"""On each known difference between the engines, a translation follows its source."""

import pytest

from rivers_dagster.conditions import DagsterCondition as D
from rivers_dagster.engine import Engine
from rivers_dagster.lowering import Mode, lower_graph
from tests.parity.harness import asset, graph, play
from tests.parity.translation.directed import CASES, SHOWN, child
from tests.parity.translation.mutants import by_name
from tests.parity.translation.pairs import compare, spelled, translated


def played(name, **options):
    source, trace = CASES[name]
    return compare(source, trace, busy=source.engine is Engine.RIVERS, **options)


@pytest.mark.parametrize("name", CASES)
def test_the_translation_requests_what_its_source_does(name):
    pairs = played(name)
    assert [str(pair) for pair in pairs if pair.differs_at is not None] == []
    assert any(any(pair.source) for pair in pairs)
    engine, _, difference = name.partition(": ")
    if difference in SHOWN:
        assert spelled(pairs[-1].source) == SHOWN[difference][engine == "rivers"]


@pytest.mark.parametrize("engine", Engine)
@pytest.mark.parametrize(
    "name", ["the first tick", "after a failure", "on_cron, updated before the boundary"]
)
def test_a_translator_that_maps_by_name_is_rejected(engine, name):
    assert any(pair.is_fault for pair in played(f"{engine}: {name}", translate=by_name))


def test_an_update_from_the_middle_of_a_run_is_late_but_not_lost():
    source = graph("dagster", *child(D.eager()), asset("c", "a"))
    (pair,) = compare(source, "m a,b; t; s a,c; n a; t; d; restart; t")
    assert (spelled(pair.source), spelled(pair.target)) == (". b .", ". . b")


def natively(name):
    source, trace = CASES[name]
    return play(translated(source, lower_graph(source, Mode.NATIVE)), trace)


def test_native_mode_requests_no_partition_history():
    assert str(natively("dagster: on_cron on days")) == ". a#2026-01-04 . a#2026-01-05 ."


def test_native_mode_does_not_stall_on_an_observed_external():
    assert natively("dagster: an external observed before the first tick").of("b")[-1] == {"b"}
