"""Failing a step on purpose, and retry policies with Dagster's waits."""

import os
from collections.abc import Mapping
from typing import Any, Literal

import rivers as rs

from rivers_dagster.host.annotations import ByIdentity
from rivers_dagster.host.metadata import StoredValue, plain
from rivers_dagster.rivers_internals.assets import retry_waits

RetryArguments = tuple[int, float | None, str | None, str | None]

_written: ByIdentity[RetryArguments] = ByIdentity()


class Failure(Exception):
    def __init__(
        self,
        description: str | None = None,
        metadata: Mapping[str, object] | None = None,
        allow_retries: bool | None = None,
    ) -> None:
        super().__init__(description, metadata, allow_retries)
        self.description = description
        self.metadata = {name: _entry(value) for name, value in (metadata or {}).items()}
        self.allow_retries = allow_retries is not False

    def __str__(self) -> str:
        details = [f"{name}: {entry.value}" for name, entry in self.metadata.items()]
        return "\n".join([self.description or "", *details])


def _entry(value: object) -> Any:
    """Dagster gives each a type, so that code which catches the failure reads `.value`."""
    if isinstance(value, rs.MetadataValue):
        return StoredValue(plain(value))
    is_typed = hasattr(value, "value") and type(value).__name__.endswith("Value")
    return value if is_typed else StoredValue(os.fspath(value) if isinstance(value, os.PathLike) else value)


class FrameworkError(Failure):
    """For one of Dagster's own errors that a project raises. No policy retries it."""

    def __init__(self, *arguments: object) -> None:
        super().__init__(str(Exception(*arguments)), allow_retries=False)
        self.args = arguments


class RetryRequested(Exception):
    """Runs the step's function again, whatever its retry policy."""

    def __init__(self, max_retries: int | None = 1, seconds_to_wait: float | None = None) -> None:
        super().__init__(max_retries, seconds_to_wait)
        self.max_retries = 1 if max_retries is None else max_retries
        self.seconds_to_wait = seconds_to_wait or 0


def retry_policy(
    max_retries: int = 1,
    delay: float | None = None,
    backoff: Literal["linear", "exponential"] | None = None,
    jitter: Literal["full", "plus_minus"] | None = None,
) -> rs.RetryPolicy:
    """Jitter keeps Dagster's mean wait. Its range is a share of each wait, as rivers has no other."""
    waits = None
    if delay and max_retries:
        attempts = range(1, max_retries + 1)
        factors = [{None: 1, "linear": n, "exponential": 2**n - 1}[backoff] for n in attempts]
        scale, spread = {None: (1.0, 0.0), "full": (0.5, 1.0), "plus_minus": (1.0, 1 / factors[-1])}[jitter]
        waits = rs.Backoff.fixed([delay * factor * scale for factor in factors], jitter=spread)
    policy = rs.RetryPolicy(max_retries, backoff=waits, retry_on=[Exception])
    _written.attach(policy, (max_retries, delay, backoff, jitter))
    return policy


def retry_arguments(policy: rs.RetryPolicy) -> RetryArguments:
    """What `retry_policy` was given. Any other policy of a port has one delay, or none."""
    if arguments := _written.get(policy):
        return arguments
    return policy.max_retries, next(iter(retry_waits(policy)), None) or None, None, None
