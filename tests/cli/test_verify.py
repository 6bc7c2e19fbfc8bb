import json
from pathlib import Path
from textwrap import dedent

import pytest

from rivers_codemods import to_rivers
from rivers_dagster.verification.locating import locate
from tests.cli.test_migrate import ASSETS, PROJECT
from tests.commands import invoke, migrate
from tests.trees import make_tree, read_tree

EXAMPLE = Path(__file__).parents[2] / "examples" / "omicidx"


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_tree(tmp_path / "project", PROJECT)
    return Path("project")


def spoil(monkeypatch, old, new):
    """Make the port write something wrong."""
    port = to_rivers.port

    def faulty(*arguments):
        migration = port(*arguments)
        migration.texts = {path: text.replace(old, new) for path, text in migration.texts.items()}
        return migration

    monkeypatch.setattr(to_rivers, "port", faulty)


def test_the_example_goes_to_rivers_and_back_and_verifies_against_its_original(tmp_path):
    there = migrate(EXAMPLE, "--out", tmp_path / "rivers", "--verify")
    assert there["verified"][0]["compared"]["assets"] == 35 and not there["verified"][0]["imports_dagster"]
    back = migrate(tmp_path / "rivers", "--to", "dagster", "--out", tmp_path / "dagster")
    assert {each["status"] for each in back["definitions"]} == {"native"}
    report = json.loads(invoke("verify", EXAMPLE, tmp_path / "dagster", "--format", "json").stdout)
    assert report["findings"] == [] and report["verified"][0]["compared"]["unchanged conditions"] > 20
    returned = read_tree(tmp_path / "dagster")
    assert returned["pyproject.toml"] == (EXAMPLE / "pyproject.toml").read_bytes()
    assert not [name for name, raw in returned.items() if name.endswith(".py") and b"import rivers" in raw]


def test_verifying_a_diff_leaves_nothing_in_the_project(project, monkeypatch):
    # As an editable install would, this puts the original where the port's imports could find it.
    monkeypatch.setenv("PYTHONPATH", str(project.resolve()))
    make_tree(project, {"shop/__init__.py": "print('noise')"})
    before = read_tree(project)
    result = invoke("migrate", project / "shop", "--diff", "--verify")
    assert "Verified shop.definitions: 2 assets, 1 edge" in result.stderr
    assert result.stdout.startswith("--- a/project/") and "noise" not in result.output
    assert read_tree(project) == before


def test_a_port_that_differs_is_an_error(project, monkeypatch):
    spoil(monkeypatch, ".eager()", '.on_cron("0 3 * * *")')
    report = migrate(project, "--verify", status=1)
    (error,) = [each for each in report["findings"] if each["severity"] == "error"]
    assert (error["rule"], error["asset"], error["file"]) == (
        "timeline-differs",
        "clean",
        "project/shop/assets.py",
    )


def test_a_port_that_does_not_load_is_not_written(project, monkeypatch):
    spoil(monkeypatch, "assets=[raw, clean]", "assets=[raw, absent]")
    before = read_tree(project)
    text = invoke("migrate", project, "--write", "--verify", status=1).stdout
    assert "port-does-not-load" in text and "NameError" in text and "No file was written" in text
    assert read_tree(project) == before


def test_a_package_that_was_ported_under_another_name_is_still_verified(project):
    invoke("migrate", project / "shop", "--out", "ported")
    assert invoke("verify", project / "shop", "ported").stdout.splitlines()[-1].startswith("Verified")
    path = Path("ported/assets.py")
    path.write_text(
        path.read_text().replace("def raw", "def rough").replace("raw", "rough") + "raw = rough\n"
    )
    assert "raw is missing afterwards" in invoke("verify", project / "shop", "ported", status=1).stdout


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"shop/assets.py": f"{ASSETS}raise KeyError('TOKEN')"}, "assets.py:10\nKeyError: 'TOKEN'"),
        (
            {"shop/assets.py": "import os\nprint('giving up', flush=True)\nos._exit(7)"},
            "status 7.\ngiving up",
        ),
        (
            {"pyproject.toml": "", "shop/definitions.py": "", "shop/assets.py": ""},
            "No module in project builds",
        ),
    ],
)
def test_an_original_that_cannot_be_loaded_stops_everything(project, files, words):
    before = read_tree(make_tree(project, files))
    assert words in invoke("migrate", project, "--write", "--verify", status=2).stderr
    assert read_tree(project) == before


DEFS = "import dagster as dg\ndefs = dg.Definitions()\n"


@pytest.mark.parametrize(
    ("files", "given", "modules"),
    [
        ({"a.py": DEFS, "b.py": "x = 1"}, ".", ["a"]),
        ({"src/p/__init__.py": "", "src/p/main.py": DEFS, "tests/test_p.py": DEFS}, ".", ["p.main"]),
        ({"p/__init__.py": DEFS, "p/part/__init__.py": "", "p/part/definitions.py": DEFS}, ".", ["p"]),
        ({"all.py": f"import part\n{DEFS}", "part.py": DEFS}, ".", ["all"]),
        ({"east/definitions.py": DEFS, "west/definitions.py": DEFS}, ".", ["definitions", "definitions"]),
        ({"a.py": "from dagster import definitions\n@definitions\ndef defs(): ...\n"}, ".", ["a"]),
        ({"a.py": "import rivers as rs\nif True:\n    lake: object = rs.CodeRepository([])\n"}, ".", ["a"]),
        ({"a.py": "from build import build\ndefs = build()\n", "build.py": "def build(): ..."}, ".", ["a"]),
        ({"workspace.yaml": "load_from:\n- python_file: b.py", "a.py": DEFS, "b.py": DEFS}, ".", ["b"]),
        ({"workspace.yaml": "load_from:\n- grpc_server: {port: 1}", "a.py": DEFS}, ".", ["a"]),
        ({"p/pyproject.toml": '[tool.dagster]\nmodule_name = "p"', "p/__init__.py": DEFS}, "p", ["p"]),
        (PROJECT, "shop", ["shop.definitions"]),
        (PROJECT, "shop/assets.py", ["shop.definitions"]),
        (
            {f"one/{name}": text for name, text in PROJECT.items()} | {"two/a.py": DEFS},
            ".",
            ["shop.definitions", "a"],
        ),
        ({"a.py": "def defs(): ...\nx = (\n"}, ".", []),
    ],
)
def test_definitions_are_found_without_being_named(tmp_path, files, given, modules):
    path = make_tree(tmp_path, files) / given
    sources = {file: file.read_bytes() for file in ([path] if path.is_file() else path.rglob("*.py"))}
    assert [reference.module for reference in locate(path, sources)] == modules


def test_what_rivers_cannot_declare_and_the_port_makes_up_for_is_a_warning(tmp_path):
    source = """
        import dagster as dg

        @dg.asset(partitions_def=dg.DailyPartitionsDefinition("2026-01-01", end_offset=-2))
        def days() -> None: ...

        @dg.asset(partitions_def=dg.MonthlyPartitionsDefinition("2026-01-01"), deps=[days])
        def months() -> None: ...

        @dg.asset
        def first() -> None: ...

        @dg.asset(deps=[first])
        def second() -> None: ...

        @dg.asset(deps=[first], automation_condition=dg.AutomationCondition.eager())
        def reader() -> None: ...

        @dg.op
        def sweep(): ...

        @dg.job
        def tidy():
            sweep()

        job = dg.define_asset_job("job", [first, second])
        nightly = dg.ScheduleDefinition(job=job, cron_schedule="0 2 * * *")
        weekly = dg.ScheduleDefinition(job=tidy, cron_schedule="0 2 * * 0")
        defs = dg.Definitions(assets=[days, months, first, second, reader], schedules=[nightly, weekly])
        """
    report = migrate(make_tree(tmp_path, {"pipeline.py": source}), "--verify")
    warnings = {each["rule"] for each in report["findings"] if each["severity"] == "warning"}
    assert {"edge-widened", "later-windows-listed"} <= warnings


AUTOLOADED = {
    "pyproject.toml": '[tool.dg.project]\nroot_module = "shop"\nautoload_defs = true\n',
    "src/shop/__init__.py": "",
    "src/shop/defs/__init__.py": "",
    "src/shop/defs/assets.py": ASSETS,
}


@pytest.mark.parametrize("files", [AUTOLOADED, {"assets.py": ASSETS}], ids=["autoloaded", "lone module"])
def test_a_project_with_no_definitions_object_gets_a_repository(tmp_path, files):
    project = make_tree(tmp_path / "project", files)
    assert migrate(project, "--out", tmp_path / "out", "--verify")["verified"][0]["compared"]["assets"] == 2
    assert migrate(tmp_path / "out")["changed"] == []
    invoke("verify", project, tmp_path / "out")


def test_conditions_that_a_stopped_sensor_holds_back_on_both_sides_are_the_same(project):
    sensor = 'sensors=[dg.AutomationConditionSensorDefinition("off", target="*")])'
    path = project / "shop/definitions.py"
    path.write_text(path.read_text().replace("clean])", f"clean], {sensor}"))
    assert migrate(project, "--verify")["verified"][0]["same"]


def test_a_ported_file_that_nothing_imports_is_not_called_verified(project):
    make_tree(project, {"shop/draft.py": "import dagster as dg\n\n@dg.asset\ndef draft(): ...\n"})
    unseen = [each for each in migrate(project, "--verify")["findings"] if each["rule"] == "not-verified"]
    assert [(each["file"], each["line"]) for each in unseen] == [("project/shop/draft.py", 3)]
    assert "That leaves out 1 ported file" in invoke("migrate", project, "--verify").stdout


def test_comparing_nothing_with_nothing_verifies_nothing(project):
    make_tree(project, {"shop/definitions.py": "import dagster as dg\n\ndefs = dg.Definitions()\n"})
    before = read_tree(project)
    result = invoke("migrate", project, "--write", "--allow-dirty", "--verify", status=2)
    assert "There is no asset, job or sensor in shop.definitions" in result.stderr
    assert read_tree(project) == before


@pytest.mark.parametrize(
    "options", ["", "end_offset=1", "timezone='America/New_York'", "timezone='Asia/Tokyo', end_offset=-1"]
)
def test_both_sides_start_with_the_same_windows_built(tmp_path, options):
    source = f"""
        import dagster as dg

        DAYS = dg.DailyPartitionsDefinition("2026-01-01", {options})
        EAGER = dg.AutomationCondition.eager()

        @dg.asset(partitions_def=DAYS)
        def landed(): ...

        @dg.asset(partitions_def=DAYS, automation_condition=dg.AutomationCondition.on_cron("0 6 * * *"))
        def late(): ...

        @dg.asset(partitions_def=DAYS, deps=[landed, late], automation_condition=EAGER)
        def joined(): ...

        defs = dg.Definitions([landed, late, joined])
    """
    make_tree(tmp_path, {"definitions.py": source})
    report = migrate(tmp_path, "--verify")
    assert report["verified"][0]["same"] and report["verified"][0]["compared"]["unchanged conditions"] == 2
    assert not any(each["rule"].startswith("timeline") for each in report["findings"])


@pytest.mark.parametrize("partitions", ["dg.MonthlyPartitionsDefinition('2026-01-01')", "None"])
def test_a_condition_below_unlike_partitions_verifies(tmp_path, partitions):
    source = (
        "import dagster as dg\nAC = dg.AutomationCondition\n"
        "DAYS = dg.DailyPartitionsDefinition('2026-01-01')\n"
        "@dg.asset(partitions_def=DAYS, automation_condition=AC.on_cron('0 6 * * *'))\ndef days(): ...\n"
        f"@dg.asset(partitions_def={partitions}, automation_condition=AC.eager(), deps=[days])\n"
        "def rollup(): ...\n"
        "defs = dg.Definitions([days, rollup])\n"
    )
    make_tree(tmp_path, {"definitions.py": source})
    assert migrate(tmp_path, "--verify")["verified"][0]["same"]


def test_a_port_keeps_a_condition_class_of_the_projects_own(tmp_path):
    base = """
        import dagster as dg

        class Custom(dg.AutomationCondition):
            def evaluate(self, context): ...
    """
    source = """
        import dagster as dg
        from dagster import AutomationCondition as AC

        from base import Custom

        class Weekday(Custom): ...

        @dg.asset
        def raw(): ...

        @dg.asset(deps=[raw], automation_condition=AC.eager() & Weekday())
        def gated(): ...

        defs = dg.Definitions([raw, gated])
    """
    make_tree(tmp_path, {"base.py": base, "definitions.py": source})
    report = migrate(tmp_path, "--verify", status=None)
    assert report["verified"][0]["same"]
    assert "timeline-not-compared" in {each["rule"] for each in report["findings"]}


def test_a_request_that_waits_for_a_backfill_comes_at_the_same_time(tmp_path):
    source = """
        import dagster as dg

        AC = dg.AutomationCondition
        SITES = dg.StaticPartitionsDefinition(["p", "q"])
        DAYS = dg.DailyPartitionsDefinition("2026-01-01")
        BOTH = dg.MultiPartitionsDefinition({"day": DAYS, "site": SITES})

        @dg.asset(partitions_def=SITES, automation_condition=AC.on_cron("5 2 * * *"))
        def sites(): ...

        @dg.asset(partitions_def=BOTH, automation_condition=AC.eager(), deps=[sites])
        def daily(): ...

        defs = dg.Definitions([sites, daily])
    """
    make_tree(tmp_path, {"definitions.py": source})
    assert not any(each["rule"].startswith("timeline") for each in migrate(tmp_path, "--verify")["findings"])


def test_a_legacy_repository_goes_to_rivers_and_back(tmp_path):
    source = """
        import dagster as dg

        class Client(dg.ConfigurableResource): ...

        @dg.asset(required_resource_keys={"client"})
        def raw(context): ...

        @dg.repository
        def everything():
            return [*dg.with_resources([raw], {"client": Client()}), dg.define_asset_job("job")]
    """
    make_tree(tmp_path / "first", {"definitions.py": source})
    migrate(tmp_path / "first", "--out", tmp_path / "ported")
    (verified,) = migrate(tmp_path / "ported", "--to", "dagster", "--verify")["verified"]
    assert verified["same"] and verified["compared"]["jobs"] == 1


@pytest.mark.parametrize("edge", ["Daily Monthly", "Daily Weekly", "Hourly Daily", "Monthly Daily"])
def test_windows_of_two_lengths_verify(tmp_path, edge):
    above, below = edge.split()

    def windows(period):
        return f"dg.{period}PartitionsDefinition(datetime.today() - timedelta(70))"

    source = f"""
        from datetime import datetime, timedelta

        import dagster as dg

        AC = dg.AutomationCondition

        @dg.asset(partitions_def={windows(above)}, automation_condition=AC.on_cron("20 * * * *"))
        def raw(): ...

        @dg.asset(partitions_def={windows(below)}, automation_condition=AC.eager(), deps=[raw])
        def rollup(): ...

        defs = dg.Definitions([raw, rollup])
    """
    make_tree(tmp_path, {"definitions.py": source})
    (verified,) = migrate(tmp_path, "--verify")["verified"]
    assert verified["same"] and verified["compared"]["simulated requests"] > 100


def test_a_schedule_that_is_still_dagsters_is_rehearsed_without_calling_its_function(tmp_path, monkeypatch):
    source = """
        import dagster as dg

        @dg.asset
        def orders(): ...

        @dg.schedule(cron_schedule=["0 1 * * *", "0 2 * * 1"], target=[orders])
        def nightly():
            open("called", "w").close()

        defs = dg.Definitions([orders], schedules=[nightly])
    """
    adapter = "from rivers_dagster import from_dagster\nrepo = from_dagster('shop:defs')\n"
    monkeypatch.chdir(make_tree(tmp_path, {"shop.py": dedent(source), "on_rivers.py": adapter}))
    report = json.loads(invoke("verify", "shop.py:defs", "on_rivers.py:repo", "--format", "json").stdout)
    assert [each["message"] for each in report["findings"] if each["severity"] == "error"] == []
    assert not (tmp_path / "called").exists()
