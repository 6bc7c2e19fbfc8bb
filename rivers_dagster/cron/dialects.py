"""Read a cron expression as Dagster does, or as rivers does."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from rivers_dagster.cron.model import (
    DAY,
    HOUR,
    LAST,
    MINUTE,
    MONTH,
    SECOND,
    WEEKDAY,
    YEAR,
    Cron,
    CronError,
    Days,
    Field,
)
from rivers_dagster.engine import Engine

_NICKNAMES = {
    "@HOURLY": "0 * * * *",
    "@DAILY": "0 0 * * *",
    "@WEEKLY": "0 0 * * 0",
    "@MONTHLY": "0 0 1 * *",
    "@YEARLY": "0 0 1 1 *",
    "@ANNUALLY": "0 0 1 1 *",
}
_ITEM = re.compile(r"(?:\*|(?P<low>\w{1,9})(?:-(?P<high>\w{1,9}))?)(?:/(?P<step>\d{1,9}))?", re.ASCII)
_NTH = {"1": 1, "2": 2, "3": 3, "4": 4, "5": 5}
_SUNDAY = 7


class _Unreadable(Exception):
    """Why an expression is refused, as a clause."""


@lru_cache(maxsize=4096)
def parse(expression: str, engine: Engine) -> Cron:
    """What `expression` means to `engine`. Raises `CronError` if the engine cannot use it."""
    text = expression.strip().upper()
    read = _read_dagster if engine is Engine.DAGSTER else _read_rivers
    try:
        return read(_NICKNAMES.get(text, text).split())
    except _Unreadable as reason:
        raise CronError(f"{engine.display} cannot use the cron {expression!r}: {reason}.") from None


def _number(word: str, field: Field) -> int:
    if word in field.names:
        return field.low + field.names.index(word)
    high = _SUNDAY if field is WEEKDAY else field.high
    if not word.isdecimal() or not field.low <= int(word) <= high:
        raise _Unreadable(f"the {field.name} must be from {field.low} to {high}, not {word!r}")
    return int(word)


def _split(item: str, field: Field) -> tuple[str | None, str | None, int | None]:
    """The start, end and step of one comma-separated item; no start for `*`."""
    match = _ITEM.fullmatch(item)
    if not match:
        raise _Unreadable(f"{item!r} is not a value, range or step for the {field.name}")
    step = None if match["step"] is None else int(match["step"])
    if step == 0:
        raise _Unreadable(f"the step in {item!r} is zero")
    return match["low"], match["high"], step


def _dagster_item(item: str, field: Field) -> Iterable[int]:
    first, last, step = _split(item, field)
    if first is None:
        return field.everything[::step]
    if field is DAY and item == "L":
        return [LAST]
    low = _number(first, field)
    high = field.high if last is None or (field is DAY and last == "L") else _number(last, field)
    if field is WEEKDAY:
        low, high = low % 7, high % 7
    if last is None and step is None:
        return [low]
    step = step or 1
    if low == high:
        return field.everything[::step]
    if low < high:
        return range(low, high + 1, step)
    before_wrap = range(low, field.high + 1, step)
    left_over = field.high - before_wrap[-1]
    # Dagster resumes one place later than an even stride would, unless the stride lands on the start.
    skip = step - left_over if step - left_over > 1 else 0
    return [*before_wrap, *range(field.low + skip, high + 1, step)]


def _dagster_field(text: str, field: Field) -> frozenset[int]:
    return frozenset(value for item in text.split(",") for value in _dagster_item(item, field))


def _dagster_weekdays(text: str) -> tuple[frozenset[int], frozenset[tuple[int, int]]]:
    plain: set[int] = set()
    nth: set[tuple[int, int]] = set()
    for item in text.split(","):
        days, mark, which = item.partition("#")
        if mark:
            if which not in _NTH:
                raise _Unreadable(f"the number after # in {item!r} must be from 1 to 5")
            if not re.fullmatch(r"\w+|[A-Z]+-[A-Z]+", days):
                raise _Unreadable(f"a range before # must use names, as in 'MON-WED#2', unlike {item!r}")
            nth.update((day, _NTH[which]) for day in _dagster_item(days, WEEKDAY))
        elif re.fullmatch(r"L[0-7]", item):
            nth.add((int(item[1]) % 7, LAST))
        else:
            plain.update(_dagster_item(item, WEEKDAY))
    numbered = {day for day, _ in nth}
    if nth and plain - numbered and len(plain | numbered) < 7:
        raise _Unreadable("it mixes plain days of the week with # or L")
    return frozenset(() if nth else plain), frozenset(nth)


def _read_dagster(words: list[str]) -> Cron:
    if words == ["@MIDNIGHT"]:
        words = _NICKNAMES["@DAILY"].split()
    if len(words) != 5:
        raise _Unreadable(f"it needs 5 fields (minute, hour, day, month, weekday) and has {len(words)}")
    minute, hour, day, month, weekday = words
    dates = _dagster_field("*" if day == "?" else day, DAY)
    weekdays, nth = _dagster_weekdays("*" if weekday == "?" else weekday)
    if _is_dagster_wildcard(day, len(dates) == 31, other=weekday):
        dates = frozenset()
    if _is_dagster_wildcard(weekday, len(weekdays) == 7, other=day):
        weekdays = frozenset()
    days = Days(_dagster_field(month, MONTH), dates, weekdays=weekdays, nth_weekdays=nth)
    if not days.dates_exist:
        raise _Unreadable("none of its months has such a day")
    if nth and dates:
        # Dagster looks for a date that is also that weekday, and then fires on the weekday alone.
        weeks = {(date + 6) // 7 for date in dates if date != LAST} | ({4, 5} if LAST in dates else set())
        if not any(which in weeks or (which == LAST and max(weeks) >= 4) for _, which in nth):
            raise _Unreadable("its day of the month is never that day of the week")
        days = replace(days, dates=frozenset())
    return _cron({0}, _dagster_field(minute, MINUTE), _dagster_field(hour, HOUR), days)


def _is_dagster_wildcard(text: str, complete: bool, other: str) -> bool:
    return text == "?" or "*" in text.split(",") or (complete and "*" in other)


def _rivers_item(item: str, field: Field) -> Iterable[int]:
    first, last, step = _split(item, field)
    if first is None:
        return field.everything[::step]
    if last is None and step is not None:
        raise _Unreadable(f"a step needs a range, as in '{first}-{field.high}/{step}'")
    low = _number(first, field)
    high = low if last is None else _SUNDAY if field is WEEKDAY and last == "SUN" else _number(last, field)
    if low > high:
        raise _Unreadable(f"the range {item!r} runs backwards; write it as two ranges")
    return range(low, high + 1, step or 1)


def _rivers_items(text: str) -> list[str]:
    items = [item for item in text.split(",") if item] or [text]
    if len(items) > 1 and "*" in items:
        raise _Unreadable(f"* cannot be part of a list, as it is in {text!r}")
    if any(re.search(r"[-/*][^#]*[LW]$", item) for item in items):
        raise _Unreadable(f"L and W cannot end a range, as one does in {text!r}")
    return items


def _rivers_field(text: str, field: Field) -> frozenset[int]:
    return frozenset(value for item in _rivers_items(text) for value in _rivers_item(item, field))


def _rivers_dates(text: str) -> tuple[frozenset[int], frozenset[int]]:
    plain: set[int] = set()
    near: set[int] = set()
    for item in _rivers_items(text):
        found, days = (near, item[:-1]) if item.endswith("W") else (plain, item)
        found.update([LAST] if days == "L" else _rivers_item(days, DAY))
    return frozenset(plain), frozenset(near)


def _rivers_weekdays(text: str) -> tuple[frozenset[int], frozenset[tuple[int, int]]]:
    plain: set[int] = set()
    nth: set[tuple[int, int]] = set()
    for item in _rivers_items(text):
        days, mark, which = re.sub(r"#?L$", "#L", item).partition("#")
        if not mark:
            plain.update(_rivers_item(item, WEEKDAY))
        elif which == "L" or which in _NTH:
            nth.update((day, _NTH.get(which, LAST)) for day in _rivers_item(days, WEEKDAY))
        else:
            raise _Unreadable(f"what follows # in {item!r} must be L, or from 1 to 5")
    # rivers takes 7 for Sunday everywhere but before L, where it matches nothing.
    nth.discard((_SUNDAY, LAST))
    if not plain and not nth:
        raise _Unreadable(f"{text!r} never fires; write the last Sunday as '0L'")
    return frozenset(day % 7 for day in plain), frozenset((day % 7, which) for day, which in nth)


def _read_rivers(words: list[str]) -> Cron:
    if not 5 <= len(words) <= 7:
        raise _Unreadable(
            "it needs 5 fields (minute, hour, day, month, weekday), "
            f"or those with seconds first and perhaps a year last, and has {len(words)}"
        )
    second, minute, hour, day, month, weekday, year = [*(["0"] if len(words) == 5 else []), *words, "*"][:7]
    needs_both = weekday.startswith("+")
    day, weekday = day.replace("?", "*"), weekday.removeprefix("+").replace("?", "*")
    dates, near = (frozenset(), frozenset()) if day == "*" else _rivers_dates(day)
    weekdays, nth = (frozenset(), frozenset()) if weekday == "*" else _rivers_weekdays(weekday)
    years = frozenset() if year == "*" else _rivers_field(year, YEAR)
    days = Days(_rivers_field(month, MONTH), dates, near, weekdays, nth, needs_both, years)
    return _cron(
        _rivers_field(second, SECOND), _rivers_field(minute, MINUTE), _rivers_field(hour, HOUR), days
    )


def _cron(seconds: Iterable[int], minutes: Iterable[int], hours: Iterable[int], days: Days) -> Cron:
    return Cron(tuple(sorted(seconds)), tuple(sorted(minutes)), tuple(sorted(hours)), _simplest(days))


def _simplest(days: Days) -> Days:
    """The one form that `days` shares with every other way to say them."""
    nth = days.nth_weekdays
    weekdays = days.weekdays | {day for day, _ in nth if all((day, which) in nth for which in _NTH.values())}
    days = replace(
        days, weekdays=weekdays, nth_weekdays=frozenset(pair for pair in nth if pair[0] not in weekdays)
    )
    every_date, every_weekday = days.dates.issuperset(DAY.everything), len(weekdays) == 7
    every_day = (every_date or every_weekday) and not days.needs_both
    if every_date or every_day or (days.by_weekday and not days.needs_both and not days.dates_exist):
        days = replace(days, dates=frozenset(), near_dates=frozenset())
    if every_weekday or every_day:
        days = replace(days, weekdays=frozenset(), nth_weekdays=frozenset())
    return replace(days, needs_both=days.needs_both and days.by_date and days.by_weekday)
