"""Runs whose process dies, and runs of other processes that share the store."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
import rivers as rs
from rivers._core import DevHost
from websockets.sync.client import connect

from rivers_dagster import compat
from rivers_dagster.engines.rivers.assembled import host_of
from rivers_dagster.engines.rivers.repository import describe
from rivers_dagster.host.history.asset_events import AssetQuery, find
from rivers_dagster.host.runs import owners
from rivers_dagster.host.runs.dead_runs import PROCESS_GONE
from rivers_dagster.host.runs.monitor import MONITOR
from rivers_dagster.host.storage import key_values
from tests.in_rivers.support import daemon, wait_for

SCRIPT = """
import sys
import rivers as rs
from rivers_dagster import compat

@rs.Asset(pool="db")
def slow() -> None:
    open("began", "w").close()
    sys.stdin.read()

repo = compat.repository(assets=[slow], pool_limits={"db": 1})
repo.resolve(rs.Storage.connect(sys.argv[1]))
repo.materialize()
"""


def test_a_scripts_run_fails_once_its_process_is_gone_and_no_sooner(tmp_path):
    alerts = []
    alert = compat.run_status_tick("FAILURE")(lambda context: alerts.append(context.failure_event.message))
    running = {"minimum_interval": "1s", "default_status": rs.SensorStatus.Running}
    repo = compat.repository(
        assets=[rs.Asset(name="slow", pool="db")(lambda: None)],
        sensors=[rs.Sensor(alert, name="alert", job_name=compat.ANY_JOB, **running)],
        pool_limits={"db": 1},
    )
    server = DevHost(str(tmp_path / "store"), None)
    repo.resolve(storage := rs.Storage.connect(server.endpoint))
    with subprocess.Popen([sys.executable, "-c", SCRIPT, server.endpoint], stdin=subprocess.PIPE) as script:
        wait_for(Path("began").exists)
        with daemon(repo):
            wait_for(lambda: len(storage.get_ticks(MONITOR)) > 4)
            (run,) = storage.get_runs()
            assert run.status == "Started"
            script.kill()
            wait_for(lambda: alerts)
    assert alerts == [PROCESS_GONE]
    failed = [
        each.asset_key for each in storage.get_events_for_run(run.run_id) if each.event_type == "StepFailure"
    ]
    assert (failed, storage.get_pool_info("db").claimed_count) == (["slow"], 0)

    # A process on another machine has no lock here, and lives as long as its heartbeat.
    liveness, elsewhere = owners.Liveness(storage), "0" * 32
    key_values.write(storage, f"process/{elsewhere}", 1.0)
    assert liveness.is_alive(elsewhere)
    liveness._heard[elsewhere] = 1.0, time.monotonic() - owners.SILENCE_SECONDS
    assert not liveness.is_alive(elsewhere)
    key_values.write(storage, f"process/{elsewhere}", 2.0)
    assert liveness.is_alive(elsewhere)
    repo.shutdown()


def test_a_run_that_a_dead_daemon_had_only_taken_from_the_queue_is_started():
    done = []
    repo = compat.repository(assets=[rs.Asset(name="a")(lambda: done.append("a"))])
    repo.resolve()
    repo.storage._create_run("taken", "", "NotStarted", time.time_ns(), node_names=["a"])
    with daemon(repo):
        wait_for(lambda: repo.storage.get_run("taken").status == "Success")
    assert done == ["a"]


@pytest.mark.parametrize(
    "unwritten", ["", "UPDATE assets SET last_timestamp = NONE, last_data_version = NONE"]
)
def test_a_materialization_whose_records_were_not_written_is_shown_and_counts_once(tmp_path, unwritten):
    day = rs.PartitionKey.single("monday")
    days = rs.PartitionsDefinition.static_(["monday"])
    repo = compat.repository(assets=[rs.Asset(name="a", partitions_def=days)(lambda: None)])
    server = DevHost(str(tmp_path / "store"), None)
    repo.resolve(storage := rs.Storage.connect(server.endpoint))
    run_id = repo.materialize(["a"], day).run_id
    version = storage.get_asset_record("a").last_data_version

    # The store as a kill leaves it, between rivers' write of the event and those of the records.
    with connect(f"{server.endpoint}/rpc", subprotocols=["json"]) as store:
        script = (
            f"USE NS rivers DB main; UPDATE runs SET status = 'Started'; DELETE asset_partitions; {unwritten}"
        )
        store.send(json.dumps({"id": 1, "method": "query", "params": [script]}))
        assert {each["status"] for each in json.loads(store.recv())["result"]} == {"OK"}
    key_values.write(storage, f"owner/{run_id}", {"process": "0" * 32, "began": 1.0})
    key_values.write(storage, f"process/{'0' * 32}", "exited")
    assert storage.get_materialized_partitions("a") == []

    with daemon(repo):
        wait_for(lambda: storage.get_run(run_id).status == "Success")
        events = find(host_of(describe(repo)), AssetQuery("a"), None)
    assert storage.get_materialized_partitions("a") == [day]
    assert storage.get_asset_record("a").last_data_version == version
    assert [(each.stored.run_id, each.partition) for each in events] == [(run_id, "monday")]
    repo.shutdown()


def test_a_slice_of_the_crash_run():
    command = [sys.executable, "-m", "tests.operations.crash_run", "--kills", "4", "--seed", "3"]
    ended = subprocess.run(
        command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=900
    )
    assert "nothing was lost or launched twice" in ended.stdout, ended.stdout + ended.stderr[-2000:]
