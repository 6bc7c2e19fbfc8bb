"""Partitions and mappings, judged by Dagster's own."""

import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from itertools import product

import dagster as dg
import pytest
import rivers as rs
from hypothesis import given
from hypothesis import strategies as st

from rivers_dagster import RiversDagsterError, compat
from rivers_dagster.host.partitions.definitions import describe, key_text, rivers_key
from rivers_dagster.host.partitions.mappings import edge_mapping, lacks_upstream, upstream_keys
from rivers_dagster.host.storage.dynamic_partitions import escape, unescape

NOW = datetime(2026, 11, 3, 4, 30, tzinfo=UTC)
HOURLY, DAILY = (
    ("hourly_partitions", dg.HourlyPartitionsDefinition),
    ("daily_partitions", dg.DailyPartitionsDefinition),
)
WEEKLY, MONTHLY = (
    ("weekly_partitions", dg.WeeklyPartitionsDefinition),
    ("monthly_partitions", dg.MonthlyPartitionsDefinition),
)


def both(kind, *arguments, **options):
    return getattr(compat, kind[0])(*arguments, **options), kind[1](*arguments, **options)


@pytest.mark.parametrize("end_offset", [-1, 0, 2])
@pytest.mark.parametrize(
    ("kind", "start", "options"),
    [
        (HOURLY, "2026-10-31-20:00", {"timezone": "America/New_York"}),
        (HOURLY, "2026-11-02-00:00", {"minute_offset": 15, "timezone": "Asia/Kolkata"}),
        (DAILY, "2026-10-20", {"hour_offset": 7, "timezone": "Europe/Oslo"}),
        (DAILY, "20261020", {"fmt": "%Y%m%d", "end_date": "20261025"}),
        (WEEKLY, "2026-09-02", {"day_offset": 3, "end_date": "2026-10-02"}),
        (MONTHLY, "2026-01-15", {"day_offset": 5}),
    ],
)
def test_keys_and_windows_are_dagsters(kind, start, options, end_offset):
    ours, theirs = both(kind, start, **options, end_offset=end_offset)
    keys = theirs.get_partition_keys(NOW)
    assert compat.partition_keys(ours, NOW) == keys
    assert compat.last_partition_key(ours, NOW) == keys[-1]
    for key in keys:
        window = theirs.time_window_for_partition_key(key)
        assert [edge.isoformat() for edge in compat.time_window(ours, [key])] == [
            edge.isoformat() for edge in window
        ]
    assert ours.validate_partition_key(rivers_key(ours, keys[0]))


def test_rivers_drops_a_window_that_the_end_cuts_short():
    ours, theirs = both(WEEKLY, "2026-09-02", end_date="2026-10-02")
    assert list(map(str, ours.get_partition_keys())) == theirs.get_partition_keys()


def test_the_newest_key_is_valid_on_a_host_whose_clock_is_behind():
    code = (
        "from rivers_dagster.host.partitions.definitions import *\n"
        "from rivers_dagster.compat import hourly_partitions\n"
        "hours = hourly_partitions('2026-01-01-00:00', timezone='Asia/Tokyo')\n"
        "print(hours.validate_partition_key(rivers_key(hours, last_partition_key(hours))))"
    )
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | {"TZ": "America/Los_Angeles"},
        capture_output=True,
        text=True,
    )
    assert done.stdout == "True\n", done.stderr


def test_a_key_of_no_window_is_refused():
    with pytest.raises(RiversDagsterError, match="The first one is '2026-01-04'"):
        compat.time_window(compat.weekly_partitions("2026-01-01"), ["2026-01-05"])


@given(st.text("a,|%2C57", min_size=1))
def test_any_key_survives_escaping(key):
    assert unescape(escape(key)) == key
    static = compat.static_partitions([key])
    assert key_text(static, static.get_partition_keys()[0]) == key


@pytest.mark.parametrize("offsets", [(0, 0), (-1, -1), (-2, 0), (0, 1)])
@pytest.mark.parametrize(
    ("down", "key", "up"),
    [
        ((DAILY, "2026-01-01"), "2026-01-01", (DAILY, "2026-01-01")),
        ((DAILY, "2026-01-01"), "2026-01-05", (HOURLY, "2026-01-01-00:00")),
        ((HOURLY, "2026-01-01-00:00"), "2026-01-03-00:00", (DAILY, "2026-01-01")),
        ((MONTHLY, "2026-01-01"), "2026-04-01", (WEEKLY, "2026-01-01")),
    ],
)
def test_time_window_mappings_select_dagsters_keys(down, key, up, offsets):
    (our_down, their_down), (our_up, their_up) = both(*down), both(*up)
    mapped = dg.TimeWindowPartitionMapping(*offsets).get_upstream_mapped_partitions_result_for_partitions(
        their_down.subset_with_partition_keys([key]), their_down, their_up
    )
    mapping = compat.TimeWindowPartitionMapping(*offsets)
    assert upstream_keys(our_down, [key], our_up, mapping, list) == list(
        mapped.partitions_subset.get_partition_keys()
    )
    parent = rs.Asset(name="parent", partitions_def=our_up)(lambda: None)
    deps = [rs.AssetDef.dep("parent", edge_mapping(our_down, our_up, mapping))]
    rs.CodeRepository(
        [parent, rs.Asset(name="child", partitions_def=our_down, deps=deps)(lambda: None)]
    ).validate()


def test_one_dimension_of_several_is_mapped_by_default():
    days, regions = compat.daily_partitions("2026-01-01"), compat.static_partitions(["eu", "us"])
    grid = compat.multi_partitions({"region": regions, "day": days})
    assert upstream_keys(days, ["2026-01-02"], grid, None, list) == ["2026-01-02|eu", "2026-01-02|us"]
    assert upstream_keys(grid, ["2026-01-02|us"], regions, None, list) == ["us"]
    assert describe(grid).dimensions[0] == ("day", describe(days))


@pytest.mark.parametrize("offsets", [(0, 0), (-1, -1), (-2, 0), (0, 1), (0, 0, True)])
def test_an_input_lacks_partitions_where_dagster_says_so(offsets):
    today = datetime.now(UTC)
    start, later = (f"{today - timedelta(days=back):%Y-%m-%d}" for back in (70, 40))
    kinds = [
        (DAILY, start, 0),
        (DAILY, start, 1),
        (DAILY, later, -2),
        (WEEKLY, later, 0),
        (MONTHLY, start, 1),
    ]
    definitions = [both(kind, first, end_offset=ahead) for kind, first, ahead in kinds]
    ours, theirs = compat.TimeWindowPartitionMapping(*offsets), dg.TimeWindowPartitionMapping(*offsets)
    for (our_down, their_down), (our_up, their_up) in product(definitions, repeat=2):
        keys = their_down.get_partition_keys()
        for key in (keys[0], keys[len(keys) // 2], keys[-1]):
            mapped = theirs.get_upstream_mapped_partitions_result_for_partitions(
                their_down.subset_with_partition_keys([key]), their_down, their_up
            )
            lacks = lacks_upstream(describe(our_down), [key], describe(our_up), ours, lambda name: [])
            assert lacks is not mapped.required_but_nonexistent_subset.is_empty, (their_down, key, their_up)
