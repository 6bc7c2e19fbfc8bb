"""Each way of naming a project, on both executors."""

import importlib
import os
import sys
from pathlib import Path

import dagster as dg
import pytest
import rivers as rs

from rivers_dagster import RiversDagsterError, from_dagster
from tests.in_rivers.support import EXECUTORS, key, materialized, on_rivers
from tests.trees import make_tree

ASSETS = """
import os, threading
import dagster as dg

lock = threading.Lock()

@dg.asset
def left():
    with lock:
        return os.getpid(), os.environ["WHO"]

@dg.asset
def right():
    return os.getpid(), os.environ["WHO"]
"""
PROJECTS = {
    "plain": {"plain_defs.py": ASSETS + "defs = dg.Definitions([left, right])"},
    "lazy": {
        "lazy_defs.py": ASSETS + "@dg.definitions\ndef defs():\n    return dg.Definitions([left, right])"
    },
    "components": {
        "pyproject.toml": '[tool.dg]\ndirectory_type = "project"\n[tool.dg.project]\nroot_module = "shop"\n',
        "src/shop/__init__.py": "",
        "src/shop/defs/__init__.py": "",
        "src/shop/defs/assets.py": ASSETS,
        "src/shop/definitions.py": "from pathlib import Path\nimport dagster as dg\n@dg.definitions\n"
        "def defs():\n    return dg.load_from_defs_folder(path_within_project=Path(__file__).parent)\n",
    },
}


@pytest.mark.parametrize("name", PROJECTS)
def test_workers_import_the_project_and_get_the_present_environment(name, tmp_path, monkeypatch):
    make_tree(tmp_path / name, PROJECTS[name])
    monkeypatch.setenv("WHO", name)
    repo = on_rivers(tmp_path / name / ("" if name == "components" else f"{name}_defs.py"), "parallel")
    repo.materialize()
    pid, who = repo.load_node("left")
    assert pid != os.getpid()
    assert who == name


def test_workers_find_an_object_in_the_module_that_holds_it(tmp_path, monkeypatch):
    make_tree(tmp_path, {"held_defs.py": PROJECTS["plain"]["plain_defs.py"]})
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("WHO", "object")
    repo = on_rivers(importlib.import_module("held_defs").defs, "parallel")
    repo.materialize()
    assert repo.load_node("left")[0] != os.getpid()
    del sys.modules["held_defs"]


def test_a_rivers_repository_is_refused():
    with pytest.raises(RiversDagsterError, match="this needs a Dagster Definitions"):
        from_dagster(rs.CodeRepository([]))


@pytest.mark.parametrize("executor", EXECUTORS)
def test_the_example_runs_its_mixed_job(executor, tmp_path, monkeypatch):
    monkeypatch.setenv("OMICIDX_DATA", str(tmp_path / "data"))
    repo = on_rivers(Path(__file__).parents[2] / "examples" / "omicidx", executor)
    assert len(repo.assets) == 35
    assert repo.get_job(repo.get_schedule("daily_extract").job_name).execute(key("study")).success
    assert materialized(repo, repo.materialize(["biosample_parquet", "bioproject_parquet"])) == {
        "biosample_parquet",
        "bioproject_parquet",
    }


def test_steps_and_ticks_need_no_dagster_home(tmp_path, monkeypatch):
    monkeypatch.delenv("DAGSTER_HOME")
    monkeypatch.chdir(tmp_path)
    schedule = dg.ScheduleDefinition(name="nightly", cron_schedule="@daily", target="one")
    sensor = dg.sensor(name="sensor", target="one")(lambda: dg.RunRequest())
    repo = on_rivers(dg.Definitions([dg.asset(name="one")(lambda: 1)], [schedule], [sensor]))
    assert len(repo.evaluate_schedule("nightly").run_requests) == 1
    assert len(repo.evaluate_sensor("sensor").run_requests) == 1
    repo.materialize()
    assert (tmp_path / ".rivers-dagster" / "storage" / "one").is_file()
