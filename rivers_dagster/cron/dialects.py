"""Read a cron expression as Dagster does, or as rivers does."""

from functools import lru_cache

from rivers_dagster.cron import dagster_dialect, rivers_dialect
from rivers_dagster.cron.model import Cron, CronError, Unreadable
from rivers_dagster.engine import Engine

_NICKNAMES = {
    "@HOURLY": "0 * * * *",
    "@DAILY": "0 0 * * *",
    "@WEEKLY": "0 0 * * 0",
    "@MONTHLY": "0 0 1 * *",
    "@YEARLY": "0 0 1 1 *",
    "@ANNUALLY": "0 0 1 1 *",
}


@lru_cache(maxsize=4096)
def parse(expression: str, engine: Engine) -> Cron:
    """What `expression` means to `engine`. Raises `CronError` if the engine cannot use it."""
    text = expression.strip().upper()
    if text == "@MIDNIGHT" and engine is Engine.DAGSTER:
        text = "@DAILY"
    read = dagster_dialect.read if engine is Engine.DAGSTER else rivers_dialect.read
    try:
        return read(_NICKNAMES.get(text, text).split())
    except Unreadable as reason:
        raise CronError(f"{engine.display} cannot use the cron {expression!r}: {reason}.") from None
