"""How a YAML file describes assets: specs, checks, partitions, ops, and a `translation`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import rivers as rs
from pydantic import BaseModel

from rivers_dagster.compat.definitions.checks import CheckSpec
from rivers_dagster.compat.definitions.declarations import Dep, Spec
from rivers_dagster.compat.integrations.components.fields import Model, Resolvable, Resolver, resolve_fields
from rivers_dagster.compat.integrations.components.templates import ResolutionContext
from rivers_dagster.compat.partitions import constructors
from rivers_dagster.host.asset_keys import AssetKey, key

MERGED = ("metadata", "tags")
"""These are added to what an asset has. Any other attribute takes the place of the asset's own."""


class _Partitions(Model):
    type: Literal["hourly", "daily", "weekly", "time_window", "static"] | None = None
    start_date: str | None = None
    end_date: str | None = None
    timezone: str | None = None
    minute_offset: int = 0
    hour_offset: int = 0
    day_offset: int = 0
    fmt: str | None = None
    cron_schedule: str | None = None
    partition_keys: Sequence[str] | None = None


def _partitions(context: ResolutionContext, model: _Partitions | None) -> rs.PartitionsDefinition | None:
    if model is None:
        return None
    given = model.model_dump(exclude_unset=True, exclude={"type"})
    if "partition_keys" in given:
        return constructors.static_partitions(**given)
    if "cron_schedule" in given:
        return constructors.time_window_partitions(
            given.pop("start_date"), end=given.pop("end_date", None), **given
        )
    # Without a type, Dagster takes the shortest period that has all of the keys.
    implied = "weekly" if "day_offset" in given else "daily" if "hour_offset" in given else "hourly"
    definition: rs.PartitionsDefinition = getattr(constructors, f"{model.type or implied}_partitions")(
        **given
    )
    return definition


class _Backfills(Model):
    type: Literal["single_run", "multi_run"] | None = None
    max_partitions_per_run: int | None = None


def _backfills(context: ResolutionContext, model: _Backfills | None) -> rs.BackfillStrategy | None:
    """rivers has no runs of several partitions but the single one, so `migrate` takes no limit above 1."""
    if model is None:
        return None
    is_each = model.type == "multi_run" or model.max_partitions_per_run
    return rs.BackfillStrategy.multi_run() if is_each else rs.BackfillStrategy.single_run()


def _key(context: ResolutionContext, written: str) -> AssetKey:
    return key(context.resolve_value(written))


def _tags(context: ResolutionContext, written: dict[str, object]) -> dict[str, str]:
    return {name: str(value) for name, value in context.resolve_value(written).items()}


ResolvedAssetKey = Annotated[AssetKey, Resolver(_key, model_field_type=str)]
ResolvedPartitions = Annotated[
    rs.PartitionsDefinition | None, Resolver(_partitions, model_field_type=_Partitions | None)
]
ResolvedBackfills = Annotated[
    rs.BackfillStrategy | None, Resolver(_backfills, model_field_type=_Backfills | None)
]


class OpSpec(Model, Resolvable):
    name: str | None = None
    tags: dict[str, object] | None = None
    description: str | None = None
    pool: str | None = None
    backfill_policy: ResolvedBackfills = None


@dataclass(kw_only=True)
class Attributes(Resolvable):
    deps: Sequence[ResolvedAssetKey] | None = None
    description: str | None = None
    metadata: dict[str, object] | None = None
    group_name: str | None = None
    skippable: bool | None = None
    code_version: str | None = None
    owners: Sequence[str] | None = None
    tags: Annotated[Mapping[str, str] | None, Resolver(_tags, model_field_type=dict[str, object])] = None
    kinds: Sequence[str] = ()
    automation_condition: str | None = None
    partitions_def: ResolvedPartitions = None
    freshness_policy: str | None = None


@dataclass(kw_only=True)
class _SpecAttributes(Attributes):
    key: ResolvedAssetKey


@dataclass(kw_only=True)
class _Translation(Attributes):
    key: ResolvedAssetKey | None = None
    key_prefix: str | Sequence[str] | None = None


@dataclass
class _CheckAttributes(Resolvable):
    name: str
    asset: ResolvedAssetKey
    description: str | None = None
    blocking: bool = False
    metadata: dict[str, object] | None = None


def _made_by(make: Callable[..., object], fields: type[Resolvable]) -> Resolver:
    return Resolver(
        lambda context, model: make(**resolve_fields(model, fields, context)), model_field_type=fields.model()
    )


def _spec(**given: Any) -> Spec:
    """With Dagster's defaults, as the project's code may read it."""
    deps, kinds = map(Dep, given.pop("deps", None) or ()), set(given.pop("kinds", ()))
    return Spec(**{"metadata": {}, "tags": {}, "owners": [], **given}, deps=deps, kinds=kinds)


ResolvedAssetSpec = Annotated[Spec, _made_by(_spec, _SpecAttributes)]
ResolvedAssetCheckSpec = Annotated[CheckSpec, _made_by(CheckSpec, _CheckAttributes)]
ResolvedAssetAttributes = Annotated[Mapping[str, object], _made_by(dict, Attributes)]


@dataclass(frozen=True)
class Translation:
    """A component's `translation`: attributes for each of its assets, or one template that gives a spec."""

    context: ResolutionContext
    written: BaseModel | str

    def __call__(self, spec: Spec, **variables: object) -> Spec:
        context = self.context.with_scope(spec=spec, **variables)
        written = context.resolve_value(self.written)
        if isinstance(written, Spec):
            return written
        given = resolve_fields(_Translation.model().model_validate(written), _Translation, context)
        given["key"] = key(given.get("key") or spec.key, given.pop("key_prefix", None))
        if "code_version" in given:
            given["code_version"] = str(given["code_version"])
        added = {name: given.pop(name) or {} for name in MERGED if name in given}
        return spec.replace_attributes(**given).merge_attributes(**added)


ResolvedTranslation = (
    Annotated[
        Translation, Resolver(Translation, model_field_type=_Translation.model(), inject_before_resolve=False)
    ]
    | None
)
