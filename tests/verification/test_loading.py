"""Loading each side of a verification, in a process of its own."""

from datetime import UTC, datetime

import dagster as dg
import pytest

from rivers_dagster import from_dagster
from rivers_dagster.engines.references import resolve
from rivers_dagster.engines.targets import load
from rivers_dagster.in_rivers import DiffersOnRivers
from rivers_dagster.verification import Side, Verifier, compare
from rivers_dagster.verification.loader import snapshot_of
from rivers_dagster.verification.locating import locate
from rivers_dagster.verification.snapshot import take_snapshot
from tests.trees import make_tree

REPO = "import rivers as rs\nrepo = rs.CodeRepository([rs.Asset(name='orders')(lambda: None)])\n"


def side(folder, source):
    return Side(resolve(make_tree(folder, {"pipeline.py": source}) / "pipeline.py"))


def test_a_failure_that_was_wrapped_names_its_cause_and_that_line(tmp_path):
    source = """
        def connect():
            raise OSError("no route to the warehouse")

        try:
            connect()
        except OSError as error:
            raise RuntimeError("a component failed") from error
    """
    message = take_snapshot(side(tmp_path, source), datetime.now(UTC)).message
    assert "pipeline.py:2\nRuntimeError: a component failed\nCaused by OSError: no route" in message


def test_a_project_that_exits_is_quoted(tmp_path):
    source = "print('Set WAREHOUSE first.')\nraise SystemExit(1)\n"
    assert take_snapshot(side(tmp_path, source), datetime.now(UTC)).message.endswith("Set WAREHOUSE first.")


def test_a_project_that_holds_a_lock_from_its_import_on_verifies(tmp_path):
    lock = "import fcntl\nfcntl.flock(held := open(__file__), fcntl.LOCK_EX | fcntl.LOCK_NB)\n"
    project = side(tmp_path, lock + REPO)
    assert Verifier().verify([(project, project)])[0].compared["assets"] == 1


def test_a_package_in_src_is_loaded_from_its_projects_folder(tmp_path):
    make_tree(tmp_path, {"pyproject.toml": "", "src/shop/__init__.py": "", "src/shop/pipeline.py": REPO})
    (found,) = locate(tmp_path / "src/shop", {tmp_path / "src/shop/pipeline.py": REPO.encode()})
    assert found.workdir == tmp_path


def test_an_empty_list_of_partitions_is_the_same_as_what_stands_for_it():
    defs = dg.Definitions(
        [dg.asset(name="tiles", partitions_def=dg.StaticPartitionsDefinition([]))(lambda: 1)]
    )
    assert compare(snapshot_of(load(defs)), snapshot_of(load(from_dagster(defs))))[0] == []


def test_what_only_the_bridge_knows_is_no_difference():
    """A job of checks alone has an asset on rivers, and a stopped sensor's conditions never get there."""
    raw = dg.asset(name="raw")(lambda: 1)
    clean = dg.asset(name="clean", deps=[raw], automation_condition=dg.AutomationCondition.eager())(lambda: 1)
    check = dg.asset_check(asset=raw, name="full")(lambda: dg.AssetCheckResult(passed=True))
    job = dg.define_asset_job("inspect", dg.AssetSelection.checks(check))
    watch = dg.sensor(name="watch", asset_selection=dg.AssetSelection.checks(check))(lambda: None)
    nightly = dg.ScheduleDefinition(job=job, cron_schedule="0 3 * * *")
    defs = dg.Definitions([raw, clean], asset_checks=[check], schedules=[nightly], sensors=[watch])
    with pytest.warns(DiffersOnRivers):
        repo = from_dagster(defs)
    assert compare(snapshot_of(load(defs)), snapshot_of(load(repo)))[0] == []


def test_each_location_of_a_workspace_is_imported_as_it_says(tmp_path):
    entry = "- python_package: {{package_name: {}, working_directory: code/}}\n"
    files = {"code/__init__.py": "", "code/east/__init__.py": REPO, "code/west/__init__.py": REPO}
    make_tree(
        tmp_path, {"workspace.yaml": "load_from:\n" + entry.format("east") + entry.format("west"), **files}
    )
    found = locate(tmp_path, {tmp_path / name: text.encode() for name, text in files.items()})
    assert [(each.module, each.root.name) for each in found] == [("east", "code"), ("west", "code")]


def test_windows_that_run_ahead_of_the_clock_are_no_error():
    days = dg.DailyPartitionsDefinition("2026-06-01", end_offset=15)
    defs = dg.Definitions([dg.asset(name="rota", partitions_def=days)(lambda: 1)])
    findings, _ = compare(snapshot_of(load(defs)), snapshot_of(load(from_dagster(defs))))
    assert [each.rule for each in findings] == ["later-windows-listed"]


def differences(before, after):
    original, other = (
        dg.Definitions([dg.asset(name="a", partitions_def=one)(lambda: 1)]) for one in (before, after)
    )
    findings, _ = compare(snapshot_of(load(original)), snapshot_of(load(from_dagster(other))))
    return [
        each.message for each in findings if each.rule in ("partition-keys-differ", "partition-zone-differs")
    ]


@pytest.mark.parametrize(
    "windows",
    [
        dg.HourlyPartitionsDefinition("2025-01-01-00:00", timezone="Europe/Oslo"),
        dg.HourlyPartitionsDefinition("2025-01-01-00:00", timezone="America/New_York"),
        dg.HourlyPartitionsDefinition("2024-09-01-00:00", "2025-06-01-00:00", timezone="Australia/Sydney"),
        dg.DailyPartitionsDefinition("2026-01-01T00+0000", fmt="%Y-%m-%dT%H%z"),
        dg.TimeWindowPartitionsDefinition(start="2026-01-1", fmt="%Y-%W-%w", cron_schedule="0 0 * * 1"),
    ],
)
def test_partitions_are_compared_as_the_functions_see_them(windows):
    assert differences(windows, windows) == []


def test_a_repeated_hour_that_rivers_has_no_key_for_is_named():
    hours = dg.HourlyPartitionsDefinition("2025-06-01-00:00", timezone="Europe/Oslo")
    assert differences(hours, hours) == ["a: the list of keys loses 2025-10-26-02:00+0100."]


def test_a_port_in_another_zone_differs():
    tokyo, seoul = (
        dg.DailyPartitionsDefinition("2026-01-01", timezone=f"Asia/{each}") for each in ("Tokyo", "Seoul")
    )
    assert differences(tokyo, seoul) == [
        "a: the windows were in Asia/Tokyo, and are in Asia/Seoul afterwards."
    ]
