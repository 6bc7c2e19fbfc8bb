import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from rivers_codemods import to_rivers
from rivers_codemods.files.source import MAX_BYTES
from rivers_codemods.files.writing import JOURNAL
from tests.commands import invoke, migrate
from tests.trees import commit_all, make_tree, read_tree

ASSETS = """\
import dagster as dg


@dg.asset
def raw() -> None: ...


@dg.asset(deps=[raw], automation_condition=dg.AutomationCondition.eager())
def clean() -> None: ...
"""
DEFINITIONS = """\
import dagster as dg

from shop.assets import clean, raw

defs = dg.Definitions(assets=[raw, clean])
"""
PROJECT = {
    "pyproject.toml": '[tool.dagster]\nmodule_name = "shop.definitions"\n',
    "README.md": "A shop.\n",
    "shop/__init__.py": "",
    "shop/assets.py": ASSETS,
    "shop/definitions.py": DEFINITIONS,
}
COMMAND = [sys.executable, "-m", "rivers_dagster", "migrate"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_tree(tmp_path / "project", PROJECT)
    return Path("project")


def test_with_no_flag_it_reports_and_changes_nothing(project):
    before = read_tree(project)
    assert invoke("migrate", project).stdout.splitlines()[3].startswith("3 files would change. Next:")
    assert read_tree(project) == before


@pytest.mark.parametrize("to", ["rivers", "dagster"])
def test_neither_engine_nor_the_project_is_imported(project, to):
    make_tree(
        project,
        {
            "shop/__init__.py": "raise SystemExit(9)",
            "shop/other.py": "import rivers as rs\nx = rs.Job('j', [], None, True)",
        },
    )
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], project, "--to", to],
        capture_output=True,
        text=True,
    )
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "rivers_codemods" in imported
    assert not imported & {"dagster", "rivers", "shop"}


def test_the_patch_the_copy_and_the_write_agree(project):
    patch = invoke("migrate", project, "--diff").stdout_bytes
    invoke("migrate", project, "--out", "copy")
    make_tree(Path("patched/project"), PROJECT)
    subprocess.run(["git", "apply", "-"], input=patch, cwd="patched", check=True)
    invoke("migrate", project, "--write")
    assert b"import dagster" not in read_tree(project)["shop/assets.py"]
    assert read_tree(project) == read_tree(Path("copy")) == read_tree(Path("patched/project"))
    assert "There is nothing to change." in invoke("migrate", project, "--write").stdout


def test_one_file_is_ported_in_the_light_of_its_package(project):
    make_tree(project, {"shop/engine.py": "import dagster as orchestrator\n"})
    make_tree(
        project,
        {"shop/more.py": "from shop.engine import orchestrator\n\n@orchestrator.asset\ndef more(): ...\n"},
    )
    report = migrate(project / "shop/more.py")
    assert [(each["name"], each["file"]) for each in report["definitions"]] == [
        ("more", "project/shop/more.py")
    ]
    assert report["changed"] == ["project/shop/more.py"]


def test_uncommitted_changes_are_written_over_only_if_allowed(project):
    commit_all(project)
    (project / "shop/assets.py").write_text(ASSETS + "# mine\n")
    before = read_tree(project)
    assert "--allow-dirty" in invoke("migrate", project, "--write", status=2).stderr
    assert read_tree(project) == before
    invoke("migrate", project, "--write", "--allow-dirty")
    assert b"# mine" in read_tree(project)["shop/assets.py"] != before["shop/assets.py"]


def test_uncommitted_changes_elsewhere_do_not_matter(project):
    commit_all(project)
    (project / "README.md").write_text("Edited.")
    assert len(migrate(project, "--write")["changed"]) == 3


def test_a_write_that_was_killed_is_undone_and_then_done(project):
    invoke("migrate", project, "--out", "whole")
    killer = (
        "import os, sys\nfrom rivers_dagster.cli.app import app\n"
        "is_due = lambda event, given: event == 'os.rename' and 'definitions' in str(given)\n"
        "sys.addaudithook(lambda *event: is_due(*event) and os.kill(os.getpid(), 9))\n"
        "app(['migrate', 'project', '--write'])"
    )
    assert subprocess.run([sys.executable, "-c", killer]).returncode == -9
    assert (project / JOURNAL).exists() and (project / "shop/assets.py").read_text() != ASSETS
    assert "cut short" in invoke("migrate", project / "shop", status=2).stderr
    invoke("migrate", project, "--write")
    assert read_tree(project) == read_tree(Path("whole"))


def test_a_port_that_would_not_parse_is_reverted(project, monkeypatch):
    port, broken = to_rivers.port, project / "shop/definitions.py"

    def faulty(texts, options, read_only):
        migration = port(texts, options, read_only)
        if broken in migration.texts:
            migration.texts[broken] += "("
        return migration

    monkeypatch.setattr(to_rivers, "port", faulty)
    report = migrate(project, "--write", status=1)
    assert [each["file"] for each in report["findings"] if each["rule"] == "port-reverted"] == [str(broken)]
    assert broken.read_text() == DEFINITIONS


def test_standard_input_is_ported_to_standard_output():
    source = ASSETS.replace("\n", "\r\n").encode()
    result = invoke("migrate", "-", stdin=source)
    assert result.stdout_bytes.startswith(b"import rivers as rs\r\n") and "asset" in result.stderr
    named = invoke("migrate", "-", "--diff", "--stdin-filename", "a.py", stdin=source)
    assert named.stdout.startswith("--- a/a.py\n+++ b/a.py\n")
    assert (
        json.loads(invoke("migrate", "-", "--format", "json", stdin=source).stdout)["source"].encode()
        == result.stdout_bytes
    )
    assert invoke("migrate", "-", stdin=b"x = (\n", status=1).stdout == "x = (\n"


@pytest.mark.parametrize("output", ["json", "sarif", "github"])
def test_machine_formats_have_stdout_to_themselves(project, output):
    make_tree(project, {"shop/bad.py": "x = (\n"})
    text = invoke("migrate", project, "--format", output, status=1).stdout
    if output == "github":
        assert all(line.startswith("::") for line in text.splitlines())
    assert "project/shop/bad.py" in (text if output == "github" else str(json.loads(text)))


def test_a_name_cannot_drive_the_terminal(project):
    make_tree(
        project,
        {"shop/odd\x1b[2J.py": 'import dagster as dg\n@dg.asset(name="a\\x1b[2J\\nb")\ndef a(): ...\n'},
    )
    text = invoke("migrate", project, "--verbose", status=None).output
    assert "\x1b" not in text and r"odd\x1b[2J.py" in text


def test_a_file_past_the_size_limit_is_reported_and_the_rest_are_done(project):
    with (project / "shop/huge.py").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    report = migrate(project, status=1)
    assert [each["file"] for each in report["findings"] if "limit" in each["message"]] == [
        "project/shop/huge.py"
    ]
    assert len(report["changed"]) == 3


def test_conditions_in_yaml_are_found(project):
    component = """
        attributes:
          # automation_condition: "{{ old() }}"
          automation_condition: "{{ automation_condition.on_cron('0 3 * * *') }}"
          assets:
            - {key: a, "auto_materialize_policy": {type: eager}}
          description: Uses an automation_condition
        """
    make_tree(project, {"shop/defs.yaml": component, "notes.yml": b"\xff\xfe"})
    report = migrate(project)
    rows = [
        (each["line"], each["kind"], each["status"])
        for each in report["definitions"]
        if "yaml" in each["file"]
    ]
    assert rows == [(3, "condition", "bridged"), (5, "condition", "bridged")]
    assert [each["line"] for each in report["findings"] if each["rule"] == "condition-in-yaml"] == [3, 5]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["absent"], "absent does not exist"),
        (["project/README.md"], "not a Python file"),
        (["project/pyproject.toml"], "no Python file"),
        (["project", "--diff", "--write"], "Choose one"),
        (["project", "--out", "project/out"], "inside the source"),
        (["project/shop", "--out", "project"], "already exists"),
        (["project", "--scenario", "s.toml"], "--verify"),
        (["project", "--verify", "--write", "--scenario", "s.toml"], "s.toml cannot be read"),
        (["project", "--to", "dagster", "--vendor"], "for ports to rivers"),
        (["-", "--verify"], "Standard input is one file"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(project, tmp_path, arguments, words):
    before = read_tree(tmp_path)
    result = invoke("migrate", *arguments, status=2)
    assert words in result.stderr and not result.stdout
    assert read_tree(tmp_path) == before


def test_a_terminal_gets_a_progress_bar_and_a_pipe_does_not(project):
    assert subprocess.run([*COMMAND, project], capture_output=True).stderr == b""
    ours, theirs = pty.openpty()
    done = subprocess.run(
        [*COMMAND, project], stdout=subprocess.PIPE, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    )
    shown = os.read(ours, 100_000)
    os.close(ours), os.close(theirs)
    assert b"Porting" in shown and b"Porting" not in done.stdout


def test_source_that_is_nested_too_deeply_is_refused_with_its_place(project):
    condition = "dg.AutomationCondition.missing()" + ".newly_true()" * 900
    source = f"import dagster as dg\n@dg.asset(automation_condition={condition})\ndef deep(): ...\n"
    make_tree(project, {"shop/deep.py": source})
    assert "project/shop/deep.py:3 (1,80" in invoke("migrate", project, status=2).stderr
