"""Whole repositories on the real rivers daemon, where a translation needs more than its own tree."""

import dagster as dg
import pytest
import rivers as rs

from rivers_dagster import compat, from_dagster
from rivers_dagster.compat import DagsterCondition
from tests.parity.harness import play_dagster, play_rivers
from tests.parity.translation.pairs import spelled

pytestmark = pytest.mark.filterwarnings("ignore::rivers_dagster.in_rivers.DiffersOnRivers")

AC = dg.AutomationCondition
DAYS = dg.DailyPartitionsDefinition("2026-01-01")
SITES = {
    "static": dg.StaticPartitionsDefinition(["p"]),
    "dynamic": dg.DynamicPartitionsDefinition(name="sites"),
}
TWO_NIGHTS = "add sites p; t; t@03:01; t; t@2026-01-06T03:01; t"


def in_process():
    return {"default_executor": rs.Executor.in_process(), "run_queue": None}


def definitions(shape, partitions, condition, dep=None):
    deps = [dg.asset(name="a", partitions_def=dep)(lambda: None)] if dep else []
    given = {"partitions_def": partitions, "automation_condition": condition, "deps": deps}
    if shape == "single":
        return dg.Definitions([*deps, dg.asset(name="b", **given)(lambda: None)])
    specs = [dg.AssetSpec(key, **given) for key in "bc"]
    return dg.Definitions([*deps, dg.multi_asset(name="both", specs=specs)(lambda: (None, None))])


def both(make, trace):
    """Dagster's requests for `b`, and rivers'. The daemon's process makes its own definitions."""

    def build():
        return from_dagster(make(), start=["default_automation_condition_sensor"], **in_process())

    return [
        spelled(each.of("b")) for each in (play_dagster(make(), trace, auto=True), play_rivers(build, trace))
    ]


@pytest.mark.parametrize("shape", ["single", "multi"])
@pytest.mark.parametrize("sites", SITES)
def test_two_dimensions_run_their_latest_window_from_the_first_night(shape, sites):
    def make():
        partitions = dg.MultiPartitionsDefinition({"day": DAYS, "site": SITES[sites]})
        return definitions(shape, partitions, AC.on_cron("0 3 * * *"))

    assert both(make, TWO_NIGHTS) == [". b#2026-01-04|p . b#2026-01-05|p ."] * 2


def test_a_replacement_stands_in_for_a_node_and_does_not_wait_for_the_calendar():
    def build():
        partitions = dg.MultiPartitionsDefinition({"day": DAYS, "site": SITES["static"]})
        hourly = AC.cron_tick_passed("0 * * * *") & AC.in_latest_time_window()
        defs = definitions("single", partitions, hourly & AC.all_deps_blocking_checks_passed(), partitions)
        replacements = {"all_deps_blocking_checks_passed": ~rs.AutomationCondition.any_deps_missing()}
        return from_dagster(defs, start=["b"], replacements=replacements, **in_process())

    trace = "t; t@01:00:20; m a #2026-01-04|p; t@02:00:20"
    assert str(play_rivers(build, trace)) == ". . b#2026-01-04|p"


def test_ported_code_has_the_same_calendar():
    def build():
        days, sites = compat.daily_partitions("2026-01-01"), rs.PartitionsDefinition.dynamic("sites")
        partitions = compat.multi_partitions({"day": days, "site": sites})
        condition = compat.defer(DagsterCondition.on_cron("0 3 * * *"))

        @rs.Asset(partitions_def=partitions, automation_condition=condition)
        def b() -> None: ...

        return compat.repository(assets=[b], **in_process())

    assert str(play_rivers(build, TWO_NIGHTS)) == ". b#2026-01-04|p . b#2026-01-05|p ."


@pytest.mark.parametrize("shape", ["single", "multi"])
def test_a_day_requests_its_own_month(shape):
    def make():
        return definitions(shape, dg.MonthlyPartitionsDefinition("2025-12-01"), AC.any_deps_updated(), DAYS)

    trace = "t; t@2026-02-01T00:01; m a #2026-01-31; t; t@2026-02-02T00:01; m a #2026-02-01; t"
    assert both(make, trace) == [". . b#2026-01-01 . ."] * 2
