"""Translated crons on the real engines, through the nights on which the clocks change."""

from datetime import UTC, datetime

import pytest

from rivers_dagster.conditions.spelling import BUILDERS
from rivers_dagster.engine import Engine
from rivers_dagster.lowering import lower_graph, situations
from tests.cron.clock_cases import CHANGES
from tests.parity.harness import asset, graph, hourly
from tests.parity.translation.pairs import compare

CRONS = ["30 23 * * *", "30 0 * * *", "30 1 * * *", "30 2 * * *", "0 3 * * *", "30 * * * *", "0 */2 * * *"]


def utc(seconds):
    return datetime.fromtimestamp(seconds, UTC)


@pytest.mark.parametrize("engine", Engine)
@pytest.mark.parametrize(("timezone", "change"), CHANGES)
def test_a_translated_cron_fires_with_its_source_or_says_that_it_will_not(engine, timezone, change):
    leaves = (BUILDERS[engine].cron_tick_passed(cron, timezone) for cron in CRONS)
    source = graph(engine, *(asset(f"n{number}", "", leaf) for number, leaf in enumerate(leaves)))
    moments = range(change - 5365, change + 7300, 1800)
    trace = ";".join(f"t@{utc(moment):%Y-%m-%dT%H:%M:%S}" for moment in moments)

    pairs = compare(source, trace, start=utc(moments[0] - 70), auto=True)

    assert sum(len(tick) for pair in pairs for tick in pair.source) >= 5
    differing = [pair for pair in pairs if pair.differs_at is not None]
    if engine is Engine.RIVERS or timezone == "Asia/Kolkata":
        assert differing == []
        assert all(situations.CLOCK_CHANGE not in each.situations for each in lower_graph(source).values())
    else:
        lowered = lower_graph(source)
        assert differing
        assert all(situations.CLOCK_CHANGE in lowered[pair.asset].situations for pair in differing)


@pytest.mark.parametrize(
    ("timezone", "change"), [each for each in CHANGES if each[0] in ("America/New_York", "Europe/London")]
)
def test_hourly_windows_keep_up_with_summer_time(timezone, change):
    windows = hourly(f"{utc(change - 86400):%Y-%m-%dT%H:00}", timezone=timezone)
    condition = BUILDERS[Engine.DAGSTER].on_cron("5 * * * *")
    source = graph("dagster", asset("b", "", condition, partitions=windows))
    moments = range(change - 4 * 3600 + 330, change + 4 * 3600, 3600)
    trace = ";".join(f"t@{utc(moment):%Y-%m-%dT%H:%M:%S}" for moment in moments)

    (pair,) = compare(source, trace, start=utc(moments[0] - 70), auto=True)

    # rivers has no key for the second pass of a repeated hour, which Dagster ends with its offset.
    wanted = [{key for key in tick if key.endswith(":00")} for tick in pair.source]
    assert sum(map(len, wanted)) >= 6
    assert pair.target == wanted
