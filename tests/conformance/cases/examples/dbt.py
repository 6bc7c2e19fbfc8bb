"""The example of dbt."""

from pathlib import Path

import dagster as dg

EXAMPLE = "dbt"
NEEDS = ("dagster_dbt",)
EDITS = {
    '"analytics")': """"analytics")
dbt = DbtCliResource(project, dbt_executable=Path("dbt").absolute())
if not project.manifest_path.exists():
    dbt.cli(["--quiet", "parse"], target_path=Path("target")).wait()"""
}
FILES = {
    "analytics/dbt_project.yml": "{name: analytics, profile: shop}",
    "analytics/profiles.yml": "shop: {target: local, outputs: {local: {type: duckdb, path: shop.duckdb}}}",
    "analytics/models/clicks.sql": "{{ config(tags=['hourly']) }} select 1 as id",
    "analytics/models/totals.sql": "select count(*) as clicks from {{ ref('clicks') }}",
}
defs = dg.Definitions(assets=[models], jobs=[hourly], resources={"dbt": dbt})


def scenario(engine):
    assert engine.run_job("hourly").materialized == ["clicks"]
