"""`explain` names the parent that is awaited, and simulates only what decides the answer."""

import pytest

from rivers_dagster import simulate
from rivers_dagster.cadence.explanation import explain_simulated
from rivers_dagster.engine import Engine
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.simulation import read_scenario
from rivers_dagster.simulation.parts import upstream_of, without_others
from tests.cadence.support import HALF_PAST, D, asset, at, graph, scenario
from tests.cadence.test_fix_search import tangle

EAGER = graph("dagster", asset("raw"), asset("clean", "raw", D.eager()), asset("other"))


def test_an_eager_asset_waits_for_its_parent():
    given = read_scenario(scenario({"raw": HALF_PAST, "other": at(1)}))
    explanation = explain_simulated(EAGER, "clean", "04:00", given, Engine.DAGSTER)
    assert (explanation.requested, explanation.blocked_by) == (False, ["raw"])
    assert any(
        "raw last updated at 03:30" in each and "next runs at 04:30" in each for each in explanation.reasons
    )


def test_a_scenario_with_an_unknown_asset_is_still_refused():
    with pytest.raises(RiversDagsterError, match="names the asset 'rwa'"):
        explain_simulated(
            EAGER, "clean", "04:00", read_scenario(scenario({"rwa": HALF_PAST})), Engine.DAGSTER
        )


def test_conditions_below_count_for_an_asset_that_takes_them_on():
    lazy = [asset("a", "", D.any_downstream_conditions()), asset("b", "a"), asset("c", "b", D.on_cron(at(3)))]
    assert set(upstream_of(graph("dagster", *lazy, asset("other")), ["a"]).assets) == {"a", "b", "c"}


@pytest.mark.parametrize("seed", range(20))
def test_on_dagster_an_asset_runs_the_same_with_only_what_is_above_it(seed):
    whole, given = tangle(seed)
    timeline = simulate(whole, given, "dagster")
    for key in whole.assets:
        part = upstream_of(whole, [key])
        alone = simulate(part, without_others(read_scenario(given), whole, part), "dagster")
        assert alone.seconds(key) == timeline.seconds(key)
