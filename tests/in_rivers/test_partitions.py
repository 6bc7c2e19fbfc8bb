"""Partitioned assets see the keys, windows and inputs that Dagster gives them."""

from datetime import UTC, datetime, timedelta

import dagster as dg
import pytest
import rivers as rs

from tests.in_rivers.support import EXECUTORS, QUIET, events, key, on_rivers, rivers_outcome

DAILY = dg.DailyPartitionsDefinition("2026-01-01")


@pytest.mark.parametrize(
    ("partitions", "text", "shown"),
    [
        (DAILY, "2026-01-02", None),
        (
            dg.HourlyPartitionsDefinition("2026-03-01-00:00", timezone="America/New_York"),
            "2026-03-08-01:00",
            None,
        ),
        (
            dg.DailyPartitionsDefinition("2026-01-01", hour_offset=6, timezone="Asia/Tokyo"),
            "2026-01-02",
            None,
        ),
        (dg.WeeklyPartitionsDefinition("2026-01-01", day_offset=1), "2026-01-05", None),
        (dg.MonthlyPartitionsDefinition("2026-01", fmt="%Y-%m"), "2026-02", None),
        (dg.DailyPartitionsDefinition("Jan 01, 2026", fmt="%b %d, %Y"), "Jan 02, 2026", "2026-01-02T00:00"),
    ],
)
def test_keys_and_windows_are_dagsters(partitions, text, shown):
    seen = []

    @dg.asset(partitions_def=partitions)
    def timed(context) -> None:
        window = context.partition_time_window
        seen.append((context.partition_key, window.start.isoformat(), window.end.isoformat()))

    dg.materialize([timed], partition_key=text, run_config=QUIET)
    on_rivers(dg.Definitions([timed])).materialize(partition_key=key(shown or text))
    assert seen[0] == seen[1]


@pytest.mark.parametrize(
    ("end_offset", "days_ahead", "runs"), [(0, 0, False), (1, 0, True), (3, 2, True), (3, 3, False)]
)
def test_only_windows_that_dagster_lists_run(end_offset, days_ahead, runs):
    partitions = dg.DailyPartitionsDefinition("2026-01-01", end_offset=end_offset)
    repo = on_rivers(dg.Definitions([dg.asset(name="daily", partitions_def=partitions)(lambda: None)]))
    day = f"{datetime.now(UTC) + timedelta(days=days_ahead):%Y-%m-%d}"
    result = repo.materialize(partition_key=key(day), raise_on_error=False)
    assert result.success is runs is partitions.has_partition_key(day)
    assert runs or "does not exist yet" in result.failed_assets[0][1]


def test_multi_dimensional_keys_and_commas():
    regions = dg.StaticPartitionsDefinition(["eu", "us"])
    places = dg.StaticPartitionsDefinition(["Oslo, NO"])

    @dg.asset(partitions_def=dg.MultiPartitionsDefinition({"region": regions, "day": DAILY}))
    def grid(context):
        return context.partition_key.keys_by_dimension

    @dg.asset(partitions_def=DAILY)
    def by_day(grid):
        return {str(each): value["region"] for each, value in grid.items()}

    @dg.asset(partitions_def=places)
    def place(context):
        return context.partition_key

    repo = on_rivers(dg.Definitions([grid, by_day, place]))
    for region in ("eu", "us"):
        repo.materialize(["grid"], rs.PartitionKey.multi({"region": region, "day": "2026-01-02"}))
    repo.materialize(["by_day"], key("2026-01-02"))
    assert repo.load_node("by_day", partition_key=key("2026-01-02")) == {
        "2026-01-02|eu": "eu",
        "2026-01-02|us": "us",
    }
    repo.materialize(["place"], key("Oslo%2C NO"))
    assert repo.load_node("place", partition_key=key("Oslo%2C NO")) == "Oslo, NO"


@pytest.mark.parametrize("executor", EXECUTORS)
def test_a_fan_in_over_dynamic_partitions_gets_every_value(executor):
    @dg.asset
    def listing(context) -> None:
        context.instance.add_dynamic_partitions("files", ["b", "a"])

    @dg.asset(partitions_def=dg.DynamicPartitionsDefinition(name="files"))
    def file(context):
        return context.partition_key.upper()

    @dg.asset
    def merged(context, file):
        return context.instance.get_dynamic_partitions("files"), file

    beside = dg.asset(name="beside")(lambda: None)
    repo = on_rivers(dg.Definitions([listing, file, merged, beside]), executor)
    repo.materialize(["listing", "beside"])
    for each in "ab":
        repo.materialize(["file"], key(each))
    repo.materialize(["merged", "beside"])
    assert repo.load_node("merged") == (["b", "a"], {"a": "A", "b": "B"})


def test_mappings_that_rivers_lacks_load_the_right_values():
    hours = dg.HourlyPartitionsDefinition("2026-01-01-00:00")

    @dg.asset(partitions_def=DAILY)
    def day(context):
        return context.partition_key

    @dg.asset(
        partitions_def=DAILY,
        ins={
            "day": dg.AssetIn(partition_mapping=dg.TimeWindowPartitionMapping(start_offset=-1)),
            "running": dg.AssetIn(partition_mapping=dg.TimeWindowPartitionMapping(-1, -1)),
        },
    )
    def running(day, running):
        return [*(running or ()), day]

    @dg.asset(partitions_def=hours)
    def hour(day):
        return day

    repo = on_rivers(dg.Definitions([day, running, hour]))
    for each in ("2026-01-01", "2026-01-02"):
        repo.materialize(["day", "running"], key(each))
    repo.materialize(["hour"], key("2026-01-02-05:00"))
    both = {"2026-01-01": "2026-01-01", "2026-01-02": "2026-01-02"}
    assert repo.load_node("running", partition_key=key("2026-01-02")) == ["2026-01-01", both]
    assert repo.load_node("hour", partition_key=key("2026-01-02-05:00")) == "2026-01-02"


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        (None, ["01-01", "02-02", "03-03", "05-05"]),
        (dg.BackfillPolicy.multi_run(2), ["01-02", "03-03", "05-05"]),
        (dg.BackfillPolicy.single_run(), ["01-03", "05-05"]),
    ],
)
def test_several_partitions_in_one_run_follow_the_backfill_policy(policy, expected):
    seen = []

    @dg.asset(partitions_def=DAILY, backfill_policy=policy)
    def ranged(context) -> None:
        last = context.partition_time_window.end - timedelta(days=1)
        seen.append(f"{context.partition_time_window.start:%d}-{last:%d}")

    repo = on_rivers(dg.Definitions([ranged]))
    days = [key(f"2026-01-0{day}") for day in (5, 1, 2, 3)]
    repo.backfill(["ranged"], days, strategy=rs.BackfillStrategy.single_run())
    assert sorted(seen) == expected
    assert set(repo.storage.get_materialized_partitions("ranged")) == set(days)


def test_a_failed_partition_holds_back_only_that_partition_below():
    @dg.asset(partitions_def=DAILY)
    def upper(context) -> None:
        assert context.partition_key != "2026-01-01"

    lower = dg.asset(name="lower", partitions_def=DAILY, deps=[upper])(lambda: None)
    repo = on_rivers(dg.Definitions([upper, lower]))
    run = repo.materialize(partition_key=key(["2026-01-01", "2026-01-02"]), raise_on_error=False)
    found = {(event.asset_key, str(event.partition_key)) for event in events(repo, run.run_id)}
    assert found == {("upper", "2026-01-02"), ("lower", "2026-01-02")}


def test_an_excluded_window_is_refused():
    weekdays = dg.DailyPartitionsDefinition("2026-01-01", exclusions=["0 0 * * 0"])
    repo = on_rivers(dg.Definitions([dg.asset(name="daily", partitions_def=weekdays)(lambda: None)]))
    assert rivers_outcome(repo, partition_key=key("2026-01-04")) == (False, set())
    assert rivers_outcome(repo, partition_key=key("2026-01-05")) == (True, {"daily"})
