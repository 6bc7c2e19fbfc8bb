"""The real engines judge how each expression is read."""

import subprocess
import sys
from datetime import UTC, datetime
from itertools import takewhile

import pytest
import rivers as rs
from dagster._utils.schedules import cron_string_iterator, is_valid_cron_string
from hypothesis import given, settings
from hypothesis import strategies as st

from rivers_dagster.cron import CronError, NoEquivalent, parse, rewrite, zone
from rivers_dagster.cron.ticks import timetable
from rivers_dagster.engine import Engine

DAGSTER, RIVERS = Engine.DAGSTER, Engine.RIVERS
START, END = datetime(2027, 12, 20, tzinfo=UTC), datetime(2028, 5, 3, tzinfo=UTC)


def real_ticks(expression, engine):
    """None if the engine refuses the expression, or fails on it."""
    try:
        if engine is RIVERS:
            windows = rs.PartitionsDefinition.time_window(
                start=START.replace(tzinfo=None),
                end=END.replace(tzinfo=None),
                cron_schedule=expression,
                fmt="%Y-%m-%dT%H:%M:%S",
            )
            ticks = [datetime.fromisoformat(f"{key.key[0]}Z") for key in windows.get_partition_keys()]
        elif is_valid_cron_string(expression):
            ticks = takewhile(
                lambda tick: tick < END, cron_string_iterator(START.timestamp(), expression, "UTC")
            )
        else:
            return None
        return [int(tick.timestamp()) for tick in ticks]
    except Exception:
        return None


def our_ticks(expression, engine):
    try:
        return timetable(expression, None, engine).between(START.timestamp() - 1, END.timestamp() - 1)
    except CronError:
        return None


def field(low, high, names=(), special=()):
    value = st.sampled_from([*map(str, range(low, high + 1)), *names])
    step = st.integers(1, 9)
    item = st.one_of(
        value,
        st.builds("{}-{}".format, value, value),
        st.builds("*/{}".format, step),
        st.builds("{}/{}".format, value, step),
        st.builds("{}-{}/{}".format, value, value, step),
        st.sampled_from(["*", *special]),
    )
    return st.one_of(st.just("*"), item, st.lists(item, min_size=2, max_size=2).map(",".join))


EXPRESSIONS = st.tuples(
    st.sampled_from(["0", "5", "7/40", "50-3/9"]),
    st.sampled_from(["3", "3", "22-1", "2/11", "4-20/9"]),
    field(1, 31, special=["L", "15W", "LW", "1W", "31W", "?", "20-L", "1-31"]),
    field(1, 12, names=["jan", "FEB", "dec"]),
    field(
        0, 7, ["sun", "MON", "fri", "SAT"], ["1#2", "5L", "L5", "5#L", "+1", "?", "0-6", "MON-FRI#1", "7#5"]
    ),
).map(" ".join)


@pytest.mark.parametrize("engine", Engine)
@settings(max_examples=150)
@given(expression=EXPRESSIONS)
def test_an_expression_is_read_as_the_engine_reads_it(engine, expression):
    assert our_ticks(expression, engine) == real_ticks(expression, engine)


@pytest.mark.parametrize("source", Engine)
@settings(max_examples=150)
@given(expression=EXPRESSIONS)
def test_a_rewritten_expression_fires_at_the_same_times_on_the_other_engine(source, expression):
    try:
        rewritten = rewrite(expression, source, source.other)
    except NoEquivalent:
        assert source is RIVERS
    except CronError:
        assert real_ticks(expression, source) is None
    else:
        assert real_ticks(rewritten, source.other) == real_ticks(expression, source)


@pytest.mark.parametrize(
    ("source", "written", "rewritten"),
    [
        (DAGSTER, "0 3 * * MON-FRI", "0 3 * * MON-FRI"),
        (DAGSTER, "@daily", "@daily"),
        (DAGSTER, "@midnight", "0 0 * * *"),
        (DAGSTER, "0/15 9 * JAN MON", "*/15 9 * JAN MON"),
        (DAGSTER, "5/15 9 * * *", "5-50/15 9 * * *"),
        (DAGSTER, "0 0 * * FRI-MON", "0 0 * * 0,1,5,6"),
        (DAGSTER, "0 22-2 * * *", "0 0-2,22,23 * * *"),
        (DAGSTER, "0 5-5 * * *", "0 * * * *"),
        (DAGSTER, "0 0 * * 1,1#2", "0 0 * * 1#2"),
        (DAGSTER, "0 20-4/3 * * *", "0 3,20,23 * * *"),
        (DAGSTER, "0 23/6 * * *", "0 */6 * * *"),
        (DAGSTER, "0 0 * * 1/2", "0 0 * * 1,3,5"),
        (DAGSTER, "0 0 * * L5", "0 0 * * 5L"),
        (DAGSTER, "0 0 1-7 * 1#1", "0 0 * * 1#1"),
        (DAGSTER, "0 0 */2 * 0-6", "0 0 */2 * *"),
        (RIVERS, "0 5-5 * * *", "0 5 * * *"),
        (RIVERS, "0 30 3 * * MON", "30 3 * * MON"),
        (RIVERS, "0 30 3 * * MON *", "30 3 * * MON"),
        (RIVERS, "0 0 * * 5#L", "0 0 * * L5"),
        (RIVERS, "0 0 * * +1", "0 0 * * 1"),
        (RIVERS, "0 0 * * 5-7#L", "0 0 * * L5,L6"),
        (RIVERS, "0 0 * * 1#1,5", "0 0 * * 1#1,5#1,5#2,5#3,5#4,5#5"),
    ],
)
def test_only_what_differs_is_rewritten(source, written, rewritten):
    assert rewrite(written, source, source.other) == rewritten
    assert real_ticks(rewritten, source.other) == real_ticks(written, source) != None  # noqa: E711


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ("*/10 * * * * *", "no seconds"),
        ("0 0 0 1 1 * 2028", "no year"),
        ("0 0 15W * *", "nearest working day"),
        ("0 0 13 * +FRI", "both a date and a weekday"),
        ("0 0 1 * 1#2", "two crons"),
        ("0 0 31 4 *", "such a day"),
    ],
)
def test_what_dagster_cannot_say_is_an_error(expression, reason):
    with pytest.raises(NoEquivalent, match=reason):
        rewrite(expression, RIVERS, DAGSTER)


@pytest.mark.parametrize(
    ("engine", "expression", "reason"),
    [
        (DAGSTER, "", "needs 5 fields"),
        (DAGSTER, "0 0 3 * * *", "has 6"),
        (DAGSTER, "0 24 * * *", "for the hour, which goes from 0 to 23"),
        (DAGSTER, "*/0 * * * *", "not a value, range or step for the minute"),
        (DAGSTER, "0 0 15W * *", "day of the month"),
        (DAGSTER, "R 0 * * *", "for the minute"),
        (DAGSTER, "0 0 * * 1#1,5", "mixes plain days"),
        (DAGSTER, "0 0 30 2 *", "none of its months"),
        (DAGSTER, "0 0 1 * 1#2", "never that day of the week"),
        (DAGSTER, "0 0 * * MONDAY", "day of the week"),
        (DAGSTER, "0 9\u201317 * * *", "not a value, range or step for the hour"),
        (DAGSTER, "9" * 5000 + " * * * *", "not a value"),
        (RIVERS, "0/15 * * * *", "'0-59/15'"),
        (RIVERS, "0 22-2 * * *", "runs backwards"),
        (RIVERS, "0 0 * * 7L", "never fires"),
        (RIVERS, "@midnight", "needs 5 fields"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_expression_is_refused_with_the_reason(engine, expression, reason):
    with pytest.raises(CronError, match=reason):
        parse(expression, engine)


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("America/NewYork", "'America/New_York'"),
        ("../etc", "IANA"),
        ("", "IANA"),
        ("Europe", "not a time zone"),
    ],
)
def test_a_bad_time_zone_is_refused_with_a_hint(name, hint):
    with pytest.raises(CronError, match=hint):
        zone(name)


def test_crons_import_neither_engine_and_croniter_only_when_it_is_needed():
    code = (
        "import sys, rivers_dagster.cron.ticks; print({'croniter', 'dagster', 'rivers'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("day", ["1W", "2W", "15W", "29W", "30W", "31W", "LW"])
def test_the_nearest_working_day_stays_in_its_month(day):
    assert our_ticks(f"0 0 {day} * *", RIVERS) == real_ticks(f"0 0 {day} * *", RIVERS)
