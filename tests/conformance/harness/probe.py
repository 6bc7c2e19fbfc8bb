"""Copied beside each case's project, which writes down here what it saw."""

import datetime
import enum
import json
from pathlib import Path

RECORDS = Path(__file__).with_name("records.jsonl")


def record(*values):
    with RECORDS.open("a") as file:
        file.write(json.dumps(plain(values)) + "\n")


def recorded():
    """All that the case has recorded so far, in any process, oldest first."""
    text = RECORDS.read_text() if RECORDS.exists() else ""
    return [json.loads(line) for line in text.split("\n")[:-1]]


def plain(value):
    """As JSON holds it. An object whose text would differ between processes is its class's name."""
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}.{value.name}"
    if value is None or isinstance(value, str | int | float):
        return json.loads(json.dumps(value))
    if isinstance(value, dict):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=json.dumps)
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if isinstance(value, datetime.date):
        return value.isoformat()
    return f"<{type(value).__name__}>" if " at 0x" in str(value) else str(value)
