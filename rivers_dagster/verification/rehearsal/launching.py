"""Launching a port's jobs on real rivers, with a stand-in for the body of each step."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from types import ModuleType
from typing import Any

from rivers_dagster.engines.importing import describe
from rivers_dagster.engines.rivers.model import Repository, Step, StepKind
from rivers_dagster.errors import some
from rivers_dagster.verification.rehearsal.model import JOBS_LAUNCHED, MOST_LAUNCHES, Rehearsal, Subject
from rivers_dagster.verification.requests import runtime_of

MOST_ASSETS = 50
"""In one launch. A larger job is launched for its first assets."""
_PARTITION = "rehearsal"
_DEADLINE_SECONDS = 300


@dataclass(frozen=True)
class StandInBody:
    """Produces each output that is asked for, without a value. It is its own definitions."""

    runtime: str
    package = None

    @property
    def definitions(self) -> "StandInBody":
        return self

    def load(self) -> "StandInBody":
        return self

    def execute(self, call: Any, host: object) -> Iterator[object]:
        return map(import_module(f"{self.runtime}.host.steps.model").Output, call.keys)


class Launches:
    def __init__(self, repository: Repository, host: Any, rehearsal: Rehearsal) -> None:
        self._host, self._rehearsal, self._runtime = host, rehearsal, runtime_of(host)
        self._launched: list[str | None] = []
        self._replaced: set[str] = set()
        """The assets that can run with none of the project's code."""
        for step in filter(_can_stand_in, repository.steps):
            function: Any = step.function
            function.step = replace(function.step, bodies=(StandInBody(self._runtime),))
            self._replaced.update(host.names.keys(node.name for node in step.outputs))
        # There is no daemon to take a run from the queue, and a worker would import the project anew.
        host.run_queue, host.settings = None, type(host.settings)()
        # These would read the environment, and call a job's config function.
        host.check_config, host.find_refusal = lambda host, request: None, lambda run_id: None
        for name, plan in host.jobs.items():
            host.jobs[name] = replace(plan, execution={"executor": "in_process"})

    def _module(self, name: str) -> ModuleType:
        return import_module(f"{self._runtime}.host.{name}")

    @cached_property
    def _outbox(self) -> Any:
        return self._module("triggers.outbox").Outbox(self._host, time.time())

    def launch_jobs(self) -> None:
        """Those that no tick has launched."""
        for name in sorted(self._host.jobs.keys() - self._launched):
            self.launch(Subject("job", name), self._module("runs.run_requests").StoredRunRequest(name))
        self._rehearsal.done[JOBS_LAUNCHED] = len(self._host.jobs.keys() & self._launched)

    def launch(self, subject: Subject, request: Any) -> None:
        if len(self._launched) >= MOST_LAUNCHES or request.job_name not in self._host.jobs:
            return
        wanted = self._host.requested_assets(request)
        assets = [key for key in wanted if key in self._replaced][:MOST_ASSETS]
        kinds = self._module("runs.jobs").partitions_of(self._host.catalog, assets)
        if not assets or len(list(filter(None, kinds))) > 1:
            return
        try:
            key = kinds[0] and (request.partition_key or self._last_partition(kinds[0]))
            if kinds[0] and not key:
                return
            chosen = request.assets if len(assets) == len(wanted) else assets
            self._launched.append(request.job_name)
            problem = self._run(replace(request, assets=chosen, partition_key=key), assets)
        except Exception as error:
            problem = describe(error)
        if problem:
            self._rehearsal.failures[subject] = f"Its run fails, with stand-ins for all functions. {problem}"

    def _last_partition(self, partitions: object) -> str | None:
        def dynamic_keys(name: str) -> list[str]:
            self._host.add_dynamic_partitions(name, [_PARTITION])
            return [_PARTITION]

        definitions = self._module("partitions.definitions")
        key = definitions.last_partition_key(partitions, None, dynamic_keys)
        return key and str(definitions.rivers_key(partitions, key).to_json())

    def _run(self, request: Any, assets: Sequence[str]) -> str | None:
        """Through the outbox, as a tick's requests go. Returns what went wrong."""
        storage, outbox = self._host.storage, self._outbox
        store, since = outbox.store("rehearsal", str(len(self._launched))), time.time_ns()
        outbox.commit(store, self._module("triggers.state").TriggerState(), [request])
        records, deadline = self._module("storage.run_records"), time.monotonic() + _DEADLINE_SECONDS
        while records.unfinished_runs(storage):
            if time.monotonic() > deadline:
                return f"It had not ended after {_DEADLINE_SECONDS} s."
            time.sleep(0.005)
        runs = records.runs_since(storage, since)
        events = [event for run in runs for event in storage.get_events_for_run(run.run_id)]
        errors = [dict(run.tags).get(self._module("runs.launcher").LAUNCH_ERROR_TAG) for run in runs]
        errors += (dict(each.metadata).get("error") for each in events if each.event_type == "StepFailure")
        made = {each.asset_key for each in events if each.event_type in ("Materialization", "Observation")}
        missing = [key for key in assets if key not in made]
        return next(filter(None, errors), f"It does not run {some(missing)}." if missing else None)


def _can_stand_in(step: Step) -> bool:
    """rivers itself calls a step's own hooks, the IO handlers of its inputs, and a plain asset's function."""
    function: Any = step.function
    is_assembled = step.kind in (StepKind.SINGLE, StepKind.MULTI) and hasattr(function, "step")
    return is_assembled and not function.inputs and not step.definition.hooks
