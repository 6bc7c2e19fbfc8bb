"""Read a cron expression as rivers does. No Python library has its dialect."""

import re
from collections.abc import Iterable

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
    Days,
    Field,
    Unreadable,
)

_ITEM = re.compile(r"(?:\*|(?P<low>\w{1,9})(?:-(?P<high>\w{1,9}))?)(?:/(?P<step>\d{1,9}))?", re.ASCII)
_NTH = {"1": 1, "2": 2, "3": 3, "4": 4, "5": 5}
_SUNDAY = 7


def _number(word: str, field: Field) -> int:
    if word in field.names:
        return field.low + field.names.index(word)
    high = _SUNDAY if field is WEEKDAY else field.high
    if not word.isdecimal() or not field.low <= int(word) <= high:
        raise Unreadable(f"the {field.name} must be from {field.low} to {high}, not {word!r}")
    return int(word)


def _split(item: str, field: Field) -> tuple[str | None, str | None, int | None]:
    """The start, end and step of one comma-separated item; no start for `*`."""
    match = _ITEM.fullmatch(item)
    if not match:
        raise Unreadable(f"{item!r} is not a value, range or step for the {field.name}")
    step = None if match["step"] is None else int(match["step"])
    if step == 0:
        raise Unreadable(f"the step in {item!r} is zero")
    return match["low"], match["high"], step


def _item(item: str, field: Field) -> Iterable[int]:
    first, last, step = _split(item, field)
    if first is None:
        return field.everything[::step]
    if last is None and step is not None:
        raise Unreadable(f"a step needs a range, as in '{first}-{field.high}/{step}'")
    low = _number(first, field)
    high = low if last is None else _SUNDAY if field is WEEKDAY and last == "SUN" else _number(last, field)
    if low > high:
        raise Unreadable(f"the range {item!r} runs backwards; write it as two ranges")
    return range(low, high + 1, step or 1)


def _items(text: str) -> list[str]:
    items = [item for item in text.split(",") if item] or [text]
    if len(items) > 1 and "*" in items:
        raise Unreadable(f"* cannot be part of a list, as it is in {text!r}")
    if any(re.search(r"[-/*][^#]*[LW]$", item) for item in items):
        raise Unreadable(f"L and W cannot end a range, as one does in {text!r}")
    return items


def _field(text: str, field: Field) -> frozenset[int]:
    return frozenset(value for item in _items(text) for value in _item(item, field))


def _dates(text: str) -> tuple[frozenset[int], frozenset[int]]:
    plain: set[int] = set()
    near: set[int] = set()
    for item in _items(text):
        found, days = (near, item[:-1]) if item.endswith("W") else (plain, item)
        found.update([LAST] if days == "L" else _item(days, DAY))
    return frozenset(plain), frozenset(near)


def _weekdays(text: str) -> tuple[frozenset[int], frozenset[tuple[int, int]]]:
    plain: set[int] = set()
    nth: set[tuple[int, int]] = set()
    for item in _items(text):
        days, mark, which = re.sub(r"#?L$", "#L", item).partition("#")
        if not mark:
            plain.update(_item(item, WEEKDAY))
        elif which == "L" or which in _NTH:
            nth.update((day, _NTH.get(which, LAST)) for day in _item(days, WEEKDAY))
        else:
            raise Unreadable(f"what follows # in {item!r} must be L, or from 1 to 5")
    # rivers takes 7 for Sunday everywhere but before L, where it matches nothing.
    nth.discard((_SUNDAY, LAST))
    if not plain and not nth:
        raise Unreadable(f"{text!r} never fires; write the last Sunday as '0L'")
    return frozenset(day % 7 for day in plain), frozenset((day % 7, which) for day, which in nth)


def read(words: list[str]) -> Cron:
    if not 5 <= len(words) <= 7:
        raise Unreadable(
            "it needs 5 fields (minute, hour, day, month, weekday), "
            f"or those with seconds first and perhaps a year last, and has {len(words)}"
        )
    second, minute, hour, day, month, weekday, year = [*(["0"] if len(words) == 5 else []), *words, "*"][:7]
    needs_both = weekday.startswith("+")
    day, weekday = day.replace("?", "*"), weekday.removeprefix("+").replace("?", "*")
    dates, near = (frozenset(), frozenset()) if day == "*" else _dates(day)
    weekdays, nth = (frozenset(), frozenset()) if weekday == "*" else _weekdays(weekday)
    years = frozenset() if year == "*" else _field(year, YEAR)
    days = Days(_field(month, MONTH), dates, near, weekdays, nth, needs_both, years)
    return Cron.of(_field(second, SECOND), _field(minute, MINUTE), _field(hour, HOUR), days)
