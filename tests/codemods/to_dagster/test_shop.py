"""A hand-written rivers project does the same work on Dagster once it is ported."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.commands import migrate
from tests.trees import read_tree

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def ported(tmp_path_factory):
    out = tmp_path_factory.mktemp("shop") / "ported"
    return out, migrate(HERE / "shop", "--to", "dagster", "--out", out)


def drive(project, data):
    data.mkdir()
    environment = {
        "SHOP_DATA": str(data),
        "SHOP_CURRENCY": "NOK",
        "SHOP_OPENED": "1999-05-17",
        "PYTHONPATH": str(project),
    }
    done = subprocess.run(
        [sys.executable, "-B", HERE / "drive.py"],
        env=os.environ | environment,
        cwd=data,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads(done.stdout.splitlines()[-1]), read_tree(data)


def test_both_engines_write_the_same_files_and_make_the_same_requests(ported, tmp_path):
    requests, files = drive(HERE / "shop", tmp_path / "rivers")
    assert json.loads(files["prices.seen"])["prices"] == ["3 NOK in north"]
    assert json.loads(files["report.seen"]) == [["tea"], [], 1999, "recent"]
    assert drive(ported[0], tmp_path / "dagster") == (requests, files)


def test_nothing_is_left_for_a_person_and_a_second_run_changes_nothing(ported):
    out, report = ported
    assert {each["status"] for each in report["definitions"]} == {"native", "compat"}
    assert {each["severity"] for each in report["findings"]} == {"info"}
    assert migrate(out, "--to", "dagster")["changed"] == []
    subprocess.run(
        [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select=F", out], check=True
    )


def test_the_port_has_the_same_definitions_and_timelines(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_DATA", str(tmp_path))
    report = migrate(HERE / "shop", "--to", "dagster", "--verify")
    compared = report["verified"][0]["compared"]
    assert compared["assets"] == 11 and compared["simulated requests"] > 100
    assert {each["severity"] for each in report["findings"]} == {"info"}
