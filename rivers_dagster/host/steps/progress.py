"""Which steps of a run have yet to execute. rivers has no hook at the end of a run, so they are counted."""

import os
import threading
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import rivers as rs

from rivers_dagster.host.instance import Host
from rivers_dagster.host.selection import reach
from rivers_dagster.host.steps.executors import chosen_executor


@dataclass
class _RunState:
    pending: set[str]
    attempts: Counter[str] = field(default_factory=Counter)
    has_resources: bool = False


class RunProgress:
    def __init__(self, host: Host, steps: Iterable[Sequence[str]], is_in_process: bool) -> None:
        """`steps` holds the assets of each step with a body. `is_in_process` is of the default executor."""
        self._host, self._is_in_process = host, is_in_process
        self._step_of: Mapping[str, Sequence[str]] = {key: keys for keys in steps for key in keys}
        self._state = lru_cache(maxsize=256)(self._new_state)
        self._lock = threading.Lock()

    def _new_state(self, run_id: str) -> _RunState:
        return _RunState(self._step_of.keys() & self._host.run(run_id).assets)

    def shares_resources(self, run_id: str) -> bool:
        host = self._host
        if not isinstance(host.repository, rs.CodeRepository) or is_step_pod():
            return False
        chosen = chosen_executor(host, run_id)
        return chosen.is_in_process if chosen else self._is_in_process

    def start_step(self, run_id: str) -> bool:
        """Returns whether the step shares the run's resources."""
        if is_shared := self.shares_resources(run_id):
            self._state(self._host.run(run_id).id).has_resources = True
        return is_shared

    def end_step(self, run_id: str, keys: Sequence[str], halted: Collection[str], retries: int) -> bool:
        """Returns whether the run's resources are to be torn down now.

        The steps below `halted` will not execute. rivers calls this one again, up to `retries` times.
        """
        if not self.shares_resources(run_id):
            return False
        with self._lock:
            state = self._state(self._host.run(run_id).id)
            state.attempts[keys[0]] += 1
            if state.attempts[keys[0]] <= retries:
                return False
            state.pending.difference_update(keys, self.below(run_id, halted))
            is_last = state.has_resources and not state.pending
            state.has_resources &= not is_last
            return is_last

    def below(self, run_id: str, keys: Collection[str]) -> frozenset[str]:
        """The assets of the run's steps that wait for any of `keys`, directly or not."""
        if not keys:
            return frozenset()
        children, in_run = self._host.catalog.children, set(self._host.run(run_id).assets)
        own = {each for key in keys for each in self._step_of.get(key, ())}
        edges = {
            key: in_run.intersection(
                each
                for child in children.get(key, ())
                if child in in_run and child not in self._step_of.get(key, ())
                for each in self._step_of.get(child, [child])
            )
            for key in in_run.union(keys)
        }
        return reach(edges, keys).intersection(self._step_of) - own


def is_step_pod() -> bool:
    """Whether Kubernetes has started this process for one step."""
    return "RIVERS_STEP_POD" in os.environ
