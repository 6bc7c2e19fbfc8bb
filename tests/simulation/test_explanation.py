import pytest

from rivers_dagster import RiversDagsterError, simulate
from rivers_dagster.conditions import DagsterCondition as D
from rivers_dagster.conditions import Op
from rivers_dagster.conditions import RiversCondition as R
from rivers_dagster.simulation import explain
from tests.parity.harness import asset, daily, graph
from tests.simulation.projects import cascade, clock, scenario

HOURLY = scenario(raw={"arrives": "30 * * * *"})


def find(value, wanted):
    """The first node that is `wanted`, by label or operator."""
    if value.condition.op == wanted or (value.condition.label or "").startswith(wanted):
        return value
    return next(filter(None, (find(child, wanted) for child in value.children)), None)


def test_each_dep_has_its_own_value_even_after_a_false_operand():
    project = graph(
        "dagster", asset("quick"), asset("slow"), asset("c", "quick slow", D.on_cron("0 3 * * *"))
    )
    said = scenario(quick={"arrives": "30 * * * *"}, slow={"arrives": "0 9 * * *"})
    for time, gate_is_open, updated in (("02:00", False, [True, False]), ("04:00", True, [True, False])):
        root = explain(project, "c", f"2026-01-05T{time}Z", said).root
        deps = find(root, Op.ALL_DEPS).children
        assert (root.true, find(root, Op.SINCE).true) == (False, gate_is_open)
        assert [(each.asset, each.true) for each in deps] == list(
            zip(["quick", "slow"], updated, strict=True)
        )


@pytest.mark.parametrize("engine", ["dagster", "rivers"])
def test_the_root_is_true_on_just_the_ticks_that_request(engine):
    (_, tick, _) = simulate(cascade(), HOURLY, engine).requests["a"]
    late = explain(cascade(), "a", tick.replace(second=tick.second + 15), HOURLY, engine)
    assert (late.at, late.evaluated, late.root.true) == (tick, True, True)
    assert not explain(cascade(), "a", tick.replace(second=tick.second - 1), HOURLY, engine).root.true


def test_a_tick_that_rivers_skips():
    found = explain(
        graph("rivers", asset("a", "", ~R.initial_evaluation())), "a", "2026-01-05T12:00", scenario()
    )
    assert (clock([found.at]), found.evaluated, found.root.true) == (["05 11:59:40"], False, True)


def test_partitions():
    project = graph("dagster", asset("a", "", D.on_cron("0 3 * * *"), partitions=daily()))
    assert explain(project, "a", "2026-01-06T03:00:10", scenario()).root.partitions == ["2026-01-05"]


def test_the_scenario_stretches_to_the_time():
    assert explain(cascade(), "a", "2026-02-01T03:30:10", HOURLY).root.true
    assert explain(cascade(), "a", "2031-02-01T03:30:10").root.true


@pytest.mark.parametrize(
    ("key", "at", "message"),
    [
        ("rav", "2026-01-06", "Did you mean 'raw'"),
        ("raw", "2026-01-06", "no automation condition"),
        ("a", "2025-01-06", "not within 366 days after the scenario's start"),
        ("a", "noon", "'noon' is not a date and time"),
    ],
)
def test_bad_input(key, at, message):
    with pytest.raises(RiversDagsterError, match=message):
        explain(cascade(), key, at, HOURLY)
