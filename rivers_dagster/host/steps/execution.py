"""Dagster's rules for skips, failures, checks and batches, applied around the bodies of one step."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import rivers as rs

from rivers_dagster.host.instance import Halt, Host
from rivers_dagster.host.metadata import MetadataValue
from rivers_dagster.host.runtime import Runtime
from rivers_dagster.host.steps import records
from rivers_dagster.host.steps.batches import batches
from rivers_dagster.host.steps.errors import UPSTREAM_FAILED, FinalFailure, StepFailed, failure_of
from rivers_dagster.host.steps.limits import turn
from rivers_dagster.host.steps.model import (
    SKIPPED,
    Output,
    PartitionFailure,
    Step,
    StepBody,
    StepCall,
    StepEvent,
)
from rivers_dagster.host.steps.records import CheckRecord, CheckStatus, StepFailure
from rivers_dagster.host.steps.selection import skipped_assets
from rivers_dagster.host.storage.reported_events import report
from rivers_dagster.host.triggers.requests import (
    RANGE_TAGS,
    AssetEvent,
    AssetMaterialization,
    AssetObservation,
)
from rivers_dagster.host.workers.client import execute, show_failure
from rivers_dagster.rivers_internals.runs import free_step_slots

_log = logging.getLogger("code-repo.steps")


class StepExecution:
    """One call of a step by rivers. `call` has all the outputs and partitions that the run selects."""

    def __init__(self, step: Step, call: StepCall, runtime: Runtime) -> None:
        self.step, self.call, self.runtime, self.host = step, call, runtime, runtime.host
        self._held: dict[str, Output] = {}
        self._given: set[str] = set()
        """The outputs that rivers has been handed."""
        self._reported: list[AssetEvent] = []
        self._checks: list[CheckRecord] = []
        self._failures: list[StepFailure] = []
        self._failed_partitions: dict[str, str] = {}
        self._empty_partitions: list[str] = []
        self._error: BaseException | None = None
        """Why the step's own function failed, for all of its partitions."""
        self._check_errors: list[str] = []

    def results(self) -> Iterator[Output | PartitionFailure]:
        self.host.start_step(self.call.run_id, list(self.step.names.values()))
        deps = {dep for key in self.call.keys for dep in self.step.deps[key]}
        unreliable = self.step.unreliable_deps & deps
        halt = self.host.halted(self.call.run_id, unreliable) if unreliable else None
        if halt is Halt.FAILED:
            self._error = self._final(UPSTREAM_FAILED)
        elif refusal := self.host.find_refusal(self.call.run_id):
            self._error = self._final(refusal)
            self._note_failure(self._error, self.call)
        elif halt is Halt.SKIPPED:
            _log.info("Skipped: an upstream output was not produced.")
        else:
            run = self.host.run(self.call.run_id)
            with turn(self.host, run.id, self.step.limits.get(run.job_name, self.step.limits.get(None, {}))):
                yield from self._run_batches(deps, run.tags)
        yield from self._finish()

    def _run_batches(self, deps: set[str], tags: Mapping[str, str]) -> Iterator[Output]:
        partitions, skipped = self.call.partitions, skipped_assets(tags)
        keys = [key for key in self.call.keys if key not in skipped]
        call = replace(self.call, keys=keys, checked=[key for key in self.call.keys if key in skipped])
        self._failed_partitions = dict.fromkeys(self._failed_upstream(deps), UPSTREAM_FAILED)
        ready = [key for key in partitions if key not in self._failed_partitions]
        size = None if RANGE_TAGS[0] in tags else self.step.batch_size
        for batch in batches(self.step.partitions, ready, size, self.host.get_dynamic_partitions):
            if partitions and not batch:
                continue
            is_whole = len(batch) == len(partitions)
            own = replace(call, partitions=batch, rivers_retries=is_whole and self.step.rivers_retries)
            produced: dict[str, Output] = {}
            try:
                yield from self._run_batch(own, produced, is_whole and not self.step.holds_outputs)
            except (Exception, FinalFailure) as error:
                self._note_failure(error, own)
                if not is_whole:
                    self._failed_partitions |= dict.fromkeys(batch, f"{type(error).__name__}: {error}")
                    continue
                self._error = error
            self._empty_partitions += () if produced else batch
            for key, output in produced.items():
                earlier = self._held[key].metadata if key in self._held else {}
                self._held[key] = replace(output, metadata={**earlier, **output.metadata})
        if partitions and len(self._failed_partitions) == len(partitions):
            reasons = "\n".join(dict.fromkeys(self._failed_partitions.values()))
            self._error, self._failed_partitions, self._held = self._error or self._final(reasons), {}, {}

    def _failed_upstream(self, deps: set[str]) -> list[str]:
        """rivers runs every partition of a step, even one whose parent has just failed on it."""
        if len(self.call.partitions) < 2:
            return []
        parents = self.host.in_run(self.call.run_id, deps)
        names = {f"{parent}[{key}]": key for parent in parents for key in self.call.partitions}
        return [names[name] for name in self.host.halts(self.call.run_id, list(names))]

    def _run_batch(self, call: StepCall, produced: dict[str, Output], streams: bool) -> Iterator[Output]:
        first, *others = self.step.bodies
        for output in self._outputs(first, call):
            produced[output.key] = output
            if streams and output.key not in self._given:
                self._given.add(output.key)
                yield output
        if checked := [*produced, *call.checked]:
            checking = replace(call, keys=(), checked=checked, produced=list(produced.values()))
            for body in others:
                list(self._outputs(body, replace(checking, config=None, resources={}, inputs={})))

    def _outputs(self, body: StepBody, call: StepCall) -> Iterator[Output]:
        partition = call.partitions[0] if len(call.partitions) == 1 else None
        for event in execute(body, call, self.runtime):
            if isinstance(event, Output):
                yield event
            else:
                self._note(event, partition and str(partition))

    def _note(self, event: StepEvent, partition: str | None) -> None:
        match event:
            case CheckRecord():
                self._checks.append(replace(event, run_id=self.call.run_id, partition=partition))
                if event.status is CheckStatus.FAILED:
                    _log.log(logging.ERROR if event.blocks else logging.WARNING, "%s", _describe(event))
            case StepFailure():
                self._failures.append(replace(event, partition=partition))
                self._check_errors.append(f"{event.step_key} failed. {event}")
                _log.error("%s", f"{self._check_errors[-1]}\n{event.traceback}".rstrip())
            case PartitionFailure(key, message):
                self._failed_partitions[key] = message
            case AssetMaterialization() | AssetObservation():
                self._reported.append(event)

    def _note_failure(self, error: BaseException, call: StepCall) -> None:
        known = error.failures if isinstance(error, StepFailed) else ()
        partition = str(call.partitions[0]) if len(call.partitions) == 1 else None
        failures = known or [failure_of(error, self.step.step_key, call.keys or call.checked)]
        self._failures += (
            replace(each, step_key=each.step_key or self.step.step_key, partition=partition)
            for each in failures
        )

    def _final(self, message: str) -> BaseException:
        """An error that no retry can mend."""
        return FinalFailure(message) if self.step.rivers_retries else StepFailed(message)

    def _finish(self) -> Iterator[Output | PartitionFailure]:
        produced = self._given.union(self._held)
        if produced:  # rivers records an output for every partition that is not marked as failed
            empty = dict.fromkeys(self._empty_partitions, "The asset produced no output for this partition.")
            self._failed_partitions = empty | self._failed_partitions
        missing = [key for key in self.call.keys if key not in produced]
        error = self._error
        if self._check_errors and not error:
            blocked = (
                _describe(each) for each in self._checks if each.blocks and each.status is CheckStatus.FAILED
            )
            error = self._final("\n".join([*self._check_errors, *blocked]))
        entries = self._check_entries()
        held = [
            replace(output, metadata={**output.metadata, **entries.pop(key, {})})
            for key, output in self._held.items()
            if key not in self._given
        ]
        unchanged = [key for key in missing if self._error is None or key in entries]
        own_entries = {key: entries.pop(key, {}) for key in unchanged}
        self._reported += (AssetObservation(key, metadata=metadata) for key, metadata in entries.items())
        if error and not self.step.is_multi:  # rivers records nothing for a single asset that fails
            self._reported += (event for output in held for event in self._as_events(output))
        versions = self._save(missing, unchanged)
        if error and self.step.is_multi and len(unchanged) == len(missing):
            self._show_failures()
        yield from (PartitionFailure(*failure) for failure in self._failed_partitions.items())
        yield from held
        for key in unchanged:  # without its last data version, rivers would take the asset for missing
            yield Output(key, {SKIPPED: True, **own_entries[key]}, versions[key], is_materialization=False)
        if error:
            raise error

    def _show_failures(self) -> None:
        """As steps of their own, since no output is left to be marked as failed."""
        checks = [each for each in self._checks if each.blocks or each.status is CheckStatus.EXECUTION_FAILED]
        shown = {f"{each.asset}:{each.name}": self._failure_of(each) for each in checks}
        package = self.step.bodies[0].definitions.package
        for name, failure in (shown or {f"{each.step_key}:error": each for each in self._failures}).items():
            named = replace(failure, step_key=name.replace("/", "__"))
            self.host.ask(show_failure, self.call.run_id, package, named)

    def _failure_of(self, check: CheckRecord) -> StepFailure:
        if check.status is CheckStatus.FAILED:
            return StepFailure("", (), "CheckFailed", _describe(check))
        raised = (each for each in self._failures if str(each) == check.description)
        failure = next(raised, StepFailure("", (), "", check.description or ""))
        return replace(failure, message="\n".join(filter(None, [failure.message, check.purpose])))

    def _check_entries(self) -> dict[str, dict[str, rs.MetadataValue]]:
        entries: dict[str, dict[str, rs.MetadataValue]] = defaultdict(dict)
        for check in self._checks:
            if check.status is not CheckStatus.EXECUTION_FAILED:
                name, value = check.entry()
                entries[check.asset][name] = MetadataValue.json(value)
        return entries

    def _as_events(self, output: Output) -> Iterator[AssetEvent]:
        if output.is_materialization and self._error is None:
            tags = {"dagster/data_version": output.data_version} if output.data_version else {}
            for partition in self.call.event_partitions:
                if partition not in self._failed_partitions:
                    yield AssetMaterialization(output.key, None, output.metadata, partition, tags)

    def _save(self, missing: Sequence[str], unchanged: Sequence[str]) -> Mapping[str, str | None]:
        halts = self._halts(missing)
        outcome = self.call.run_id, self.call.keys[0], halts, self._failures, self._checks, self._reported
        versions, refused = self.host.ask(_save, *outcome, unchanged)
        for reason in refused:
            _log.warning("An asset event was not recorded. %s", reason)
        return versions

    def _halts(self, missing: Sequence[str]) -> dict[str, Halt]:
        """What the steps below must know, as rivers would run them."""
        if self._error:  # Dagster holds back the children of all of a failed step's outputs
            return dict.fromkeys(self.call.keys, Halt.FAILED) if self.step.is_multi else {}
        only_checked = skipped_assets(self.host.run(self.call.run_id).tags) if missing else frozenset()
        failed = [f"{key}[{partition}]" for key in self.call.keys for partition in self._failed_partitions]
        failed += (key for failure in self._failures for key in failure.blocked)
        skipped = (key for key in missing if key not in only_checked and not self.step.is_external)
        return dict.fromkeys(skipped, Halt.SKIPPED) | dict.fromkeys(failed, Halt.FAILED)


def _describe(check: CheckRecord) -> str:
    kind = "blocking check" if check.blocks else "check"
    verdict = f"The {kind} {check.name} of {check.asset} did not pass."
    return "\n".join(filter(None, [verdict, check.description, check.purpose]))


def _save(
    host: Host,
    run_id: str,
    step: str,
    halts: Mapping[str, Halt],
    failures: Sequence[StepFailure],
    checks: Sequence[CheckRecord],
    events: Sequence[AssetEvent],
    unchanged: Sequence[str],
) -> tuple[dict[str, str | None], list[str]]:
    """Returns the data versions of the `unchanged` assets, and why any of `events` was not recorded."""
    host.halt(run_id, halts)
    records.save(host, run_id, step, failures, checks)
    refused = []
    if isinstance(host.repository, rs.CodeRepository) and host.pools_of(each.asset_key for each in events):
        free_step_slots(
            host.repository.storage, run_id, host.names.names([step])
        )  # to record one takes a slot
    for event in events:
        try:
            report(host, event.asset_key, event)
        except Exception as error:
            # The step's own work is done, and must not be failed for an event that has no place in rivers.
            refused.append(str(error))
    return {key: host.data_version(key) for key in unchanged}, refused
