"""`--history` on what the real engines recorded."""

import json
import re
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import dagster as dg
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from rivers_dagster.cadence import examine, terminal
from rivers_dagster.cli.app import app
from rivers_dagster.conditions import DagsterCondition as D
from rivers_dagster.engines.read import read_graph
from rivers_dagster.graph import StaticKeys
from tests.cadence.support import asset, graph, scenario
from tests.conformance.harness import case, forks
from tests.conformance.harness.suite import Suite

EXAMPLE = Path(__file__).parents[2] / "examples" / "omicidx"


@pytest.fixture(scope="module")
def dagster_home(tmp_path_factory):
    folder, played = (
        tmp_path_factory.mktemp("history"),
        case.read(Path(__file__).parent / "histories/omicidx.py"),
    )
    with pytest.MonkeyPatch.context() as patched, Suite(folder, None) as suite:
        patched.setattr(forks, "LIFETIME", 3000)
        suite.check(played, "dagster")
    return folder / played.name / "dagster" / "project"


def audit(target, history, *options):
    arguments = ["audit", str(target), "--history", str(history), "--ignore", "*", *options]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def test_the_replay_reproduces_what_dagsters_daemon_requested(dagster_home):
    history = json.loads(audit(EXAMPLE, dagster_home, "--format", "json"))["history"]

    print({name: value for name, value in history.items() if name != "assets"})
    assert history["requests"] >= 10
    assert history["reproduced"] >= 0.99 * history["requests"]
    assert history["extra"] <= 0.01 * history["requests"]


def test_a_replay_of_other_conditions_says_where_it_differs(dagster_home):
    example = read_graph(EXAMPLE)
    changed = replace(example.assets["bioproject_parquet"], condition=D.on_cron("0 5 * * *").tree)

    report = examine(
        replace(example, assets={**example.assets, changed.key: changed}), ignore="*", history=dagster_home
    ).history

    assert report.reproduced < report.requests
    assert report.verdict[1].startswith(
        "It differs for bioproject_parquet and bioproject_postgres, first at 02:0"
    )


PAST = datetime(2025, 12, 1, tzinfo=UTC)


@pytest.fixture(scope="module")
def late_and_missing():
    """A nightly asset in Tokyo: on time, 40 minutes late twice, absent, and 3 hours late."""
    tokyo = graph("dagster", asset("nightly", "", D.on_cron("0 11 * * *", "Asia/Tokyo")))
    with dg.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}) as instance:
        for day, minutes in {0: 0, 1: 40, 2: 40, 4: 180}.items():
            with pytest.MonkeyPatch.context() as patched:
                patched.setattr(
                    time, "time", (PAST + timedelta(days=day, hours=2, minutes=minutes)).timestamp
                )
                instance.report_runless_asset_event(dg.AssetMaterialization("nightly"))
        return examine(tokyo, scenario(), history=instance)


def test_the_terminal_gives_lateness_and_missed_slots(late_and_missing):
    row = next(line for line in terminal.history(late_and_missing).split("\n") if "nightly" in line)

    assert re.split(r"\s\s+", row.strip())[1:] == [
        "11:00 Asia/Tokyo",
        "11:00 to 14:00 Asia/Tokyo",
        "4",
        "40 minutes",
        "3 hours",
        "1 of 5",
    ]
    assert late_and_missing.history.as_json()["assets"]["nightly"]["missed_slots"] == [
        PAST + timedelta(3, 7200)
    ]


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_the_page_puts_real_runs_beside_the_simulated(show, late_and_missing):
    tab = show(late_and_missing)
    simulated, real = tab.locator(".track").all()

    expect(tab.locator(".scale b")).to_have_text(["Dagster", "Real"])
    expect(simulated.locator("b")).to_have_text("11:00 Asia/Tokyo")
    expect(real.locator("span")).to_have_text(
        "4 runs. Usually 40 minutes late, and at worst 3 hours late. "
        "Missed 1 of 5 slots, last at 11:00 Asia/Tokyo on 4 Dec 2025."
    )
    tab.select_option("#view", label="Thu 04 Dec")
    expect(real.locator("path.missed")).not_to_have_attribute("d", "")
    expect(real.locator("path.runs")).to_have_attribute("d", "")


def test_rivers_storage_is_read_under_dagsters_keys_and_is_left_as_it_was(tmp_path):
    import rivers as rs

    @rs.Asset(name="shop__orders", partitions_def=rs.PartitionsDefinition.static_(["north", "south"]))
    def orders():
        return rs.Materialization()

    @rs.Asset
    def report():
        raise RuntimeError

    repository = rs.CodeRepository(assets=[orders, report], default_executor=rs.Executor.in_process())
    repository.resolve(storage=rs.Storage.embedded(str(tmp_path / "store")))
    repository.materialize(["report"], raise_on_error=False)
    repository.materialize(["shop__orders"], partition_key=rs.PartitionKey.single("south"))
    target = graph(
        "dagster", asset("shop/orders", partitions=StaticKeys(("north", "south"))), asset("report")
    )

    for source in (repository.storage, tmp_path / "store"):
        real = examine(target, history=source).history.assets
        runs = {key: [(run.failed, run.partitions) for run in each.runs] for key, each in real.items()}
        assert runs == {"shop/orders": [(False, ("south",))], "report": [(True, ())]}
    assert len(repository.storage.get_runs()) == 2
