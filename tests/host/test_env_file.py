"""`.env` under rivers' own commands. The UI's test has `rivers dev`."""

import shutil
import subprocess

import pytest

from rivers_dagster import RiversDagsterError
from rivers_dagster.host.env_file import load_env_file

EARLY = """
import os
SHOP = os.environ.get("SHOP")
import rivers as rs
from rivers_dagster import compat
repo = compat.repository(assets=[rs.Asset(name="shop")(lambda: print("shop is", SHOP))])
"""
LATE = """
import rivers as rs

@rs.Asset
def shop():
    print("shop is opened")
    from rivers_dagster import compat

repo = rs.CodeRepository([shop])
"""


@pytest.mark.parametrize(("source", "line"), [(EARLY, "shop is north"), (LATE, "shop is opened")])
def test_a_command_starts_again_only_while_it_imports_the_project(source, line, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP", "south")
    (tmp_path / ".env").write_text("\ufeffSHOP=north\r\n", "utf-8")
    (tmp_path / "shop.py").write_text(source)
    command = [shutil.which("rivers"), "materialize", "shop", "--memory"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).splitlines().count(line) == 1


def test_a_file_that_is_no_utf8_is_refused_and_not_quoted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text("TOKEN=hunter2", "utf-16")
    with pytest.raises(RiversDagsterError, match="Save it as UTF-8") as refusal:
        load_env_file()
    assert "hunter2" not in str(refusal.value)
