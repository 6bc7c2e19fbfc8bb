import subprocess
import sys

import pytest

from rivers_dagster.cli.app import app
from tests.commands import invoke


def paths(command, path=()):
    yield path
    for name, child in getattr(command, "commands", {}).items():
        yield from paths(child, (*path, name))


@pytest.mark.parametrize("path", list(paths(app)), ids=" ".join)
def test_each_help_has_an_example(path):
    assert " ".join(("rivers-dagster", *path)) + " " in invoke(*path, "--help").stdout.partition("\n")[2]


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "rivers_dagster", "migrate", "--help"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "click" in imported
    assert not imported & {"dagster", "rivers", "libcst", "pydantic", "rich", "jinja2"}
