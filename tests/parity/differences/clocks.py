"""Which ticks see a cron pass."""

from datetime import timedelta

from tests.parity.differences.row import HOURLY, Row, alone
from tests.parity.harness.trace import moment

NEW_YORK = "America/New_York"


def scan(name, cron, zone, start, minutes, rivers, dagster):
    """Ticks at even steps, each 20 seconds late."""
    times = (
        moment(start) + timedelta(minutes=minutes * step, seconds=20) for step in range(len(rivers.split()))
    )
    trace = "; ".join(f"t@{time:%Y-%m-%dT%H:%M:%S}" for time in times)
    return Row(name, alone(lambda C: C.cron_tick_passed(cron, *zone)), trace, rivers, dagster, start=start)


def spring(name, cron, rivers, dagster):
    """From 06:00 UTC, by half hours. The clocks go forward at the third tick."""
    return scan(name, cron, [NEW_YORK], "2026-03-08T06:00", 30, rivers, dagster)


def autumn(name, cron, rivers, dagster):
    """From 05:00 UTC, by half hours. The clocks go back at the third tick."""
    return scan(name, cron, [NEW_YORK], "2026-11-01T05:00", 30, rivers, dagster)


def days(name, cron, both):
    """From Wednesday 28 January."""
    return scan(name, cron, [], "2026-01-28T00:00", 24 * 60, both, both)


# fmt: off
ROWS = [
    Row("a tick exactly on the boundary", alone(lambda C: C.cron_tick_passed(HOURLY)),
        "t; t@01:00:00; d; t; t", ". a . .", ". a a ."),
    Row("a cron with seconds", alone(lambda C: C.cron_tick_passed("30 * * * * *")),
        "t@00:10:10; t@00:10:20; t@00:10:31; t@00:10:50", ". . a .", None),
    spring("a time in the skipped hour", "30 2 * * *", ". . a . .", ". . a . ."),
    spring("half past each hour when one is skipped", "30 * * * *", ". a a a .", ". a . a ."),
    autumn("a time in the repeated hour", "30 1 * * *", ". a . . .", ". . . a ."),
    autumn("each hour when one is repeated", HOURLY, ". . . . a", ". . a . a"),
    days("a day of the month or a weekday", "0 0 29 * 0", ". a . . a ."),
    days("a step of days or a weekday", "0 0 */2 * 1", ". a . a a a"),
    days("the last day of the month", "0 0 L * *", ". . . a . ."),
    days("the fifth Friday", "0 0 * * 5#5", ". . a . . ."),
    days("Sunday as 7", "0 0 ? * 7", ". . . . a ."),
]
