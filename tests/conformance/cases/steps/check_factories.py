"""Checks that factories make, in lists built at import, with pools, retries and several results."""

import dagster as dg
from probe import record


def table(name):
    def compute():
        return [name] * len(name)

    compute.__name__ = name
    return dg.asset(key_prefix="raw")(compute)


def checks_of(settings):
    @dg.asset_check(asset=settings["key"], name="has_rows", pool="db", retry_policy=dg.RetryPolicy(1))
    def has_rows(context, rows):
        record("has_rows", rows)
        return dg.AssetCheckResult(passed=len(rows) > 1)

    @dg.multi_asset_check(
        name=f"shape_{settings['key'][-1]}",
        specs=[dg.AssetCheckSpec(name, asset=settings["key"]) for name in ("short", "long")],
    )
    def shape():
        yield dg.AssetCheckResult(passed=True, check_name="short")
        yield dg.AssetCheckResult(passed=False, check_name="long")

    return [has_rows, shape]


assets, checks = [], []
for name in ("a", "bb"):
    assets.append(table(name))
    checks.extend(checks_of({"key": ["raw", name]}))

defs = dg.Definitions(assets=assets, asset_checks=checks)


def scenario(engine):
    results = engine.materialize().checks
    assert (results["raw/a:has_rows"], results["raw/bb:has_rows"], results["raw/bb:long"]) == (
        False,
        True,
        False,
    )
