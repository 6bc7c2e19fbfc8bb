"""Say in one engine's dialect what a cron means in the other's."""

from collections.abc import Collection
from functools import lru_cache
from itertools import groupby

from rivers_dagster.cron.dialects import parse
from rivers_dagster.cron.model import (
    DAY,
    HOUR,
    LAST,
    MINUTE,
    MONTH,
    WEEKDAY,
    Cron,
    CronError,
    Days,
    Field,
    NoEquivalent,
)
from rivers_dagster.engine import Engine


@lru_cache(maxsize=4096)
def rewrite(expression: str, source: Engine, target: Engine) -> str:
    """An expression that fires on `target` at the wall-clock times at which `expression` fires on `source`.

    Fields that both engines read alike keep their spelling. Raises `NoEquivalent` if there is none.
    """
    meaning = parse(expression, source)
    written = expression.split()
    if _means(expression, target, meaning):
        return expression if source is target else " ".join(written)
    if obstacle := _beyond_dagster(meaning):
        raise NoEquivalent(f"Dagster has no cron for {expression!r}, as {obstacle}")
    fields = spell(meaning, target)
    for index, original in enumerate(written[1:6] if len(written) > 5 else written):
        kept = [*fields[:index], original, *fields[index + 1 :]]
        if _means(" ".join(kept), target, meaning):
            fields = kept
    return " ".join(fields)


def _means(expression: str, engine: Engine, meaning: Cron) -> bool:
    try:
        return parse(expression, engine) == meaning
    except CronError:
        return False


def _beyond_dagster(cron: Cron) -> str | None:
    days = cron.days
    if cron.seconds != (0,):
        return "Dagster's crons have no seconds. Fire on the minute, or use a sensor."
    if days.years:
        return "Dagster's crons have no year. Drop the year."
    if days.near_dates:
        return "Dagster's crons have no W (nearest working day). Name the days themselves."
    if days.needs_both:
        return "Dagster cannot ask for both a date and a weekday. Use # (as in MON#1), or one of the two."
    if days.nth_weekdays and days.dates:
        return "Dagster cannot join days of the month with # or L weekdays. Use two crons."
    if not days.dates_exist:
        return "none of its months has such a day. Correct the day or the month."
    return None


def spell(cron: Cron, engine: Engine) -> list[str]:
    """The five fields of a cron that both engines can express."""
    days = cron.days
    dates = _values(days.dates - {LAST}, DAY) + ["L"] * (LAST in days.dates)
    fields = (
        _values(cron.minutes, MINUTE),
        _values(cron.hours, HOUR),
        dates,
        _values(days.months, MONTH),
        _weekdays(days, engine),
    )
    return [",".join(items) or "*" for items in fields]


def _weekdays(days: Days, engine: Engine) -> list[str]:
    if not days.nth_weekdays:
        return _values(days.weekdays, WEEKDAY)
    # Dagster refuses plain weekdays beside numbered ones, so each is written out as all five.
    pairs = days.nth_weekdays | {(day, which) for day in days.weekdays for which in range(1, 6)}
    last = "L{}" if engine is Engine.DAGSTER else "{}L"
    return [last.format(day) if which == LAST else f"{day}#{which}" for day, which in sorted(pairs)]


def _values(values: Collection[int], field: Field) -> list[str]:
    ordered = sorted(values)
    if len(ordered) == len(field.everything):
        return ["*"]
    if len(ordered) > 2 and field not in (DAY, WEEKDAY):
        step = ordered[1] - ordered[0]
        if ordered == list(field.everything[::step]):
            return [f"*/{step}"]
        if step > 1 and ordered == list(range(ordered[0], ordered[-1] + 1, step)):
            return [f"{ordered[0]}-{ordered[-1]}/{step}"]
    items = []
    for _, pairs in groupby(enumerate(ordered), lambda pair: pair[1] - pair[0]):
        run = [str(value) for _, value in pairs]
        items += [f"{run[0]}-{run[-1]}"] if len(run) > 2 else run
    return items
