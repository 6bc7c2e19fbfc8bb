"""The multi-asset that `dbt_assets` and the other integrations' decorators build from their specs."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Self, TypeVar

import rivers as rs

from rivers_dagster.compat.definitions.checks import CheckSpec
from rivers_dagster.compat.definitions.declarations import Spec, outputs, step
from rivers_dagster.compat.execution.context import AssetContext
from rivers_dagster.graph.partitions import TimeWindows
from rivers_dagster.host.asset_keys import AssetKey
from rivers_dagster.host.metadata import metadata
from rivers_dagster.host.partitions.definitions import describe

Definition = TypeVar("Definition")
Result = TypeVar("Result")
Decorator = Callable[[Callable[..., Any]], rs.MultiAsset]

_ORIGIN = "rivers-dagster/origin"


@dataclass(frozen=True, repr=False)
class Origin(Generic[Definition]):
    """An output's metadata entry: its integration's definition, and its name in the vendor's tool."""

    definition: Definition
    name: str

    def __repr__(self) -> str:
        return self.name


def multi_asset(
    definition: object,
    specs: Mapping[str, Spec],
    *,
    name: str | None = None,
    group_name: str | None = None,
    partitions_def: rs.PartitionsDefinition | None = None,
    backfill_policy: rs.BackfillStrategy | None = None,
    retry_policy: rs.RetryPolicy | None = None,
    hooks: Iterable[rs.Hook] | None = None,
    required_resource_keys: Collection[str] | None = None,
    op_tags: Mapping[str, Any] | None = None,
    pool: str | None = None,
    check_specs: Sequence[CheckSpec] = (),
) -> Decorator:
    """`specs` has each output by its name in the vendor's tool. A run may select any of them."""
    marked = [
        replace(spec, metadata={**(spec.metadata or {}), _ORIGIN: Origin(definition, own)})
        for own, spec in specs.items()
    ]

    def decorate(function: Callable[..., Any]) -> rs.MultiAsset:
        body = step(
            can_subset=True,
            resources=required_resource_keys,
            op_tags=op_tags,
            pool=pool,
            backfill_policy=backfill_policy,
            check_specs=check_specs,
        )(function)
        vars(body)["integration"] = definition
        return rs.Asset.from_multi(
            body,
            outputs(marked),
            name=name or function.__name__,
            group=group_name,
            partitions_def=partitions_def,
            retry=retry_policy,
            hooks=list(hooks or ()),
        )

    return decorate


def in_one_run_by_default(options: Mapping[str, Any]) -> dict[str, Any]:
    """dagster-dbt and dagster-dlt backfill time windows in one run, unless they are given a policy."""
    partitions = options.get("partitions_def")
    if options.get("backfill_policy") or not (partitions and isinstance(describe(partitions), TimeWindows)):
        return dict(options)
    return {**options, "backfill_policy": rs.BackfillStrategy.single_run()}


@dataclass(frozen=True)
class RunningStep(Generic[Definition]):
    """What a step of such a multi-asset is to build."""

    definition: Definition
    keys: Mapping[str, AssetKey]
    """The key of each output, by its name in the vendor's tool."""
    selected: Mapping[str, AssetKey]


def running_step(context: AssetContext, kind: type[Definition]) -> RunningStep[Definition] | None:
    """None in an op, or in an asset that this integration's decorator did not define."""
    origins = {key: entries.get(_ORIGIN) for key, entries in context.assets_def.metadata_by_key.items()}
    found = {key: one for key, one in origins.items() if one and isinstance(one.definition, kind)}
    if not found:
        return None
    chosen = context.selected_asset_keys
    keys = {one.name: key for key, one in found.items()}
    selected = {name: key for name, key in keys.items() if key in chosen}
    return RunningStep(next(iter(found.values())).definition, keys, selected)


class Results(Iterator[Result]):
    """What a tool reports. Nothing is read from it before the first result is asked for."""

    def __init__(self, results: Iterator[Result]) -> None:
        self._results = results

    def __next__(self) -> Result:
        return next(self._results)

    def __class_getitem__(cls, item: object) -> type[Self]:
        """Ported annotations give a subclass the type argument that Dagster's took."""
        return cls


def with_metadata(
    result: rs.Materialization, entries: Mapping[str, Any] | None, key: str | None = None
) -> rs.Materialization:
    """With further metadata, and for the output `key` if that is given."""
    merged = {**(result.metadata or {}), **metadata(entries)}
    return rs.Materialization(output_name=key or result.output_name, metadata=merged)


def with_default_methods(translator: type[Definition]) -> type[Definition]:
    """Has each `get_tags` and the like call `_default_tags_fn`. A subclass may call or override either."""

    def calling(name: str) -> Callable[..., object]:
        return lambda self, *arguments, **keywords: getattr(self, name)(*arguments, **keywords)

    for name, method in list(vars(translator).items()):
        if name.startswith("get_") and name != "get_asset_spec":
            default = f"_default_{'deps' if 'deps' in name else name.removeprefix('get_')}_fn"
            setattr(translator, default, method)
            setattr(translator, name, calling(default))
    return translator
