"""The keys, windows and crons of each kind of partitions definition."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import dagster as dg
from probe import record

NOW = "2025-03-31T00:40"


class Fiscal(dg.MonthlyPartitionsDefinition):
    def __new__(cls, year):
        return super().__new__(cls, f"{year}-01-01", day_offset=6)


WINDOWS = {
    "hourly": dg.HourlyPartitionsDefinition("2025-03-30-20:00", minute_offset=45),
    "spring": dg.HourlyPartitionsDefinition(
        "2025-03-30-00:00", end_date="2025-03-30-05:00", timezone="Europe/Oslo"
    ),
    "autumn": dg.HourlyPartitionsDefinition(
        "2024-10-27-01:00", end_date="2024-10-27-04:00", timezone="Europe/Oslo"
    ),
    "daily": dg.DailyPartitionsDefinition(
        "2025-03-27", hour_offset=2, minute_offset=30, timezone="Europe/Oslo"
    ),
    "ahead": dg.DailyPartitionsDefinition("2025-03-29", end_offset=2),
    "behind": dg.DailyPartitionsDefinition("2025-03-25", end_offset=-2),
    "ended": dg.DailyPartitionsDefinition("2025-03-01", end_date="2025-03-04", end_offset=1),
    "ended_behind": dg.DailyPartitionsDefinition("2025-03-01", end_date="2025-03-05", end_offset=-1),
    "future": dg.DailyPartitionsDefinition("2025-04-02", end_offset=1),
    "tomorrow": dg.DailyPartitionsDefinition("2025-04-01", end_offset=3),
    "from_datetime": dg.DailyPartitionsDefinition(datetime(2025, 3, 28, 12), fmt="%d.%m.%Y"),
    "from_aware": dg.DailyPartitionsDefinition(
        datetime(2025, 3, 28, tzinfo=UTC), timezone="America/New_York"
    ),
    "weekly": dg.WeeklyPartitionsDefinition("2025-03-01", day_offset=3, hour_offset=6),
    "numbered_weeks": dg.WeeklyPartitionsDefinition("2025-09-1", day_offset=1, fmt="%Y-%W-%w"),
    "monthly": dg.MonthlyPartitionsDefinition("2024-12", fmt="%Y-%m", end_offset=1),
    "fiscal": Fiscal(2025),
    "weekdays": dg.TimeWindowPartitionsDefinition(
        start="2025-03-26", fmt="%Y-%m-%d", cron_schedule="0 0 * * 1-5"
    ),
    "quarter_hours": dg.TimeWindowPartitionsDefinition(
        start="2025-03-31T00:00", fmt="%Y-%m-%dT%H:%M", cron_schedule="*/15 * * * *"
    ),
    "yearly": dg.TimeWindowPartitionsDefinition(
        start="2022", fmt="%Y", cron_schedule="0 0 1 1 *", end_offset=1
    ),
}
regions = dg.StaticPartitionsDefinition(["south", "north, upper"])
days = dg.DailyPartitionsDefinition("2025-03-29")
both = dg.MultiPartitionsDefinition({"region": dg.StaticPartitionsDefinition(["s", "n"]), "day": days})
weekly = dg.WeeklyPartitionsDefinition("2025-03-01", day_offset=3, hour_offset=6)


@dg.asset
def describe() -> None:
    earlier = datetime(2025, 3, 30, 23, 30, tzinfo=ZoneInfo("America/New_York"))
    for name, each in WINDOWS.items():
        keys = each.get_partition_keys()
        record(name, "keys", keys, each.get_first_partition_key(), each.get_last_partition_key())
        record(name, "windows", [each.time_window_for_partition_key(key) for key in keys])
        record(
            name,
            "earlier",
            each.get_partition_keys(current_time=earlier),
            each.get_partition_keys(datetime(2025, 3, 30, 1)),
        )
        record(name, "has", [each.has_partition_key(key) for key in [*keys[:1], "2025-03-31", "text"]])
        record(
            name,
            "is",
            isinstance(each, dg.DailyPartitionsDefinition),
            isinstance(each, dg.TimeWindowPartitionsDefinition),
            isinstance(each, Fiscal),
        )
    record(
        "regions",
        regions.get_partition_keys(),
        regions.get_first_partition_key(),
        regions.get_last_partition_key(),
        isinstance(regions, dg.StaticPartitionsDefinition),
    )
    record(
        "both",
        both.get_partition_keys(),
        both.get_last_partition_key(),
        both.has_partition_key("2025-03-29|s"),
    )
    record("dimension", both.get_partitions_def_for_dimension("day").get_partition_keys())
    record(
        "crons",
        days.get_cron_schedule(),
        days.get_cron_schedule(minute_of_hour=5, hour_of_day=7),
        weekly.get_cron_schedule(day_of_week=1),
    )
    key = dg.MultiPartitionKey({"region": "s", "day": "2025-03-29"})
    record("key", key, key.keys_by_dimension, key.dimension_keys, dg.TimeWindow(earlier, earlier).start)


defs = dg.Definitions(assets=[describe])


def scenario(engine):
    seen = engine.materialize().records
    assert [
        "behind",
        "keys",
        ["2025-03-25", "2025-03-26", "2025-03-27", "2025-03-28"],
        "2025-03-25",
        "2025-03-28",
    ] in seen
