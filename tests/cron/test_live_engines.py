"""Ticks across clock changes, as the running rivers daemon and Dagster's evaluator see them."""

from datetime import UTC, datetime
from itertools import pairwise

import pytest

from rivers_dagster.conditions.spelling import BUILDERS
from rivers_dagster.cron.ticks import timetable
from rivers_dagster.engine import Engine
from tests.cron.clock_cases import CHANGES, CRONS
from tests.parity.harness import asset, graph, play


def utc(seconds):
    return datetime.fromtimestamp(seconds, UTC)


@pytest.mark.parametrize("engine", Engine)
@pytest.mark.parametrize(("timezone", "change"), CHANGES)
def test_a_condition_sees_the_ticks_that_we_predict(engine, timezone, change):
    half_hours = range(change - 5400, change + 7201, 1800)
    moments = [half_hour + offset for half_hour in half_hours for offset in (-35, 35)]
    probes = {
        str(number): BUILDERS[engine].cron_tick_passed(cron, timezone) for number, cron in enumerate(CRONS)
    }
    trace = ";".join(f"t@{utc(moment):%Y-%m-%dT%H:%M:%S}" for moment in moments)

    played = play(graph(engine, asset("a", probes=probes)), trace, start=utc(moments[0] - 70))

    seen = [{CRONS[int(name)] for name in tick.probes} for tick in played[1:]]
    predicted = [
        {cron for cron in CRONS if timetable(cron, timezone, engine).between(before, now)}
        for before, now in pairwise(moments)
    ]
    assert seen == predicted
    assert sum(map(len, seen)) > 15
