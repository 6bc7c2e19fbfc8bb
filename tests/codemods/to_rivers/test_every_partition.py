"""Why a monthly asset that follows a daily one through all of its history is left to a person."""

from datetime import datetime

import pytest

from rivers_dagster.conditions import DagsterCondition
from rivers_dagster.graph import MappingKind, PartitionMapping, TimeWindows
from rivers_dagster.lowering import Mode, lower_graph
from tests.parity.harness import asset, daily, graph, play

MONTHS = TimeWindows(datetime(2025, 11, 1), "%Y-%m-%d", "0 0 1 * *", end_offset=1)
CONDITION = (
    DagsterCondition.eager()
    .without(~DagsterCondition.any_deps_missing())
    .without(DagsterCondition.in_latest_time_window())
)


def months_over_days(engine, kind, condition):
    days = asset("a", partitions=daily("2025-11-01", end_offset=int(engine == "rivers")))
    return graph(engine, days, asset("b", {"a": PartitionMapping(kind)}, condition, partitions=MONTHS))


@pytest.mark.parametrize(
    ("kind", "requested"),
    [
        (MappingKind.ALL, "b#2025-11-01,b#2025-12-01,b#2026-01-01"),
        (MappingKind.IDENTITY, "."),
        (MappingKind.TIME_WINDOW, "."),
    ],
)
def test_no_mapping_of_rivers_requests_just_the_days_month(kind, requested):
    original, trace = months_over_days("dagster", MappingKind.TIME_WINDOW, CONDITION), "t; m a #2025-12-03; t"
    lowered = lower_graph(original, Mode.EXACT)["b"].tree
    assert str(play(original, trace)) == ". b#2025-12-01"
    assert str(play(months_over_days("rivers", kind, lowered), trace)) == f". {requested}"
