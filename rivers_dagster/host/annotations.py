"""Carries an object through a rivers argument that takes only text, to be picked up at assembly."""

from typing import Any

TOKEN = "rivers-dagster/carried"

_CARRIED: dict[str, Any] = {}


def carry(thing: object) -> str:
    token = f"{TOKEN}/{len(_CARRIED)}"
    _CARRIED[token] = thing
    return token


def carried(token: str | None) -> Any:
    """What `carry` was given, or None for any other text."""
    return _CARRIED.get(token or "")
