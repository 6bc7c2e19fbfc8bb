"""Executing assets and ticks on real rivers, with its storage in memory."""

import json
import logging
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime
from importlib import import_module
from typing import Any
from unittest.mock import patch

import rivers as rs

from rivers_dagster.engines.rivers.assembled import host_of, names_of
from rivers_dagster.engines.rivers.repository import describe
from rivers_dagster.host.metadata import plain as plain_metadata
from rivers_dagster.host.partitions.definitions import rivers_key
from rivers_dagster.host.storage import dynamic_partitions
from rivers_dagster.verification.execution.outcomes import ADDED, check_of, metadata_of
from rivers_dagster.verification.rehearsal.facts import request_facts
from rivers_dagster.verification.rehearsal.model import Subject
from rivers_dagster.verification.requests import described_request, runtime_of
from rivers_dagster.verification.values import UNREADABLE, plain

_log = logging.getLogger(__name__)
_DATA = ("Text", "Int", "Float", "Bool", "Json", "Markdown", "Url", "Path", "Null")
_UPSTREAM_FAILED = "Skipped: upstream"


class RiversRunner:
    def __init__(self, source: rs.CodeRepository) -> None:
        self._source, self._repository = source, describe(source)
        self._host, self._names = host_of(self._repository), names_of(self._repository)
        if self._host:  # Dagster's tick leaves this to its daemon too
            self._host.check_config = lambda host, request: None
        source.resolve(storage=rs.Storage.memory())
        self.resources = list(self._repository.resources.values())

    def add_partitions(self, name: str, keys: Sequence[str]) -> None:
        dynamic_partitions.add_keys(self._source.storage, name, keys)

    def tick(self, trigger: Subject, moment: datetime | None) -> dict[str, object]:
        if (own := self._host and self._host.triggers.get(trigger)) is None:
            return self._plain_tick(trigger, moment)
        outcome = own.evaluate(_log, scheduled_execution_time=moment)
        requests = [described_request(self._host, each) for each in outcome.requests]
        if trigger.kind == "schedule":
            return {"requests": requests}
        added: dict[str, list[str]] = defaultdict(list)
        for change in (each for each in outcome.partition_changes if type(each).__name__ == "AddPartitions"):
            added[change.partitions_def_name] += change.partition_keys
        key_of = import_module(f"{runtime_of(self._host)}.host.asset_keys").key
        events = [
            {
                "asset": str(key_of(each.asset_key)),
                "partition": plain(each.partition),
                "metadata": _given(each.metadata),
            }
            for each in outcome.asset_events
        ]
        cursor = UNREADABLE if own.tick.watches else outcome.cursor
        return {"requests": requests, "cursor": cursor, ADDED: dict(added), "asset events": events}

    def _plain_tick(self, trigger: Subject, moment: datetime | None) -> dict[str, object]:
        source, name = self._source, trigger.name
        tick: Any = (
            source.evaluate_schedule(name, moment.isoformat()) if moment else source.evaluate_sensor(name)
        )
        declared: Any = source.get_schedule(name) if moment else source.get_sensor(name)

        def described(request: rs.RunRequest) -> dict[str, object]:
            job = request.job_name or declared.job_name
            assets = self._repository.jobs[job].nodes if job else declared.asset_selection
            return request_facts(
                job, sorted(assets), request.partition_key, request.run_key, request.tags or {}, {}
            )

        requests: dict[str, object] = {
            "requests": [described(each) for each in tick.run_requests if isinstance(each, rs.RunRequest)]
        }
        return requests if moment else {**requests, "cursor": tick.cursor, ADDED: {}, "asset events": []}

    def materialize(self, assets: Sequence[str], partition: str | None) -> Mapping[str, dict[str, object]]:
        outcomes: dict[str, dict[str, Any]] = defaultdict(lambda: {"materialized": False, "checks": {}})
        nodes = {key: self._repository.nodes.get(self._names.name(key)) for key in assets}
        present = {key: node for key, node in nodes.items() if node}
        definition = next((node.partitions for node in present.values() if node.partitions), None)
        key = rivers_key(definition, partition) if definition and partition else None
        with self._watching_values(lambda asset, value: outcomes[asset].update(value=plain(value))):
            result = self._source.materialize(
                [node.name for node in present.values()],
                key,
                raise_on_error=False,
                config={"execution": {"executor": "in_process"}},
            )
        for event in self._source.storage.get_events_for_run(result.run_id):
            outcome = outcomes[self._names.key(event.asset_key or "")]
            entries = {name: _stored(text) for name, text in event.metadata}
            if event.event_type == "Materialization":
                outcome.update(materialized=True, metadata=metadata_of(entries))
            elif event.event_type == "StepFailure" and _UPSTREAM_FAILED not in str(entries.get("error")):
                outcome["failure"] = str(entries.get("error"))
        if self._host:
            self._add_records(result.run_id, outcomes)
        for asset, node in present.items():
            if (outcome := outcomes[asset])["materialized"]:
                outcome.pop("failure", None)
                if not self._host:
                    outcome["value"] = self._read_back(node.name, key, None)
                elif outcome.get("value") is not None and self._has_own_manager(asset):
                    hint = getattr(self._host.catalog.nodes[asset], "hint", None)
                    outcome["stored value"] = self._read_back(node.name, key, hint)
        return outcomes

    def _has_own_manager(self, asset: str) -> bool:
        """The default one stores what it is given. A bridged asset's manager is not known here."""
        manager = getattr(self._host.catalog.nodes[asset], "io", "")
        return manager is not None or "io_manager" in self._repository.resources

    def _add_records(self, run_id: str, outcomes: Mapping[str, dict[str, Any]]) -> None:
        records = import_module(f"{runtime_of(self._host)}.host.steps.records")
        for check in records.check_results(self._host, run_id):
            if check.status != "execution_failed":
                found = check_of(check.passed, check.severity, check.description, check.metadata)
                outcomes[check.asset]["checks"][check.name] = found
        for failure in reversed(records.step_failures(self._host, run_id)):
            for asset in failure.assets:
                outcomes[asset]["failure"] = str(failure).strip()

    @contextmanager
    def _watching_values(self, on_value: Callable[[str, object], None]) -> Iterator[None]:
        with ExitStack() as stack:
            if self._host and (module := sys.modules.get(f"{runtime_of(self._host)}.compat.execution.store")):
                save = module.ValueStore.save

                def watched(store: object, written: Any, value: object, *rest: object) -> object:
                    on_value(written.asset, value)
                    return save(store, written, value, *rest)

                stack.enter_context(patch.object(module.ValueStore, "save", watched))
            if self._host and "dagster" in sys.modules:
                from rivers_dagster.engines.dagster.private_definitions import watching_outputs

                stack.enter_context(watching_outputs(on_value))
            yield

    def _read_back(self, name: str, key: rs.PartitionKey | None, hint: Any) -> object:
        options: dict[str, Any] = {"partition_key": key, "type_hint": None if hint is Any else hint}
        try:
            return plain(self._source.load_node(name, **options))
        except Exception:  # an IO handler need not be able to load what it stores
            return UNREADABLE


def _given(metadata: Mapping[str, object] | None) -> dict[str, object]:
    return metadata_of({name: plain_metadata(value) for name, value in (metadata or {}).items()})


def _stored(text: str) -> object:
    """rivers stores a metadata value as JSON, under the name of its kind."""
    try:
        ((kind, body),) = json.loads(text).items()
    except (ValueError, AttributeError):
        return text
    value: Any = body.get("value") if isinstance(body, dict) else body
    return UNREADABLE if kind not in _DATA else json.loads(value) if kind == "Json" else value
