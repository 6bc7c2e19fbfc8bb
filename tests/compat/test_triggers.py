"""Ported sensors, schedules and jobs, written as the codemods write them."""

import pytest
import rivers as rs

from rivers_dagster import RiversDagsterError, compat
from rivers_dagster.host.triggers.state import TriggerStore
from tests.in_rivers.support import EXECUTORS, daemon, is_idle, key, resolved, tick_until, wait_for

RUNNING = {"minimum_interval": "1s", "default_status": rs.SensorStatus.Running}


class Word(compat.Config):
    word: str = "default"


class Inbox(compat.Resource):
    names: list[str]


@pytest.fixture(autouse=True)
def storage_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("RIVERS_DAGSTER_STORAGE", str(tmp_path))


def repository(**definitions):
    return resolved(compat.repository(default_executor=EXECUTORS["in_process"], **definitions))


def test_a_sensor_yields_keeps_a_cursor_and_adds_partitions():
    seen = []
    files = rs.PartitionsDefinition.dynamic("files")

    @rs.Asset(partitions_def=files)
    def file(context, config: Word) -> None:
        seen.append((context.partition_key, config.word))

    @rs.Sensor(asset_selection=["file"], **RUNNING)
    @compat.tick
    def sensor(context, inbox: Inbox):
        context.update_cursor(str(int(context.cursor or 0) + 1))
        context.instance.add_dynamic_partitions("files", inbox.names)
        for name in inbox.names:
            yield compat.RunRequest(
                name, {"ops": {"file": {"config": {"word": name * 2}}}}, partition_key=name
            )

    repo = repository(assets=[file], sensors=[sensor], resources={"inbox": Inbox(names=list("abcde"))})
    TriggerStore(repo.storage, "sensor", "sensor").use_run_key("e")
    tick_until(repo, "sensor", 3)
    assert sorted(seen) == [(name, name * 2) for name in "abcd"]
    found = repo.storage.get_ticks("sensor")
    assert found[0].cursor == str(len(found))


def test_a_schedule_passes_config_through_the_daemon():
    seen = []

    @rs.Asset
    def note(config: Word) -> None:
        seen.append(config.word)

    request = compat.RunRequest(run_config={"ops": {"note": {"config": {"word": "scheduled"}}}})
    schedule = rs.Schedule(
        compat.tick(lambda: request),
        name="often",
        cron_schedule="* * * * * *",
        job_name="job",
        default_status=rs.ScheduleStatus.Running,
    )
    repo = repository(assets=[note], jobs=[rs.Job("job", [note])], schedules=[schedule])
    with daemon(repo):
        wait_for(lambda: len(seen) > 1 and is_idle(repo))
    assert set(seen) == {"scheduled"}


def test_a_partitioned_schedule_asks_for_the_last_closed_window():
    monthly = rs.Asset(name="monthly", partitions_def=compat.monthly_partitions("2026-01-01"))(lambda: None)
    schedule = compat.partitioned_schedule(compat.asset_job("job", [monthly]), hour_of_day=6)
    repo = repository(assets=[monthly], schedules=[schedule])
    assert repo.get_schedule("job_schedule").cron_schedule == "0 6 1 * *"
    (request,) = repo.evaluate_schedule("job_schedule", "2026-04-01T06:00:00Z").run_requests
    assert (request.job_name, request.partition_key) == ("job", "2026-03-01")
    assert repo.evaluate_schedule("job_schedule", "2026-01-01T06:00:00Z").run_requests == []


def test_a_request_for_the_open_window_fails_the_tick():
    days = compat.daily_partitions("2026-01-01")
    daily = rs.Asset(name="daily", partitions_def=days)(lambda: None)
    today = str(days.get_partition_keys()[-1])
    sensor = rs.Sensor(
        compat.tick(lambda: compat.RunRequest(partition_key=today)), name="s", asset_selection=["daily"]
    )
    with pytest.raises(RiversDagsterError, match="does not exist yet"):
        repository(assets=[daily], sensors=[sensor]).evaluate_sensor("s")


def test_asset_and_run_status_sensors():
    source = rs.Asset(name="source", partitions_def=compat.static_partitions(["a"]))(lambda: None)
    job = compat.asset_job("job", [source])

    @rs.Sensor(job_name="job")
    @compat.asset_tick(source)
    def updated(context, asset_event):
        return compat.RunRequest(partition_key=asset_event.asset_materialization.partition)

    @rs.Sensor(job_name="job")
    @compat.run_status_tick("SUCCESS", [job])
    def succeeded(context):
        return compat.RunRequest(partition_key=context.dagster_run.tags["dagster/partition"])

    repo = repository(assets=[source], jobs=[job], sensors=[updated, succeeded])
    cursors = {name: repo.evaluate_sensor(name).cursor for name in ("updated", "succeeded")}
    repo.get_job("job").execute(key("a"))
    for name, cursor in cursors.items():
        tick = repo.evaluate_sensor(name, cursor)
        assert [request.partition_key for request in tick.run_requests] == ["a"]
        assert repo.evaluate_sensor(name, tick.cursor).run_requests == []
