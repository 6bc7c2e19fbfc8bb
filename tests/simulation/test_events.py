"""Scenario events: manual runs, kept data versions, failing checks and reloads."""

from datetime import date

import pytest

from rivers_dagster import RiversDagsterError, simulate
from rivers_dagster.conditions import DagsterCondition as D
from rivers_dagster.graph import DynamicKeys
from tests.parity.harness import asset, daily, graph


@pytest.mark.parametrize(
    ("partitions", "run", "expected"),
    [
        (
            daily("2025-12-01"),
            {"partitions": ["2025-12-24", date(2025, 12, 26)]},
            ["2025-12-24", "2025-12-26"],
        ),
        (daily("2025-12-01"), {"late_by": "3d"}, ["2026-01-02"]),
        (DynamicKeys("files"), {"partitions": "b.csv"}, ["b.csv"]),
    ],
    ids=["named", "old", "a new dynamic key"],
)
def test_a_manual_run_fills_chosen_partitions(partitions, run, expected):
    follows = D.any_deps_updated().since_last_handled() & ~D.any_deps_in_progress()
    target = graph(
        "dagster", asset("a", partitions=partitions), asset("b", "a", follows, partitions=partitions)
    )
    runs = [{"at": "2026-01-06T10:00Z", "assets": "a", **run}]

    timeline = simulate(target, {"start": "2026-01-05", "assets": {"a": {"arrives": "never"}}, "runs": runs})

    assert [key for each in timeline.runs("b") for key in each.partitions] == expected
    assert timeline.times("b") == ["10:01"]


@pytest.mark.parametrize(
    ("run", "message"),
    [
        ({"assets": "a", "partitions": "2026-01-20"}, "no such partition. Its newest is '2026-01-05'"),
        ({"assets": "plain", "partitions": "2026-01-02"}, "partitions of plain, which has none"),
        ({"assets": "plian"}, "Did you mean 'plain'"),
        ({"assets": "a", "partition": "x"}, "Did you mean 'partitions'"),
    ],
)
def test_a_manual_run_of_what_does_not_exist_is_refused(run, message):
    target = graph("dagster", asset("a", partitions=daily()), asset("plain"))

    with pytest.raises(RiversDagsterError, match=message):
        simulate(target, {"start": "2026-01-05", "runs": [{"at": "2026-01-06T10:00Z", **run}]})
