"""Sources that one function observes, from a ported job and from one that stays."""

import dagster as dg
from probe import record

BRIDGED = ("everything", "kept")
TABLES = [dg.AssetSpec(["shop", name]) for name in ("orders", "refunds", "silent")]


@dg.multi_observable_source_asset(specs=TABLES, can_subset=True, group_name="outside")
def tables(context: dg.AssetExecutionContext):
    for key in sorted(context.selected_asset_keys):
        record(key.path[-1])
        if key.path[-1] != "silent":
            yield dg.ObserveResult(
                asset_key=key, data_version=dg.DataVersion(key.path[-1]), metadata={"rows": len(key.path[-1])}
            )


@dg.multi_observable_source_asset(specs=[dg.AssetSpec("left"), dg.AssetSpec("right")])
def pair():
    yield dg.ObserveResult(asset_key="left", data_version=dg.DataVersion("1"))
    yield dg.ObserveResult(asset_key="right", data_version=dg.DataVersion("2"))


@dg.asset(deps=[["shop", "orders"], "left"])
def seen(context: dg.AssetExecutionContext) -> None:
    for name in ("shop/orders", "shop/refunds", "shop/silent", "left", "right"):
        for each in context.instance.fetch_observations(dg.AssetKey(name.split("/")), 5).records:
            observed = each.asset_observation
            rows = [one.value for one in observed.metadata.values()]
            record(name, observed.tags.get("dagster/data_version"), rows)


look = dg.define_asset_job("look", dg.AssetSelection.assets(["shop", "orders"], "left", "right"))
kept = dg.define_asset_job(
    "kept", dg.AssetSelection.groups("outside", include_sources=True)
)  # rivers-dagster: skip
everything = dg.define_asset_job("everything")  # rivers-dagster: skip
defs = dg.Definitions(assets=[tables, pair, seen], jobs=[look, kept, everything])


def scenario(engine):
    looked = engine.run_job("look")
    assert (looked.success, looked.records, looked.materialized) == (True, [["orders"]], [])
    assert engine.run_job("kept").records == [["orders"], ["refunds"], ["silent"]]
    assert engine.run_job("everything").records == [
        ["left", "1", []],
        ["right", "2", []],
        ["shop/orders", "orders", [6]],
        ["shop/orders", "orders", [6]],
        ["shop/refunds", "refunds", [7]],
    ]
