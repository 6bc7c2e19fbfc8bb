"""Durations as rivers writes them, such as `1h 30m`."""

import re
from datetime import timedelta

from rivers_dagster.errors import RiversDagsterError

_PART = re.compile(r"\s*(\d+(?:\.\d+)?)\s*([^\d\s]+)\s*")
_SECONDS_IN = {
    unit: seconds
    for units, seconds in {
        "ns nsec nanos": 1e-9,
        "us µs usec": 1e-6,
        "ms msec millis": 1e-3,
        "s sec secs second seconds": 1,
        "m min mins minute minutes": 60,
        "h hr hrs hour hours": 3600,
        "d day days": 86400,
        "w wk wks week weeks": 604800,
        "M month months": 2630016,
        "y yr yrs year years": 31557600,
    }.items()
    for unit in units.split()
}


def parse_duration(text: str) -> timedelta | None:
    """None if rivers cannot read it."""
    parts = _PART.findall(text)
    if not parts or _PART.sub("", text) or any(unit not in _SECONDS_IN for _, unit in parts):
        return None
    return timedelta(seconds=sum(float(number) * _SECONDS_IN[unit] for number, unit in parts))


def sensor_interval(name: str, written: str | None) -> timedelta:
    parsed = timedelta(seconds=30) if written is None else parse_duration(written)
    if parsed is None:
        raise RiversDagsterError(f"Sensor {name!r} has minimum_interval={written!r}. Write it as in '30s'.")
    return parsed
