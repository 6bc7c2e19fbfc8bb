"""A `DbtProjectComponent` in YAML, with templates, and an asset below its models."""

NEEDS = ("dagster_dbt",)
ENV = {"RATE": "2"}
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
        import os
        import subprocess
        from pathlib import Path

        import dagster as dg

        ROOT = Path(__file__).parents[1]
        os.environ.update(PATH=f"{ROOT}/bin:{os.environ['PATH']}", SHOP_DATABASE=f"{ROOT}/shop.duckdb")
        if not (ROOT / "warehouse/target").exists():
            subprocess.run(["dbt", "--quiet", "parse"], cwd=ROOT / "warehouse", check=True)

        defs = dg.load_from_defs_folder(path_within_project=Path(__file__).parent)
    """,
    "shop/defs/__init__.py": "",
    "shop/defs/models/defs.yaml": """
        type: dagster_dbt.DbtProjectComponent

        attributes:
          project: "{{ project_root }}/warehouse"
          exclude: draft
          cli_args: [build, {--vars: {rate: "{{ env.RATE }}"}}]
          translation:
            key: "main/{{ node.name }}"
            group_name: "{{ node.config.materialized }}s"
    """,
    "shop/defs/report.py": """
        import os

        import dagster as dg
        import duckdb


        @dg.asset(deps=[dg.AssetKey(["main", "revenue"])])
        def report() -> int:
            with duckdb.connect(os.environ["SHOP_DATABASE"]) as connection:
                return connection.execute("from revenue").fetchone()[0]


        job = dg.define_asset_job("everything", dg.AssetSelection.assets(report).upstream())
    """,
    "warehouse/dbt_project.yml": "{name: warehouse, profile: warehouse}",
    "warehouse/profiles.yml": """
        warehouse:
          target: local
          outputs:
            local: {type: duckdb, path: "{{ env_var('SHOP_DATABASE') }}"}
    """,
    "warehouse/models/orders.sql": "select 3 as amount",
    "warehouse/models/draft.sql": "select nothing",
    "warehouse/models/revenue.sql": """
        {{ config(materialized="table") }}
        select amount * {{ var("rate", 1) }} as amount from {{ ref("orders") }}
    """,
    "warehouse/models/schema.yml": "models: [{name: revenue, columns: [{name: amount, tests: [not_null]}]}]",
}
MODULE = "shop.definitions"


def scenario(engine):
    run = engine.run_job("everything")
    assert run.materialized == ["main/orders", "main/revenue", "report"]
    assert run.checks == {"main/revenue:not_null_revenue_amount": True}
    assert run.values["report"] == 6
