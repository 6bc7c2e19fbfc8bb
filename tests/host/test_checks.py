"""Choosing a run's checks, and the records of checks and failures, on both routes."""

import dagster as dg
import pytest
import rivers as rs

from rivers_dagster import compat, from_dagster
from rivers_dagster.host.runtime import RESOURCE
from rivers_dagster.host.steps.records import check_results, latest_check, step_failures
from rivers_dagster.host.steps.selection import check_tags
from rivers_dagster.rivers_internals.recorder import records
from tests.in_rivers.support import materialized, resolved

HERE = rs.Executor.in_process()


def orders():
    return 3


def report():
    pass


def define(check, result):
    def priced():
        raise ValueError("no price list")

    def enough(orders):
        return result(passed=orders > 5, description=f"Only {orders}.")

    def fine():
        return result(passed=True)

    return [
        check(asset="orders", description="Every order has a price.")(priced),
        check(asset="orders", blocking=True)(enough),
        check(asset="orders")(fine),
    ]


@pytest.fixture(params=["adapted", "ported"])
def repo(request, tmp_path, monkeypatch):
    monkeypatch.setenv("RIVERS_DAGSTER_STORAGE", str(tmp_path))
    if request.param == "adapted":
        assets = [dg.asset(orders), dg.asset(report, deps=["orders"])]
        defs = dg.Definitions(assets, asset_checks=define(dg.asset_check, dg.AssetCheckResult))
        return resolved(from_dagster(defs, default_executor=HERE))
    assets = [rs.Asset(orders), rs.Asset(deps=compat.deps(["orders"]))(report)]
    checks = define(compat.asset_check, compat.CheckResult)
    return resolved(compat.repository(assets=assets, asset_checks=checks, default_executor=HERE))


def host_of(repo):
    return records[id(repo)].arguments["resources"][RESOURCE].host


def run(repo, *assets, **choice):
    tags = list(check_tags(**choice).items()) if choice else None
    return repo.materialize(list(assets) or None, tags=tags, raise_on_error=False)


def test_what_failed_is_recorded_under_dagsters_names(repo):
    result, host = run(repo), host_of(repo)
    assert materialized(repo, result) == {"orders"}
    failures = {
        (each.step_key, each.error_class, each.message) for each in step_failures(host, result.run_id)
    }
    blocked = "1 blocking asset check failed with ERROR severity:\norders: enough"
    assert failures == {
        ("orders_priced", "ValueError", "no price list"),
        ("orders_enough", "DagsterAssetCheckFailedError", blocked),
    }
    statuses = {each.name: each.status for each in check_results(host, result.run_id)}
    assert statuses == {"priced": "execution_failed", "enough": "failed", "fine": "succeeded"}
    assert latest_check(host, "orders", "enough").description == "Only 3."
    assert "Only 3." in dict(result.failed_assets)["orders"]


def test_a_run_has_only_the_checks_that_it_chooses(repo):
    result = run(repo, checks=[("orders", "fine")])
    assert result.success and materialized(repo, result) == {"orders", "report"}
    assert [each.name for each in check_results(host_of(repo), result.run_id)] == ["fine"]


def test_a_check_runs_without_its_asset(repo):
    run(repo, "orders", checks=[])
    version = repo.storage.get_asset_record("orders").last_data_version
    result = run(repo, checks=[("orders", "fine")], assets_to_skip=["orders"])
    assert result.success and materialized(repo, result) == {"report"}
    assert latest_check(host_of(repo), "orders", "fine").run_id == result.run_id
    assert repo.storage.get_asset_record("orders").last_data_version == version
    assert materialized(repo, run(repo, checks=[("orders", "enough")], assets_to_skip=["orders"])) == set()
