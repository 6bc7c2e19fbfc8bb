"""Each comparison passes for a faithful port, and fails for one with a single fault."""

import pickle
from datetime import datetime, timedelta

import dagster as dg
import pytest
import rivers as rs

from rivers_dagster.engines.targets import load
from rivers_dagster.simulation import read_scenario
from rivers_dagster.verification import compare
from rivers_dagster.verification.loader import snapshot_of

Rivers, Dagster = rs.AutomationCondition, dg.AutomationCondition
Windows = rs.PartitionsDefinition
RUNNING = dg.DefaultSensorStatus.RUNNING


def nothing():
    return None


def original(automation=RUNNING, seconds=30, days=None):
    days = days or dg.DailyPartitionsDefinition("2026-01-01")
    sizes = dg.StaticPartitionsDefinition(["s", "l"])
    before = dg.AssetDep(
        "daily", partition_mapping=dg.TimeWindowPartitionMapping(start_offset=-1, end_offset=-1)
    )
    assets = [
        dg.asset(name="raw")(nothing),
        dg.asset(name="clean", deps=["raw"], automation_condition=Dagster.cron_tick_passed("0 3 * * *"))(
            nothing
        ),
        dg.asset(name="daily", partitions_def=days)(nothing),
        dg.asset(name="lagged", partitions_def=days, deps=[before])(nothing),
        dg.asset(name="total", deps=["daily"])(nothing),
        dg.asset(name="files", partitions_def=dg.DynamicPartitionsDefinition(name="files"))(nothing),
        dg.asset(name="grid", partitions_def=dg.MultiPartitionsDefinition({"size": sizes, "day": days}))(
            nothing
        ),
    ]
    job = dg.define_asset_job("load", ["raw"])
    conditions = dg.AutomationConditionSensorDefinition(
        "automation", target="*", default_status=automation, minimum_interval_seconds=seconds
    )
    return dg.Definitions(
        assets=assets,
        jobs=[job],
        schedules=[
            dg.ScheduleDefinition(
                "sunday", cron_schedule="30 1 * * 0", job=job, execution_timezone="Asia/Tokyo"
            )
        ],
        sensors=[dg.sensor(name="watch", job=job, minimum_interval_seconds=60)(nothing), conditions],
    )


def port(**faults):
    def given(name, usual):
        return faults.get(name, usual)

    days = given("days", Windows.daily(datetime(2026, 1, 1)))
    dimensions = {given("dimension", "size"): Windows.static_(given("sizes", ["s", "l"])), "day": days}
    lag = rs.PartitionMapping.time_window(given("offset", -1))
    options = {
        "raw": {},
        "clean": {
            "deps": [rs.AssetDef.dep(name) for name in given("deps", ["raw"])],
            "automation_condition": given("condition", Rivers.cron_tick_passed("0 3 * * *")),
        },
        "daily": {"partitions_def": days},
        "lagged": {"partitions_def": days, "deps": [rs.AssetDef.dep("daily", lag)]},
        given("total", "total"): {"deps": [rs.AssetDef.dep("daily", rs.PartitionMapping.all_partitions())]},
        "files": {"partitions_def": given("files", Windows.dynamic("files"))},
        "grid": {"partitions_def": Windows.multi(dimensions)},
    }
    assets = {name: rs.Asset(name=name, **each)(nothing) for name, each in options.items()} | given(
        "assets", {}
    )
    job = given("job", "load")
    schedule = {"name": "sunday", "cron_schedule": "30 1 * * 7", "job_name": job, "timezone": "Asia/Tokyo"}
    sensor = {"name": "watch", "job_name": job, "minimum_interval": "1m"}
    return rs.CodeRepository(
        assets=list(assets.values()),
        jobs=[rs.Job(job, [assets[name] for name in given("selected", ["raw"])], allow_incomplete_deps=True)],
        schedules=[rs.Schedule(**schedule | given("schedule", {}))],
        sensors=[rs.Sensor(nothing, **sensor | given("sensor", {}))],
    )


def snapshot(definitions):
    return pickle.loads(pickle.dumps(snapshot_of(load(definitions))))


@pytest.fixture(scope="module")
def before():
    return snapshot(original())


def messages(findings, severity="error"):
    return [f"{each.rule}: {each.message}" for each in findings if each.severity == severity]


def test_a_faithful_port_has_no_differences(before):
    findings, compared = compare(before, snapshot(port()))
    assert {(each.rule, each.severity) for each in findings} == {
        ("open-window-listed", "info"),
        ("timeline-kept", "info"),
    }
    assert compared == {
        "assets": 7,
        "edges": 3,
        "partition sets": 3,
        "jobs": 1,
        "schedules": 1,
        "sensors": 1,
        "unchanged conditions": 0,
        "simulated requests": 21,
    }


FAULTS = [
    ({"total": "sum"}, "asset-differs: total is missing afterwards"),
    ({"total": "sum"}, "asset-differs: sum exists only afterwards"),
    (
        {"assets": {"total": rs.Asset.external(name="total", io_handler=rs.InMemoryIOHandler())}},
        "asset-differs: total was materializable, and is external",
    ),
    ({"deps": []}, "edge-differs: Among its deps, clean loses raw"),
    ({"deps": ["raw", "total"]}, "edge-differs: Among its deps, clean gains total"),
    ({"offset": -2}, "edge-differs: lagged depended on the windows at offsets -1 to -1 of daily"),
    ({"days": Windows.daily(datetime(2026, 1, 2))}, "daily, lagged: the list of keys loses 2026-01-01"),
    ({"days": Windows.daily(datetime(2026, 1, 1), fmt="%Y%m%d")}, "and gains 20260101"),
    (
        {"days": Windows.daily(datetime(2026, 1, 1), datetime(2026, 2, 1))},
        "the list of keys loses 2026-02-01",
    ),
    ({"sizes": ["s", "m"]}, "grid: in the dimension size, the list of keys loses l and gains m"),
    ({"dimension": "fit"}, "grid: the list of dimensions loses size and gains fit"),
    ({"files": Windows.dynamic("uploads")}, "files: the keys come from the set 'uploads'"),
    ({"files": None}, "files: dynamic partitions before, and no partitions afterwards"),
    ({"job": "fetch"}, "job-differs: The job load is missing"),
    ({"selected": ["raw", "clean"]}, "job-differs: The job load gains clean"),
    ({"selected": ["clean"]}, "schedule-differs: The schedule sunday loses raw and gains clean"),
    ({"selected": ["clean"]}, "sensor-differs: The sensor watch loses raw and gains clean"),
    ({"schedule": {"name": "weekly"}}, "The schedule sunday is missing"),
    ({"schedule": {"name": "weekly"}}, "The schedule weekly exists only afterwards"),
    ({"schedule": {"cron_schedule": "30 1 * * 0,1"}}, "16:30:00 UTC only afterwards"),
    ({"schedule": {"timezone": None}}, "is '30 1 * * 7' in UTC"),
    (
        {"schedule": {"default_status": rs.ScheduleStatus.Running}},
        "sunday was stopped by default, and is running",
    ),
    ({"sensor": {"name": "look"}}, "The sensor watch is missing"),
    ({"sensor": {"name": "look"}}, "The sensor look exists only afterwards"),
    ({"sensor": {"minimum_interval": "1h"}}, "ticked every 60 s, and ticks every 3600 s"),
    ({"sensor": {"default_status": rs.SensorStatus.Running}}, "watch was stopped by default, and is running"),
    ({"condition": None}, "03:00:10 UTC.\nBefore: requested. Afterwards: not requested."),
    (
        {"condition": Rivers.cron_tick_passed("0 2,3 * * *")},
        "02:00:10 UTC.\nBefore: not requested. Afterwards: requested.",
    ),
    (
        {"condition": Rivers.cron_tick_passed("0 3 * * *") | (Rivers.missing() & ~Rivers.in_progress())},
        "starting with nothing materialized",
    ),
]


@pytest.mark.parametrize(("fault", "words"), FAULTS, ids=[words[:50] for _, words in FAULTS])
def test_one_fault_is_found(before, fault, words):
    found = messages(compare(before, snapshot(port(**fault)))[0])
    assert any(words in message for message in found), found


def test_the_same_spelling_of_the_cascade_is_shown_to_differ():
    def cascade(define, depend, condition):
        gates = {"first": ("raw", "0 3 * * *"), "second": ("first", "0 4 * * *")}
        gated = [
            define(
                name=name,
                deps=[depend(dep)],
                automation_condition=condition.on_cron(slot) & condition.any_deps_updated(),
            )(nothing)
            for name, (dep, slot) in gates.items()
        ]
        return [define(name="raw")(nothing), *gated]

    scenario = read_scenario({"start": "2026-01-05T00:00:10Z", "assets": {"raw": {"arrives": "30 * * * *"}}})
    sides = (
        dg.Definitions(cascade(dg.asset, str, Dagster)),
        rs.CodeRepository(cascade(rs.Asset, rs.AssetDef.dep, Rivers)),
    )
    message, below = messages(compare(*map(snapshot, sides), scenario)[0])
    assert "The first request that differs is for first, at 2026-01-05 03:00:" in message
    assert "The requests for second differ too." in message and "that differs is for second" in below


def test_requests_at_the_same_time_for_other_partitions_differ():
    days, start = (
        dg.DailyPartitionsDefinition("2026-01-01"),
        {"start": "2026-01-05T00:00:10Z", "history": "cold"},
    )
    old = dg.asset(name="a", partitions_def=days, automation_condition=Dagster.on_cron("0 2 * * *"))(nothing)
    windows = Windows.daily(datetime(2026, 1, 1))
    new = rs.Asset(name="a", partitions_def=windows, automation_condition=Rivers.on_cron("0 2 * * *"))(
        nothing
    )
    findings, _ = compare(
        snapshot(dg.Definitions([old])), snapshot(rs.CodeRepository([new])), read_scenario(start)
    )
    assert "Before: requested for 2026-01-04. Afterwards: requested for 2026-01-01, " in messages(findings)[0]


def test_a_condition_that_nothing_evaluates_any_more_is_an_error():
    stopped = snapshot(original(automation=dg.DefaultSensorStatus.STOPPED))
    assert messages(compare(snapshot(port()), stopped)[0])[0].startswith("automation-stops")
    assert messages(compare(stopped, snapshot(port()))[0], "warning")[0].startswith("automation-starts")


@pytest.mark.parametrize(
    ("options", "rule"),
    [
        ({"seconds": 300}, "evaluation-interval-differs"),
        (
            {"days": dg.DailyPartitionsDefinition("2026-01-01", timezone="Asia/Tokyo")},
            "partition-zone-differs",
        ),
    ],
)
def test_a_difference_that_rivers_cannot_avoid_is_a_warning(options, rule):
    findings, _ = compare(snapshot(original(**options)), snapshot(port()))
    assert not messages(findings)
    assert {message.partition(":")[0] for message in messages(findings, "warning")} == {rule}


def test_a_schedule_that_moves_with_the_clocks_is_a_warning():
    job = dg.define_asset_job("load")
    schedule = dg.ScheduleDefinition(
        "night", cron_schedule="30 1 * * *", job=job, execution_timezone="America/New_York"
    )
    old = dg.Definitions([dg.asset(name="a")(nothing)], schedules=[schedule], jobs=[job])
    asset = rs.Asset(name="a")(nothing)
    ported = rs.Schedule(
        name="night", cron_schedule="30 1 * * *", job_name="load", timezone="America/New_York"
    )
    findings, _ = compare(
        snapshot(old),
        snapshot(rs.CodeRepository([asset], jobs=[rs.Job("load", [asset])], schedules=[ported])),
    )
    assert [(each.rule, each.severity) for each in findings] == [("schedule-clock-change", "warning")]


def test_a_condition_that_cannot_be_simulated_is_said_to_be():
    def side(*deps):
        condition = Dagster.asset_matches("gone", Dagster.missing())
        return snapshot(
            dg.Definitions([dg.asset(name="a", deps=deps, automation_condition=condition)(nothing)])
        )

    assert "timeline-not-compared" in [each.rule for each in compare(side(), side("feed"))[0]]


def test_the_same_condition_under_the_same_evaluator_is_not_simulated(before):
    findings, compared = compare(before, before)
    assert (findings, compared["unchanged conditions"], compared["simulated requests"]) == ([], 1, 0)


def test_a_monthly_cron_is_simulated_for_long_enough_to_fire():
    def monthly(hour):
        condition = Dagster.cron_tick_passed(f"0 {hour} {(datetime.now() + timedelta(14)).day % 28 + 1} * *")
        return snapshot(dg.Definitions([dg.asset(name="a", automation_condition=condition)(nothing)]))

    assert messages(compare(monthly(3), monthly(4))[0])[0].startswith("timeline-differs")


def test_a_condition_below_an_external_asset_with_no_sensor_is_exercised():
    def gated(slot):
        condition = Dagster.on_cron(slot) & Dagster.any_deps_updated()
        asset = dg.asset(name="a", deps=["feed"], automation_condition=condition)(nothing)
        return snapshot(dg.Definitions([dg.AssetSpec("feed"), asset]))

    assert messages(compare(gated("0 3 * * *"), gated("0 4 * * *"))[0])[0].startswith("timeline-differs")
