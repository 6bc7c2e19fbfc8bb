"""A run of everything checks the external assets, and does not mark them as updated."""

import dagster as dg

feed, rates = dg.AssetSpec("feed"), dg.AssetSpec("rates")


@dg.asset_check(asset="rates")
def recent() -> dg.AssetCheckResult:
    return dg.AssetCheckResult(passed=True)


@dg.asset(deps=[feed, rates, "undeclared"])
def report() -> None: ...


defs = dg.Definitions(assets=[feed, rates, report], asset_checks=[recent])


def scenario(engine):
    run = engine.materialize()
    assert (run.materialized, run.checks) == (["report"], {"rates:recent": True})
