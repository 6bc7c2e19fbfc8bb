"""Each loader of assets, with the options that change keys and groups."""

import dagster as dg
import shop

FILES = {
    "shop/__init__.py": "",
    "shop/stock.py": """
        import dagster as dg

        supplier = dg.SourceAsset("supplier")
        spec = dg.AssetSpec("spec")


        @dg.asset(deps=[supplier, "outside"])
        def items() -> int:
            return 2
    """,
    "shop/sales/__init__.py": "",
    "shop/sales/daily.py": """
        import dagster as dg


        def make(name):
            @dg.asset(name=name, ins={"count": dg.AssetIn("items")})
            def _asset(count: int) -> int:
                return count * len(name)

            return _asset


        sales = [make("web"), make("till")]
    """,
}


@dg.asset
def own() -> int:
    return 1


def job_of(group) -> dg.JobDefinition:
    return dg.define_asset_job(f"{group}_job", dg.AssetSelection.groups(group))


defs = dg.Definitions(
    assets=[
        *dg.load_assets_from_current_module(),
        *dg.load_assets_from_package_module(shop, "shop", ["eu", "shop"], source_key_prefix="theirs"),
    ],
    jobs=[
        job_of("default"),
        dg.define_asset_job(
            "shop_job", dg.AssetSelection.assets("theirs/supplier").downstream(include_self=False)
        ),
    ],
)


def scenario(engine):
    assert engine.run_job("default_job").values == {"own": 1}
    assert engine.run_job("shop_job").values == {"eu/shop/items": 2, "eu/shop/web": 6, "eu/shop/till": 8}
