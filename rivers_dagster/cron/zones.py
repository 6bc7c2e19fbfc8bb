"""Time zones by name."""

from datetime import UTC, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from rivers_dagster.cron.model import CronError
from rivers_dagster.errors import did_you_mean


def zone(name: str | None) -> tzinfo:
    """The IANA zone of that name. Both engines take no name as UTC, whatever the machine's zone."""
    if name is None or name in ("UTC", "utc"):
        return UTC
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        hint = did_you_mean(name, available_timezones()) or " Use an IANA name, such as 'Europe/London'."
        raise CronError(f"{name!r} is not a time zone.{hint}") from None
