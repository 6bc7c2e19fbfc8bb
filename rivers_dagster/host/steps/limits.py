"""An executor's `tag_concurrency_limits`, which count the steps of one run. rivers' pools count all runs'."""

import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from rivers_dagster.host.instance import Host

StepLimits = Mapping[str, int]
"""For each group that a step belongs to, how many of its steps may run at once."""

_changed = threading.Condition()
_running: Counter[tuple[str, str]] = Counter()


@contextmanager
def turn(host: Host, run_id: str, limits: StepLimits) -> Iterator[None]:
    """Wait until the step may run."""
    if limits:
        host.ask(_enter, run_id, limits)
    try:
        yield
    finally:
        if limits:
            host.ask(_leave, run_id, limits)


def _enter(host: Host, run_id: str, limits: StepLimits) -> None:
    with _changed:
        _changed.wait_for(lambda: all(_running[run_id, group] < limit for group, limit in limits.items()))
        _running.update((run_id, group) for group in limits)


def _leave(host: Host, run_id: str, limits: StepLimits) -> None:
    global _running
    with _changed:
        _running -= Counter((run_id, group) for group in limits)
        _changed.notify_all()
