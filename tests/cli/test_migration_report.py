"""What `migrate` prints, and what it counts as ported."""

from pathlib import Path

import pytest

from tests.commands import invoke, migrate
from tests.trees import make_tree, read_tree

HEADER = "import dagster as dg\n"
PORTABLE = "@dg.asset\ndef plain(): ...\n"


def blocked(name, call):
    return f"@dg.asset\ndef {name}():\n    {call}\n"


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda source: make_tree(Path("p"), {"m.py": HEADER + source})


def test_the_verdict_comes_first_and_each_cause_once(project):
    source = (
        "import dagster_moon\ndef launch():\n    dagster_moon.launch()\n"
        + "".join(blocked(f"a{number}", "launch()") for number in range(3))
        + blocked("lands", "dagster_moon.land()")
        + PORTABLE
    )
    lines = invoke("migrate", project(source)).stdout.splitlines()
    assert lines[:2] == [
        "Ported to rivers: 1 of 5 assets and 0 of 1 other definition.",
        "Dagster is still needed, for 5 definitions.",
    ]
    assert lines[4:6] == ["What needs Dagster", "  5 definitions: dagster_moon needs Dagster (p/m.py:4)"]
    assert sum("dagster_moon" in line for line in lines) == 1


def test_a_definition_counts_under_each_of_its_causes(project):
    source = "import dagster_sun, dagster_moon\n" + blocked("both", "dagster_sun.a(dagster_moon.b())")
    report = migrate(project(source + blocked("one", "dagster_moon.b()") + PORTABLE))
    assert [(each["reason"], each["definitions"]) for each in report["causes"]] == [
        ("dagster_moon needs Dagster", 2),
        ("dagster_sun needs Dagster", 1),
    ]


def test_many_causes_fit_one_screen_and_verbose_has_them_all(project):
    source = "".join(f"import dagster_{n}\n" + blocked(f"a{n}", f"dagster_{n}.run()") for n in range(200))
    text = invoke("migrate", path := project(source + PORTABLE)).stdout
    assert len(text.splitlines()) <= 80 and "188 more causes" in text
    verbose = invoke("migrate", path, "--verbose").stdout
    assert all(f"dagster_{number} needs Dagster" in verbose for number in range(200))
    assert ["asset", "plain"] in [line.split()[2:] for line in verbose.splitlines()]


def test_the_examples_report_is_short():
    assert len(invoke("migrate", Path(__file__).parents[2] / "examples/omicidx").stdout.splitlines()) <= 25


@pytest.mark.parametrize(
    ("given", "row"),
    [
        ("sensors=[dagster_moon.make_failure_sensor()]", ("make_failure_sensor", "sensor")),
        ("executor=dagster_moon.executor", ("executor", "code")),
    ],
)
def test_whatever_needs_dagster_is_in_the_inventory(project, given, row):
    report = migrate(project(f"import dagster_moon\n{PORTABLE}defs = dg.Definitions([plain], {given})\n"))
    assert row in [
        (each["name"], each["kind"]) for each in report["definitions"] if each["status"] == "bridged"
    ]
    assert report["still_importing"] == ["p/m.py"]


def test_a_whole_port_says_that_dagster_stays_installed_until_it_is_vendored(project):
    path = project(f"{PORTABLE}defs = dg.Definitions([plain])\n")
    assert "rivers-dagster keeps it installed; --vendor ends that" in invoke("migrate", path).stdout
    assert "Dagster is no longer needed" in invoke("migrate", path, "--vendor").stdout


GATED = (
    "import dagster_moon\n@dg.asset(automation_condition=dg.AutomationCondition.eager())\n"
    "def a():\n    dagster_moon.run()\n"
)


@pytest.mark.parametrize("flags", [["--write"], ["--out", "copy"]])
def test_nothing_is_written_if_no_asset_can_be_ported(project, flags):
    path = project(f"{GATED}defs = dg.Definitions([a], jobs=[dg.define_asset_job('all')])\n")
    before = read_tree(Path())
    text = invoke("migrate", path, *flags).stdout
    assert text.startswith("Nothing can be ported to rivers.") and "from_dagster" in text
    assert read_tree(Path()) == before


def test_a_bridged_asset_is_not_edited_and_its_condition_is_not_counted(project):
    report = migrate(path := project(f"{GATED}{PORTABLE}defs = dg.Definitions([a, plain])\n"), "--write")
    assert GATED in (path / "m.py").read_text()
    assert {each["status"] for each in report["definitions"] if each["name"] == "a"} == {"bridged"}
