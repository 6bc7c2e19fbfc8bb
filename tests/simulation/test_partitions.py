"""Spaces and links, judged by Dagster's own definitions and mappings."""

import inspect
import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import dagster as dg
import pytest

from rivers_dagster.engine import Engine
from rivers_dagster.engines.dagster.partitions import read_mapping, read_partitions
from rivers_dagster.partitions.catalog import Catalog

NOW = datetime(2026, 11, 3, 7, 20, tzinfo=UTC)
YORK = {"timezone": "America/New_York"}
HOURS = dg.HourlyPartitionsDefinition("2026-10-30-00:00", **YORK)
DAYS = dg.DailyPartitionsDefinition("2026-09-20", **YORK)
WEEKS = dg.WeeklyPartitionsDefinition("2026-08-01", **YORK)
MONTHS = dg.MonthlyPartitionsDefinition("2026-01-01", end_offset=1, **YORK)
LATER_DAYS = dg.DailyPartitionsDefinition("2026-10-25", end_offset=2, **YORK)
SITES = dg.StaticPartitionsDefinition(["x", "y", "z"])
BOTH = dg.MultiPartitionsDefinition({"a_site": SITES, "day": DAYS})
Window = dg.TimeWindowPartitionMapping


def new_catalog():
    return Catalog(Engine.DAGSTER, NOW.timestamp(), (NOW + timedelta(days=9)).timestamp(), {})


def listed(space):
    return space.keys(space.listed)


@pytest.mark.parametrize(
    "definition",
    [
        *(HOURS, DAYS, WEEKS, MONTHS, LATER_DAYS, SITES, BOTH),
        dg.DailyPartitionsDefinition("2026-10-01", end_date="2026-11-05", hour_offset=9),
        dg.DailyPartitionsDefinition("2026-10-01", end_offset=-2),
        dg.DailyPartitionsDefinition("2026-11-06"),
        dg.DailyPartitionsDefinition("2030-01-01"),
        dg.TimeWindowPartitionsDefinition("2026-10-01-00", "%Y-%m-%d-%H", cron_schedule="0 6,9 * * 1-5"),
    ],
)
def test_the_keys_as_time_passes(definition):
    catalog = new_catalog()
    space = catalog.space(read_partitions(definition))
    for hours in (0, 30, 200):
        now = NOW + timedelta(hours=hours)
        catalog.advance(now.timestamp())
        assert sorted(listed(space)) == sorted(definition.get_partition_keys(current_time=now))


@pytest.mark.skipif(
    "exclusions" not in inspect.signature(dg.DailyPartitionsDefinition).parameters, reason="too old"
)
def test_exclusions():
    weekends = "0 0 * * 6,0"
    definition = dg.DailyPartitionsDefinition(
        "2026-10-20", exclusions=[weekends, datetime(2026, 10, 28)], **YORK
    )
    windows = replace(read_partitions(definition), exclusions=(weekends, "2026-10-28T04:00:00+00:00"))
    assert listed(new_catalog().space(windows)) == definition.get_partition_keys(current_time=NOW)


@pytest.mark.parametrize(
    ("own", "dep", "mapping"),
    [
        *((own, dep, Window()) for own in (HOURS, DAYS, WEEKS) for dep in (HOURS, DAYS, MONTHS, LATER_DAYS)),
        *(
            (DAYS, dep, Window(*by))
            for dep in (DAYS, HOURS, LATER_DAYS)
            for by in ((-1, -1), (-3, 0), (0, 1))
        ),
        (DAYS, MONTHS, dg.LastPartitionMapping()),
        (DAYS, SITES, dg.AllPartitionMapping()),
        (DAYS, SITES, dg.SpecificPartitionsPartitionMapping(["y"])),
        (SITES, dg.StaticPartitionsDefinition(["w", "y"]), dg.IdentityPartitionMapping()),
        (SITES, SITES, dg.StaticPartitionMapping({"x": ["y", "z"], "y": "z"})),
        (BOTH, SITES, dg.MultiToSingleDimensionPartitionMapping("a_site")),
        (DAYS, BOTH, dg.MultiToSingleDimensionPartitionMapping("day")),
        (BOTH, BOTH, dg.MultiPartitionMapping({"day": dg.DimensionPartitionMapping("day", Window(-1, 0))})),
    ],
)
def test_mappings_both_ways(own, dep, mapping):
    catalog, rng = new_catalog(), random.Random(0)
    ours, theirs = (catalog.space(read_partitions(each)) for each in (own, dep))
    link = catalog.link(read_mapping(mapping), ours, theirs)
    for count in (1, 1, 1, 2, 2):
        keys = rng.sample(listed(ours)[-8:], count)
        up = mapping.get_upstream_mapped_partitions_result_for_partitions(
            own.subset_with_partition_keys(keys), own, dep, NOW
        )
        assert {*theirs.keys(link.up(ours.bits(keys)) & theirs.listed)} == {
            *up.partitions_subset.get_partition_keys()
        } & {*listed(theirs)}
        keys = rng.sample(listed(theirs)[-8:], count)
        down = mapping.get_downstream_partitions_for_partitions(
            dep.subset_with_partition_keys(keys), dep, own, NOW
        )
        assert {*ours.keys(link.down(theirs.bits(keys)) & ours.listed)} == {*down.get_partition_keys()} & {
            *listed(ours)
        }
