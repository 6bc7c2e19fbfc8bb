"""What a step's Dagster runs came to, in the terms that rivers can record."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any
from uuid import uuid4

import dagster as dg

from rivers_dagster.engines.dagster.hosted.events import event_of, remember
from rivers_dagster.engines.dagster.hosted.execution import Log, Outcome
from rivers_dagster.engines.dagster.hosted.jobs import Part
from rivers_dagster.engines.dagster.hosted.values import (
    DATA_VERSION,
    SKIPPED,
    as_request,
    check_metadata,
    event_metadata,
    rivers_metadata,
)
from rivers_dagster.host.instance import Halt, Host
from rivers_dagster.host.storage.reported_events import report
from rivers_dagster.in_rivers.model import Call, Kind, Produced, Result, Step


class Collector:
    def __init__(self, host: Host, step: Step, call: Call, log: Log) -> None:
        self.host, self.step, self.call, self.log = host, step, call, log
        self.result = Result()
        self.halts: dict[str, Halt] = {}
        self.records: list[dg.EventLogRecord] = []
        self.elsewhere: list[Any] = []
        """Events that rivers takes from no step: of other assets or partitions, or beside an output's own."""
        self.is_broken = False

    def produced(self) -> list[str]:
        return [key for key in self.result.outputs if key not in self.halts]

    def halted(self, halt: Halt, reason: str) -> None:
        if halt is Halt.FAILED:
            self._fail([reason], ())
        else:
            self.log(logging.INFO, "Skipped: an upstream output was not produced.")

    def add(self, outcome: Outcome, parts: Sequence[Part], batch: Sequence[str]) -> None:
        """The run of the step's own assets, which are the first part, and of any checks."""
        own = {"", parts[0].definition.node_def.name}
        errors = [error for node, error in outcome.failures.items() if node in own]
        if errors and batch and len(self.call.partitions) > 1:
            self._fail(errors, batch)
            return
        found = self._take_events(outcome, batch, parts[0].definition)
        if errors:
            self._fail(errors, ())
        elif not found and len(self.call.partitions) > 1:
            self._fail(["The asset produced no output for this partition."], batch)
        self._take_checks(outcome, parts[1:], own)

    def add_checks(self, outcome: Outcome, parts: Sequence[Part]) -> None:
        self.elsewhere += [event_of(record) for record in outcome.events]
        self._take_checks(outcome, parts, set())

    def done(self, outcome: Outcome, batch: Sequence[str]) -> None:
        """The run of a whole job, which rivers knows as one asset."""
        self.add_checks(Outcome(outcome.events, outcome.checks), ())
        if outcome.failures:
            errors = [f"{node}: {error}" if node else error for node, error in outcome.failures.items()]
            self._fail(errors, batch if len(self.call.partitions) > 1 else ())
        else:
            self.result.outputs[self.step.keys[0]] = Produced({}, None, is_update=True)

    def _fail(self, errors: Sequence[str], batch: Sequence[str]) -> None:
        """Of those partitions, or else of the whole step."""
        if not batch:
            self.result.errors += errors
            self.is_broken = True
        for partition in batch:
            self.result.failed_partitions[partition] = "\n".join(errors)
            self.halts |= {f"{key}[{partition}]": Halt.FAILED for key in self.call.keys}

    def _take_events(self, outcome: Outcome, batch: Sequence[str], own: dg.AssetsDefinition) -> bool:
        selected, partitions, found = set(self.call.keys), set(batch), False
        for record in outcome.events:
            event = event_of(record)
            key, is_update = event.asset_key.to_user_string(), record.asset_materialization is not None
            is_here = not partitions or event.partition is None or event.partition in partitions
            if own.is_observable and key not in selected and event.asset_key in own.keys:
                continue  # rivers observes each of these in a step of its own.
            if key not in selected or is_update == own.is_observable or not is_here:
                self.elsewhere.append(event)
                continue
            found = True
            self.records.append(record)
            earlier = self.result.outputs[key].metadata if key in self.result.outputs else {}
            version = (event.tags or {}).get(DATA_VERSION)
            self.result.outputs[key] = Produced(earlier | event_metadata(event), version, is_update)
        return found

    def _take_checks(self, outcome: Outcome, parts: Sequence[Part], own: set[str]) -> None:
        for check in outcome.checks:
            entry, key = check_metadata(check), check.asset_key.to_user_string()
            if key in self.result.outputs:
                self.result.outputs[key].metadata |= rivers_metadata(entry)
            else:
                self.elsewhere.append(dg.AssetObservation(check.asset_key, metadata=entry))
            if not check.passed:
                self.log(logging.WARNING, f"The check {check.check_name} of {key} did not pass.")
        self.result.errors += [error for node, error in outcome.failures.items() if node not in own]
        for part in parts:
            if part.definition.node_def.name in outcome.failures:
                specs = map(part.definition.get_spec_for_check_key, part.checks)
                self.halts |= {
                    spec.asset_key.to_user_string(): Halt.FAILED for spec in specs if spec.blocking
                }

    def finish(self) -> Result:
        result, keys = self.result, self.call.keys
        if result.failed_partitions and len(result.failed_partitions) == len(self.call.partitions):
            self._fail(list(dict.fromkeys(result.failed_partitions.values())), ())
            result.failed_partitions = {}
        skipped = [] if self.is_broken else [key for key in keys if key not in result.outputs]
        if self.step.kind is Kind.ASSETS:
            # Dagster abandons everything below a failed op, even below the outputs that it did produce.
            self.halts |= dict.fromkeys(keys, Halt.FAILED) if self.is_broken else {}
            self.halts = dict.fromkeys(skipped, Halt.SKIPPED) | self.halts
        watched = [key for key in self.step.watched if key in result.outputs]
        previous, refused = self.host.ask(
            _finish, self.call.run_id, self.records, self.halts, self.elsewhere, [*skipped, *watched]
        )
        for reason in refused:
            self.log(logging.WARNING, f"An asset event was not recorded. {reason}")
        for key in watched:
            output = result.outputs[key]
            if output.is_update and output.data_version and output.data_version == previous[key]:
                output.metadata[DATA_VERSION] = output.data_version
                output.data_version += f"+{uuid4().hex[:8]}"
        # Without its last data version, rivers would take the asset for missing.
        result.outputs |= {key: Produced({SKIPPED: True}, previous[key], is_update=False) for key in skipped}
        return result


def _finish(
    host: Host,
    run_id: str,
    records: Sequence[dg.EventLogRecord],
    halts: Mapping[str, Halt],
    elsewhere: Sequence[Any],
    versions_of: Sequence[str],
) -> tuple[dict[str, str | None], list[str]]:
    remember(host, run_id, records)
    host.halt(run_id, halts)
    refused = []
    for event in map(as_request, elsewhere):
        try:
            report(host, event.asset_key, event)
        except Exception as error:
            # The step's own work is done, and must not be failed for an event that has no place in rivers.
            refused.append(str(error))
    return {key: host.data_version(key) for key in versions_of}, refused
