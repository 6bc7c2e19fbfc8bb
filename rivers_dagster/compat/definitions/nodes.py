"""The facts about each ported asset, read back from what the source declared."""

import inspect
import typing
from collections import abc
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

import rivers as rs
from pydantic import BaseModel

from rivers_dagster.compat.definitions.checks import Check, CheckSpec
from rivers_dagster.compat.definitions.declarations import (
    MAPPINGS,
    RESOURCE_KEYS,
    RESOURCES,
    SPECS,
    In,
    ManagerKey,
    Nothing,
    Spec,
    StepOptions,
    deps,
)
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph.partitions import PartitionMapping
from rivers_dagster.host import asset_keys
from rivers_dagster.host.annotations import METADATA_KEY
from rivers_dagster.host.assets.nodes import AssetEdge, AssetNode
from rivers_dagster.host.automation.conditions import deferred
from rivers_dagster.host.config import Config, schema_model
from rivers_dagster.host.metadata import without_notes, written_metadata
from rivers_dagster.host.partitions.definitions import describe
from rivers_dagster.rivers_internals.assets import function_of as function_of
from rivers_dagster.rivers_internals.assets import handler_of

DEFAULT_MANAGER = "io_manager"
CONTEXT_NAMES = ("context", "_context", "context_", "_")
_NOT_THE_VALUE = (rs.Output, abc.Iterable, abc.Iterator, abc.Generator, abc.AsyncIterator, abc.AsyncGenerator)


@dataclass(frozen=True)
class PortedNode(AssetNode):
    """With what executing a ported asset needs."""

    io: str | rs.BaseIOHandler | None = None
    """An IO manager's resource key, a rivers handler, or None for the default."""
    output_name: str = "result"
    hint: object = Any
    """The type of its value, which is None if it has none."""
    io_metadata: Mapping[str, object] = field(default_factory=dict)
    """Without the description and owners."""
    is_spec: bool = False
    """It was declared by a spec, so a function that returns None gives it no value."""
    check_specs: Sequence[CheckSpec] = ()
    """The checks whose results its own function gives."""
    checks: Sequence[Check] = ()
    docstring: str | None = None
    is_observed: bool = False
    added_hooks: Sequence[Any] = ()
    """The `PortedHook`s from `with_hooks`."""

    @property
    def manager(self) -> str | None:
        """The resource key of its IO manager or handler. None if it has a handler of its own."""
        return None if isinstance(self.io, rs.BaseIOHandler) else self.io or DEFAULT_MANAGER

    @property
    def checks_apart(self) -> Collection[str]:
        return set(self.check_names).difference(spec.name for spec in self.check_specs)

    @classmethod
    def of(cls, node: AssetNode) -> "PortedNode":
        """For an asset that is still Dagster's."""
        return cls(**vars(node), io_metadata=node.metadata)


@dataclass(frozen=True)
class AssetFunction:
    """An asset's function, and what each of its parameters is given."""

    function: Callable[..., object]
    name: str
    hints: Mapping[str, object]
    options: StepOptions
    context: str | None
    resources: tuple[str, ...]
    config: type[BaseModel] | None

    @property
    def op_name(self) -> str:
        return asset_keys.AssetKey(self.name).to_python_identifier()


@dataclass(frozen=True)
class PortedAsset:
    """One definition: a spec, or an asset with all of its outputs."""

    source: Any
    nodes: tuple[PortedNode, ...]
    body: AssetFunction | None = None
    retry: rs.RetryPolicy | None = None

    @property
    def inputs(self) -> dict[str, AssetEdge]:
        return {edge.parameter: edge for node in self.nodes for edge in node.deps if edge.parameter}

    @property
    def rivers_condition(self) -> rs.AutomationCondition | None:
        """A condition that the source gives in rivers' own terms."""
        written: rs.AutomationCondition | None = self.source.automation_condition
        return None if deferred(written) else written

    def renamed(self, names: Mapping[str, str], own: bool = True) -> "PortedAsset":
        """With other keys for its deps and, if `own`, for itself."""

        def rename(node: PortedNode) -> PortedNode:
            edges = tuple(replace(edge, key=names.get(edge.key, edge.key)) for edge in node.deps)
            if not own:
                return replace(node, deps=edges)
            return replace(node, key=names.get(node.key, node.key), deps=edges, siblings=siblings)

        siblings = frozenset(names.get(key, key) for node in self.nodes[:1] for key in node.siblings)
        return replace(self, nodes=tuple(map(rename, self.nodes)))


def read(asset: object, resources: Collection[str]) -> PortedAsset:
    if isinstance(asset, Spec):
        name = asset.key.path[-1]
        return PortedAsset(asset, (replace(_from_spec(asset), external=True, output_name=name),))
    if not isinstance(asset, rs.Asset):
        raise RiversDagsterError(f"Expected an asset, but `assets` holds {asset!r}.")
    if asset.is_external or asset.is_graph:
        return PortedAsset(asset, (replace(_from_rivers(asset), external=asset.is_external),))
    body, inputs = _read_body(asset, resources)
    retry = asset.retry if isinstance(asset.retry, rs.RetryPolicy) else None
    if isinstance(asset, rs.MultiAsset):
        outputs = tuple(replace(one, op_name=body.op_name) for one in _read_outputs(asset, body, inputs))
        return PortedAsset(asset, _with_specs(_as_graph_ends(outputs, body), body), body, retry)
    node = replace(
        _from_rivers(asset),
        deps=_joined(inputs, _edges(asset.deps)),
        required=body.options.required,
        external=body.options.is_job,
        is_observed=body.options.observes,
        op_name=body.op_name,
        docstring=inspect.getdoc(body.function),
        hint=_or_none(body.options.value_type)
        if body.options.value_type
        else value_hint(body.hints.get("return", Any)),
    )
    return PortedAsset(asset, _with_specs(_as_graph_ends([node], body), body), body, retry)


def _as_graph_ends(nodes: Sequence[PortedNode], body: AssetFunction) -> Sequence[PortedNode]:
    """In Dagster the last op stores a graph's asset, so an `AssetOut` cannot choose the IO manager."""
    if not (ends := body.options.graph_outputs):
        return nodes

    def with_end(position: int, node: PortedNode) -> PortedNode:
        if (end := ends.get(node.output_name) or ends.get(str(position))) is None:
            return node
        return replace(
            node,
            io=end.io_manager_key or (None if node.siblings and isinstance(node.io, str) else node.io),
            metadata={**end.metadata, **node.metadata},
            io_metadata={**end.metadata, **node.io_metadata},
            hint=_or_none(end.hint),
            code_version=node.code_version or end.code_version,
        )

    return [with_end(*each) for each in enumerate(nodes)]


def _with_specs(nodes: Sequence[PortedNode], body: AssetFunction) -> tuple[PortedNode, ...]:
    specs: dict[str, list[CheckSpec]] = {node.key: [] for node in nodes}
    for spec in body.options.check_specs:
        if spec.asset_key not in specs:
            raise RiversDagsterError(
                f"{body.name} declares the check {spec.name} of {spec.asset_key}, which is not its asset."
            )
        specs[spec.asset_key].append(spec)
    return tuple(
        replace(node, check_specs=own, check_names=tuple(spec.name for spec in own))
        if (own := specs[node.key])
        else node
        for node in nodes
    )


def value_hint(returned: object) -> object:
    if returned in (None, type(None), rs.Materialization, Nothing):
        return None
    return Any if (typing.get_origin(returned) or returned) in _NOT_THE_VALUE else returned


def _or_none(hint: object) -> object:
    return None if hint is Nothing else hint


def _output_hints(returned: object, count: int) -> list[object]:
    """A multi-asset's annotation is a tuple with a type for each output."""
    parts = typing.get_args(returned) if typing.get_origin(returned) is tuple else ()
    is_each = count > 1 and len(parts) == count and ... not in parts
    return list(map(value_hint, parts)) if is_each else [Any] * count


def _read_body(asset: rs.Asset, resources: Collection[str]) -> tuple[AssetFunction, list[AssetEdge]]:
    function = function_of(asset)
    options = getattr(function, "step_options", StepOptions())
    if keys := RESOURCE_KEYS.get((asset.metadata or {}).get(RESOURCES)):
        options = replace(options, resources=keys)
    hints = hints_of(function) | {
        name: one.dagster_type for name, one in options.ins.items() if one.dagster_type
    }
    parameters = inspect.signature(function).parameters.values()
    names = [one.name for one in parameters if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]
    context = names.pop(0) if names and names[0] in CONTEXT_NAMES else None
    config = schema_model(options.config_schema) if options.config_schema else None
    if context and (arguments := typing.get_args(hints.get(context))):
        config = arguments[0][0] if isinstance(arguments[0], tuple) else arguments[0]
    if "config" in names and is_step_config(hints.get("config")):
        config = hints["config"]
        names.remove("config")
    used = tuple(name for name in names if name in resources and name not in options.ins)
    inputs = []
    for name in dict.fromkeys([*names, *options.ins]):
        if name not in used:
            inputs.append(input_edge(name, options.ins.get(name, In())))
    return AssetFunction(function, asset.name, hints, options, context, used, config), inputs


def is_step_config(hint: object) -> bool:
    """For the parameter `config`, which may also be the key of a resource."""
    return isinstance(hint, type) and issubclass(hint, Config) and not issubclass(hint, rs.Resource)


def input_edge(name: str, given: In) -> AssetEdge:
    key, parameter = asset_keys.key(given.key or name, given.key_prefix), name if given.loads else None
    return AssetEdge(key, given.partition_mapping, parameter, given.metadata, given.input_manager_key)


def hints_of(function: Callable[..., object]) -> dict[str, Any]:
    """Postponed annotations are resolved one by one, as some may name what only a type checker imports."""
    namespace = getattr(inspect.unwrap(function), "__globals__", {})
    hints: dict[str, Any] = {}
    for name, hint in getattr(function, "__annotations__", {}).items():
        try:
            holder = type("Holder", (), {"__annotations__": {name: hint}})
            hints |= typing.get_type_hints(holder, namespace, {})
        except NameError:
            continue
    return hints


def _read_outputs(
    asset: rs.MultiAsset, body: AssetFunction, inputs: list[AssetEdge]
) -> tuple[PortedNode, ...]:
    shared, options = _from_rivers(asset), body.options
    edges = _joined(inputs, _edges(deps(options.deps)))
    notes = {"description": options.description, "op_tags": options.op_tags}
    nodes, siblings = [], frozenset(() if options.observes else asset_keys.keys(asset))
    hints = _output_hints(body.hints.get("return"), len(asset.output_defs))
    for output, hint in zip(asset.output_defs, hints, strict=True):
        spec = SPECS.get((output.metadata or {}).get(METADATA_KEY))
        hint = spec.dagster_type if isinstance(spec, Spec) and spec.dagster_type else hint
        node = _from_spec(spec) if isinstance(spec, Spec) else _from_rivers(output)
        name = (spec.output_name or spec.key.to_python_identifier()) if isinstance(spec, Spec) else node.key
        own, is_spec = edges, isinstance(spec, Spec) and not spec.output_name
        if is_spec:
            own = _only(inputs, node.deps) if node.deps or not edges[len(inputs) :] else edges
        elif options.internal_deps:
            own = _only(edges, _edges(deps(options.internal_deps.get(name))))
        merged = replace(
            node,
            deps=own,
            partitions=node.partitions or shared.partitions,
            # rivers moves a multi-asset's labels to its outputs.
            group=node.group or output.group,
            kinds=sorted({*node.kinds, *output.kinds}),
            io=node.io or shared.io,
            metadata={**{name: note for name, note in notes.items() if note}, **node.metadata},
            code_version=node.code_version or output.code_version,
            siblings=siblings,
            can_subset=options.can_subset,
            output_name=name,
            hint=output.type_hint if hint is Any and output.type_hint else _or_none(hint),
            is_spec=is_spec,
            is_observed=options.observes,
            required=node.required and not (is_spec and options.can_subset),
        )
        nodes.append(merged)
    placed = {edge.key for node in nodes for edge in node.deps}
    unplaced = [edge for edge in inputs if edge.key not in placed]
    return tuple(replace(node, deps=_joined(unplaced, node.deps)) for node in nodes)


def _from_rivers(asset: Any) -> PortedNode:
    shown = {name: text for name, text in (asset.metadata or {}).items() if name != RESOURCES}
    metadata = written_metadata(shown)
    handler = handler_of(asset)
    condition = deferred(getattr(asset, "automation_condition", None))
    return PortedNode(
        asset.name,
        partitions=describe(asset.partitions_def) if asset.partitions_def else None,
        condition=condition.tree if condition else None,
        group=asset.group,
        tags={name: value for name, _, value in (tag.partition("=") for tag in asset.tags or ())},
        kinds=asset.kinds,
        owners=metadata.get("owners", ()) if isinstance(metadata.get("owners"), list) else (),
        metadata=metadata,
        io_metadata=without_notes(metadata),
        code_version=asset.code_version,
        io=handler.rivers_dagster_key if isinstance(handler, ManagerKey) else handler,
    )


def _from_spec(spec: Spec) -> PortedNode:
    notes = {
        "description": spec.description,
        "owners": spec.owners,
        "freshness_policy": spec.freshness_policy,
    }
    metadata = {**(spec.metadata or {}), **{name: note for name, note in notes.items() if note}}
    return PortedNode(
        spec.key,
        _edges(deps(spec.deps)),
        describe(spec.partitions_def) if spec.partitions_def else None,
        spec.automation_condition.tree if spec.automation_condition else None,
        spec.group_name,
        spec.tags or {},
        sorted(spec.kinds or ()),
        spec.owners or (),
        metadata,
        spec.code_version,
        io=spec.io_manager_key or cast("str | None", metadata.get("dagster/io_manager_key")),
        io_metadata=spec.metadata or {},
        required=spec.is_required and not spec.skippable,
    )


def _edges(written: Iterable[rs.DepDef] | None) -> tuple[AssetEdge, ...]:
    def mapping(dep: rs.DepDef) -> PartitionMapping | rs.PartitionMapping | None:
        token = getattr(dep.partition_mapping, "partition_keys", [None])[0]
        return MAPPINGS.get(token) or dep.partition_mapping

    return tuple(AssetEdge(dep.name, mapping(dep)) for dep in written or ())


def _joined(inputs: Iterable[AssetEdge], lineage: Iterable[AssetEdge]) -> tuple[AssetEdge, ...]:
    """One edge for each key. An input takes the mapping of a dep on the same asset."""
    edges = {edge.key: edge for edge in inputs}
    for edge in lineage:
        known = edges.setdefault(edge.key, edge)
        edges[edge.key] = replace(known, mapping=known.mapping or edge.mapping)
    return tuple(edges.values())


def _only(known: Iterable[AssetEdge], wanted: Collection[AssetEdge]) -> tuple[AssetEdge, ...]:
    keys = {edge.key for edge in wanted}
    return _joined([edge for edge in known if edge.key in keys], wanted)
