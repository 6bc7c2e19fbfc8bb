"""Read a cron expression as Dagster does.

Dagster's parser is a copy of an older croniter. So croniter expands each field, and this module guards the
spellings on which the two have since parted.
"""

import re
from dataclasses import replace
from functools import lru_cache

from rivers_dagster.cron.model import DAY, HOUR, LAST, MINUTE, MONTH, WEEKDAY, Cron, Days, Field, Unreadable

_FIELDS = (MINUTE, HOUR, DAY, MONTH, WEEKDAY)
_STEPPED = re.compile(r"(\w{1,9})(?:-(\w{1,9}))?/([1-9]\d{0,8})", re.ASCII)
# Dagster has no nearest working day and no `1-3#2`. A random or hashed value has no fixed meaning.
_REFUSED = re.compile(r"(\d+|L)W|W\d+|\d+-\d+#.*|[RH]([(/].*)?")


def read(words: list[str]) -> Cron:
    if len(words) != len(_FIELDS):
        raise Unreadable(f"it needs 5 fields (minute, hour, day, month, weekday) and has {len(words)}")
    (minutes, _), (hours, _), (dates, _), (months, _), (weekdays, nth) = map(_field, words, _FIELDS)
    day, weekday = words[2], words[4]
    if _is_wildcard(day, len(dates) == 31, other=weekday):
        dates = frozenset()
    if nth or _is_wildcard(weekday, len(weekdays) == 7, other=day):
        weekdays = frozenset()
    days = Days(months, dates, weekdays=weekdays, nth_weekdays=nth)
    if not days.dates_exist:
        raise Unreadable("none of its months has such a day")
    if nth and dates:
        # Dagster looks for a date that is also that weekday, and then fires on the weekday alone.
        weeks = {(date + 6) // 7 for date in dates if date != LAST} | ({4, 5} if LAST in dates else set())
        if not any(which in weeks or (which == LAST and max(weeks) >= 4) for _, which in nth):
            raise Unreadable("its day of the month is never that day of the week")
        days = replace(days, dates=frozenset())
    return Cron.of({0}, minutes, hours, days)


def _is_wildcard(text: str, complete: bool, other: str) -> bool:
    return text == "?" or "*" in text.split(",") or (complete and "*" in other)


@lru_cache(maxsize=4096)
def _field(text: str, field: Field) -> tuple[frozenset[int], frozenset[tuple[int, int]]]:
    """A field's values, and for the day of the week those that are numbered, as in `1#2`."""
    if "?" in text and text != "?":
        raise _bad_field(text, field)
    items = [_expand(_guarded(item, field), field) for item in text.split(",")]
    plain = frozenset(value for values, numbered in items if not numbered for value in values)
    nth = frozenset(pair for _, numbered in items for pair in numbered)
    days = {day for day, _ in nth}
    if nth and plain - days and len(plain | days) < 7:
        raise Unreadable("it mixes plain days of the week with # or L")
    return plain, nth


def _expand(text: str, field: Field) -> tuple[frozenset[int], frozenset[tuple[int, int]]]:
    from croniter import CroniterError, croniter

    try:
        expanded, numbered = croniter.expand(" ".join(text if one is field else "*" for one in _FIELDS))
    except CroniterError:
        raise _bad_field(text, field) from None
    values = expanded[_FIELDS.index(field)]
    return (
        frozenset(field.everything if "*" in values else map(_number, values)),
        frozenset((day, _number(one)) for day, which in numbered.items() for one in which),
    )


def _number(value: int | str) -> int:
    return LAST if value == "l" else int(value)


def _bad_field(text: str, field: Field) -> Unreadable:
    return Unreadable(
        f"{text!r:.40} is not a value, range or step for the {field.name}, "
        f"which goes from {field.low} to {field.high}"
    )


def _guarded(item: str, field: Field) -> str:
    """One item of a list, spelt so that croniter reads it as Dagster does."""
    if _REFUSED.fullmatch(item):
        raise _bad_field(item, field)
    if not (stepped := _STEPPED.fullmatch(item)):
        return item
    first, last, step = stepped[1], stepped[2] or str(field.high), int(stepped[3])
    low, high = (min(_expand(end, field)[0]) for end in (first, last))
    if LAST in (low, high) or low < high:
        return item
    if low == high:
        return f"*/{step}"
    before_wrap = range(low, field.high + 1, step)
    left_over = field.high - before_wrap[-1]
    # In `20-4/3`, Dagster resumes one place later than an even stride would, unless that is the start.
    skip = step - left_over if step - left_over > 1 else 0
    return ",".join(map(str, [*before_wrap, *range(field.low + skip, high + 1, step)]))
