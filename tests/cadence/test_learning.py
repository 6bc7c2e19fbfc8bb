import time
from datetime import UTC, datetime, timedelta

import dagster as dg
import pytest

from rivers_dagster import RiversDagsterError
from rivers_dagster.cadence import examine
from rivers_dagster.conditions import DagsterCondition as D
from tests.cadence.support import asset, at, found, graph, scenario

PAST = datetime(2025, 12, 1, tzinfo=UTC)
GRAPH = graph("dagster", asset("source"), asset("a", "source", D.on_cron(at(3))))
SETTINGS = {"telemetry": {"enabled": False}}


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral(settings=SETTINGS) as instance:
        yield instance


def report(instance, monkeypatch, event, moments):
    for moment in moments:
        with monkeypatch.context() as patched:
            patched.setattr(time, "time", (PAST + moment).timestamp)
            instance.report_runless_asset_event(event(moment) if callable(event) else event)


def learned(history):
    return examine(GRAPH, history=history).studies["dagster"].given


def arrivals(instance):
    return learned(instance).assets["source"].arrives


@pytest.mark.parametrize(
    ("moments", "expected"),
    [
        ([timedelta(hours=n, minutes=29 + n % 3) for n in range(30)], ("30 * * * *",)),
        ([timedelta(hours=6 * n + 1, minutes=5) for n in range(9)], ("5 1-23/6 * * *",)),
        ([timedelta(days=n, minutes=n % 3 * 4 - 4) for n in range(9)], ("0 0 * * *",)),
        ([timedelta(weeks=n, days=1, hours=9) for n in range(4)], ("0 9 * * 2",)),
        (
            [timedelta(days=n, hours=7) for n in range(19) if n % 7 < 5],
            tuple(f"0 7 * * {n}" for n in range(1, 6)),
        ),
        (
            [timedelta(hours=1), timedelta(hours=1, minutes=7), timedelta(days=6, hours=5)],
            ("0,7 1 * * 1", "0 5 * * 0"),
        ),
        ([timedelta(hours=each) for each in (1, 4, 25, 26, 29)], ("0 1 * * *", "0 2 * * *", "0 5 * * *")),
    ],
    ids=["hourly", "six-hourly", "around midnight", "weekly", "working days", "irregular", "a short history"],
)
def test_arrivals_are_learned(instance, monkeypatch, moments, expected):
    report(instance, monkeypatch, dg.AssetMaterialization("source"), moments)

    assert arrivals(instance) == expected


def test_an_observation_counts_only_if_the_version_changed(instance, monkeypatch):
    def observation(moment):
        return dg.AssetObservation("source", tags={"dagster/data_version": str(moment.days)})

    report(instance, monkeypatch, observation, [timedelta(hours=6 * n + 1) for n in range(20)])

    assert arrivals(instance) == ("0 1 * * *",)


def test_history_settles_a_doubt_and_a_scenario_overrules_it(instance, monkeypatch):
    nightly = [timedelta(days=n, hours=1, minutes=30) for n in range(5)]
    report(instance, monkeypatch, dg.AssetMaterialization("source"), nightly)

    result = examine(GRAPH, history=instance)

    assert found(result.findings) == [("stagger-collapsed", "a")]
    assert result.assumptions[0] == 'From history: source arrives at "30 1 * * *" (5 updates).'
    assert examine(GRAPH, scenario({"source": at(3, 5)}), history=instance).findings == []


def test_run_lengths_are_learned_from_a_real_run_on_disk(tmp_path, monkeypatch):
    real, ahead = time.time, [0]
    monkeypatch.setattr(time, "time", lambda: real() + ahead[0])
    monkeypatch.setattr(time, "time_ns", lambda: int(time.time() * 1e9))

    @dg.asset
    def source():
        ahead[0] += 3600

    @dg.asset(deps=[source])
    def a():
        ahead[0] += 7200

    with dg.DagsterInstance.local_temp(str(tmp_path), overrides=SETTINGS) as instance:
        dg.materialize([source, a], instance=instance)

    hours = {key: each.takes / timedelta(hours=1) for key, each in learned(tmp_path).assets.items()}
    assert hours == pytest.approx({"source": 1, "a": 2}, abs=0.05)


def test_an_instance_that_never_saw_these_assets_is_refused(instance, tmp_path):
    with pytest.raises(RiversDagsterError, match="no event for any of these assets"):
        examine(GRAPH, history=instance)
    with pytest.raises(RiversDagsterError, match="holds no Dagster event log"):
        examine(GRAPH, history=tmp_path)
    assert list(tmp_path.iterdir()) == []
