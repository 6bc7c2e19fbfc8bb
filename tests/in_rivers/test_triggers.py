"""Schedules, sensors and conditions, under the real rivers daemon."""

import warnings

import dagster as dg
import pytest
import rivers as rs

from rivers_dagster import RiversDagsterError, from_dagster
from rivers_dagster.in_rivers import DiffersOnRivers
from tests.automation import evaluated
from tests.in_rivers.support import (
    EXECUTORS,
    ON,
    daemon,
    is_idle,
    key,
    metadata,
    on_rivers,
    tick_until,
    ticks,
    wait_for,
)

DAILY = dg.DailyPartitionsDefinition("2026-01-01")
EAGER = dg.AutomationCondition.eager()
QUICK = {"minimum_interval_seconds": 1, "default_status": ON}
AUTOMATION = dg.AutomationConditionSensorDefinition("automation", target="*", **QUICK)


class Word(dg.Config):
    word: str = "default"


def noting(path, name, **options):
    @dg.asset(name=name, **options)
    def note(context, config: Word) -> None:
        partition = context.run.tags.get("dagster/partition")
        with path.open("a") as file:
            print(name, config.word, context.run.tags.get("by"), partition, file=file)

    return note


def lines(path):
    return sorted(path.read_text().splitlines()) if path.exists() else []


def request(word, run_key):
    return dg.RunRequest(run_key, dg.RunConfig({name: Word(word=word) for name in "ab"}), {"by": word})


@pytest.mark.parametrize("executor", EXECUTORS)
def test_each_run_key_runs_once_with_its_own_config_and_tags(executor, tmp_path):
    job = dg.define_asset_job("job")

    @dg.sensor(job=job, **QUICK)
    def sensor():
        return [request("one", "1"), request("again", "1"), request("two", "2"), request("three", "3")]

    defs = dg.Definitions([noting(tmp_path / "log", name) for name in "ab"], sensors=[sensor])
    repo = on_rivers(defs, executor)
    tick_until(repo, "sensor", 2)
    restarted = from_dagster(defs)
    restarted.resolve(repo.storage)
    tick_until(restarted, "sensor", 1)
    expected = [f"{name} {word} {word} None" for name in "ab" for word in ("one", "three", "two")]
    assert lines(tmp_path / "log") == expected
    assert len(repo.storage.get_runs()) == 3


def test_a_tick_that_launched_nothing_does_not_use_up_its_run_key(tmp_path):
    sensor = dg.sensor(name="sensor", target="a", **QUICK)(lambda: dg.RunRequest("once"))
    repo = on_rivers(dg.Definitions([noting(tmp_path / "log", "a")], sensors=[sensor]))
    assert len(repo.evaluate_sensor("sensor").run_requests) == 1
    tick_until(repo, "sensor", 2)
    assert lines(tmp_path / "log") == ["a default None None"]


def test_cursors_resources_and_dynamic_partitions(tmp_path):
    files = dg.DynamicPartitionsDefinition(name="files")

    class Inbox(dg.ConfigurableResource):
        names: list[str]

    @dg.sensor(asset_selection=["file"], **QUICK)
    def sensor(context, inbox: Inbox):
        context.log.info("looking")
        new = inbox.names[int(context.cursor or 0) :][:1]
        known = context.instance.get_dynamic_partitions("files")
        return dg.SensorResult(
            [dg.RunRequest(partition_key=name, tags={"by": str(len(known))}) for name in new],
            dynamic_partitions_requests=[files.build_add_request(new)],
            cursor=str(len(known) + len(new)),
        )

    assets = [noting(tmp_path / "log", "file", partitions_def=files)]
    repo = on_rivers(dg.Definitions(assets, sensors=[sensor], resources={"inbox": Inbox(names=["z", "x,y"])}))
    tick_until(repo, "sensor", 3)
    assert lines(tmp_path / "log") == ["file default 0 z", "file default 1 x,y"]
    assert ticks(repo, "sensor")[0].cursor == "2"


def test_a_request_selects_assets_and_multi_dimensional_keys(tmp_path):
    grid = dg.MultiPartitionsDefinition({"day": DAILY, "region": dg.StaticPartitionsDefinition(["eu"])})

    @dg.sensor(jobs=[dg.define_asset_job("plain", ["a", "b"]), dg.define_asset_job("cells", "grid")], **QUICK)
    def sensor():
        yield dg.RunRequest("1", job_name="plain", asset_selection=[dg.AssetKey("b")], tags={"by": "s"})
        yield dg.RunRequest("2", job_name="cells", partition_key="2026-01-02|eu")

    log = tmp_path / "log"
    assets = [noting(log, "a"), noting(log, "b"), noting(log, "grid", partitions_def=grid)]
    tick_until(on_rivers(dg.Definitions(assets, sensors=[sensor])), "sensor", 2)
    assert lines(log) == ["b default s None", "grid default None 2026-01-02|eu"]


def test_run_config_with_a_mistake_fails_the_tick(tmp_path):
    sensor = dg.sensor(name="sensor", target="a")(lambda: dg.RunRequest(run_config={"ops": {"typo": {}}}))
    repo = on_rivers(dg.Definitions([noting(tmp_path / "log", "a")], sensors=[sensor]))
    with pytest.raises(dg.DagsterInvalidConfigError, match="typo"):
        repo.evaluate_sensor("sensor")


def test_an_asset_event_from_a_sensor_sets_off_conditions(tmp_path):
    etags = []

    @dg.sensor(**QUICK)
    def sensor():
        found = [dg.AssetMaterialization("feed", metadata={"etag": etags.pop()})] if etags else []
        return dg.SensorResult(asset_events=found)

    log = tmp_path / "log"
    assets = [dg.AssetSpec("feed"), noting(log, "child", deps=["feed"], automation_condition=EAGER)]
    repo = on_rivers(dg.Definitions(assets, sensors=[sensor, AUTOMATION]))
    with daemon(repo):
        for count in (1, 2):
            before = len(ticks(repo, "sensor"))
            wait_for(lambda before=before: len(ticks(repo, "sensor")) > before + 1)
            etags.append(f"v{count}")
            wait_for(lambda count=count: len(lines(log)) == count and is_idle(repo))
    assert metadata(repo.storage.get_latest_materialization("feed")) == {"etag": "v2"}


def test_an_update_with_the_same_data_version_still_cascades(tmp_path):
    log = tmp_path / "log"
    source = dg.asset(name="source", code_version="1")(lambda: None)
    assets = [source, noting(log, "child", deps=[source], automation_condition=EAGER)]
    repo = on_rivers(dg.Definitions(assets, sensors=[AUTOMATION]))
    with daemon(repo):
        for count in (1, 2):
            before = len(ticks(repo, "automation"))
            wait_for(lambda before=before: len(ticks(repo, "automation")) > before + 1)
            repo.materialize(["source"])
            wait_for(lambda count=count: len(lines(log)) == count and is_idle(repo))


def test_asset_sensors_see_each_new_materialization():
    source = dg.asset(name="source", partitions_def=DAILY)(lambda: dg.MaterializeResult(metadata={"n": 5}))
    job = dg.define_asset_job("job", "other")

    @dg.asset_sensor(source.key, job=job)
    def single(context, event):
        found = event.asset_materialization
        return dg.RunRequest(tags={"saw": f"{found.partition} {found.metadata['n'].value}"})

    @dg.multi_asset_sensor([source.key], job=job)
    def multi(context):
        for record in filter(None, context.latest_materialization_records_by_key().values()):
            context.advance_all_cursors()
            yield dg.RunRequest(tags={"saw": f"{record.partition_key} 5"})

    repo = on_rivers(dg.Definitions([source, dg.asset(name="other")(lambda: None)], sensors=[single, multi]))
    for name in ("single", "multi"):
        cursor = None
        for day in ("2026-01-01", "2026-01-02"):
            repo.materialize(["source"], key(day))
            tick = repo.evaluate_sensor(name, cursor)
            assert [each.tags["saw"] for each in tick.run_requests] == [f"{day} 5"]
            cursor = tick.cursor
            assert repo.evaluate_sensor(name, cursor).run_requests == []


def test_run_status_sensors_react_and_request_runs():
    seen = []

    @dg.asset
    def broken():
        raise ValueError("the cause")

    bad, good = dg.define_asset_job("bad", "broken"), dg.define_asset_job("good", "fine")

    @dg.run_failure_sensor
    def alarm(context):
        (failure,) = context.get_step_failure_events()
        assert "broken" in context.failure_event.message
        seen.append(
            (
                context.dagster_run.job_name,
                failure.step_key,
                "the cause" in failure.event_specific_data.error.cause.message,
            )
        )

    @dg.run_status_sensor(run_status=dg.DagsterRunStatus.SUCCESS, monitored_jobs=[good], request_job=bad)
    def follow(context):
        return dg.RunRequest(context.dagster_run.run_id)

    defs = dg.Definitions(
        [broken, dg.asset(name="fine")(lambda: None)], jobs=[bad, good], sensors=[alarm, follow]
    )
    repo = on_rivers(defs)
    repo.get_job("bad").execute(raise_on_error=False)
    cursors = {name: repo.evaluate_sensor(name).cursor for name in ("alarm", "follow")}
    repo.get_job("bad").execute(raise_on_error=False)
    repo.materialize(["fine"])
    runs = [repo.get_job("good").execute().run_id for _ in range(7)]
    for expected in (runs, []):
        found = {name: repo.evaluate_sensor(name, cursor) for name, cursor in cursors.items()}
        cursors = {name: tick.cursor for name, tick in found.items()}
        assert [(each.job_name, each.run_key) for each in found["follow"].run_requests] == [
            ("bad", run) for run in expected
        ]
    assert seen == [("bad", "broken", True)]


def test_schedules_keep_their_cron_zone_and_partition():
    tokyo = dg.DailyPartitionsDefinition("2026-01-01", timezone="Asia/Tokyo")
    job = dg.define_asset_job("job", "daily")

    @dg.schedule(
        cron_schedule=["0 9 * * FRI-MON", "0 9,21 * * *"], target="plain", execution_timezone="Europe/Oslo"
    )
    def office(context):
        return dg.RunRequest(tags={"at": context.scheduled_execution_time.isoformat()})

    assets = [
        dg.asset(name="daily", partitions_def=tokyo)(lambda: None),
        dg.asset(name="plain")(lambda: None),
    ]
    repo = on_rivers(
        dg.Definitions(assets, jobs=[job], schedules=[dg.build_schedule_from_partitioned_job(job), office])
    )
    schedule = repo.get_schedule("job_schedule")
    assert (schedule.cron_schedule, schedule.timezone) == ("0 0 * * *", "Asia/Tokyo")
    assert [
        each.partition_key
        for each in repo.evaluate_schedule("job_schedule", "2026-02-01T15:00:00Z").run_requests
    ] == ["2026-02-01"]
    monday, tuesday = "2026-02-02T08:00:00Z", "2026-02-03T08:00:00Z"
    assert repo.evaluate_schedule("office", monday).run_requests[0].tags["at"] == "2026-02-02T09:00:00+01:00"
    assert [len(repo.evaluate_schedule("office_2", day).run_requests) for day in (monday, tuesday)] == [0, 1]


def automated(*sensors):
    assets = [
        dg.asset(name=name, automation_condition=dg.AutomationCondition.on_cron("@daily"))(lambda: None)
        for name in "ab"
    ]
    schedule = dg.ScheduleDefinition(name="nightly", cron_schedule="@daily", target="a")
    return dg.Definitions(assets, schedules=[schedule], sensors=list(sensors))


def test_what_is_off_or_out_of_scope_in_dagster_stays_off():
    with pytest.warns(
        DiffersOnRivers, match=r"of a, b will not run.*start=\['default_automation_condition_sensor'\]"
    ):
        repo = on_rivers(automated())
    assert evaluated(repo) == []
    assert repo.get_schedule("nightly").default_status == rs.ScheduleStatus.Stopped
    scoped = dg.AutomationConditionSensorDefinition("only_a", target="a", default_status=ON)
    with pytest.warns(DiffersOnRivers, match="conditions of b will not run"):
        assert evaluated(on_rivers(automated(scoped))) == ["a"]


def test_start_and_stop_switch_automation():
    with warnings.catch_warnings(action="error", category=DiffersOnRivers):
        repo = on_rivers(automated(), start=["default_automation_condition_sensor", "nightly"], stop=["b"])
    assert evaluated(repo) == ["a"]
    assert repo.get_schedule("nightly").default_status == rs.ScheduleStatus.Running
    with pytest.raises(RiversDagsterError, match="Did you mean 'nightly'"):
        from_dagster(automated(), start=["nightlt"])


def test_a_condition_that_rivers_cannot_evaluate_is_an_error():
    lost = dg.AutomationCondition.asset_matches("gone", dg.AutomationCondition.missing())
    defs = dg.Definitions([dg.asset(name="a", automation_condition=lost)(lambda: None)], sensors=[AUTOMATION])
    with pytest.raises(RiversDagsterError, match="name it in `stop`"):
        from_dagster(defs)
    assert evaluated(on_rivers(defs, stop=["a"])) == []


def test_a_condition_requests_only_the_last_closed_window_of_a_subsettable_multi_asset():
    conditions = dg.AutomationCondition
    latest = conditions.in_latest_time_window() & conditions.missing() & ~conditions.in_progress()
    specs = [
        dg.AssetSpec("automated", partitions_def=DAILY, automation_condition=latest, skippable=True),
        dg.AssetSpec("by_hand", partitions_def=DAILY, skippable=True),
    ]

    @dg.multi_asset(specs=specs, can_subset=True)
    def models(context):
        yield from (dg.MaterializeResult(asset_key=each) for each in context.selected_asset_keys)

    repo = on_rivers(dg.Definitions([models], sensors=[AUTOMATION]))
    with daemon(repo):
        wait_for(lambda: repo.storage.get_latest_materialization("automated") and is_idle(repo))
    runs = [(run.node_names, str(run.partition_key)) for run in repo.storage.get_runs()]
    assert runs == [(["automated"], DAILY.get_last_partition_key())]


def test_one_sensor_serves_assets_with_different_partitions(tmp_path):
    @dg.multi_asset(specs=[dg.AssetSpec("a1"), dg.AssetSpec("a2")])
    def pair(): ...

    @dg.sensor(asset_selection=dg.AssetSelection.all(), **QUICK)
    def sensor():
        yield dg.RunRequest("1", asset_selection=[dg.AssetKey("day")], partition_key="2026-01-02")
        yield dg.RunRequest("2", asset_selection=[dg.AssetKey("shop")], partition_key="x")

    log, shops = tmp_path / "log", dg.StaticPartitionsDefinition(["x"])
    assets = [pair, noting(log, "day", partitions_def=DAILY), noting(log, "shop", partitions_def=shops)]
    repo = on_rivers(dg.Definitions(assets, sensors=[sensor]))
    tick_until(repo, "sensor", 2)
    assert lines(log) == ["day default None 2026-01-02", "shop default None x"]
    assert repo.storage.get_latest_materialization("a1") is None


def test_a_schedule_can_ask_for_only_what_is_stale_or_missing(tmp_path):
    @dg.schedule(cron_schedule="@daily", job=dg.define_asset_job("job"))
    def refresh():
        return dg.RunRequest(stale_assets_only=True)

    repo = on_rivers(dg.Definitions([noting(tmp_path / "log", name) for name in "ab"], [refresh]))
    assert [each.job_name for each in repo.evaluate_schedule("refresh").run_requests] == ["job"]
    repo.materialize(["a"])
    assert [each.job_name for each in repo.evaluate_schedule("refresh").run_requests] == ["job"]
    repo.materialize(["b"])
    assert repo.evaluate_schedule("refresh").run_requests == []


def test_a_sensor_knows_its_last_tick_and_run_key_after_a_restart():
    seen = []

    @dg.sensor(target="a", **QUICK)
    def sensor(context):
        seen.append((context.last_tick_completion_time is not None, context.last_run_key))
        return dg.RunRequest("key")

    repo = on_rivers(dg.Definitions([dg.asset(name="a")(lambda: None)], sensors=[sensor]))
    tick_until(repo, "sensor", 1)
    tick_until(repo, "sensor", 2)
    assert seen[0] == (False, None)
    assert set(seen[1:]) == {(True, "key")}


def test_a_failure_sensor_sees_a_mixed_job_as_one_run_with_the_real_step():
    seen = []

    @dg.run_failure_sensor
    def alarm(context):
        seen.append(
            (
                context.dagster_run.job_name,
                context.partition_key,
                [e.step_key for e in context.get_step_failure_events()],
            )
        )

    assets = [
        dg.asset(name="daily", partitions_def=DAILY)(lambda: None),
        dg.asset(name="broken")(lambda: 1 / 0),
    ]
    repo = on_rivers(dg.Definitions(assets, sensors=[alarm], jobs=[dg.define_asset_job("mixed")]))
    cursor = repo.evaluate_sensor("alarm").cursor
    repo.get_job("mixed").execute(key("2026-01-02"), raise_on_error=False)
    repo.evaluate_sensor("alarm", cursor)
    assert seen == [("mixed", "2026-01-02", ["broken"])]


def test_a_request_can_give_its_partitions_in_tags():
    seen = []

    @dg.asset(partitions_def=dg.DailyPartitionsDefinition("2026-01-01"))
    def days(context) -> None:
        seen.append(context.partition_keys)

    def span(first, last):
        return {"dagster/asset_partition_range_start": first, "dagster/asset_partition_range_end": last}

    asked = [
        span("2026-01-02", "2026-01-04"),
        span("2026-01-06", "2026-01-06"),
        {"dagster/partition": "2026-01-08"},
    ]

    @dg.sensor(job=dg.define_asset_job("load", [days]), default_status=ON, minimum_interval_seconds=1000)
    def catch_up():
        return [dg.RunRequest(tags=tags) for tags in asked]

    repo = on_rivers(dg.Definitions([days], sensors=[catch_up]))
    tick_until(repo, "catch_up", 1)

    assert sorted(seen) == [["2026-01-02", "2026-01-03", "2026-01-04"], ["2026-01-06"], ["2026-01-08"]]
    assert repo.storage.count_materialized_partitions("days") == 5
    asked[:] = [span("2026-01-04", "2026-01-02")]
    with pytest.raises(Exception, match="Both must exist, in that order"):
        repo.evaluate_sensor("catch_up")
