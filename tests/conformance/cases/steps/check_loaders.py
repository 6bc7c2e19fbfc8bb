"""Each loader of checks."""

import dagster as dg
import stock

FILES = {
    "stock.py": """
        import dagster as dg


        @dg.asset
        def items() -> int:
            return 2


        @dg.asset_check(asset=items)
        def in_stock(items: int):
            return dg.AssetCheckResult(passed=items > 0)
    """,
    "audits/__init__.py": "",
    "audits/yearly.py": """
        import dagster as dg


        @dg.asset_check(asset="own")
        def is_audited():
            return dg.AssetCheckResult(passed=False, severity=dg.AssetCheckSeverity.WARN)
    """,
}


@dg.asset
def own() -> int:
    return 1


@dg.asset_check(asset=own)
def is_one(own: int):
    return dg.AssetCheckResult(passed=own == 1)


def checks() -> list[dg.AssetChecksDefinition]:
    return [*dg.load_asset_checks_from_modules([stock]), *dg.load_asset_checks_from_package_name("audits")]


defs = dg.Definitions(
    assets=[own, stock.items], asset_checks=[*dg.load_asset_checks_from_current_module(), *checks()]
)


def scenario(engine):
    assert engine.materialize().checks == {
        "own:is_one": True,
        "own:is_audited": False,
        "items:in_stock": True,
    }
