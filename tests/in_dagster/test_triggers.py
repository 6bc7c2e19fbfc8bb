"""Schedules, sensors and actions."""

import sysconfig
import warnings
from datetime import UTC, datetime

import dagster as dg
import pytest
import rivers as rs
from pydantic import BaseModel

from rivers_dagster import RiversDagsterError, to_dagster
from rivers_dagster.in_dagster import DifferenceWarning
from tests.in_dagster.support import materialize, materialized

DAYS = rs.PartitionsDefinition.daily(datetime(2024, 1, 1), datetime(2024, 1, 9))


@rs.Asset(partitions_def=DAYS)
def daily(context: rs.AssetExecutionContext):
    return list(map(str, context.partition.keys))


@rs.Asset
def plain():
    return 1


def definitions(**parts):
    jobs = [rs.Job("daily job", [daily]), rs.Job("plain", [plain])]
    defs = to_dagster(rs.CodeRepository([daily, plain], jobs=jobs, **parts))
    dg.Definitions.validate_loadable(defs)
    return defs


def tick(defs, name, instance, cursor=None):
    context = dg.build_sensor_context(instance, cursor, definitions=defs)
    return defs.resolve_sensor_def(name).evaluate_tick(context)


def launch(defs, request, instance):
    job = defs.resolve_job_def(request.job_name)
    return job.execute_in_process(
        asset_selection=request.asset_selection, tags=request.tags, instance=instance
    )


def schedule_tick(defs, name, instance, moment):
    context = dg.build_schedule_context(instance, moment, repository_def=defs.get_repository_def())
    return defs.resolve_schedule_def(name).evaluate_tick(context)


def test_a_plain_schedule(instance):
    schedule = rs.Schedule(
        cron_schedule="0 0 3 * * MON",
        job_name="plain",
        timezone="Europe/Oslo",
        tags={"rivers/priority": "5"},
        default_status=rs.ScheduleStatus.Running,
    )
    defs = definitions(schedules=[schedule])
    (found,) = defs.schedules
    assert (found.job_name, found.execution_timezone) == ("plain", "Europe/Oslo")
    assert found.cron_schedule.lower() in ("0 3 * * 1", "0 3 * * mon")
    assert found.default_status is dg.DefaultScheduleStatus.RUNNING
    (request,) = schedule_tick(defs, found.name, instance, datetime.now(UTC)).run_requests
    assert request.tags["dagster/priority"] == "5"


def test_a_schedules_function_gets_its_time_config_and_resources(instance):
    class Window(BaseModel):
        days: int = 2

    class Calendar(rs.Resource):
        holiday: str = "2024-01-06"

    @rs.Schedule(cron_schedule="0 1 * * *", job_name="daily job")
    async def recent(context: rs.ScheduleEvaluationContext[Window], calendar: Calendar):
        today = datetime.fromisoformat(context.scheduled_execution_time)
        if f"{today:%F}" == calendar.holiday:
            return rs.SkipReason("holiday")
        return [rs.RunRequest(partition_key=f"2024-01-0{today.day - n}") for n in range(context.config.days)]

    defs = definitions(schedules=[recent], resources={"calendar": Calendar()})
    requests = schedule_tick(defs, "recent", instance, datetime(2024, 1, 5, 1, tzinfo=UTC)).run_requests
    runs = [materialized(launch(defs, request, instance)) for request in requests]
    assert runs == [[("daily", "2024-01-05")], [("daily", "2024-01-04")]]
    assert len({request.run_key for request in requests}) == 2
    assert (
        schedule_tick(defs, "recent", instance, datetime(2024, 1, 6, 1, tzinfo=UTC)).skip_message == "holiday"
    )


def test_a_schedule_can_backfill_its_own_assets(instance):
    @rs.Schedule(cron_schedule="0 1 * * *", job_name="daily job")
    def catch_up(context):
        return rs.BackfillRequest(
            ["daily"], partition_range=rs.PartitionKeyRange.single("2024-01-02", "2024-01-03")
        )

    requests = schedule_tick(
        definitions(schedules=[catch_up]), "catch_up", instance, datetime.now(UTC)
    ).run_requests
    assert [(each.job_name, each.partition_key) for each in requests] == [
        ("daily_job", "2024-01-02"),
        ("daily_job", "2024-01-03"),
    ]


def test_a_schedule_beyond_dagsters_runs_as_a_sensor(instance):
    @rs.Schedule(cron_schedule="30 0 0 1 1 *", job_name="daily job")
    def yearly(context):
        return rs.RunRequest(job_name="plain", run_key="same", tags={"at": context.scheduled_execution_time})

    with pytest.warns(DifferenceWarning, match="yearly is a sensor in Dagster"):
        defs = definitions(schedules=[yearly])
    assert tick(defs, "yearly", instance).run_requests == []
    due = tick(defs, "yearly", instance, cursor="1")
    (request,) = due.run_requests
    assert (request.job_name, request.run_key) == ("plain", None)
    assert request.tags["at"] == f"{datetime.now(UTC).year}-01-01T00:00:30+00:00"
    assert tick(defs, "yearly", instance, due.cursor).run_requests == []


def test_a_sensor_keeps_its_cursor_and_its_resource_open(instance):
    class Inbox(rs.Resource):
        _setups: int = 0

        def setup(self):
            self._setups += 1

    @rs.Sensor(asset_selection=["plain"], minimum_interval="1m 30s", tags={"team": "ops"})
    def mail(context: rs.SensorEvaluationContext, inbox: Inbox):
        if context.cursor:
            return rs.SkipReason(f"seen {context.cursor} after {inbox._setups} setup")
        return rs.SensorResult([rs.RunRequest(run_key="m1")], cursor="m1")

    defs = definitions(sensors=[mail], resources={"inbox": Inbox()})
    sensor = defs.resolve_sensor_def("mail")
    assert (sensor.minimum_interval_seconds, sensor.default_status) == (90, dg.DefaultSensorStatus.STOPPED)
    first = tick(defs, "mail", instance)
    (request,) = first.run_requests
    assert (request.run_key, request.tags["team"]) == ("m1", "ops")
    assert materialized(launch(defs, request, instance)) == [("plain", None)]
    second = tick(defs, "mail", instance, first.cursor)
    assert (second.skip_message, second.cursor) == ("seen m1 after 1 setup", "m1")


def test_a_sensor_adds_the_dynamic_partitions_that_it_requests(instance):
    files = rs.Asset(name="files", partitions_def=rs.PartitionsDefinition.dynamic("files"))(lambda: 1)

    @rs.Sensor(job_name="ingest")
    def arrivals(context):
        repo.storage.add_dynamic_partitions("files", ["x.csv"])
        return rs.RunRequest(partition_key="x.csv")

    repo = rs.CodeRepository([files], jobs=[rs.Job("ingest", [files])], sensors=[arrivals])
    defs = to_dagster(repo)
    (request,) = tick(defs, "arrivals", instance).run_requests
    assert materialized(launch(defs, request, instance)) == [("files", "x.csv")]


def test_a_sensor_reaches_other_jobs_and_backfills(instance):
    def backfill():
        keys = [rs.PartitionKey.single(f"2024-01-0{day}") for day in (1, 2, 5)]
        return rs.BackfillRequest(["daily"], keys, strategy=rs.BackfillStrategy.single_run())

    @rs.Sensor(job_name="daily job")
    def busy(context):
        return [rs.RunRequest(job_name="plain"), backfill()]

    defs = definitions(sensors=[busy])
    requests = tick(defs, "busy", instance).run_requests
    assert {each.job_name for each in requests} <= {each.job_name for each in defs.sensors[0].targets}
    one, pair, last = (launch(defs, request, instance) for request in requests)
    assert materialized(one) == [("plain", None)]
    assert sorted(materialized(pair)) == [("daily", "2024-01-01"), ("daily", "2024-01-02")]
    assert defs.load_asset_value("daily", partition_key="2024-01-01", instance=instance) == [
        "2024-01-01",
        "2024-01-02",
    ]
    assert materialized(last) == [("daily", "2024-01-05")]


@pytest.mark.parametrize(
    ("selection", "runs"),
    [(["left", "wide"], 1), (["left", "right"], 2), (["wide", "gapped"], 2)],
    ids=["one range", "two definitions in one op", "another key lies between"],
)
def test_a_backfill_of_unlike_partitions_runs_just_its_keys(instance, selection, runs):
    def letters(text):
        return rs.PartitionsDefinition.static_(list(text))

    outputs = [
        rs.AssetDef("left", partitions_def=letters("abc")),
        rs.AssetDef("right", partitions_def=letters("bcd")),
    ]
    assets = [
        rs.Asset.from_multi(lambda: {"left": 1, "right": 2}, outputs, "both"),
        rs.Asset(lambda: 3, "wide", partitions_def=letters("abcd")),
        rs.Asset(lambda: 4, "gapped", partitions_def=letters("bxc")),
    ]

    @rs.Sensor(asset_selection=selection)
    def fill(context):
        keys = [rs.PartitionKey.single(key) for key in "bc"]
        return rs.BackfillRequest(selection, keys, strategy=rs.BackfillStrategy.single_run())

    defs = to_dagster(rs.CodeRepository(assets, sensors=[fill]))
    requests = tick(defs, "fill", instance).run_requests
    done = [each for request in requests for each in materialized(launch(defs, request, instance))]
    assert sorted(done) == [(name, key) for name in sorted(selection) for key in "bc"]
    assert len(requests) == runs


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (rs.RunRequest(job_name="plian"), "no job 'plian'. Did you mean 'plain'"),
        (rs.RunRequest(job_name="plain"), "outside its own job"),
        (rs.RunRequest(partition_key="2030-01-01"), "'2030-01-01', which is not a partition"),
        ("run", "returned a str"),
    ],
)
def test_a_request_that_cannot_be_launched_fails_the_tick(instance, result, message):
    sensor = rs.Sensor(lambda context: result, name="odd", job_name="daily job")
    with pytest.raises(RiversDagsterError, match=message):
        tick(definitions(sensors=[sensor]), "odd", instance)


def test_a_run_status_sensor_hears_of_each_failed_run_of_its_jobs(instance):
    heard = []
    grid = rs.PartitionsDefinition.multi({"day": DAYS, "zone": rs.PartitionsDefinition.static_(["eu"])})

    @rs.Asset(name="a/broken", partitions_def=grid)
    def broken():
        raise ValueError("no rows")

    @rs.Sensor.run_failure(monitored_jobs=["watched job"])
    def alert(context: rs.RunStatusSensorContext):
        heard.append(context)

    jobs = [rs.Job("watched job", [broken]), rs.Job("other", [broken])]
    defs = to_dagster(rs.CodeRepository([broken], jobs=jobs, sensors=[alert]))
    for name in ("other", "watched_job"):
        job = defs.resolve_job_def(name)
        watched = job.execute_in_process(
            instance=instance, partition_key="2024-01-02|eu", raise_on_error=False
        )
        event = watched.get_run_failure_event()
        defs.sensors[0](dg.build_run_status_sensor_context("alert", event, instance, watched.dagster_run))
    (context,) = heard
    key = rs.PartitionKey.multi({"day": "2024-01-02", "zone": "eu"})
    assert (context.run.run_id, context.run.job_name, context.run.status) == (
        watched.run_id,
        "watched job",
        "Failure",
    )
    assert (context.run.node_names, context.run.partition_key) == (["a/broken"], key)
    assert [(each.asset_name, each.error) for each in context.step_failures] == [
        ("a/broken", "ValueError: no rows")
    ]


def test_an_action_job_keeps_its_order_and_a_deletion_shows(instance):
    calls = []
    action = rs.AssetAction("delete", rs.Outcome.Unmaterialize, ordering=rs.ActionOrdering.DownstreamFirst)
    delete = action(lambda context: calls.append(context.asset_name))
    top = rs.Asset(name="top", actions=[delete])(lambda: 1)
    middle = rs.Asset(name="middle")(lambda top: 1)
    bottom = rs.Asset(name="a_bottom", actions=[delete])(lambda middle: 1)
    repo = rs.CodeRepository([top, middle, bottom], jobs=[rs.Job("purge", [top, bottom], action="delete")])
    defs = to_dagster(repo)
    dg.Definitions.validate_loadable(defs)
    materialize(defs, instance=instance)
    assert defs.resolve_job_def("purge").execute_in_process(instance=instance).success
    assert calls == ["a_bottom", "top"]
    latest = [instance.get_latest_materialization_event(dg.AssetKey(name)) for name in ("top", "middle")]
    assert [event is not None for event in latest] == [False, True]


def test_each_action_has_a_job_of_its_own(instance):
    def compact(context):
        return rs.ActionResult.unchanged(
            {"key": context.partition_key if context.has_partition_key else None}
        )

    actions = [
        rs.AssetAction("compact", rs.Outcome.Unchanged)(compact),
        rs.AssetAction("vacuum", rs.Outcome.Unchanged, partitioning=rs.ActionPartitioning.Keyless)(compact),
    ]
    table = rs.Asset(name="table", partitions_def=DAYS, actions=actions)(lambda: 1)
    with warnings.catch_warnings(action="error", category=DifferenceWarning):
        defs = to_dagster(rs.CodeRepository([table]))
    for job, key in (("compact_table", "2024-01-03"), ("vacuum_table", None)):
        result = defs.resolve_job_def(job).execute_in_process(instance=instance, partition_key=key)
        (event,) = result.get_asset_observation_events()
        assert event.event_specific_data.asset_observation.metadata["key"].value == key
        assert materialized(result) == []


def test_a_parameter_with_a_default_is_not_given_the_context():
    @rs.Sensor(asset_selection=["a"])
    def watch(limit=3):
        return rs.SkipReason(str(limit))

    repo = rs.CodeRepository([rs.Asset(name="a")(lambda: 1)], sensors=[watch])
    defs = to_dagster(repo)
    tick = defs.resolve_sensor_def("watch").evaluate_tick(dg.build_sensor_context(definitions=defs))
    assert tick.skip_message == repo.evaluate_sensor("watch").skip_reason.message == "3"


def test_the_code_of_an_installed_package_is_searched_for_its_requests():
    source = "def ask(): return rs.RunRequest(job_name='other')\ndef watch(): return ask()"
    module = {"__name__": "installed.sensors", "rs": rs}
    exec(compile(source, f"{sysconfig.get_path('purelib')}/installed/sensors.py", "exec"), module)
    assets = [rs.Asset(name="a")(lambda: 1)]
    jobs = [rs.Job(name, assets) for name in ("own", "other")]
    defs = to_dagster(
        rs.CodeRepository(assets, jobs=jobs, sensors=[rs.Sensor(job_name="own")(module["watch"])])
    )
    tick = defs.resolve_sensor_def("watch").evaluate_tick(dg.build_sensor_context(definitions=defs))
    assert [each.job_name for each in tick.run_requests] == ["other"]
