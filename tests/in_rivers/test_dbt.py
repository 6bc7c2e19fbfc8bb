"""A real dagster-dbt project on DuckDB, with a Python asset between its models."""

import duckdb
import pytest

from tests.in_rivers.support import metadata, on_rivers, rivers_outcome
from tests.trees import make_tree

PROJECT = {
    "dbt_project.yml": "name: shop\nprofile: shop\nflags:\n  send_anonymous_usage_stats: false\n",
    "profiles.yml": "shop:\n  target: dev\n  outputs:\n    dev:\n      type: duckdb\n"
    "      path: \"{{ env_var('SHOP_DB') }}\"\n",
    "models/staged.sql": "select * from {{ source('raw', 'orders') }}",
    "models/total.sql": "{{ config(materialized='table') }}\n"
    "select sum(doubled) as n from {{ source('raw', 'scores') }}",
    "models/schema.yml": """
sources:
  - name: raw
    schema: main
    tables: [{name: orders}, {name: scores}]
models:
  - name: staged
    columns: [{name: amount, data_tests: [not_null]}]
""",
    "shop_defs.py": """
import os
from pathlib import Path
import dagster as dg
import duckdb
from dagster_dbt import DbtCliResource, dbt_assets

HERE = Path(__file__).parent
dbt = DbtCliResource(project_dir=str(HERE))
if not (HERE / "target" / "manifest.json").exists():
    dbt.cli(["parse", "--quiet"], target_path=Path("target")).wait()

def sql(statement):
    with duckdb.connect(os.environ["SHOP_DB"]) as connection:
        connection.execute(statement)

@dg.asset(key=["raw", "orders"])
def orders() -> None:
    sql(f"create or replace table orders as select unnest({os.environ['AMOUNTS']}) as amount")

@dbt_assets(manifest=HERE / "target" / "manifest.json")
def models(context, dbt: DbtCliResource):
    yield from dbt.cli(["build"], context=context).stream()

@dg.asset(key=["raw", "scores"], deps=["staged"])
def scores() -> None:
    sql("create or replace table scores as select amount * 2 as doubled from staged")

defs = dg.Definitions([orders, models, scores], resources={"dbt": dbt})
""",
}


@pytest.fixture
def repo(tmp_path, monkeypatch):
    make_tree(tmp_path / "shop", PROJECT)
    monkeypatch.setenv("SHOP_DB", str(tmp_path / "shop.duckdb"))
    monkeypatch.setenv("DBT_SEND_ANONYMOUS_USAGE_STATS", "false")
    return on_rivers(tmp_path / "shop" / "shop_defs.py")


def test_models_run_around_the_python_asset_and_a_failed_test_blocks(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("AMOUNTS", "[1, 2]")
    assert rivers_outcome(repo) == (True, {"raw/orders", "staged", "raw/scores", "total"})
    with duckdb.connect(str(tmp_path / "shop.duckdb")) as connection:
        assert connection.sql("select n from total").fetchall() == [(6,)]
    checked = metadata(repo.storage.get_latest_materialization("staged"))
    assert checked["check/not_null_staged_amount"]["passed"] is True

    monkeypatch.setenv("AMOUNTS", "[1, null]")
    assert rivers_outcome(repo) == (False, {"raw/orders", "staged"})
    checked = metadata(repo.storage.get_latest_materialization("staged"))
    assert checked["check/not_null_staged_amount"]["passed"] is False
