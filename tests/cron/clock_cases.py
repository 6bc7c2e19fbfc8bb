"""Both clock changes of 2026 in four zones, and a zone with a half-hour offset and no change."""

from datetime import datetime

CHANGES = [
    (name, int(datetime.fromisoformat(moment).timestamp()))
    for name, moment in [
        ("America/New_York", "2026-03-08T07:00Z"),
        ("America/New_York", "2026-11-01T06:00Z"),
        ("Europe/London", "2026-03-29T01:00Z"),
        ("Europe/London", "2026-10-25T01:00Z"),
        ("Australia/Sydney", "2026-04-04T16:00Z"),
        ("Australia/Sydney", "2026-10-03T16:00Z"),
        ("America/Santiago", "2026-04-05T03:00Z"),
        ("America/Santiago", "2026-09-06T04:00Z"),
        ("Asia/Kolkata", "2026-03-28T20:30Z"),
    ]
]

CRONS = [
    *(f"{minute} {hour} * * *" for hour in (23, 0, 1, 2, 3) for minute in (0, 30)),
    "0 * * * *",
    "30 * * * *",
    "*/30 * * * *",
    "30 * * * 0,6",
    "0 */2 * * *",
    "30 0-3,23 * * *",
    "0,30 0,1,2,23 * * *",
    "30 0 * * 0",
    "30 1 * * 0",
    "30 2 * * 0",
    "30 23 * * 6",
    "30 23 4 * *",
    "30 23 4 4 *",
    "30 0 6 * *",
    "30 1 1 * *",
]
