import pytest

from rivers_dagster import simulate
from rivers_dagster.conditions import DagsterCondition as D
from rivers_dagster.conditions import RiversCondition as R
from rivers_dagster.conditions.edit import unlabelled
from rivers_dagster.conditions.spelling import describe
from rivers_dagster.simulation.respelling import respelled
from tests.parity.harness import asset, graph
from tests.simulation.projects import cascade, ported, scenario

HOURLY = scenario(raw={"arrives": "30 * * * *"})


def slots(timeline):
    return [time for key in "abc" for time in timeline.times(key)]


@pytest.mark.parametrize(("engine", "C"), [("dagster", D), ("rivers", R)])
def test_the_same_spelling_keeps_its_slots_on_rivers_only(engine, C):
    assert slots(simulate(cascade(engine, C), HOURLY, "rivers")) == ["03:00", "04:00", "05:00"]
    assert slots(simulate(cascade(engine, C), HOURLY, "dagster")) == ["03:30"] * 3


@pytest.mark.parametrize(
    "spelling",
    [
        lambda C: C.eager(),
        lambda C: C.on_missing() | C.on_cron("0 3 * * *", "Asia/Tokyo"),
        lambda C: ~C.missing() & C.eager() & C.on_cron("0 3 * * *"),
        lambda C: C.any_deps_updated().since_last_handled() & ~C.in_progress() & ~C.any_deps_in_progress(),
    ],
)
@pytest.mark.parametrize(("engine", "C", "other"), [("dagster", D, R), ("rivers", R, D)])
def test_presets_go_by_name(spelling, engine, C, other):
    result = respelled(graph(engine, asset("a", "", spelling(C))))
    assert flat(result.assets["a"].condition) == flat(spelling(other).tree)


def flat(tree):
    """rivers joins nested Ands, where Dagster keeps a preset apart."""
    return [node for node in map(unlabelled, tree.walk()) if node.op != "and" and not node.size > 12]


def test_a_cron_that_the_other_engine_refuses_is_rewritten():
    result = respelled(graph("dagster", asset("a", "", D.on_cron("@midnight"))))
    assert describe(result.assets["a"].condition, result.engine) == 'on_cron("0 0 * * *")'


def test_a_port_runs_as_its_source_did_on_as_few_ticks():
    before, after = simulate(cascade(), HOURLY), simulate(ported(cascade()), HOURLY)
    assert {key: after.requests[key] for key in "abc"} == before.requests
    assert after.evaluated_ticks < 2 * before.evaluated_ticks


def test_a_translation_to_dagster_keeps_rivers_slots():
    timeline = simulate(ported(cascade("rivers", R)), HOURLY)
    assert (timeline.engine, slots(timeline)) == ("dagster", ["03:00", "04:00", "05:00"])


def test_a_port_on_its_old_engine_is_its_source():
    assert respelled(ported(cascade())).assets == cascade().assets
