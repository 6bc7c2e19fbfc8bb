"""Lowering a graph: what depends on an asset's neighbours."""

import random
import time
from dataclasses import replace

import pytest

from rivers_dagster.conditions import NEVER, Condition, Op
from rivers_dagster.conditions import DagsterCondition as D
from rivers_dagster.conditions import RiversCondition as R
from rivers_dagster.engine import Engine
from rivers_dagster.findings import Location, Severity
from rivers_dagster.graph import MultiKeys, StaticKeys, TimeWindows
from rivers_dagster.lowering import Fidelity, Mode, lower, lower_graph, situations, summarize
from rivers_dagster.lowering.whole import _GraphLowerer
from rivers_dagster.partitions.clocks import lag
from tests.parity.harness import generators
from tests.parity.harness.graphs import asset, daily, graph, hourly
from tests.parity.translation.pairs import translated

BOTH = {"siblings": "bc", "can_subset": True}


def dagster(*assets, **options):
    return lower_graph(graph("dagster", *assets), **options)


@pytest.mark.parametrize("engine", Engine)
@pytest.mark.parametrize("partitions", [None, *generators.PARTITIONS])
def test_sharing_work_between_alike_assets_changes_nothing(engine, partitions):
    source = generators.random_graph(
        random.Random(1), engine, 80, partitions=partitions, presets=0.7, observed=True, hops=2
    )
    results = lower_graph(source)
    for key, each in source.assets.items():
        if each.condition:
            alone = _GraphLowerer(source, Mode.EXACT, {}).asset(each, each.condition)
            assert replace(results[key], asset=None) == alone


def test_a_ported_graph_comes_back_as_it_was():
    source = graph("dagster", asset("a"), asset("b", "a", D.eager().ignore("z")))
    back = lower_graph(translated(source, lower_graph(source)))
    assert {key: each.tree for key, each in back.items()} == {"b": source.assets["b"].condition}


def test_ported_time_partitions_keep_their_translation():
    """They now list the open window, which the source's `eager` would request."""
    source = graph("dagster", asset("a"), asset("b", "a", D.eager(), partitions=daily()))
    back = lower_graph(translated(source, lower_graph(source)))
    assert back["b"].needs_sensor


def test_findings_carry_the_place_and_are_summarized():
    place = Location("x.py", 3)
    checked = D.eager() & D.all_deps_blocking_checks_passed()
    eager = [asset(f"e{number}", "a", D.eager()) for number in range(6)]
    findings = summarize(dagster(asset("a"), *eager, asset("b", "a", checked, location=place)))
    (error,) = (each for each in findings if each.severity is Severity.ERROR)
    assert (error.asset, error.file, error.line) == ("b", "x.py", 3)
    assert "all_deps_blocking_checks_passed" in error.message
    (restart,) = (each for each in findings if each.rule == situations.RESTART.id)
    assert restart.asset == "e0"
    assert restart.message.endswith("Also applies to e1, e2, e3 and 3 more.")


@pytest.mark.parametrize(
    ("first", "second"), [(D.eager(), None), (D.eager().ignore("z"), D.eager().ignore("z"))]
)
def test_outputs_that_cannot_share_a_tree_are_an_error_or_stay_exact(first, second):
    assets = *map(asset, "ayz"), asset("b", "a", first, **BOTH), asset("c", "y z", second, **BOTH)
    assert "need different conditions" in dagster(*assets)["b"].errors[0]
    native = dagster(*assets, mode=Mode.NATIVE)["b"]
    assert (native.tree, native.errors, native.situations) == (None, (), (situations.NOT_NATIVE,))


def test_an_edge_that_rivers_cannot_map_is_an_error_that_names_the_way_that_works():
    months = replace(daily(), cron="0 0 1 * *")
    assets = asset("a", partitions=daily()), asset("b", "a", D.eager(), partitions=months)
    (error,) = dagster(*assets)["b"].errors
    assert "which partitions of a" in error
    assert "from_dagster" in error
    assert dagster(*assets, mode=Mode.NATIVE)["b"].situations == (situations.NOT_NATIVE,)


def test_a_latest_window_that_cannot_be_selected_is_an_error_and_not_a_storm():
    sites = MultiKeys((("day", daily()), ("site", StaticKeys(("p",)))))
    for mode in Mode:
        assert (
            "all of history"
            in dagster(asset("a", "", D.on_missing(), partitions=sites), mode=mode)["a"].errors[0]
        )


def test_nested_dep_operators_visit_each_asset_once():
    layers = [[f"n{layer}_{number}" for number in range(8)] for layer in range(12)]
    assets = [
        asset(key, " ".join(above))
        for above, keys in zip([[], *layers], layers, strict=False)
        for key in keys
    ]
    condition = D.missing()
    for _ in layers:
        condition = D.any_deps_match(condition)
    assert dagster(*assets, asset("end", " ".join(layers[-1]), condition))["end"].tree.size < 30


@pytest.mark.parametrize(
    ("source", "leaf", "depth"), [("dagster", D.missing(), 70), ("rivers", R.missing(), 99)]
)
def test_a_translation_that_is_too_deep_is_an_error(source, leaf, depth):
    for _ in range(depth):
        leaf = ~leaf
    assert "levels deep" in lower(leaf.tree, Engine(source)).errors[0]


def test_a_self_dependency_that_is_ignored_needs_no_finding():
    result = dagster(asset("a"), asset("b", "a b", D.eager().ignore("b"), partitions=daily()))["b"]
    assert situations.SELF_DEPENDENCY not in result.situations
    assert all(node.op is not Op.ON_ASSETS for node in result.tree.walk())


@pytest.mark.parametrize(
    ("host", "windows", "hidden", "latched", "exact"),
    [
        ("UTC", daily(), 1, False, True),
        ("Europe/Berlin", daily(timezone="Europe/Berlin"), 1, False, True),
        ("Europe/Berlin", daily(), 1, True, True),
        ("UTC", daily(timezone="Europe/London"), 0, True, True),
        ("UTC", TimeWindows(daily().start, "%Y-%m-%d", "0 6 * * *"), 1, True, True),
        ("UTC", hourly(timezone="America/New_York"), 5, True, False),
        ("UTC", hourly(timezone="Asia/Tokyo"), 0, False, False),
        ("UTC", daily(end_offset=3), 0, False, False),
        ("<-03>3", hourly(), 0, False, False),
    ],
)
def test_how_many_windows_dagster_hides(monkeypatch, host, windows, hidden, latched, exact):
    monkeypatch.setenv("TZ", host)
    time.tzset()
    try:
        found = lag(windows)
    finally:
        monkeypatch.undo()
        time.tzset()
    assert (found.hidden, found.one_more != NEVER, found.exact) == (hidden, latched, exact)


def test_a_leaf_with_no_situation_is_exact():
    result = lower(Condition(Op.MISSING), Engine.DAGSTER)
    assert (result.fidelity, result.findings) == (Fidelity.EXACT, [])
