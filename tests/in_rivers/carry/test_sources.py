"""Each kind of Dagster storage is read, and left as it was."""

import dagster as dg
import psycopg2
import pytest
import yaml

from rivers_dagster.compat.partitions.constructors import static_partitions
from rivers_dagster.engines.dagster.instances import read_only
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.triggers.state import TriggerStore
from tests.in_rivers.carry.helpers import add_sensor_run, add_trigger, carry, held, node, report, repository
from tests.in_rivers.carry.test_triggers import cursor, project


def configure(home, **settings):
    (home / "dagster.yaml").write_text(yaml.safe_dump({"telemetry": {"enabled": False}, **settings}))


def fill(home):
    @dg.asset(partitions_def=dg.StaticPartitionsDefinition(["x", "y"]))
    def b(context):
        assert context.partition_key == "x"

    with dg.DagsterInstance.from_config(str(home)) as instance:
        for key in "xy":
            dg.materialize([b], instance=instance, partition_key=key, raise_on_error=False)
        report(instance, "a", version="7")
        add_trigger(instance, "files", "42")
        add_sensor_run(instance, "files", "one")


def assert_carried(home, storage):
    with read_only(home) as instance:
        counts = carry(project("files"), instance, storage).counts
    assert (held(storage, "b"), counts["failed_partitions"]) == (["x"], 1)
    assert storage.get_asset_record("a").last_data_version == "7"
    assert cursor(storage, "files") == "42"
    assert TriggerStore(storage, "sensor", "files").is_used("one")


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("layout", ["default", "base_dir", "consolidated"])
def test_sqlite(home, storage, layout, monkeypatch):
    elsewhere = str(home.parent / "elsewhere")
    monkeypatch.setenv("STATE_DIR", elsewhere)
    if layout == "base_dir":
        configure(home, storage={"sqlite": {"base_dir": {"env": "STATE_DIR"}}})
    elif layout == "consolidated":
        named = {"module": "dagster._core.storage.event_log", "class": "ConsolidatedSqliteEventLogStorage"}
        configure(home, event_log_storage={**named, "config": {"base_dir": elsewhere}})
    fill(home)
    before = contents(home.parent)
    assert_carried(home, storage)
    assert contents(home.parent) == before


def test_events_still_in_the_log_of_an_open_database_are_read(home, instance, storage):
    with instance.event_log_storage.index_connection() as held_open:
        held_open.exec_driver_sql("select count(*) from event_logs").fetchall()
        held_open.commit()
        with dg.DagsterInstance.from_config(str(home)) as writer:
            report(writer, "b", "x")
        assert (home / "history/runs/index.db-wal").stat().st_size
        with read_only(home) as copy:
            carry(repository(node("b", partitions_def=static_partitions("x"))), copy, storage)
    assert held(storage, "b") == ["x"]


def test_postgresql_through_a_role_that_can_only_read(home, storage, postgres, monkeypatch):
    def connect_as(user, **more):
        database = {
            "username": user,
            "password": {"env": "PG_PASSWORD"},
            "hostname": "127.0.0.1",
            "port": postgres,
        }
        configure(home, storage={"postgres": {"postgres_db": {**database, "db_name": "postgres", **more}}})

    monkeypatch.setenv("PG_PASSWORD", "marker-password")
    connect_as("postgres", scheme="postgresql+psycopg2")
    with pytest.raises(RiversDagsterError, match=r"cannot be read.*does not exist"), read_only(home) as empty:
        empty.all_asset_keys()
    fill(home)
    with psycopg2.connect(host="127.0.0.1", port=postgres, user="postgres") as connection:
        connection.cursor().execute(
            "create role reader login; grant select on all tables in schema public to reader"
        )
    connection.close()
    connect_as("reader")
    assert_carried(home, storage)

    monkeypatch.setenv("PG_URL", f"postgresql://reader:marker-password@127.0.0.1:{postgres}/postgres")
    configure(home, storage={"postgres": {"postgres_url": {"env": "PG_URL"}}})
    with read_only(home) as instance:
        assert carry(project("files"), instance, storage).size == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("", "holds no Dagster event log"),
        ("storage: [", "dagster.yaml:1 is not valid YAML"),
        ("- a", "must hold a mapping"),
        ("storage: {sqlite: {base_dir: {env: NOT_SET_ANYWHERE}}}", "NOT_SET_ANYWHERE, which is not set"),
        ("storage: {postgres: {postgres_db: {password: marker-password}}}", "postgres_db is wrong"),
        (
            "storage: {custom: {module: no_such_package, class: Storage}}",
            "package that its storage needs is missing",
        ),
    ],
)
def test_an_instance_that_cannot_be_read_is_named_and_left_alone(home, settings, message):
    (home / "dagster.yaml").write_text(settings)
    with pytest.raises(RiversDagsterError, match=message) as caught, read_only(home):
        pass
    assert "marker-password" not in str(caught.value)
    assert [path.name for path in home.iterdir()] == ["dagster.yaml"]
