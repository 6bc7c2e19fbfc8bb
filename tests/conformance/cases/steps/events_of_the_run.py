"""A step or a check that asks the instance sees what its own run has produced a moment ago."""

import dagster as dg
from probe import record, recorded

BRIDGED = ("kept",)
OWN_EXECUTOR = True
DAYS = dg.StaticPartitionsDefinition(["mon", "tue"])


@dg.asset(code_version="3")
def orders() -> dg.MaterializeResult:
    record("orders")
    turn = recorded().count(["orders"])
    return dg.MaterializeResult(
        metadata={"turn": turn, "notes": {"a": [1]}, "page": dg.MetadataValue.md("# x")}
    )


def turns(instance):
    found = instance.fetch_materializations(dg.AssetKey("orders"), 5).records
    return [each.asset_materialization.metadata["turn"].value for each in found]


@dg.asset_check(asset=orders)
def grows(context: dg.AssetCheckExecutionContext) -> dg.AssetCheckResult:
    record("check", turns(context.instance))
    return dg.AssetCheckResult(passed=True)


@dg.asset(deps=[orders])
def report(context: dg.AssetExecutionContext) -> None:
    instance, key = context.instance, dg.AssetKey("orders")
    latest = instance.get_latest_materialization_event(key)
    entries = [latest.asset_materialization.metadata[name].value for name in ("turn", "notes", "page")]
    record("report", entries, latest.run_id == context.run_id, turns(instance))
    logged = instance.all_logs(context.run_id, dg.DagsterEventType.ASSET_MATERIALIZATION)
    versions = instance.get_latest_materialization_code_versions([key])
    is_logged = [each.dagster_event.asset_key for each in logged].count(key)
    record("run", is_logged, versions[key], key in instance.get_asset_keys())


@dg.asset(deps=[orders])
def kept(context: dg.AssetExecutionContext) -> None:  # rivers-dagster: skip
    latest = context.instance.get_latest_materialization_event(dg.AssetKey("orders"))
    record("kept", latest.asset_materialization.metadata["turn"].value)


@dg.asset(partitions_def=DAYS)
def daily() -> None: ...


@dg.asset(partitions_def=DAYS, deps=[daily])
def done(context: dg.AssetExecutionContext) -> None:
    record(sorted(context.instance.get_materialized_partitions(dg.AssetKey("daily"))))


defs = dg.Definitions(assets=[orders, report, kept, daily, done], asset_checks=[grows])


def scenario(engine):
    def expected(*turns):
        report = ["report", [turns[0], {"a": [1]}, "# x"], True, list(turns)]
        return [["check", list(turns)], ["kept", turns[0]], ["orders"], report, ["run", 1, "3", True]]

    assert engine.materialize("orders", "report", "kept").records == expected(1)
    assert engine.materialize("daily", "done", partition="mon").records == [[["mon"]]]
    engine.start()
    engine.settle()
    assert engine.materialize("orders", "report", "kept").records == expected(2, 1)
    assert engine.materialize("daily", "done", partition="tue").records == [[["mon", "tue"]]]
