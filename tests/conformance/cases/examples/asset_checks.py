"""The example of checks, and a blocking one that fails."""

import dagster as dg

EXAMPLE = "Asset checks"
EDITS = {"defs = dg.Definitions(assets=[orders], asset_checks=[has_rows])": ""}


@dg.asset(check_specs=[dg.AssetCheckSpec("is_whole", asset="stock", blocking=True)])
def stock():
    return dg.MaterializeResult(check_results=[dg.AssetCheckResult(passed=False, metadata={"lost": 1})])


@dg.asset(deps=[stock])
def published() -> None: ...


defs = dg.Definitions(assets=[orders, stock, published], asset_checks=[has_rows])


def scenario(engine):
    run = engine.materialize()
    assert run.checks == {"orders:is_sorted": True, "orders:has_rows": True, "stock:is_whole": False}
    assert (run.materialized, run.success) == (["orders", "stock"], False)
