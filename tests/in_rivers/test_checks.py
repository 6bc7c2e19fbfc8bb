"""Asset checks run, are recorded, and block as they do on Dagster."""

from datetime import timedelta

import dagster as dg
import pytest

from tests.in_rivers.support import (
    EXECUTORS,
    ON,
    dagster_outcome,
    events,
    metadata,
    on_rivers,
    rivers_outcome,
    tick_until,
)

WARN = dg.AssetCheckSeverity.WARN


def around(check_result, blocking):
    @dg.asset
    def table():
        return 3

    @dg.asset_check(asset=table, blocking=blocking)
    def positive(table):
        if isinstance(check_result, Exception):
            raise check_result
        return dg.AssetCheckResult(metadata={"value": table}, **check_result)

    below = dg.asset(name="below", deps=[table])(lambda: None)
    further = dg.asset(name="further", deps=[below])(lambda: None)
    beside = dg.asset(name="beside")(lambda: None)
    jobs = [
        dg.define_asset_job("unchecked", dg.AssetSelection.all().without_checks()),
        dg.define_asset_job("audit", dg.AssetSelection.all_asset_checks()),
    ]
    return dg.Definitions([table, below, further, beside], asset_checks=[positive], jobs=jobs)


@pytest.mark.parametrize("blocking", [True, False])
@pytest.mark.parametrize(
    "result", [{"passed": True}, {"passed": False}, {"passed": False, "severity": WARN}, OSError("broken")]
)
def test_a_check_blocks_what_it_blocks_on_dagster(result, blocking):
    defs = around(result, blocking)
    assert rivers_outcome(on_rivers(defs)) == dagster_outcome(defs)


@pytest.mark.parametrize("executor", EXECUTORS)
def test_a_failed_check_is_recorded_on_the_materialization(executor):
    repo = on_rivers(around({"passed": False}, blocking=True), executor)
    result = repo.materialize(raise_on_error=False)
    assert {event.asset_key for event in events(repo, result.run_id)} == {"table", "beside"}
    assert metadata(repo.storage.get_latest_materialization("table"))["check/positive"] == {
        "passed": False,
        "severity": "ERROR",
        "description": None,
        "metadata": {"value": 3},
    }


def test_a_check_inside_its_asset_blocks():
    @dg.asset(check_specs=[dg.AssetCheckSpec("inline", asset="table", blocking=True)])
    def table():
        return dg.MaterializeResult(check_results=[dg.AssetCheckResult(passed=False)])

    defs = dg.Definitions([table, dg.asset(name="below", deps=[table])(lambda: None)])
    assert rivers_outcome(on_rivers(defs)) == dagster_outcome(defs) == (False, {"table"})


def test_a_job_can_leave_checks_out_or_hold_nothing_else():
    repo = on_rivers(around({"passed": False}, blocking=True))
    run = repo.get_job("unchecked").execute()
    assert len(events(repo, run.run_id)) == 4
    assert not repo.get_job("audit").execute(raise_on_error=False).success
    assert repo.storage.get_latest_materialization("table").run_id == run.run_id
    recorded = [metadata(event) for event in repo.storage.get_events_for_asset("table") if event.metadata]
    assert recorded[0]["check/positive"]["passed"] is False


@pytest.mark.parametrize("executor", EXECUTORS)
def test_a_check_over_two_assets_runs_once_after_both(executor, tmp_path):
    left, right = dg.asset(name="left")(lambda: 1), dg.asset(name="right")(lambda: 2)

    @dg.asset_check(asset=left, additional_ins={"right": dg.AssetIn("right")})
    def ordered(left, right):
        with (tmp_path / "checked").open("a") as file:
            print(left, right, file=file)
        return dg.AssetCheckResult(passed=left < right)

    assert on_rivers(dg.Definitions([left, right], asset_checks=[ordered]), executor).materialize().success
    assert (tmp_path / "checked").read_text() == "1 2\n"


def test_a_check_on_an_external_asset_blocks_its_children():
    @dg.asset_check(asset="outside", blocking=True)
    def arrived():
        return dg.AssetCheckResult(passed=False)

    assets = [dg.AssetSpec("outside"), dg.asset(name="below", deps=["outside"])(lambda: None)]
    defs = dg.Definitions(assets, asset_checks=[arrived])
    assert rivers_outcome(on_rivers(defs)) == dagster_outcome(defs) == (False, set())


def test_dagsters_check_for_a_changed_schema_sees_the_schema_of_an_earlier_run():
    columns = ["id"]

    @dg.asset
    def table():
        schema = dg.TableSchema([dg.TableColumn(name, "int") for name in columns])
        return dg.MaterializeResult(metadata={"dagster/column_schema": schema})

    repo = on_rivers(
        dg.Definitions([table], asset_checks=dg.build_column_schema_change_checks(assets=[table]))
    )

    def check():
        (event,) = events(repo, repo.materialize().run_id)
        return metadata(event)["check/column_schema_change"]["passed"]

    assert [check(), check()] == [True, True]
    columns.append("added")
    assert check() is False


@pytest.mark.filterwarnings("ignore:.*freshness_checks")
def test_dagsters_freshness_sensor_runs_a_check_once_until_it_can_be_overdue():
    orders = dg.asset(name="orders")(lambda: None)
    checks = dg.build_last_update_freshness_checks(assets=[orders], lower_bound_delta=timedelta(hours=1))
    sensor = dg.build_sensor_for_freshness_checks(
        freshness_checks=checks, name="fresh", minimum_interval_seconds=1, default_status=ON
    )
    repo = on_rivers(dg.Definitions([orders], asset_checks=checks, sensors=[sensor]))

    def results():
        found = map(metadata, repo.storage.get_events_for_asset("orders", 100))
        return [each["check/freshness_check"]["passed"] for each in found if "check/freshness_check" in each]

    tick_until(repo, "fresh", 1)
    assert set(results()) == {False}
    assert not repo.evaluate_sensor("fresh").run_requests
    repo.materialize(["orders"])
    assert results()[0] is True
    assert not repo.evaluate_sensor("fresh").run_requests
