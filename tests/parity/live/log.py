"""What happened on rivers, as the steps themselves and the ticks saw it."""

from typing import NamedTuple


class Request(NamedTuple):
    assets: tuple[str, ...]
    checks: tuple[str, ...]
    partitions: tuple[str, ...]
    in_backfill: bool = False


class Ticked(NamedTuple):
    at: float
    runs: list[tuple[Request, str]]
    """Each with its id."""


class Launched(NamedTuple):
    """By hand."""

    at: float
    run: str
    request: Request
    tags: dict[str, str]


class Produced(NamedTuple):
    at: float
    run: str
    asset: str
    partitions: tuple[str, ...]
    version: str


class Checked(NamedTuple):
    at: float
    run: str
    check: str
    passed: bool


class Ended(NamedTuple):
    at: float
    run: str
    failed: bool


class KeysChanged(NamedTuple):
    at: float
    name: str
    key: str
    added: bool


class Loaded(NamedTuple):
    at: float
    version: int
    """Which of the case's graphs."""
