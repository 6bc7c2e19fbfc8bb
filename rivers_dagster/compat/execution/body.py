"""What the host and rivers are given in the place of ported functions and IO managers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import rivers as rs

from rivers_dagster.compat.definitions.nodes import PortedAsset
from rivers_dagster.compat.execution.checks import run_checks
from rivers_dagster.compat.execution.context import AssetSlice
from rivers_dagster.compat.execution.functions import FunctionExecution, job_policy
from rivers_dagster.compat.execution.hooks import PortedHook
from rivers_dagster.compat.execution.missing_config import missing_config
from rivers_dagster.compat.execution.store import ValueStore
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.assets.nodes import AssetEdge
from rivers_dagster.host.instance import Host
from rivers_dagster.host.names import Names
from rivers_dagster.host.steps.external_assets import reports_update
from rivers_dagster.host.steps.model import ConfigQuery, Output, StepCall, StepEvent
from rivers_dagster.host.steps.selection import chosen_checks
from rivers_dagster.host.workers.definitions import SharedDefinitions
from rivers_dagster.rivers_internals.assets import retry_waits


@dataclass(frozen=True)
class PortedDefinitions:
    by_key: Mapping[str, PortedAsset]
    store: ValueStore
    hooks_by_asset: Mapping[str, Sequence[PortedHook]]
    hooks_by_job: Mapping[str, Sequence[PortedHook]]

    def checked_alone(self, call: StepCall, host: Host) -> list[str]:
        """For the step that stands for a job's checks, the assets that they check and the run leaves out."""
        declared = self.by_key.get(call.keys[0]) if call.keys else None
        if not (declared and declared.body and declared.body.options.runs_checks):
            return []
        keys = {check.rpartition(":")[0] for check in chosen_checks(host.run(call.run_id).tags) or ()}
        return sorted(keys - host.in_run(call.run_id, keys))

    def job_hooks(self, call: StepCall, host: Host) -> Sequence[PortedHook]:
        return self.hooks_by_job.get(host.run(call.run_id).job_name or "", ()) if self.hooks_by_job else ()


@dataclass(frozen=True)
class PortedBody:
    definitions: SharedDefinitions[PortedDefinitions]

    def resource(self, key: str) -> object:
        return self.definitions.require().store.pool.definitions[key]

    def retry_waits(self, call: StepCall, host: Host) -> Sequence[float]:
        own = self.definitions.require().by_key[call.keys[0]].retry
        policy = own or job_policy(host, call.run_id)
        return retry_waits(policy) if policy and not (own and call.rivers_retries) else ()

    def missing_config(self, query: ConfigQuery, host: Host) -> Iterator[str]:
        definitions = self.definitions.require()
        return missing_config(definitions.by_key, definitions.store, query, host)

    def execute(self, call: StepCall, host: Host) -> Iterator[StepEvent]:
        definitions, produced = self.definitions.require(), {}
        for event in self._produce(definitions, call, host):
            if isinstance(event, Output):
                produced[event.key] = event
            yield event
        checked = [*produced, *call.checked, *definitions.checked_alone(call, host)]
        if call.keys and definitions.by_key[call.keys[0]].body is None:
            checked = [*call.keys, *call.checked]  # an external asset is checked as it stands
        produced |= {output.key: output for output in call.produced}
        hooks = definitions.job_hooks(call, host)
        yield from run_checks(checked, produced, definitions.store, call, host, hooks)

    def _produce(self, definitions: PortedDefinitions, call: StepCall, host: Host) -> Iterator[StepEvent]:
        first = next(iter([*call.keys, *call.checked]))
        declared = definitions.by_key.get(first)
        if call.keys and declared is None:
            raise RiversDagsterError(f"The project no longer defines {first}. Reload it.")
        if declared is None:  # Dagster has done the step's own work
            return
        if declared.body is None:
            yield from map(Output, call.keys) if host.ask(reports_update, call.run_id) else ()
        else:
            hooks = [*definitions.hooks_by_asset.get(first, ()), *definitions.job_hooks(call, host)]
            yield from FunctionExecution(declared, definitions.store, call, host, hooks).events()


class KeyedHandler(rs.BaseIOHandler):
    """A rivers handler that is told an asset's key, as it derives the value's place from that."""

    rivers_dagster_handler: object
    rivers_dagster_key: str

    def handle_output(self, context: rs.OutputContext, obj: object) -> None:
        keyed = rs.OutputContext(
            self.rivers_dagster_key, context.asset_metadata, context.partition, context.type_hint
        )
        cast(rs.BaseIOHandler, self.rivers_dagster_handler).handle_output(keyed, obj)
        context.add_output_metadata(dict(keyed.output_metadata or {}))
        if version := keyed.drain_data_version():
            context.register_data_version(version)

    def load_input(self, context: rs.InputContext) -> object:
        details = context.downstream_asset, context.asset_metadata, context.partition, context.type_hint
        return cast(rs.BaseIOHandler, self.rivers_dagster_handler).load_input(
            rs.InputContext(self.rivers_dagster_key, *details)
        )


class StoredValues(rs.BaseIOHandler):
    """Gives rivers an asset's values through its IO manager. A step stores its own."""

    rivers_dagster_source: object

    def _source(self) -> tuple[ValueStore, Names]:
        source = cast(tuple[SharedDefinitions[PortedDefinitions], Names], self.rivers_dagster_source)
        return source[0].require().store, source[1]

    def handle_output(self, context: rs.OutputContext, obj: object) -> None:
        store, names = self._source()
        written = store.slice(names.key(context.asset_name), context.partition)
        with store.pool.opening() as resources:
            context.add_output_metadata(dict(store.save(written, obj, resources).metadata))

    def load_input(self, context: rs.InputContext) -> object:
        store, names = self._source()
        stored = store.slice(names.key(context.asset_name), context.partition)
        reader = AssetSlice(names.key(context.downstream_asset), stored.partitions, stored.keys)
        with store.pool.opening() as resources:
            return store.load(AssetEdge(stored.asset), stored, reader, context.type_hint or Any, resources)
