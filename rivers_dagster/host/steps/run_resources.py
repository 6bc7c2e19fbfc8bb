"""The resources that the steps of a run share, as they do under Dagster's in-process executor.

They live in the process that executes the steps, and the run's last step tears them down.
"""

import atexit
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar, cast

T = TypeVar("T")


class DagsterRunId(NamedTuple):
    """Names the run that Dagster would have made."""

    run_id: str
    partitions: Sequence[str] = ()
    """Set where one rivers run holds several batches of partitions, each of which was a run of its own."""


@dataclass
class RunResources:
    owner: DagsterRunId
    stack: ExitStack = field(default_factory=ExitStack)
    _values: dict[str, object] = field(default_factory=dict)

    def once(self, name: str, make: Callable[[], T]) -> T:
        if name not in self._values:
            self._values[name] = make()
        return cast(T, self._values[name])


_by_run: dict[str, RunResources] = {}


def open_for(owner: DagsterRunId) -> RunResources:
    """Another batch's resources are torn down first, as they may hold a lock."""
    if owner.run_id in _by_run and _by_run[owner.run_id].owner != owner:
        close(owner.run_id)
    return _by_run.setdefault(owner.run_id, RunResources(owner))


def of_run(run_id: str | None) -> RunResources | None:
    """None if each step has resources of its own."""
    return _by_run.get(run_id or "")


def open_runs() -> list[str]:
    return list(_by_run)


def close(run_id: str) -> None:
    if resources := _by_run.pop(run_id, None):
        resources.stack.close()


@atexit.register
def _close_all() -> None:
    """A run that is cancelled, or whose step rivers itself fails, never reaches its last step."""
    for run_id in open_runs():
        close(run_id)
