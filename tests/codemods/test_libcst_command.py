"""The other ways in: libcst's runner and pre-commit."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.cli.test_migrate import ASSETS, PROJECT
from tests.commands import invoke
from tests.trees import commit_all, make_tree, read_tree

SOURCES = {name: text for name, text in PROJECT.items() if name.endswith(".py")}
# Enough files for libcst to use two processes.
SOURCES |= {
    f"shop/p{number}.py": f"from shop.assets import dg, raw\n\n@dg.asset(deps=[raw])\ndef a{number}(): ...\n"
    for number in range(8)
}


def codemod(command, *arguments, **options):
    name = f"rivers_codemods.libcst_command.{command}"
    tool = [sys.executable, "-m", "libcst.tool", "codemod", "-x", name, "--no-format", *arguments]
    return subprocess.run(tool, capture_output=True, text=True, check=True, **options)


def test_libcsts_runner_writes_what_migrate_does(tmp_path):
    ours, theirs = (make_tree(tmp_path / name, SOURCES) for name in ("ours", "theirs"))
    for command, to in (("ToRivers", "rivers"), ("ToDagster", "dagster")):
        before = read_tree(theirs)
        invoke("migrate", ours, "--write", "--to", to)
        codemod(command, theirs, "--jobs", "2")
        assert before != read_tree(theirs) == read_tree(ours)


def test_libcsts_runner_takes_standard_input():
    assert (
        codemod("ToRivers", "-", input=ASSETS).stdout.strip()
        == invoke("migrate", "-", stdin=ASSETS).stdout.strip()
    )


@pytest.mark.parametrize(
    ("hook_id", "writes"), [("rivers-dagster-migrate", True), ("rivers-dagster-check", False)]
)
def test_each_pre_commit_hook_runs_on_uncommitted_work(tmp_path, monkeypatch, hook_id, writes):
    hooks = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())
    (hook,) = [each for each in hooks if each["id"] == hook_id]
    commit_all(make_tree(tmp_path, {"README.md": ""}))
    before = read_tree(make_tree(tmp_path, PROJECT))
    monkeypatch.chdir(tmp_path)
    program, *arguments = shlex.split(hook["entry"])
    invoke(*arguments, *hook["args"])
    assert (program, read_tree(tmp_path) != before) == ("rivers-dagster", writes)
