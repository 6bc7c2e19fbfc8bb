"""Translated crons on the real engines, through the nights on which the clocks change."""

from datetime import UTC, datetime

import pytest

from rivers_dagster.conditions.spelling import BUILDERS
from rivers_dagster.engine import Engine
from rivers_dagster.lowering import lower_graph, situations
from tests.cron.clock_cases import CHANGES
from tests.parity.harness import asset, graph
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
        assert {pair.excuses for pair in differing} == {(situations.CLOCK_CHANGE.id,)}
