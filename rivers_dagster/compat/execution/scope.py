"""The context, resources and inputs that one call of a ported function or check is given."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, cast

import rivers as rs
from pydantic import BaseModel

from rivers_dagster.compat.definitions.nodes import AssetFunction, PortedNode
from rivers_dagster.compat.execution.context import AssetContext, AssetSlice, RunView
from rivers_dagster.compat.execution.step_instance import StepInstance
from rivers_dagster.compat.execution.store import ValueStore
from rivers_dagster.compat.execution.type_checks import check_type
from rivers_dagster.compat.resources.lifecycle import (
    ContextResources,
    ProjectResources,
    ResourceConfigs,
    ResourceScope,
)
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.assets.builder import tags
from rivers_dagster.host.assets.launch_dialog import launched_resources
from rivers_dagster.host.assets.nodes import AssetEdge
from rivers_dagster.host.config import launch_model, schema_values, step_config
from rivers_dagster.host.instance import Host
from rivers_dagster.host.partitions.definitions import partition_tags
from rivers_dagster.host.partitions.mappings import lacks_upstream, upstream_keys
from rivers_dagster.host.steps.model import StepCall
from rivers_dagster.host.steps.selection import chosen_checks
from rivers_dagster.host.triggers.requests import RANGE_TAGS


class _InputSlices(dict[str, AssetSlice]):
    """By input name. As in Dagster, a dep that is not loaded has one too, made of the parts of its key."""

    def __init__(
        self,
        find: Callable[[AssetEdge], AssetSlice],
        inputs: Mapping[str, AssetEdge],
        nodes: Sequence[PortedNode],
    ) -> None:
        super().__init__({name: find(edge) for name, edge in inputs.items()})
        self._find, self._nodes = find, nodes

    def __missing__(self, name: str) -> AssetSlice:
        for edge in (edge for node in self._nodes for edge in node.deps):
            if re.sub("[/.-]", "_", edge.key) == name:
                return self._find(edge)
        raise RiversDagsterError(f"{self._nodes[0].key} has no input or dep named {name!r}.")


class GraphInput(NamedTuple):
    """An asset that a graph reads. As in Dagster, each op that takes it loads it, as that op's type."""

    load: Callable[..., object]


class StepScope:
    def __init__(
        self,
        nodes: Sequence[PortedNode],
        store: ValueStore,
        call: StepCall,
        host: Host,
        body: AssetFunction | None = None,
    ) -> None:
        """Without a `body` it is for a check of the one node."""
        if body and body.config and call.config is not None and not isinstance(call.config, body.config):
            # It comes from another process, and a class that is made at run time is not the same one here.
            call = replace(call, config=launch_model(body.config)(**_set_fields(call.config)))
        self._nodes, self._store, self._call, self._host, self._body = nodes, store, call, host, body
        self._run = host.run(call.run_id)
        self.own = AssetSlice(
            nodes[0].key, nodes[0].partitions, call.partitions if nodes[0].partitions else ()
        )

    @cached_property
    def selected_checks(self) -> list[tuple[str, str]]:
        """Of those whose results the asset's own function gives."""
        keys = {*self._call.keys, *self._call.checked}
        specs = (
            (node.key, spec.name) for node in self._nodes if node.key in keys for spec in node.check_specs
        )
        return [check for check in specs if self.is_chosen(*check)]

    def is_chosen(self, key: str, check: str) -> bool:
        chosen = chosen_checks(self._run.tags)
        return chosen is None or f"{key}:{check}" in chosen

    @contextmanager
    def context(
        self, resource_keys: Iterable[str], inputs: Mapping[str, AssetEdge], attempt: int = 0
    ) -> Iterator[tuple[AssetContext, ResourceScope]]:
        run, call = self._run, self._call
        run_config = self._host.ask(Host.step_config, call.run_id) if run.job_name else run.run_config
        written = run_config.get("ops", {}).get(self._body.op_name, {}).get("config") if self._body else None
        model = self._body and self._body.config
        config = step_config(model, written or {}, call.config) if model else None
        pool = ProjectResources({**self._store.pool.definitions, **call.resources})
        with pool.opening(run.id, self._resource_configs(run_config.get("resources"))) as opening:
            context = AssetContext(
                self._rivers_context(),
                self._nodes,
                self.own,
                _InputSlices(self._slice, inputs, self._nodes),
                RunView(
                    run.id,
                    run.job_name or "__ASSET_JOB",
                    self._run_tags(),
                    run_config,
                    run.tags.get("dagster/parent_run_id"),
                    run.tags.get("dagster/root_run_id"),
                ),
                cast(Host, StepInstance(self._host, call.run_id)),
                ContextResources(opening.by_keys(resource_keys)),
                pool,
                attempt,
                config,
                schema_values(config) if model else written,
                self._nodes[0].op_name,
                call.keys,
                self.selected_checks,
            )
            with context.closing:
                yield context, opening

    def _resource_configs(
        self, written: Mapping[str, Mapping[str, Mapping[str, object]]] | None
    ) -> ResourceConfigs | None:
        """A run config replaces a resource's fields, so it has to take in those that a launch has set."""
        if not written or written.keys().isdisjoint(self._call.resources):
            return written
        launched = self._host.ask(launched_resources, self._call.run_id)
        return {
            key: {"config": {**entry.get("config", {}), **launched[key]}} if launched.get(key) else entry
            for key, entry in written.items()
        }

    def _run_tags(self) -> Mapping[str, str]:
        """Dagster would have a run for each batch of partitions, with tags that name them."""
        keys, own = self._call.partitions, self._run.tags
        if len(keys) > 1 or (keys and RANGE_TAGS[0] in own):
            return {**own, **dict(zip(RANGE_TAGS, (keys[0], keys[-1]), strict=True))}
        return {**own, **partition_tags(keys[0])} if keys else own

    @contextmanager
    def hook_context(self, resource_keys: Iterable[str]) -> Iterator[AssetContext]:
        with self.context(resource_keys, {}) as (context, _):
            if context.op_config is None and self._body and self._nodes[0].siblings:
                context.op_config = {}  # a multi-asset always has a config
            yield context

    def _rivers_context(self) -> rs.AssetExecutionContext[BaseModel | None]:
        """For this batch, in whichever process, and with keys in the place of rivers' names."""
        first, call = self._nodes[0], self._call
        return rs.AssetExecutionContext(
            self._body.name if self._body and first.siblings else first.key,
            tags(first.tags),
            list(first.kinds),
            first.group,
            first.code_version,
            dict(call.asset_metadata) if call.asset_metadata else None,
            self.own.rivers_context,
            bool(first.siblings),
            list(call.keys) if first.siblings else [],
            call.config,
            call.run_id,
        )

    def _slice(self, edge: AssetEdge) -> AssetSlice:
        partitions, own = self._store.node(edge.key).partitions, self.own
        if partitions is None or edge.key in self._call.inputs:
            return AssetSlice(edge.key, partitions)
        lookup = self._host.get_dynamic_partitions
        keys = upstream_keys(own.partitions, own.keys, partitions, edge.dagster_mapping, lookup)
        return AssetSlice(edge.key, partitions, keys)

    def load(
        self,
        edge: AssetEdge,
        reader: str,
        context: AssetContext,
        resources: ResourceScope,
        hint: object,
        **as_op: Any,
    ) -> object:
        """One of the inputs that `context` was made with. An op gives its own `parameter` and `metadata`."""
        own, partitions = self.own, self._store.node(edge.key).partitions
        lookup = self._host.get_dynamic_partitions
        if edge.key in self._call.inputs:
            value = self._call.inputs[edge.key]
        elif lacks_upstream(own.partitions, own.keys, partitions, edge.dagster_mapping, lookup):
            raise RiversDagsterError(
                f"{own.asset} needs partitions that {edge.key} does not have. For time windows, a "
                "TimeWindowPartitionMapping with allow_nonexistent_upstream_partitions=True loads the others."
            )
        else:
            stored = context.inputs[edge.parameter or ""]
            value = self._store.load(replace(edge, **as_op), stored, own, hint, resources, context)
        check_type(value, hint, f"The input {edge.parameter!r} of {reader}")
        return value


def _set_fields(model: BaseModel) -> dict[str, object]:
    """As they were given, with no nested model. An `EnvVar` stays one."""

    def plain(value: object) -> object:
        if isinstance(value, list):
            return list(map(plain, value))
        if isinstance(value, dict):
            return {key: plain(each) for key, each in value.items()}
        return _set_fields(value) if isinstance(value, BaseModel) else value

    fields = type(model).model_fields
    given = {fields[name].alias or name: vars(model)[name] for name in model.model_fields_set & fields.keys()}
    return {name: plain(value) for name, value in (given | (model.model_extra or {})).items()}
