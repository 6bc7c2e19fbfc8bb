"""A rivers run of several partitions, each of which would have been a run of its own in Dagster."""

import pytest
import rivers as rs

from rivers_dagster import compat
from rivers_dagster.compat.definitions.repository import parts_of
from tests.in_rivers.support import key, resolved

SHOPS = compat.static_partitions(["a", "b", "c"])
ONE_RUN = rs.BackfillStrategy.single_run()


@pytest.fixture(autouse=True)
def storage_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("RIVERS_DAGSTER_STORAGE", str(tmp_path))


def repository(*assets, **options):
    return resolved(compat.repository(assets=assets, default_executor=rs.Executor.in_process(), **options))


def backfill(repo, *names):
    return repo.backfill(list(names), list(map(key, "abc")), strategy=ONE_RUN)


def built(repo, name):
    return sorted(map(str, repo.storage.get_materialized_partitions(name)))


def test_results_that_differ_count_for_the_backfill_and_leave_nothing_stale():
    @rs.Asset
    def source() -> int:
        return 1

    @rs.Asset(partitions_def=SHOPS, code_version="1")
    def stock(context: compat.AssetContext, source: int) -> rs.Output:
        return rs.Output(source, metadata={"shop": context.partition_key})

    repo = repository(source, stock)
    repo.materialize(["source"])
    result = backfill(repo, "stock")

    assert (result.completed, result.failed) == (3, 0)
    assert repo.storage.compute_staleness()["stock"][0] == "UpToDate"
    host, _ = parts_of(repo)
    records = host.fetch_materializations(compat.AssetKey("stock"), 9).records
    shops = {each.partition_key: each.asset_materialization.metadata["shop"].value for each in records}
    assert (len(records), shops) == (3, {"a": "a", "b": "b", "c": "c"})
    assert {each.run_id for each in records} == set(result.run_ids)
    assert len(host.get_runs()) == 2


def test_equal_results_need_no_further_run():
    repo = repository(rs.Asset(name="stock", partitions_def=SHOPS)(lambda: rs.Materialization()))
    backfill(repo, "stock")
    assert (built(repo, "stock"), len(repo.storage.get_runs())) == (["a", "b", "c"], 1)


@pytest.mark.parametrize("strategy", [None, rs.BackfillStrategy.multi_run()])
def test_a_blocking_check_holds_back_only_its_own_partition(strategy):
    @rs.Asset(partitions_def=SHOPS, backfill_strategy=strategy)
    def stock() -> None: ...

    @compat.asset_check(asset=stock, blocking=True)
    def counted(context: compat.AssetContext) -> compat.CheckResult:
        return compat.CheckResult(passed=context.partition_key != "b")

    @rs.Asset(partitions_def=SHOPS, deps=[rs.AssetDef.dep("stock")])
    def orders() -> None: ...

    repo = repository(stock, orders, asset_checks=[counted])
    (run_id,) = backfill(repo, "stock", "orders").run_ids

    assert (built(repo, "stock"), built(repo, "orders")) == (["a", "b", "c"], ["a", "c"])
    assert repo.storage.get_run(run_id).status == "Failure"


def test_each_batch_has_resources_of_its_own():
    ended = []

    @compat.resource
    def rows():
        yield (added := [])
        ended.append(added)

    @rs.Asset(partitions_def=SHOPS)
    def stock(context: compat.AssetContext, rows) -> None:
        rows.append(context.partition_key)

    backfill(repository(stock, resources={"rows": rows}), "stock")
    assert ended == [["a"], ["b"], ["c"]]


def test_a_run_that_never_reaches_its_last_step_leaves_its_resources_to_the_next():
    ended = []

    @compat.resource
    def rows():
        yield None
        ended.append(True)

    @rs.Asset
    def first(context: compat.AssetContext, rows) -> None:
        repo.storage.request_cancellation(context.run_id)

    @rs.Asset(deps=[rs.AssetDef.dep("first")])
    def second() -> None: ...

    repo = repository(first, second, resources={"rows": rows})
    run_id = repo.materialize(raise_on_error=False).run_id
    assert (repo.storage.get_run(run_id).status, ended) == ("Canceled", [])
    repo.materialize(["second"])
    assert ended == [True]
