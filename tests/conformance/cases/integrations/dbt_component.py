"""A `DbtProjectComponent` in YAML, a subclass of it with partitions, and an asset below their models."""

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
          exclude: draft daily
          cli_args: [build, {--vars: {rate: "{{ env.RATE }}"}}]
          translation:
            key: "main/{{ node.name }}"
            group_name: "{{ node.config.materialized }}s"
    """,
    "shop/defs/daily/component.py": """
        import dagster as dg
        from dagster_dbt import DbtCliResource, DbtProjectComponent
        from probe import record


        class Daily(DbtProjectComponent):
            def get_asset_spec(self, manifest, unique_id, project) -> dg.AssetSpec:
                spec = super().get_asset_spec(manifest, unique_id, project)
                return spec.replace_attributes(key=spec.key.with_prefix("days"))

            def execute(self, context: dg.AssetExecutionContext, dbt: DbtCliResource):
                record(self.get_cli_args(context))
                yield from super().execute(context, dbt)
    """,
    "shop/defs/daily/defs.yaml": """
        type: .component.Daily
        attributes:
          project: {project_dir: ../../../warehouse}
          select: daily
          op: {name: daily}
          cli_args: [run, {--vars: {until: "{{ partition_time_window.end.strftime('%d %B') }}"}}]
        post_processing:
          assets:
            - attributes: {partitions_def: {type: daily, start_date: 2024-01-01}}
    """,
    "warehouse/models/daily.sql": "select '{{ var('until', '') }}' as until",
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
    run = engine.materialize("days/daily", partition="2024-01-02")
    assert run.materialized == ["days/daily[2024-01-02]"]
    assert run.records == [[["run", "--vars", '{"until": "03 January"}']]]
