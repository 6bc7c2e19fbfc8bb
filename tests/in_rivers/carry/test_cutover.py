"""After a carry, the real rivers daemon asks for what Dagster's evaluator asks for."""

import runpy
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import dagster as dg
import pytest
import rivers as rs
from rivers.testing import embedded_storage

from rivers_dagster import from_dagster
from rivers_dagster.engines.targets import load
from rivers_dagster.host.runs.run_requests import request_id
from rivers_dagster.host.workers import client
from rivers_dagster.rivers_internals.recorder import record_from_now_on
from tests.in_rivers.carry.helpers import (
    add_sensor_run,
    add_trigger,
    carry,
    node,
    report,
    repository,
    statuses,
)
from tests.parity.harness import clock, on_virtual_clock
from tests.parity.harness.rivers_daemon import Daemon

PROJECT = Path(__file__).with_name("cutover_project.py")
NIGHT = (datetime.now(UTC) + timedelta(days=2)).replace(hour=3, minute=0, second=0, microsecond=0)
TICKS = [NIGHT + timedelta(seconds=seconds) for seconds in range(-130, 500, 70)]
UPDATE = 5
"""`source` is materialized just before the tick with this index."""


def day(before):
    return f"{NIGHT - timedelta(days=before):%Y-%m-%d}"


def command(*arguments):
    done = subprocess.run(
        [sys.executable, "-m", "rivers_dagster", *map(str, arguments)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def fill(instance, defs):
    def build(*names):
        selection = list(map(dg.AssetKey, names))
        defs.resolve_implicit_global_asset_job_def().execute_in_process(
            asset_selection=selection, instance=instance
        )

    build("source", "clean", "summary", "gated", "other", "stale", "ingest")
    build("other")
    for name in ("daily_clean", "daily"):
        for before in (6, 4):
            report(instance, name, day(before))
    add_trigger(instance, "files", "etag-1")
    add_sensor_run(instance, "files", "seen-before")
    seen = instance.fetch_materializations(dg.AssetKey("other"), limit=1).records[0].storage_id
    add_trigger(instance, "after_other", str(seen), "ASSET")


def on_dagster(instance, defs):
    requested, cursor = [], None
    for index, at in enumerate([TICKS[0] - timedelta(hours=1), *TICKS], -1):
        if index == UPDATE:
            report(instance, "source")
        result = dg.evaluate_automation_conditions(defs, instance, evaluation_time=at, cursor=cursor)
        cursor = result.cursor
        graph = defs.resolve_asset_graph()
        for key in graph.toposorted_asset_keys:
            for partition in result.get_requested_partitions(key):
                requested.append((key.to_user_string(), partition, index >= UPDATE))
                report(instance, key.to_user_string(), partition)
    return requested


def on_rivers(target, store):
    clock.set_time(TICKS[0] - timedelta(minutes=1))
    client._launched_resources = lambda host, run_id: None  # a worker process would have the real clock
    loaded = load(target)
    repo = from_dagster(loaded) if loaded.engine == "dagster" else loaded.value
    daemon = Daemon(repo, embedded_storage(store))
    stale = {name for name, status in statuses(daemon.storage).items() if status == "Stale"}
    for index, at in enumerate(TICKS):
        if index == UPDATE:
            repo.materialize(["source"])
        daemon.tick(at)
        daemon.wait_for_runs()
    runs = [run for run in daemon.storage.get_runs(1000) if request_id(run)]
    events = (event for run in runs for event in daemon.storage.get_events_for_run(run.run_id))
    failures = [event.metadata for event in events if event.event_type == "StepFailure"]
    assert not failures, failures
    for name in ("files", "after_other"):
        tick = daemon.storage.get_ticks(name)[0]
        assert tick.timestamp > NIGHT.timestamp() * 1e9 and not tick.error, tick.error
    updated = TICKS[UPDATE - 1].timestamp() * 1e9 + 60e9
    return stale, [
        (name, run.partition_key and str(run.partition_key), run.start_time > updated)
        for run in runs
        for name in run.node_names
    ]


@pytest.mark.parametrize("route", ["from_dagster", "ported"])
def test_no_rebuild_across_a_cron_boundary_and_the_next_update_cascades(
    home, instance, tmp_path, monkeypatch, route
):
    monkeypatch.setenv("CUTOVER_START", day(7))
    defs = runpy.run_path(str(PROJECT))["defs"]
    fill(instance, defs)
    (tmp_path / "project").mkdir()
    target = shutil.copy(PROJECT, tmp_path / "project")
    if route == "ported":
        command("migrate", tmp_path / "project", "--out", tmp_path / "ported")
        target = tmp_path / "ported" / PROJECT.name
        assert "import dagster" not in target.read_text()

    command("carry-state", target, "--dagster-home", home, "--storage-path", tmp_path / "store")

    stale, launched = on_virtual_clock(on_rivers, str(target), str(tmp_path / "store"))
    expected = on_dagster(instance, defs)
    assert stale == {"stale"}
    assert sorted(launched, key=str) == sorted(expected, key=str)
    assert {name for name, _, is_after in expected if is_after} == {"clean", "summary", "gated"}
    assert {each[:2] for each in expected if not each[2]} == {("daily", day(1)), ("daily_clean", day(1))}


def test_rivers_own_eager_rebuilds_nothing_even_if_its_daemon_ran_before(home):
    def play():
        record_from_now_on()
        clock.set_time(TICKS[0] - timedelta(hours=1))
        changed = rs.AutomationCondition.any_deps_match(rs.AutomationCondition.data_version_changed())

        def define():
            eager = node("eager", "source", automation_condition=rs.AutomationCondition.eager())
            inert = node("source", automation_condition=changed)
            return repository(inert, eager, node("versioned", "source", automation_condition=changed))

        daemon = Daemon(define())
        daemon.repo.materialize()
        daemon.tick(TICKS[0])
        daemon.wait_for_runs()
        daemon.stop()
        clock.set_time(TICKS[1])
        with dg.DagsterInstance.from_config(str(home)) as instance:
            for name in ("eager", "versioned", "source"):
                report(instance, name)
            assert carry(define(), instance, daemon.storage).counts["assets"] == 3
        daemon.load(define())
        return [set(daemon.tick(at).requests) for at in TICKS[2:4]]

    assert on_virtual_clock(play) == [set(), set()]
