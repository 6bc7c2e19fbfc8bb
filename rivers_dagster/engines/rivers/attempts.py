"""The failed attempts of a step, read from the tracebacks that rivers stores for each."""

import json
import sys
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from types import TracebackType
from typing import Any, NamedTuple

import rivers as rs

from rivers_dagster.engines.rivers.model import Step


class Attempt(NamedTuple):
    name: str
    """Of the asset, or of the task as `graph/task`."""
    number: int
    traceback: str
    message: str


class FailedAttempts:
    """Those of `step` from now on."""

    def __init__(self, storage: rs.Storage, run_id: str, step: Step) -> None:
        self._storage = storage
        self._run_id = run_id
        self._names = {step.name, *(node.name for node in step.outputs)}
        self._tasks = tuple(step.tasks)
        self._started = time.time_ns()
        self._seen: set[str] = set()
        self._counts = Counter[str]()
        self.all: list[Attempt] = []

    def read_new(self) -> list[Attempt]:
        known = len(self.all)
        for row in self._storage.get_run_logs(self._run_id):
            # A mapped task's instances have a suffix.
            is_own = row.step_key in self._names or row.step_key.startswith(self._tasks)
            if row.traceback and is_own and row.timestamp >= self._started and row.id not in self._seen:
                self._seen.add(row.id)
                self._counts[row.step_key] += 1
                stored = json.loads(row.traceback)
                message = stored["exceptions"][-1].get("value", "")
                self.all.append(Attempt(row.step_key, self._counts[row.step_key], stored["text"], message))
        return self.all[known:]

    def that_raised(self, error: BaseException) -> Attempt | None:
        """The last attempt of the task whose error ended the step."""
        last = list({each.name: each for each in self.all}.values())
        return next((each for each in last if each.message == str(error)), last[0] if last else None)


def with_user_traceback(error: BaseException) -> BaseException:
    """`error` with the frames of the user's code first.

    An error from a worker process arrives with no frames and without its causes, so those are rebuilt.
    """
    if stored := getattr(error, "_rivers_traceback", None):
        *causes, last = json.loads(stored)["exceptions"]
        cause = None
        for each in causes:
            earlier, cause = (
                cause,
                type(each["type"], (Exception,), {"__module__": "builtins"})(each["value"]),
            )
            cause.__cause__ = earlier
            cause.__traceback__ = _traceback(each["frames"])
        error.__cause__ = cause
        return error.with_traceback(_traceback(last["frames"]))
    first = error.__traceback__
    while first and first.tb_frame.f_globals.get("__name__", "").startswith("rivers_dagster."):
        first = first.tb_next
    return error.with_traceback(first)


def _traceback(frames: Sequence[Mapping[str, Any]]) -> TracebackType | None:
    traceback = None
    for each in reversed(frames):
        if each.get("abs_path") and each.get("lineno"):
            code = compile("frame()", each["abs_path"], "eval").replace(co_name=each["function"])
            traceback = TracebackType(traceback, eval(code, {"frame": sys._getframe}), -1, each["lineno"])
    return traceback
