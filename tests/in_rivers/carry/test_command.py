import json
import os
import subprocess
import sys
import time

import pytest
import rivers as rs
from rivers._core import DevHost
from rivers.testing import embedded_storage
from websockets.sync.client import connect

from tests.in_rivers.carry.helpers import add_trigger, held, report, statuses

PIPELINE = """
import rivers as rs

KEYS = rs.PartitionsDefinition.static_([f"k{index}" for index in range(40)])

class Database(rs.Resource):
    def setup(self):
        raise AssertionError("A carry sets up no resource.")

@rs.Asset(partitions_def=KEYS)
def parts(db: Database):
    raise AssertionError("A carry runs no body.")

@rs.Asset(deps=[rs.AssetDef.dep("parts", rs.PartitionMapping.all_partitions())])
def total():
    raise AssertionError("A carry runs no body.")

@rs.Sensor(asset_selection=["total"])
def files(context: rs.SensorEvaluationContext):
    raise AssertionError("A carry calls no sensor.")

repo = rs.CodeRepository([parts, total], sensors=[files], resources={"db": Database()})
"""


@pytest.fixture
def command(tmp_path, home, instance):
    (tmp_path / "pipeline.py").write_text(PIPELINE)
    for index in range(40):
        report(instance, "parts", f"k{index}", f"v{index}")
    report(instance, "total")
    add_trigger(instance, "files", "42")

    def start(*arguments):
        return subprocess.Popen(
            [sys.executable, "-m", "rivers_dagster", "carry-state", "pipeline.py", *arguments],
            cwd=tmp_path,
            env={**os.environ, "DAGSTER_HOME": str(home)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    return start


def finished(process, status=0):
    out, err = process.communicate(timeout=300)
    assert process.returncode == status, err
    return out, err


def test_a_dry_run_says_what_a_carry_then_writes_to_an_embedded_store(command, tmp_path):
    planned, _ = finished(command("--storage-path", "store", "--dry-run"))
    assert "40  materialized partitions" in planned
    assert not (tmp_path / "store").exists()

    out, err = finished(command("--storage-path", "store"))

    assert out == planned.replace("Would carry", "Carried")
    assert "42/42" in err
    assert "Never run `rivers dev` on store" in err
    storage = embedded_storage(str(tmp_path / "store"))
    assert len(held(storage, "parts")) == 40
    assert storage.get_ticks("files")[0].cursor == "42"


def test_an_embedded_store_is_reopened_as_it_fills(command, tmp_path):
    sooner = "from rivers_dagster.engines.rivers import destination\ndestination.EVENTS_IN_MEMORY = 25\n"
    (tmp_path / "pipeline.py").write_text(sooner + PIPELINE)
    finished(command("--storage-path", store := tmp_path / "store"))
    assert any(store.glob("LOG.old.*"))  # RocksDB starts a log each time that it opens
    storage = embedded_storage(str(store))
    assert len(held(storage, "parts")) == 40
    assert statuses(storage) == {"parts": "UpToDate", "total": "UpToDate"}
    assert storage.get_ticks("files")[0].cursor == "42"


@pytest.fixture
def endpoint(tmp_path):
    host = DevHost(str(tmp_path / "served"))
    yield host.endpoint
    host.stop()


def test_a_carry_to_an_endpoint_goes_on_after_a_kill(command, endpoint):
    storage = rs.Storage.connect(endpoint)
    process, deadline = command("--surreal-endpoint", endpoint), time.monotonic() + 300
    while not (storage.count_materialized_partitions("parts") > 2 and storage.get_runs(1, "Started")):
        assert process.poll() is None and time.monotonic() < deadline
    process.kill()
    process.communicate()

    out, _ = finished(command("--surreal-endpoint", endpoint, "--format", "json"))

    assert 0 < json.loads(out)["carried"]["materialized_partitions"] < 40
    assert len(held(storage, "parts")) == 40
    assert storage.get_latest_materialization("parts", "k5").data_version == "v5"
    assert statuses(storage) == {"parts": "UpToDate", "total": "UpToDate"}
    assert {run.status for run in storage.get_runs(1000)} == {"Success"}


def test_a_carry_signs_in_and_needs_a_user_who_can_write(command, endpoint, monkeypatch):
    users = "".join(
        f"DEFINE USER {role} ON DATABASE PASSWORD 'open-sesame' ROLES {role};"
        for role in ("editor", "viewer")
    )
    with connect(f"{endpoint}/rpc", subprotocols=["json"]) as server:
        script = f"DEFINE NAMESPACE team; USE NS team; DEFINE DATABASE prod; USE DB prod; {users}"
        server.send(json.dumps({"id": 1, "method": "query", "params": [script]}))
        assert {each["status"] for each in json.loads(server.recv())["result"]} == {"OK"}
    monkeypatch.setenv("RIVERS_SURREAL_NAMESPACE", "team")
    monkeypatch.setenv("RIVERS_SURREAL_DATABASE", "prod")
    storage = rs.Storage.connect(endpoint)

    def carry_as(user, password, status):
        monkeypatch.setenv("RIVERS_SURREAL_USERNAME", user)
        monkeypatch.setenv("RIVERS_SURREAL_PASSWORD", password)
        printed = "".join(finished(command("--surreal-endpoint", endpoint), status))
        assert password not in printed and "Traceback" not in printed
        return printed

    assert "set RIVERS_SURREAL_USERNAME and" in carry_as("editor", "open-barley", 2)
    assert "takes no writes from this user" in carry_as("viewer", "open-sesame", 2)
    assert "40  materialized partitions" in carry_as("editor", "open-sesame", 0)
    assert len(held(storage, "parts")) == 40


def test_each_code_location_has_its_own_state(command, endpoint):
    finished(command("--surreal-endpoint", endpoint, "--code-location-id", "other"))
    assert rs.Storage.connect(endpoint).get_asset_records() == []
    out, _ = finished(command("--surreal-endpoint", endpoint, "--code-location-id", "other"))
    assert out.startswith("Nothing to carry")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Name rivers' storage"),
        (["--storage-path", ".rivers/storage"], "deletes it when it exits"),
        (["--storage-path", "home"], "neither a rivers store nor an empty folder"),
    ],
)
def test_a_bad_destination_is_refused(command, arguments, message):
    _, err = finished(command(*arguments), status=2)
    assert message in err
    assert "Traceback" not in err
