"""Version 1 of each stored format. These samples never change: every later release must read them."""

import json
import pickle
import time
import zlib
from base64 import b64encode
from hashlib import sha256
from types import SimpleNamespace

import pytest
import rivers as rs

from rivers_codemods.files.writing import undo
from rivers_dagster import compat
from rivers_dagster.host.runs import positional_requests
from rivers_dagster.host.runs.run_requests import RequestReader
from rivers_dagster.host.storage import dynamic_partitions as dynamic
from rivers_dagster.host.triggers.state import TriggerStore


@pytest.fixture
def storage():
    @rs.Asset
    def anything(): ...

    with rs.CodeRepository(assets=[anything]) as repo:
        repo.resolve()
        yield repo.storage, repo.materialize().run_id


def test_an_automation_sensors_latch_stays_set(storage):
    store, _ = storage
    latch = ["since(newly_updated, initial_evaluation)", "a", [1]]
    entries = {"a": {"cursor": {"latches": [latch]}, "facts": {"built": 1}}}
    runs = {"": {"horizon": time.time(), "finished": {}, "open": {}}}
    state = {"evaluation_id": 7, "last_tick": 1.7e9, "runs": runs, "backfills": [], "entries": entries}
    stored = {"state": f"1:{b64encode(zlib.compress(json.dumps(state).encode())).decode()}"}
    store.kv_set("rivers-dagster/v1/trigger/default/sensor/auto", json.dumps(stored).encode())
    store.kv_set("rivers-dagster/v1/switch/default/auto", b"true")
    build = compat.DagsterCondition
    condition = compat.defer(build.newly_updated().since(build.initial_evaluation()))
    asset = rs.Asset(name="a", automation_condition=condition)(lambda: None)
    repo = compat.repository(assets=[asset], sensors=[compat.ConditionSensor("auto", "*")])
    repo.resolve(store)
    assert len(repo.evaluate_sensor("auto").run_requests) == 1


def test_a_used_run_key_stays_used(storage):
    store, _ = storage
    store.kv_set(f"rivers-dagster/v1/run-key/files/{sha256(b'a.csv').hexdigest()}", b"1")
    for location in ("default", "another"):
        sensor = TriggerStore(store, "sensor", "files", location)
        assert sensor.is_used("a.csv") and not sensor.is_used("b.csv")


def test_a_run_keeps_what_was_asked_of_it(storage):
    store, run_id = storage
    stored = (
        b'{"launches": ["load", null], "job_name": "load", "assets": ["a"], "partition_key": null,'
        b' "run_key": "k", "tags": {"team": "data"}, "run_config": {"ops": {}}}'
    )
    store.kv_set(f"rivers-dagster/v1/order/{run_id}", stored)
    run = SimpleNamespace(run_id=run_id, launched_by=rs.LaunchedBy.sensor("files"))
    order = positional_requests.request_of(store, run)
    assert (order.job_name, order.assets, order.run_key) == ("load", ["a"], "k")
    assert (order.tags, order.run_config) == ({"team": "data"}, {"ops": {}})


def test_a_committed_tick_keeps_its_state_and_requests(storage):
    store, _ = storage
    store.kv_set(
        "rivers-dagster/v1/trigger/default/sensor/files",
        b'{"cursor": "7", "state": null, "last_tick": 1.5, "last_run_key": "k", "started": 1.0,'
        b' "timetable": null, "batches": 1}',
    )
    store.kv_set(
        "rivers-dagster/v1/batch/default/sensor/files/0",
        b'{"created": 1, "partition_changes": [[true, "files", ["a"]]], "requests": [{"job_name": "load",'
        b' "assets": null, "partition_key": "{\\"single\\":[\\"a\\"]}", "run_key": "k", "tags": {},'
        b' "run_config": null, "launch_document": null, "id": "default/sensor/files/0#0"}]}',
    )
    state = TriggerStore(store, "sensor", "files").load()
    assert (state.cursor, state.last_tick, state.batches) == ("7", 1.5, 1)
    request = RequestReader().get(store, "default/sensor/files/0#0")
    assert (request.job_name, request.run_key, str(request.rivers_key)) == ("load", "k", "a")


def test_dynamic_partitions_keep_their_order_and_spelling(storage):
    store, _ = storage
    store.add_dynamic_partitions("files", ["a%2Cb", "z"])
    store.kv_set("rivers-dagster/v1/dynamic-order/files", b'["z", "a,b"]')
    assert dynamic.get_keys(store, "files") == ["z", "a,b"]


def test_a_stored_value_is_loaded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DAGSTER_HOME", raising=False)
    folder = tmp_path / ".rivers-dagster/storage/raw"
    folder.mkdir(parents=True)
    (folder / "orders").write_bytes(pickle.dumps([1, 2], protocol=4))

    @rs.Asset(name="raw/orders")
    def orders():
        raise AssertionError

    with compat.repository(assets=[orders]) as repo:
        repo.resolve()
        assert repo.load_node("raw__orders") == [1, 2]


def test_a_journal_is_undone(tmp_path):
    (tmp_path / "a.py").write_bytes(b"new")
    entry = {"path": "a.py", "before": b64encode(b"old").decode(), "after": sha256(b"new").hexdigest()}
    journal = tmp_path / ".rivers-dagster-journal"
    journal.write_text(json.dumps({"version": 1, "files": [entry], "folders": []}))
    undo(journal)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a.py": b"old"}
