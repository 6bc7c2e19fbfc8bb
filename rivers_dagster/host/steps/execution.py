"""Dagster's rules for skips, failures, checks and batches, applied around the bodies of one step."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from rivers_dagster.host.history import fresh_events
from rivers_dagster.host.instance import Halt, Host
from rivers_dagster.host.runs.shared_pools import shared_slots
from rivers_dagster.host.runtime import Runtime
from rivers_dagster.host.steps.batches import batches
from rivers_dagster.host.steps.errors import UPSTREAM_FAILED, FinalFailure, failures_of
from rivers_dagster.host.steps.limits import turn
from rivers_dagster.host.steps.model import Output, PartitionFailure, Step, StepBody, StepCall, StepEvent
from rivers_dagster.host.steps.outcome import StepOutcome, describe
from rivers_dagster.host.steps.records import CheckRecord, CheckStatus, StepFailure
from rivers_dagster.host.steps.reporting import StepReport
from rivers_dagster.host.steps.run_resources import DagsterRunId
from rivers_dagster.host.steps.selection import skipped_assets
from rivers_dagster.host.triggers.requests import RANGE_TAGS, AssetMaterialization, AssetObservation
from rivers_dagster.host.workers.client import close_resources, execute

_log = logging.getLogger("code-repo.steps")


class StepExecution:
    """One call of a step by rivers. `call` has all the outputs and partitions that the run selects."""

    def __init__(self, step: Step, call: StepCall, runtime: Runtime) -> None:
        self.step, self.call, self.runtime, self.host = step, call, runtime, runtime.host
        self._outcome = StepOutcome()

    def results(self) -> Iterator[Output | PartitionFailure]:
        names = list(self.step.names.values())
        self.host.start_step(self.call.run_id, names)
        deps = {dep for key in self.call.keys for dep in self.step.deps[key]}
        unreliable = self.step.unreliable_deps & deps
        halt = self.host.halted(self.call.run_id, unreliable) if unreliable else None
        if halt is Halt.FAILED:
            self._outcome.error = self.step.final_error(UPSTREAM_FAILED)
        elif refusal := self.host.find_refusal(self.call.run_id):
            self._outcome.error = self.step.final_error(refusal)
            self._note_failure(self._outcome.error, self.call)
        elif halt is Halt.SKIPPED:
            _log.info("Skipped: an upstream output was not produced.")
        else:
            run = self.host.run(self.call.run_id)
            limits = self.step.limits.get(run.job_name, self.step.limits.get(None, {}))
            with turn(self.host, run.id, limits), shared_slots(self.host, self.call.run_id, names):
                yield from self._run_batches(deps, run.id, run.tags)
        self._end()
        yield from StepReport(self.step, self.call, self.host, self._outcome).results()

    def _end(self) -> None:
        """The run's last step tears the shared resources down, so that this precedes the run's success."""
        error, call = self._outcome.error, self.call
        halted = call.keys if error else [key for key, partition in self._outcome.blocked if not partition]
        retries = self.step.max_retries if self.step.rivers_retries and isinstance(error, Exception) else 0
        if self.host.ask(_end_step, call.run_id, call.keys, halted, retries):
            close_resources(self.host, call.run_id)

    def _run_batches(self, deps: set[str], run_id: str, tags: Mapping[str, str]) -> Iterator[Output]:
        partitions, skipped, outcome = self.call.partitions, skipped_assets(tags), self._outcome
        keys = [key for key in self.call.keys if key not in skipped]
        call = replace(self.call, keys=keys, checked=[key for key in self.call.keys if key in skipped])
        halted = self._halted_partitions(deps)
        outcome.failed_partitions = {key: UPSTREAM_FAILED for key in halted if halted[key] is Halt.FAILED}
        ready = [key for key in partitions if key not in halted]
        size = None if RANGE_TAGS[0] in tags else self.step.batch_size
        is_shared = self.host.ask(_start_step, call.run_id)
        for batch in batches(self.step.partitions, ready, size, self.host.get_dynamic_partitions):
            if partitions and not batch:
                continue
            is_whole = len(batch) == len(partitions)
            own = replace(
                call,
                partitions=batch,
                rivers_retries=is_whole and self.step.rivers_retries,
                shared_with=DagsterRunId(run_id, () if is_whole else tuple(batch)) if is_shared else None,
            )
            try:
                yield from self._run_batch(own, is_whole and not self.step.holds_outputs)
            except (Exception, FinalFailure) as error:
                self._note_failure(error, own)
                if is_whole:
                    outcome.error = error
                else:
                    outcome.failed_partitions |= dict.fromkeys(batch, f"{type(error).__name__}: {error}")
        if partitions and len(outcome.failed_partitions) == len(partitions):
            reasons = "\n".join(dict.fromkeys(outcome.failed_partitions.values()))
            outcome.error, outcome.failed_partitions = outcome.error or self.step.final_error(reasons), {}

    def _halted_partitions(self, deps: set[str]) -> dict[str, Halt]:
        """rivers runs every partition of a step, even one that its parent has just failed or skipped."""
        if len(self.call.partitions) < 2:
            return {}
        parents = self.host.in_run(self.call.run_id, deps)
        names = {f"{parent}[{key}]": key for parent in parents for key in self.call.partitions}
        halts = self.host.halts(self.call.run_id, list(names))
        gravest_last = sorted(halts, key=lambda name: halts[name] is Halt.FAILED)
        return {names[name]: halts[name] for name in gravest_last}

    def _run_batch(self, call: StepCall, streams: bool) -> Iterator[Output]:
        (first, *others), outcome, produced = self.step.bodies, self._outcome, {}
        for output in self._outputs(first, call):
            produced[output.key] = output
            self.host.ask(fresh_events.note, call.run_id, output, call.event_partitions)
            if output.key in outcome.streamed:
                continue
            if streams and not output.by_partition:
                outcome.streamed.add(output.key)
                yield output
            else:
                marked = outcome.failed_partitions
                outcome.hold(output, [each for each in call.event_partitions if each not in marked])
        if others and (checked := [*(call.keys if self.step.is_external else produced), *call.checked]):
            checking = replace(call, keys=(), checked=checked, produced=list(produced.values()))
            for body in others:
                list(self._outputs(body, replace(checking, config=None, resources={}, inputs={})))

    def _outputs(self, body: StepBody, call: StepCall) -> Iterator[Output]:
        for event in execute(body, call, self.runtime):
            if isinstance(event, Output):
                yield event
            else:
                self._note(event, call)

    def _note(self, event: StepEvent, call: StepCall) -> None:
        outcome, partition = self._outcome, _only_partition(call)
        match event:
            case CheckRecord():
                check = replace(event, run_id=call.run_id, partition=partition)
                outcome.add_check(check, call.event_partitions)
                if event.status is CheckStatus.FAILED:
                    _log.log(logging.ERROR if event.blocks else logging.WARNING, "%s", describe(event))
            case StepFailure():
                outcome.failures.append(replace(event, partition=partition))
                affected = [None] if len(call.partitions) == len(self.call.partitions) else call.partitions
                outcome.blocked += ((key, each) for key in event.blocked for each in affected)
                outcome.check_errors.append(f"{event.step_key} failed. {event}")
                _log.error("%s", f"{outcome.check_errors[-1]}\n{event.traceback}".rstrip())
            case PartitionFailure(key, message):
                outcome.failed_partitions[key] = message
                for by_partition in outcome.held.values():
                    by_partition.pop(key, None)
            case AssetMaterialization() | AssetObservation():
                outcome.reported.append(event)

    def _note_failure(self, error: BaseException, call: StepCall) -> None:
        key, assets, partition = self.step.step_key, tuple(call.keys or call.checked), _only_partition(call)
        self._outcome.failures += (
            replace(each, step_key=each.step_key or key, assets=each.assets or assets, partition=partition)
            for each in failures_of(error)
        )


def _only_partition(call: StepCall) -> str | None:
    return str(call.partitions[0]) if len(call.partitions) == 1 else None


def _start_step(host: Host, run_id: str) -> bool:
    return host.progress.start_step(run_id)


def _end_step(host: Host, run_id: str, keys: Sequence[str], halted: Sequence[str], retries: int) -> bool:
    return host.progress.end_step(run_id, keys, halted, retries)
