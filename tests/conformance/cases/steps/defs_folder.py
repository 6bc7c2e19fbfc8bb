"""A project whose definitions are lazy, and found in a `defs` folder."""

FILES = {
    "pyproject.toml": """
        [project]
        name = "shop"

        [tool.dg]
        directory_type = "project"

        [tool.dg.project]
        root_module = "shop"
    """,
    "shop/__init__.py": "",
    "shop/definitions.py": """
        from pathlib import Path

        import dagster as dg


        @dg.definitions
        def defs():
            found = dg.load_from_defs_folder(path_within_project=Path(__file__).parent)
            return found.with_resources({"shop": "north"})
    """,
    "shop/defs/__init__.py": "",
    "shop/defs/orders.py": """
        import dagster as dg


        @dg.asset
        def orders(region: dg.ResourceParam[str], shop: dg.ResourceParam[str]) -> str:
            return f"{region}/{shop}"


        job = dg.define_asset_job("orders_job", [orders])
    """,
    "shop/defs/resources.py": """
        import dagster as dg


        @dg.definitions
        def resources():
            return dg.Definitions(resources={"region": "eu"})
    """,
}
MODULE = "shop.definitions"


def scenario(engine):
    assert engine.run_job("orders_job").values == {"orders": "eu/north"}
