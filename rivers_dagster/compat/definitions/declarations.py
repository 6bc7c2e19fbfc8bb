"""What ported code says about an asset, where an argument of `rs.Asset` cannot say it as written."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import WRAPPER_ASSIGNMENTS
from types import FunctionType
from typing import Any, NamedTuple, NoReturn, TypeVar, overload

import rivers as rs

from rivers_dagster.compat.definitions.checks import CheckSpec
from rivers_dagster.compat.execution.type_checks import Schema
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph.partitions import PartitionMapping
from rivers_dagster.host import asset_keys
from rivers_dagster.host.annotations import METADATA_KEY, ByToken
from rivers_dagster.host.assets.builder import tags as tags
from rivers_dagster.host.automation.conditions import defer
from rivers_dagster.host.metadata import static_metadata

Function = TypeVar("Function", bound=Callable[..., object])

RESOURCES = "rivers-dagster/resources"
"""In the metadata that `asset_options` gives, which is its only way to the step."""

_RENAMED = {
    "group_name": "group",
    "retry_policy": "retry",
    "backfill_policy": "backfill_strategy",
}


class Nothing:
    """The type of an input or output that carries no value, and only orders the steps."""


@dataclass(frozen=True)
class Dep:
    """A dependency with a partition mapping."""

    asset: object
    _: KW_ONLY
    partition_mapping: PartitionMapping | None = None

    @property
    def asset_key(self) -> asset_keys.AssetKey:
        return asset_keys.key(self.asset)


@dataclass(frozen=True)
class In:
    """Which asset a parameter is loaded from, and how."""

    key: Any = None
    metadata: Mapping[str, object] | None = None
    key_prefix: str | Sequence[str] | None = None
    input_manager_key: str | None = None
    partition_mapping: PartitionMapping | None = None
    loads: bool = True
    """False if the asset only comes first."""
    dagster_type: object = None
    """Takes the place of the parameter's annotation."""


@dataclass(frozen=True, eq=False)
class Spec:
    """An asset without a function: an external one, or one output of a multi-asset."""

    key: Any = None
    _: KW_ONLY
    key_prefix: str | Sequence[str] | None = None
    deps: Iterable[object] | None = None
    description: str | None = None
    metadata: Mapping[str, object] | None = None
    group_name: str | None = None
    code_version: str | None = None
    automation_condition: Any = None
    owners: Sequence[str] | None = None
    tags: Mapping[str, str] | None = None
    kinds: Collection[str] | None = None
    partitions_def: rs.PartitionsDefinition | None = None
    io_manager_key: str | None = None
    freshness_policy: str | None = None
    skippable: bool = False
    is_required: bool = True
    dagster_type: object = None
    is_source: bool = False
    """It was a `SourceAsset`, which `load_assets` collects without being asked."""
    output_name: str | None = None
    """The name by which the function yields this output, if that is not its key."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "deps", list(self.deps or ()))
        if self.key is not None:
            object.__setattr__(self, "key", asset_keys.key(self.key))

    def with_io_manager_key(self, io_manager_key: str) -> "Spec":
        return replace(self, io_manager_key=io_manager_key)

    def replace_attributes(self, **attributes: Any) -> "Spec":
        return replace(self, **attributes)

    def merge_attributes(self, **more: Any) -> "Spec":
        """Add to its `deps`, `metadata`, `owners`, `tags` or `kinds`."""
        for name, added in more.items():
            own = getattr(self, name)
            more[name] = {**(own or {}), **added} if isinstance(added, Mapping) else [*(own or ()), *added]
        return replace(self, **{**more, "kinds": set(more.get("kinds", self.kinds) or ())})


SPECS: ByToken[Spec] = ByToken()
MAPPINGS: ByToken[PartitionMapping] = ByToken()
RESOURCE_KEYS: ByToken[Collection[str]] = ByToken()


def deps(things: Iterable[object] | None) -> list[rs.DepDef]:
    """Lineage on assets, specs and keys, whichever engine defines them."""
    found = []
    for thing in things or ():
        mapping = None
        if isinstance(thing, Dep) and thing.partition_mapping:
            mapping = rs.PartitionMapping.specific_partitions([MAPPINGS.token(thing.partition_mapping)])
        if isinstance(thing, rs.DepDef):
            found.append(thing)
        else:
            found += [rs.AssetDef.dep(key, mapping) for key in asset_keys.keys(thing)]
    return found


def outputs(specs: Iterable[Spec] | Mapping[str, Spec]) -> list[rs.AssetDef]:
    """The `output_defs` of a multi-asset, from its specs or from its outputs by name."""
    if isinstance(specs, Mapping):
        specs = [
            replace(spec, key=spec.key or asset_keys.key(name, spec.key_prefix), output_name=name)
            for name, spec in specs.items()
        ]
    return [rs.AssetDef(spec.key, metadata={METADATA_KEY: SPECS.token(spec)}) for spec in specs]


class ManagerKey(rs.BaseIOHandler):
    """Stands for an IO manager until assembly. A plain key would do for rivers, but cannot be read back."""

    rivers_dagster_key: str

    def handle_output(self, context: rs.OutputContext, obj: object) -> None:
        self._refuse()

    def load_input(self, context: rs.InputContext) -> object:
        self._refuse()

    def _refuse(self) -> NoReturn:
        raise RiversDagsterError(
            f"Only `compat.repository` can find the IO manager {self.rivers_dagster_key!r}."
        )


def io_manager(key: str | None) -> ManagerKey | None:
    """The `io_handler` for the IO manager that has this resource key."""
    return ManagerKey(rivers_dagster_key=key) if key else None


def kinds(names: Iterable[str] | None, compute_kind: str | None = None) -> list[str]:
    return sorted({*(names or ()), *filter(None, [compute_kind])})


def asset_options(function_name: str, /, **options: Any) -> dict[str, Any]:
    """The keywords of `rs.Asset` for those of Dagster's `asset`, where the source gives them by `**`."""
    notes = {
        name: options.pop(name, None) for name in ("description", "owners", "op_tags", "freshness_policy")
    }
    resources = options.pop("required_resource_keys", None)
    step_entry = {RESOURCES: RESOURCE_KEYS.token(resources)} if resources else {}
    name = options.pop("key", None) or options.get("name") or function_name
    options |= {
        "name": asset_keys.key(name, options.pop("key_prefix", None)),
        "tags": tags(options.get("tags")),
        "kinds": kinds(options.get("kinds"), options.pop("compute_kind", None)),
        "metadata": static_metadata(options.get("metadata"), **notes) | step_entry,
        "io_handler": io_manager(options.pop("io_manager_key", None)),
        "deps": deps(options.get("deps")),
        "automation_condition": defer(options.get("automation_condition")),
    }
    return {_RENAMED.get(name, name): value for name, value in options.items()}


class GraphOutput(NamedTuple):
    """What an asset takes from the op output that its graph ends in."""

    io_manager_key: str | None
    metadata: Mapping[str, object]
    hint: object
    code_version: str | None


@dataclass(frozen=True)
class StepOptions:
    ins: Mapping[str, In] = field(default_factory=dict)
    resources: Collection[str] = ()
    config_schema: Mapping[str, object] | None = None
    schema: Schema | None = None
    """A pandera schema or model, which the value must satisfy."""
    value_type: object = None
    """Takes the place of the function's return annotation."""
    required: bool = True
    deps: Iterable[object] = ()
    internal_deps: Mapping[str, Iterable[object]] | None = None
    is_job: bool = False
    runs_checks: bool = False
    """It runs the checks that its job selects without their assets."""
    observes: bool = False
    is_graph: bool = False
    """The function gives None where its value was skipped."""
    graph_outputs: Mapping[str, GraphOutput] = field(default_factory=dict)
    """By name or by position."""
    can_subset: bool = False
    pool: str | None = None
    op_pools: Collection[str] = ()
    """Those of a graph's ops."""
    description: str | None = None
    op_tags: Mapping[str, object] | None = None
    check_specs: Sequence[CheckSpec] = ()
    backfill_policy: rs.BackfillStrategy | None = None
    """For a multi-asset, which has none in rivers."""


@overload
def step(function: Function, /) -> Function: ...
@overload
def step(**options: Any) -> Callable[[Function], Function]: ...
def step(function: Any = None, /, **options: Any) -> Any:
    """Mark a function that needs `compat.repository` to call it, and give it the `StepOptions`."""

    def mark(function: Any) -> Any:
        given = {name: one for name, one in options.items() if one is not None}
        marked = _copy(function)
        marked.step_options = replace(getattr(function, "step_options", StepOptions()), **given)
        return marked

    return mark(function) if function else mark


def observation(function: Function) -> Function:
    """Marks the function of a source asset. It returns a data version, or an `rs.Observation`."""
    return step(observes=True)(function)


def _copy(function: Any) -> Any:
    """One function may serve several assets, each with options of its own."""
    if not isinstance(function, FunctionType):
        return function
    parts = function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    copy = FunctionType(*parts)
    for name in (*WRAPPER_ASSIGNMENTS, "__kwdefaults__"):
        setattr(copy, name, getattr(function, name))
    vars(copy).update(vars(function))
    return copy
