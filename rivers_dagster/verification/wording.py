"""Phrases that the comparisons share."""

from collections.abc import Collection, Iterable
from datetime import UTC, datetime

from rivers_dagster import errors


def some(names: Iterable[str]) -> str:
    return errors.some(list(names), 4) or "nothing"


def lost_and_gained(before: Collection[str], after: Collection[str]) -> str:
    """How a set changed, or nothing if it did not."""
    old, new = set(before), set(after)
    lost, gained = [name for name in before if name not in new], [name for name in after if name not in old]
    return " and ".join(
        f"{verb} {some(names)}" for verb, names in (("loses", lost), ("gains", gained)) if names
    )


def moment(when: datetime) -> str:
    return f"{when.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
