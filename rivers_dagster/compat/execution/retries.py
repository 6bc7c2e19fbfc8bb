"""Trying a function again within one rivers step, by Dagster's rules."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import TypeVar

from rivers_dagster.compat.execution.failures import Failure, RetryRequested
from rivers_dagster.host.steps.errors import FinalFailure

T = TypeVar("T")


def retried(
    attempt: Callable[[int], Iterator[T]], waits: Sequence[float], log: logging.Logger, first: int = 0
) -> Iterator[T]:
    """What each attempt yields. `attempt` is given its number, and `waits` has one entry for each retry."""
    for number in count(first):
        try:
            yield from attempt(number)
            return
        except RetryRequested as request:
            if number >= request.max_retries:
                raise FinalFailure(f"Exceeded max_retries of {request.max_retries}") from request
            time.sleep(request.seconds_to_wait)
        except Exception as error:
            if isinstance(error, Failure) and not error.allow_retries:
                raise FinalFailure(str(error)) from error
            if number >= len(waits):
                raise
            log.warning("Attempt %d failed and is retried: %r", number + 1, error)
            time.sleep(waits[number])
