"""A port passes the ruff checks that its original passed."""

import subprocess

import pytest
from ruff.__main__ import find_ruff_bin

from tests.commands import migrate
from tests.trees import make_tree, read_tree

SETTINGS = """\
[tool.ruff]
line-length = 72
[tool.ruff.lint]
select = ["E", "F", "I", "Q", "UP", "PTH", "TC", "RUF"]
[tool.ruff.lint.flake8-quotes]
inline-quotes = "single"
[tool.ruff.lint.per-file-ignores]
"shop/wide.py" = ["E501"]
[tool.ruff.format]
quote-style = "single"
"""
ASSETS = """\
import dagster as dg
import yaml

from shop import names


@dg.asset(deps=['one', 'two', 'three', 'four'], key_prefix='raw')
def orders() -> dg.MaterializeResult:
    return dg.MaterializeResult(metadata={names.ROWS: yaml.dump(1)})


@dg.asset(
    description='All the orders of one day, as the shop recorded them.',
    group_name='sales',
)
def described() -> None: ...


defs = dg.Definitions([orders, described])
"""
UNFORMATTED = "KEPT = [ 1,2 ]\n"


def ruff(folder, *arguments):
    done = subprocess.run(
        [find_ruff_bin(), *arguments, "--no-cache"], cwd=folder, capture_output=True, text=True
    )
    return done.stdout if done.returncode else ""


@pytest.fixture
def project(tmp_path):
    files = {"pyproject.toml": SETTINGS, "shop/__init__.py": "", "shop/names.py": "ROWS = 'rows'\n"}
    return lambda **more: make_tree(
        tmp_path, files | {f"shop/{name}.py": text for name, text in more.items()}
    )


@pytest.mark.parametrize("flags", [[], ["--vendor"]])
def test_a_formatted_project_stays_formatted_and_clean(project, flags):
    folder = project(assets=ASSETS)
    assert ruff(folder, "check") == ruff(folder, "format", "--diff") == ""
    migrate(folder / "shop", "--write", *flags)
    assert ruff(folder, "check") == ruff(folder, "format", "--diff") == ""
    assert b"noqa" not in read_tree(folder)["shop/assets.py"]
    assert migrate(folder / "shop", *flags)["changed"] == []


def test_in_an_unformatted_file_only_the_long_statements_are_formatted(project):
    folder = project(assets=ASSETS + UNFORMATTED)
    assert ruff(folder, "check") == ""
    migrate(folder, "--write")
    assert ruff(folder, "check") == ""
    text = (folder / "shop/assets.py").read_text()
    assert text.endswith(UNFORMATTED) and "noqa" not in text


def test_a_rule_that_the_project_waives_is_not_applied(project):
    folder = project(wide=ASSETS + UNFORMATTED)
    migrate(folder, "--write")
    assert max(map(len, (folder / "shop/wide.py").read_text().splitlines())) > 100


def test_settings_that_ruff_refuses_are_reported_and_the_port_goes_on(project):
    folder = project(assets=ASSETS)
    (folder / "ruff.toml").write_text("line-length = 'wide'\n")
    report = migrate(folder)
    assert "not-formatted" in [each["rule"] for each in report["findings"]] and report["changed"]
