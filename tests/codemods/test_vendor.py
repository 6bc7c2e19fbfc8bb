import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.commands import invoke, migrate
from tests.trees import make_tree, read_tree

EXAMPLE = Path(__file__).parents[2] / "examples" / "omicidx"
PIPELINE = """
    import dagster as dg

    @dg.asset(automation_condition=dg.AutomationCondition.eager())
    def left() -> int:
        return 1

    @dg.asset
    def right() -> int:
        return 2

    @dg.asset
    def both(left: int, right: int) -> None:
        print("total", left + right)

    defs = dg.Definitions(assets=[left, right, both])
    """


@pytest.fixture
def with_rivers_alone(tmp_path):
    """Runs a script where neither Dagster nor this package can be imported, in worker processes too."""
    refusal = "raise ImportError(f'{__name__} is not installed')"
    blockers = make_tree(
        tmp_path / "blockers", {f"{name}.py": refusal for name in ("dagster", "rivers_dagster")}
    )

    def run(folder, script):
        environment = {
            "PYTHONPATH": f"{blockers}{os.pathsep}{folder}",
            "OMICIDX_DATA": str(tmp_path / "data"),
        }
        command = [sys.executable, "-B", "-c", script]
        return subprocess.run(
            command, cwd=tmp_path, env=os.environ | environment, capture_output=True, text=True
        )

    return run


def test_the_example_runs_with_rivers_alone(tmp_path, with_rivers_alone):
    script = (
        "from omicidx_example.definitions import repo\n"
        "assert repo.materialize(['biosample_raw', 'bioproject_raw', 'biosample_parquet']).success\n"
        "assert repo.evaluate_schedule('daily_geo').run_requests"
    )
    migrate(EXAMPLE, "--out", tmp_path / "plain")
    assert "rivers_dagster is not installed" in with_rivers_alone(tmp_path / "plain/src", script).stderr
    migrate(EXAMPLE, "--out", tmp_path / "out", "--vendor", "--verify")
    done = with_rivers_alone(tmp_path / "out/src", script)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "data/clean/biosample.json").exists()
    copied = {
        name.partition("/")[0] for name in read_tree(tmp_path / "out/src/omicidx_example/_rivers_compat")
    }
    assert "compat" in copied and not copied & {"cli", "in_rivers", "simulation"}
    assert migrate(tmp_path / "out", "--vendor")["changed"] == []


def test_a_lone_file_that_was_ported_earlier_can_be_vendored_and_ported_back(tmp_path, with_rivers_alone):
    project = make_tree(tmp_path / "project", {"pipeline.py": PIPELINE})
    migrate(project, "--write")
    migrate(project / "pipeline.py", "--write", "--vendor")
    done = with_rivers_alone(project, "from pipeline import repo\nassert repo.materialize().success")
    assert "total 3" in done.stdout, done.stderr
    migrate(project, "--write", "--to", "dagster")
    assert "rivers" not in (project / "pipeline.py").read_text()


def test_a_project_that_still_needs_dagster_is_refused(tmp_path):
    before = read_tree(make_tree(tmp_path, {"pipeline.py": PIPELINE}))
    result = invoke("migrate", tmp_path, "--write", "--vendor", "--select", "left", status=2)
    assert "cannot be vendored" in result.stderr
    assert read_tree(tmp_path) == before


def test_only_the_integrations_in_use_are_copied_and_run_in_workers(tmp_path, with_rivers_alone):
    source = """
    import dagster as dg
    import pandas as pd
    from dagster_duckdb import DuckDBResource
    from dagster_duckdb_pandas import DuckDBPandasIOManager

    @dg.asset
    def left():
        return pd.DataFrame({"n": [1]})

    @dg.asset
    def right():
        return pd.DataFrame({"n": [2]})

    @dg.asset(deps=[right])
    def both(left: pd.DataFrame, database: DuckDBResource) -> None:
        with database.get_connection() as connection:
            print("total", left.n[0] + connection.execute("from s.right").fetchone()[0])

    manager = DuckDBPandasIOManager(database="data.duckdb", schema="s")
    resources = {"io_manager": manager, "database": DuckDBResource(database="data.duckdb")}
    defs = dg.Definitions([left, right, both], resources=resources)
    """
    unused = "from rivers_dagster.compat.integrations.slack import SlackResource\n"
    project = make_tree(tmp_path / "project", {"pipeline.py": source, "shared.py": unused})
    migrate(project, "--write", "--allow-dirty", "--vendor")
    copied = {path.stem for path in project.glob("_rivers_compat/compat/integrations/*")}
    assert copied == {"__init__", "base", "duckdb", "duckdb_pandas", "slack", "tables"}
    done = with_rivers_alone(project, "import shared; from pipeline import repo; repo.materialize()")
    assert "total 3" in done.stdout, done.stderr


def test_a_module_within_an_integration_is_copied(tmp_path):
    source = "from rivers_dagster.compat.integrations.dbt.component import DbtProjectComponent\n"
    project = make_tree(tmp_path / "project", {"pipeline.py": PIPELINE, "shared.py": source})
    migrate(project, "--write", "--allow-dirty", "--vendor")
    assert (project / "_rivers_compat/compat/integrations/dbt/component.py").exists()
    assert (project / "_rivers_compat/compat/integrations/components/loading.py").exists()
