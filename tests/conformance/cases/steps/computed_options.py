"""An asset's options hold when they are computed, or given by `**`, and its definition can be read."""

import dagster as dg
from dagster._core.definitions.freshness_policy import LegacyFreshnessPolicy
from probe import record

TAGS = {"tier": "gold"}
KINDS = {"s3"}
SHARED = {
    "group_name": "sales",
    "key_prefix": ["eu"],
    "tags": TAGS,
    "required_resource_keys": {"region"},
    "retry_policy": dg.RetryPolicy(1),
    "metadata": {"table": "t"},
}
PATIENT = dg.AutoMaterializePolicy.eager().without_rules(dg.AutoMaterializeRule.skip_on_parent_missing())


@dg.asset(**SHARED)
def orders(context: dg.AssetExecutionContext) -> str:
    record(context.retry_number, context.assets_def.metadata_by_key[context.asset_key]["table"])
    if not context.retry_number:
        raise OSError("busy")
    return context.resources.region


@dg.asset(
    tags={**TAGS, "more": ""},
    kinds=KINDS,
    metadata={"size": 3},
    legacy_freshness_policy=LegacyFreshnessPolicy(maximum_lag_minutes=60),
)
def stock() -> None: ...


@dg.multi_asset(specs=[dg.AssetSpec("left"), dg.AssetSpec("right")])
def pair(): ...


@dg.asset(deps=pair.keys, auto_materialize_policy=PATIENT)
def summary() -> None:
    record(
        sorted(key.path for key in pair.keys),
        stock.metadata_by_key[stock.key]["size"],
        stock.group_names_by_key[stock.key],
    )


jobs = [
    dg.define_asset_job("gold", dg.AssetSelection.tag("tier", "gold")),
    dg.define_asset_job("s3", dg.AssetSelection.kind("s3")),
]
defs = dg.Definitions(assets=[orders, stock, pair, summary], jobs=jobs, resources={"region": "eu"})


def scenario(engine):
    assert engine.run_job("gold").materialized == ["eu/orders", "stock"]
    assert engine.run_job("s3").materialized == ["stock"]
    assert engine.materialize("left", "right", "summary").records == [[[["left"], ["right"]], 3, "default"]]
