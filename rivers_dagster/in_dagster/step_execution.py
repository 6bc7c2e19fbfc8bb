"""One Dagster step, run by rivers."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from logging import Logger
from typing import Any

import dagster as dg
import rivers as rs

from rivers_dagster.engines.dagster.errors import step_error
from rivers_dagster.engines.dagster.metadata import dagster_metadata
from rivers_dagster.engines.rivers.attempts import Attempt, FailedAttempts, with_user_traceback
from rivers_dagster.engines.rivers.model import Node, Step
from rivers_dagster.engines.rivers.slices import Session, Slice
from rivers_dagster.in_dagster.batches import BATCH_TAG, batches, bundle, keys_of_run, members
from rivers_dagster.in_dagster.interrupts import on_interrupt
from rivers_dagster.in_dagster.layout import Layout
from rivers_dagster.in_dagster.logs import worker_logs_relayed
from rivers_dagster.in_dagster.partitions import Scheme
from rivers_dagster.in_dagster.pools import claimed
from rivers_dagster.in_dagster.user_code_context import folder, hosted
from rivers_dagster.launch.output_masking import polling
from rivers_dagster.launch.scrubbing import Scrubber

# An exclusive action takes all of these slots of its asset, and any other work on that asset takes one.
_ASSET_SLOTS = 64
_ATTEMPT_POLL_SECONDS = 0.25


@dataclass(frozen=True, slots=True)
class Event:
    """Something that rivers recorded for an asset, in Dagster's terms."""

    type: str
    name: str
    partition: str | None
    metadata: dict[str, Any]
    data_version: str | None


@dataclass(slots=True)
class Result:
    partitions: int
    """How many the step was asked for."""
    events: list[Event] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    """Partitions that the function marked as failed."""
    error: BaseException | None = None
    failed_task: str | None = None
    """The task of a graph asset that raised `error`."""

    def raise_if_failed(self, context: dg.OpExecutionContext) -> None:
        if self.error:
            subject = f'task "{self.failed_task}"' if self.failed_task else f'op "{context.op.name}"'
            raise step_error(context, f"Error occurred while executing {subject}:", self.error)
        if self.failures:
            summary = f"{len(self.failures)} of {self.partitions} partitions failed."
            raise dg.Failure("\n".join([summary, *self.failures]))


def run_step(
    layout: Layout, session: Session, context: Any, nodes: Sequence[Node], action: str | None = None
) -> Result:
    """Materialize `nodes`, all of one step, or run an action of theirs."""
    step, instance = layout.repository.step_of(nodes[0].name), context.instance
    selection = [node.name for node in nodes]
    piece = Slice(session, step, layout.jobs.get(context.run.job_name), action)
    # An external asset's op is the one that observes it.
    verb = action if action in nodes[0].actions else None
    document = layout.launchpad.step_document(context, piece.names, verb)
    scrubber = layout.launchpad.scrubber(piece.names, document, verb)
    scheme = next(iter(layout.schemes_of(selection)), None) if _takes_keys(nodes[0], action) else None
    keys = keys_of_run(context.run.tags, scheme, instance) if scheme else []
    if scheme:
        _register(session.storage, scheme, keys, instance)
    whole = rs.BackfillStrategy.single_run() if BATCH_TAG in context.run.tags else None
    result = Result(len(keys))
    run_id = context.run.run_id
    groups = batches(keys, whole or step.backfill) if keys else [[]]
    with (
        claimed(folder(instance, "pools"), *_slots(layout, nodes, action), context.log.info),
        hosted(layout, session, lambda: instance, context.log, [step.name, *selection], scrubber),
        nullcontext() if piece.stays_in_process else worker_logs_relayed(context.log.log, scrubber),
        on_interrupt(lambda: session.storage.request_cancellation(run_id)),
    ):
        for batch in _loadable(piece, groups, context.log) if action is None else groups:
            attempts = FailedAttempts(session.storage, run_id, step)
            is_watched = piece.may_retry or bool(step.tasks)
            log_attempts = partial(_log_attempts, attempts, context.log, scrubber)
            with polling(log_attempts, _ATTEMPT_POLL_SECONDS) if piece.may_retry else nullcontext():
                outcome = piece.run(selection, bundle(batch), document, run_id, len(batch))
            last = log_attempts(outcome.error) if is_watched else None
            for event in outcome.events:
                _read(layout, step, event, result, scrubber, failed=outcome.error is not None)
            if outcome.error:
                result.error = scrubber.error(with_user_traceback(outcome.error))
                result.failed_task = last.name if last and step.tasks else None
                break
    return result


def _loadable(
    piece: Slice, groups: Sequence[list[rs.PartitionKey]], log: Logger
) -> Iterator[list[rs.PartitionKey]]:
    for group in groups:
        if len(group) < 2 or piece.can_load_together(bundle(group), group):
            yield group
        else:
            log.info(f"An in-memory input is stored by partition, so these {len(group)} run one at a time.")
            yield from ([key] for key in group)


def _log_attempts(
    attempts: FailedAttempts, log: Logger, scrubber: Scrubber, error: BaseException | None = None
) -> Attempt | None:
    """Log the new failed attempts. The one that raised `error` is returned instead."""
    new = attempts.read_new()
    last = attempts.that_raised(error) if error else None
    for each in new:
        if each is not last:
            log.warning(
                f"Attempt {each.number} of {each.name} failed.\n{scrubber.error_text(each.traceback)}"
            )
    return last


def _takes_keys(node: Node, action: str | None) -> bool:
    if action is None or action not in node.actions:
        return action is None
    return bool(node.actions[action].definition.partitioning != rs.ActionPartitioning.Keyless)


def _register(
    storage: rs.Storage, scheme: Scheme, keys: Sequence[rs.PartitionKey], instance: dg.DagsterInstance
) -> None:
    """rivers runs only the dynamic keys that its storage lists."""
    for name, values in scheme.dynamic_keys(keys).items():
        known = set(instance.get_dynamic_partitions(name))
        storage.add_dynamic_partitions(name, [value for value in values if value in known])


def _slots(
    layout: Layout, nodes: Sequence[Node], action: str | None
) -> tuple[dict[str, int], dict[str, int]]:
    """The slots to claim of each pool, and the pools' limits."""
    slots: dict[str, int] = {}
    limits = dict(layout.repository.pool_limits)
    for node in nodes:
        for pool, count in node.pools:
            slots[pool] = max(count, slots.get(pool, 0))
        if any(each.definition.exclusive for each in node.actions.values()):
            pool = f"asset {layout.keys[node.name].to_user_string()}"
            is_exclusive = any(
                verb == action and each.definition.exclusive for verb, each in node.actions.items()
            )
            slots[pool], limits[pool] = _ASSET_SLOTS if is_exclusive else 1, _ASSET_SLOTS
    return slots, limits


def _read(
    layout: Layout, step: Step, event: rs.StoredEvent, result: Result, scrubber: Scrubber, failed: bool
) -> None:
    name, details = str(event.asset_key), dict(event.metadata)
    if event.event_type == "StepFailure" and not failed:
        result.failures.append(
            f"{name} {event.partition_key}: {scrubber.error_text(details.get('error', ''))}"
        )
    elif not event.event_type.startswith("Step") and name not in step.tasks:
        scheme, key = layout.schemes.get(name), event.partition_key
        partitions = map(scheme.dagster_key, members(key)) if scheme and key is not None else [None]
        metadata = dagster_metadata(event.metadata, scrubber.text)
        result.events += (
            Event(event.event_type, name, each, metadata, event.data_version) for each in partitions
        )


def asset_event(layout: Layout, event: Event) -> dg.AssetMaterialization | dg.AssetObservation:
    """For what no output of the op can say."""
    kind = dg.AssetMaterialization if event.type == "Materialization" else dg.AssetObservation
    tags = {"dagster/data_version": event.data_version} if event.data_version else None
    return kind(layout.keys[event.name], partition=event.partition, metadata=event.metadata, tags=tags)
