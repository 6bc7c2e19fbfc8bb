"""Conditions across edges that rivers cannot map: windows of two lengths, ranges and the last partition."""

import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from rivers_dagster.conditions import DagsterCondition as D
from rivers_dagster.graph import MappingKind, PartitionMapping, StaticKeys
from rivers_dagster.host.partitions.definitions import partition_keys
from rivers_dagster.host.partitions.windows import grid
from rivers_dagster.lowering import Mode, lower_graph, situations
from tests.parity.harness import asset, daily, graph, hourly, play, play_simulator
from tests.parity.translation.pairs import spelled, translated

DAYS, HOURS = daily("2025-10-01"), hourly("2026-01-01T00:00")
MONTHS = replace(DAYS, cron="0 0 1 * *")
WEEKS = replace(DAYS, cron="0 0 * * 0")
SIX_HOURS = replace(HOURS, cron="0 */6 * * *")
LAST = PartitionMapping(MappingKind.LAST)


def offsets(start, end):
    return PartitionMapping(MappingKind.TIME_WINDOW, start, end, allow_absent=True)


def is_open(windows):
    return replace(windows, end_offset=1)


# The asset's partitions, the dep's, and the mapping.
EXACT = {
    "a month below days": (MONTHS, DAYS, None),
    "the open month below days": (is_open(MONTHS), is_open(DAYS), None),
    "a week below days": (WEEKS, DAYS, None),
    "two weeks below days": (WEEKS, DAYS, offsets(-1, 0)),
    "six hours below hours": (SIX_HOURS, HOURS, None),
    "days below a month": (DAYS, MONTHS, None),
    "days below the open week": (DAYS, is_open(WEEKS), None),
    "three days below days": (DAYS, DAYS, offsets(-2, 0)),
    "a day and the next": (DAYS, DAYS, offsets(0, 1)),
    "days in another format": (replace(DAYS, fmt="%Y%m%d"), DAYS, None),
    "days from 03:00 below days": (replace(DAYS, cron="0 3 * * *"), DAYS, None),
    "days below the last week": (DAYS, WEEKS, LAST),
}
INEXACT = {
    "a month below weeks": (MONTHS, WEEKS, None),
    "weeks below a month": (WEEKS, is_open(MONTHS), None),
    "a week from 03:00 below days": (replace(WEEKS, cron="0 3 * * 0"), DAYS, None),
    "three days below weeks": (DAYS, is_open(WEEKS), offsets(-2, 0)),
}
UPDATED = D.any_deps_updated()


def edge(own, dep, mapping, condition):
    return graph("dagster", asset("a", partitions=dep), asset("b", {"a": mapping}, condition, partitions=own))


def life(rng, own, dep, ticks):
    """A tick just after each short window opens. Once it has seen some long ones open, the dep starts to run.

    Returns the trace, and its start.
    """
    fine, coarse = sorted((grid(own), grid(dep)), key=lambda each: each.shift(each.first, 9) - each.first)
    start = datetime(2026, 1, 5, 4, 10, tzinfo=UTC).timestamp() + rng.randrange(7) * 86400
    boundaries = [coarse.shift(coarse.containing(start), number) for number in range(1, 7)]
    first = fine.shift(fine.containing(boundaries[-1]), -rng.randrange(1, 5))
    busy = [fine.shift(first, number) for number in range(ticks)]
    steps = ["t"]
    for moment in sorted({*boundaries, *busy, *coarse.starts(first, busy[-1])}):
        at = datetime.fromtimestamp(moment + 20, UTC)
        steps += ["d", f"t@{at:%Y-%m-%dT%H:%M:%S}"]
        if moment >= first:
            listed = partition_keys(dep, at)
            near = listed[-1 - 2 * len(fine.starts(boundaries[0], boundaries[1])) :]
            chosen = [*listed[-1:] * (rng.random() < 0.8), *rng.sample(near, rng.choice([0, 0, 1]))]
            steps += [*(f"m a #{key}" for key in chosen), "t"]
    return "; ".join(steps), f"{datetime.fromtimestamp(start, UTC):%Y-%m-%dT%H:%M}"


def both(player, source, trace, start, mode=Mode.EXACT):
    target = translated(source, lower_graph(source, mode))
    return [player(each, trace, start=start).of("b") for each in (source, target)]


def requests(player, seed, own, dep, mapping, condition, ticks):
    source = edge(own, dep, mapping, condition)
    return both(player, source, *life(random.Random(seed), own, dep, ticks))


@pytest.mark.parametrize("name", EXACT)
def test_an_update_requests_just_the_partitions_that_read_it(name):
    source, target = requests(play, name, *EXACT[name], UPDATED & D.in_latest_time_window(), ticks=7)
    assert any(source)
    assert spelled(target) == spelled(source)


@pytest.mark.parametrize("name", EXACT)
@pytest.mark.parametrize("seed", range(3))
def test_the_simulated_engines_agree_over_many_windows(name, seed):
    own, *rest = EXACT[name]
    two = 2 * timedelta(seconds=grid(own).after(grid(own).first) - grid(own).first)
    waits = D.any_deps_match(D.missing() | D.in_progress())
    for condition in (D.eager(), D.on_missing(), UPDATED & ~waits & D.in_latest_time_window(two)):
        source, target = requests(play_simulator, seed, own, *rest, condition, ticks=70)
        assert spelled(target) == spelled(source)


@pytest.mark.parametrize("name", INEXACT)
@pytest.mark.parametrize("seed", range(3))
def test_windows_that_do_not_line_up_lose_no_run(name, seed):
    condition = UPDATED & D.in_latest_time_window()
    source, target = requests(play_simulator, seed, *INEXACT[name], condition, ticks=40)
    assert any(source)
    assert all(wanted <= made for wanted, made in zip(source, target, strict=True))
    assert situations.PARTITION_MAPPING in lower_graph(edge(*INEXACT[name], condition))["b"].situations


def test_a_month_is_not_run_again_for_each_day_of_the_next():
    history = "; ".join(f"m a #{day}" for day in partition_keys(daily("2025-12-29"), datetime(2026, 1, 5)))
    days = "; ".join(f"d; t@2026-01-0{day + 1}T00:01; m a #2026-01-0{day}; t" for day in (5, 6, 7))
    source = edge(MONTHS, daily("2025-12-29"), None, D.eager())
    trace = f"{history}; m b #2025-12-01; t; {days}; m a #2025-12-30; t"
    for mode in Mode:
        played = both(play, source, trace, "2026-01-05T00:10", mode)
        assert set(map(spelled, played)) == {". . . . . . . b#2025-12-01"}


@pytest.mark.parametrize(
    ("own", "dep", "mapping", "key", "most"),
    [
        (MONTHS, DAYS, None, "2025-12-15", 1),
        (DAYS, DAYS, offsets(-1, 0), "2026-01-02", 2),
        (DAYS, StaticKeys(("p", "q")), PartitionMapping(MappingKind.SPECIFIC, keys=("p",)), "q", 7),
    ],
)
def test_a_condition_with_no_window_requests_no_history(own, dep, mapping, key, most):
    source = edge(own, dep, mapping, UPDATED)
    assert len(both(play, source, f"t; m a #{key}; t", "2026-01-05T00:10")[1][-1]) == most
    assert situations.OLDER_WINDOWS in lower_graph(source)["b"].situations


def test_older_windows_wait_for_their_deps():
    source = edge(DAYS, DAYS, offsets(-1, 0), D.missing() & ~D.any_deps_missing())
    assert set(map(spelled, both(play, source, "t", "2026-01-05T00:10"))) == {"."}


def test_native_mode_does_not_run_the_latest_window_without_end():
    source = edge(daily(), None, None, D.eager())
    trace = "m a; m b #2026-01-03; m b #2026-01-04; t; m a; t" + "; d; t" * 4
    played = both(play, source, trace, "2026-01-05T00:10", Mode.NATIVE)
    assert set(map(spelled, played)) == {". b#2026-01-04 . . . ."}
