"""What a Dagster run came to, as the events of a step."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import dagster as dg

from rivers_dagster.engines.dagster.hosted.events import event_of
from rivers_dagster.engines.dagster.hosted.execution import ExecutionResult, node_of
from rivers_dagster.engines.dagster.hosted.jobs import AssetGraph, DefinitionSubset
from rivers_dagster.engines.dagster.hosted.values import (
    DATA_VERSION,
    as_request,
    check_record,
    event_metadata,
)
from rivers_dagster.host.steps.errors import StepFailed, described
from rivers_dagster.host.steps.model import Output, StepCall
from rivers_dagster.host.steps.records import CheckRecord, CheckStatus, StepFailure
from rivers_dagster.host.steps.tracebacks import with_frames
from rivers_dagster.host.triggers.requests import AssetEvent


def split_events(
    outcome: ExecutionResult, call: StepCall, own: dg.AssetsDefinition
) -> tuple[list[Output], list[dg.EventLogRecord], list[AssetEvent]]:
    """The call's outputs, Dagster's records of those, and the events that rivers takes from no step."""
    selected, partitions = set(call.keys), set(call.partitions)
    outputs: dict[str, dict[str, Output]] = defaultdict(dict)
    records, others = [], []
    for record in outcome.events:
        event = event_of(record)
        key, is_materialization = event.asset_key.to_user_string(), record.asset_materialization is not None
        is_here = not partitions or event.partition is None or event.partition in partitions
        if own.is_observable and key not in selected and event.asset_key in own.keys:
            continue  # rivers observes each of these in a step of its own.
        if key not in selected or is_materialization == own.is_observable or not is_here:
            others.append(as_request(event))
            continue
        records.append(record)
        version, by_partition = (event.tags or {}).get(DATA_VERSION), outputs[key]
        for partition in [event.partition] if partitions and event.partition else call.partitions or [""]:
            earlier = by_partition[partition].metadata if partition in by_partition else {}
            by_partition[partition] = Output(
                key, {**earlier, **event_metadata(event)}, version, is_materialization
            )
    return list(map(_for_all_partitions, outputs.values())), records, others


def _for_all_partitions(outputs: Mapping[str, Output]) -> Output:
    *_, last = outputs.values()
    return replace(last, by_partition={key: each for key, each in outputs.items() if each != last})


def reported_events(outcome: ExecutionResult) -> Iterator[AssetEvent]:
    return (as_request(event_of(record)) for record in outcome.events)


def check_events(
    outcome: ExecutionResult, parts: Sequence[DefinitionSubset], graph: AssetGraph
) -> Iterator[CheckRecord | StepFailure]:
    """`parts` are the checks that ran as ops of their own."""
    for evaluation in outcome.checks:
        key = evaluation.asset_check_key
        spec = graph.get_check_spec(key) if graph.has(key) else None
        record = check_record(evaluation)
        yield replace(record, blocking=spec.blocking, purpose=spec.description) if spec else record
    yield from check_failures(outcome, parts)
    evaluated = {evaluation.asset_check_key for evaluation in outcome.checks}
    errors = {node_of(failure): str(failure) for failure in outcome.failures}
    for part in (part for part in parts if part.definition.node_def.name in errors):
        for spec in map(part.definition.get_spec_for_check_key, sorted(part.checks - evaluated)):
            key, error = spec.asset_key.to_user_string(), errors[part.definition.node_def.name]
            yield CheckRecord(
                key,
                spec.name,
                CheckStatus.EXECUTION_FAILED,
                "ERROR",
                spec.blocking,
                error,
                {},
                spec.description,
            )


def check_failures(outcome: ExecutionResult, parts: Sequence[DefinitionSubset]) -> Iterator[StepFailure]:
    by_node = {part.definition.node_def.name: part for part in parts}
    for failure in outcome.failures:
        if part := by_node.get(node_of(failure)):
            specs = list(map(part.definition.get_spec_for_check_key, sorted(part.checks)))
            assets = {spec.asset_key.to_user_string(): None for spec in specs}
            blocked = {spec.asset_key.to_user_string(): None for spec in specs if spec.blocking}
            yield replace(failure, assets=tuple(assets), blocked=tuple(blocked))


def raise_failures(outcome: ExecutionResult, node: str | None, keys: Sequence[str]) -> None:
    """Those of that op or graph, or of any if it is None, and what failed before any op ran."""
    own = [each for each in outcome.failures if node is None or node_of(each) in ("", node)]
    if own:
        named = (f"{each.step_key}: " if node is None and each.step_key else "" for each in own)
        message = "\n".join(
            f"{name}{each}\n{each.traceback}".strip() for name, each in zip(named, own, strict=True)
        )
        error = described(StepFailed(message), [replace(each, assets=tuple(keys)) for each in own])
        raise with_frames(error, own[0].traceback)
