"""Telling rivers, and the steps below, what a step came to."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from rivers_dagster.host.instance import Halt, Host
from rivers_dagster.host.steps import part_runs, records
from rivers_dagster.host.steps.model import SKIPPED, Output, PartitionFailure, Step, StepCall
from rivers_dagster.host.steps.outcome import StepOutcome
from rivers_dagster.host.steps.part_runs import PartitionOutputs
from rivers_dagster.host.steps.records import CheckRecord, StepFailure
from rivers_dagster.host.steps.selection import skipped_assets
from rivers_dagster.host.storage import key_values
from rivers_dagster.host.storage.reported_events import report
from rivers_dagster.host.triggers.requests import AssetEvent, AssetMaterialization, AssetObservation
from rivers_dagster.host.workers.client import show_failure

_NO_OUTPUT = "The asset produced no output for this partition."
_PASSED_ON = "This step's own work is done. It fails the run for a check further up."

_log = logging.getLogger("code-repo.steps")


class StepReport:
    def __init__(self, step: Step, call: StepCall, host: Host, outcome: StepOutcome) -> None:
        self.step, self.call, self.host, self.outcome = step, call, host, outcome
        self._live = [each for each in call.event_partitions if each not in outcome.failed_partitions]

    def results(self) -> Iterator[Output | PartitionFailure]:
        outcome, is_multi = self.outcome, self.step.is_multi
        error = outcome.error or self._check_error()
        held = {key: outputs for key in list(outcome.held) if (outputs := outcome.outputs(key))}
        apart = {key: each for key, each in held.items() if not self._is_recordable(each, error)}
        if apart and not self._can_record_apart(error):
            self._approximate(apart, error)
            apart = {}
        given = [_merged(outputs) for key, outputs in held.items() if key not in apart]
        missing = [key for key in self.call.keys if key not in outcome.streamed and key not in held]
        entries = outcome.other_check_entries()
        unchanged = [*apart, *(key for key in missing if outcome.error is None or key in entries)]
        own_entries = {key: entries.pop(key, {}) for key in unchanged}
        outcome.reported += (AssetObservation(key, metadata=metadata) for key, metadata in entries.items())
        versions = self._save(self._halts(missing, held), apart, unchanged)
        is_unmarked = set(unchanged).issuperset(missing) and (is_multi or not error)
        if is_unmarked and (outcome.error or outcome.check_errors):
            self._show_failures()
        yield from (PartitionFailure(*failure) for failure in outcome.failed_partitions.items())
        yield from given
        for key in unchanged:  # without its last data version, rivers would take the asset for missing
            yield Output(key, {SKIPPED: True, **own_entries[key]}, versions[key], is_materialization=False)
        if error:
            raise error

    def _check_error(self) -> BaseException | None:
        """A run fails only through a step, and rivers holds back all children of a single asset that fails.

        So where a check is not to hold them back, a step further down fails in this one's place.
        """
        step, call, outcome = self.step, self.call, self.outcome
        own = "\n".join(outcome.check_messages()) if outcome.check_errors else None
        if not (own or step.inherits_failures):
            return None
        blocks = any(partition is None for _, partition in outcome.blocked)
        may_fail = step.is_multi or blocks or not self.host.ask(_has_steps_below, call.run_id, call.keys)
        message = self.host.ask(_pass_failure_on, call.run_id, own, may_fail)
        return step.final_error(message) if message else None

    def _is_recordable(self, outputs: PartitionOutputs, error: BaseException | None) -> bool:
        """Whether rivers records these as they are, if the step returns one of them."""
        first = next(iter(outputs.values()))
        if not first.is_materialization:
            return True
        is_uniform = outputs.keys() == set(self._live) and all(each == first for each in outputs.values())
        return is_uniform and (self.step.is_multi or not error)

    def _can_record_apart(self, error: BaseException | None) -> bool:
        """The step then returns an observation, which a parallel worker cannot for a single asset."""
        can_end = self.step.is_multi or error is not None or isinstance(self.host, Host)
        return can_end and self.host.ask(part_runs.can_record)

    def _approximate(self, outputs: Mapping[str, PartitionOutputs], error: BaseException | None) -> None:
        if error and not self.step.is_multi:
            self.outcome.reported += (
                _as_event(output, partition)
                for each in outputs.values()
                for partition, output in each.items()
            )
            return
        produced = {partition for each in self.outcome.held.values() for partition in each}
        self.outcome.failed_partitions |= {
            each: _NO_OUTPUT for each in self._live if each and each not in produced
        }

    def _show_failures(self) -> None:
        """As steps of their own, since no output is left to be marked as failed."""
        package = self.step.bodies[0].definitions.package
        for failure in self.outcome.shown_failures():
            self.host.ask(show_failure, self.call.run_id, package, failure)

    def _save(
        self, halts: Mapping[str, Halt], apart: Mapping[str, PartitionOutputs], unchanged: Sequence[str]
    ) -> Mapping[str, str | None]:
        call, outcome = self.call, self.outcome
        results = outcome.failures, outcome.checks, outcome.reported, apart
        if not (halts or any(results) or unchanged or self.step.rivers_retries):
            return {}  # nothing to store, and no earlier attempt whose failure must be cleared
        versions, refused = self.host.ask(_save, call.run_id, call.keys[0], halts, *results, unchanged)
        for reason in refused:
            _log.warning("An asset event was not recorded. %s", reason)
        return versions

    def _halts(self, missing: Sequence[str], held: Mapping[str, PartitionOutputs]) -> dict[str, Halt]:
        """What the steps below must know, as rivers would run them."""
        outcome, keys = self.outcome, self.call.keys
        if outcome.error:  # Dagster holds back the children of all of a failed step's outputs
            return dict.fromkeys(keys, Halt.FAILED) if self.step.is_multi else {}
        only_checked = skipped_assets(self.host.run(self.call.run_id).tags) if missing else frozenset()
        skipped = [key for key in missing if key not in only_checked and not self.step.is_external]
        skipped += (f"{key}[{each}]" for key in held for each in self._live if each not in held[key])
        failed = [f"{key}[{partition}]" for key in keys for partition in outcome.failed_partitions]
        failed += (f"{key}[{partition}]" if partition else key for key, partition in outcome.blocked)
        return dict.fromkeys(skipped, Halt.SKIPPED) | dict.fromkeys(failed, Halt.FAILED)


def _merged(outputs: PartitionOutputs) -> Output:
    *_, last = outputs.values()
    return replace(
        last, metadata={name: value for each in outputs.values() for name, value in each.metadata.items()}
    )


def _as_event(output: Output, partition: str | None) -> AssetMaterialization:
    tags = {"dagster/data_version": output.data_version} if output.data_version else {}
    return AssetMaterialization(output.key, None, output.metadata, partition, tags)


def _has_steps_below(host: Host, run_id: str, keys: Collection[str]) -> bool:
    return bool(host.progress.below(run_id, keys))


def _pass_failure_on(host: Host, run_id: str, own: str | None, may_fail: bool) -> str | None:
    """The message that the step is to fail with. One that may not fail leaves its `own` to a later step."""
    name = f"passed-on-failure/{host.run(run_id).id}"
    earlier: str | None = key_values.read(host.storage, name)
    if not may_fail:
        if own:
            key_values.write(host.storage, name, "\n".join(filter(None, [earlier, own])))
        return None
    if earlier:
        key_values.write(host.storage, name, None)
    return "\n".join(filter(None, [own or (earlier and _PASSED_ON), earlier])) or None


def _save(
    host: Host,
    run_id: str,
    step: str,
    halts: Mapping[str, Halt],
    failures: Sequence[StepFailure],
    checks: Sequence[CheckRecord],
    events: Sequence[AssetEvent],
    apart: Mapping[str, PartitionOutputs],
    unchanged: Sequence[str],
) -> tuple[dict[str, str | None], list[str]]:
    """Returns the data versions of the `unchanged` assets, and why any of `events` was not recorded."""
    host.halt(run_id, halts)
    records.save(host, run_id, step, failures, checks)
    for key, outputs in apart.items():
        part_runs.record(host, run_id, key, outputs)
    refused = []
    for event in events:
        try:
            report(host, event.asset_key, event)
        except Exception as error:
            # The step's own work is done, and must not be failed for an event that has no place in rivers.
            refused.append(str(error))
    return {key: host.data_version(key) for key in unchanged}, refused
