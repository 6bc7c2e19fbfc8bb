"""`rivers.integrations.dlt`, with the asset keys and arguments of a project that used dagster-dlt."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any, Self

import rivers as rs
from dlt import Pipeline
from dlt.extract import DltResource, DltSource
from rivers.integrations.dlt import DltSourceAssets

from rivers_dagster.compat.definitions.declarations import Dep, Spec
from rivers_dagster.compat.execution.context import AssetContext
from rivers_dagster.compat.integrations.base import Integration
from rivers_dagster.compat.integrations.multi_assets import (
    Decorator,
    Results,
    in_one_run_by_default,
    multi_asset,
    running_step,
    with_default_methods,
    with_metadata,
)
from rivers_dagster.conditions import DagsterCondition
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.asset_keys import AssetKey

DltEventType = rs.Materialization


@dataclass(frozen=True)
class DltResourceTranslatorData:
    resource: DltResource
    pipeline: Pipeline | None

    @property
    def destination(self) -> Any:
        return self.pipeline.destination if self.pipeline else None


@with_default_methods
@dataclass
class DagsterDltTranslator:
    def get_asset_spec(self, data: DltResourceTranslatorData) -> Spec:
        resource = data.resource
        return Spec(
            self.get_asset_key(resource),
            deps=[
                one if isinstance(one, Dep) else Dep(one) for one in self.get_deps_asset_keys(resource) or ()
            ],
            description=self.get_description(resource),
            metadata=self.get_metadata(resource),
            group_name=self.get_group_name(resource),
            automation_condition=self.get_automation_condition(resource),
            owners=self.get_owners(resource),
            tags=self.get_tags(resource),
            kinds=self.get_kinds(resource, data.destination),
        )

    def get_asset_key(self, resource: DltResource) -> AssetKey:
        return AssetKey(f"dlt_{resource.source_name}_{resource.name}")

    def get_deps_asset_keys(self, resource: DltResource) -> Iterable[AssetKey]:
        """An external asset for the resource, or for the one that a transformer reads."""
        pipe = resource._pipe
        while pipe.has_parent:
            pipe = pipe.parent
        return [AssetKey(f"{resource.source_name}_{pipe.name if resource.is_transformer else resource.name}")]

    def get_description(self, resource: DltResource) -> str | None:
        first, *others = resource._pipe.steps
        return first.__doc__ if callable(first) and not others else None

    def get_metadata(self, resource: DltResource) -> Mapping[str, Any]:
        return {"dagster/table_name": resource.name if callable(resource.table_name) else resource.table_name}

    def get_kinds(self, resource: DltResource, destination: Any) -> set[str]:
        return {"dlt", destination.destination_name} if destination else {"dlt"}

    def get_tags(self, resource: DltResource) -> Mapping[str, str]:
        return {}

    def get_group_name(self, resource: DltResource) -> str | None:
        return None

    def get_owners(self, resource: DltResource) -> Sequence[str] | None:
        return None

    def get_automation_condition(self, resource: DltResource) -> DagsterCondition | None:
        return None

    def get_auto_materialize_policy(self, resource: DltResource) -> None:
        """Dagster never calls this, whatever a subclass returns."""


@dataclass(frozen=True)
class _Load:
    source: DltSource
    pipeline: Pipeline
    translator: DagsterDltTranslator

    def specs(self) -> dict[str, Spec]:
        return {
            name: self.translator.get_asset_spec(DltResourceTranslatorData(resource, self.pipeline))
            for name, resource in self.source.selected_resources.items()
        }


def dlt_assets(
    *,
    dlt_source: DltSource,
    dlt_pipeline: Pipeline,
    dagster_dlt_translator: DagsterDltTranslator | None = None,
    **options: Any,
) -> Decorator:
    """A multi-asset of the source's selected resources."""
    load = _Load(dlt_source, dlt_pipeline, dagster_dlt_translator or DagsterDltTranslator())
    return multi_asset(load, load.specs(), **in_one_run_by_default(options))


class DagsterDltResource(Integration):
    def run(
        self,
        context: AssetContext,
        dlt_source: DltSource | None = None,
        dlt_pipeline: Pipeline | None = None,
        dagster_dlt_translator: DagsterDltTranslator | None = None,
        **kwargs: Any,
    ) -> "DltEventIterator":
        """Load the resources that the run selected. Other keywords go to the pipeline's `run`."""
        step = running_step(context, _Load)
        own = step.definition if step else None
        source, pipeline = dlt_source or (own and own.source), dlt_pipeline or (own and own.pipeline)
        if source is None or pipeline is None:
            raise RiversDagsterError("Outside `@dlt_assets`, give `run` a dlt_source and a dlt_pipeline.")
        load = _Load(
            source, pipeline, dagster_dlt_translator or (own.translator if own else DagsterDltTranslator())
        )
        keys = {name: spec.key for name, spec in load.specs().items()}
        if step:
            keys = {
                name: step.selected.get(name, key) for name, key in keys.items()
            }  # a loader may prefix them
        if context.selected_asset_keys != context.assets_def.keys:
            keys = {name: key for name, key in keys.items() if key in context.selected_asset_keys}
        return DltEventIterator(context, load, keys, kwargs)


class DltEventIterator(Results[rs.Materialization]):
    def __init__(
        self, context: AssetContext, load: _Load, keys: Mapping[str, str], options: Mapping[str, Any]
    ):
        self._context, self._load, self._keys = context, load, keys
        self._counts_rows = False
        super().__init__(self._run(options))

    def fetch_row_count(self) -> Self:
        self._counts_rows = True
        return self

    def _run(self, options: Mapping[str, Any]) -> Iterator[rs.Materialization]:
        pipeline = self._load.pipeline
        if pipeline.config.restore_from_destination:  # the destination's state counts, not this machine's
            pipeline.drop()
        assets = DltSourceAssets(self._load.source, lambda resource: rs.AssetDef(resource.name))
        selection: Any = SimpleNamespace(output_selection=list(self._keys), log=self._context.log)
        for result in list(assets.load(selection, _WithRunOptions(pipeline, options))):
            name, loaded = result.output_name or "", (result.metadata or {})["dlt/rows_loaded"]
            entries = {"rows_loaded": loaded, "dataset_name": pipeline.dataset_name}
            if self._counts_rows:
                is_partitioned = self._context.has_partition_key
                entries |= (
                    {"dagster/partition_row_count": loaded} if is_partitioned else self._row_count(name)
                )
            yield with_metadata(result, entries, self._keys[name])

    def _row_count(self, resource: str) -> dict[str, Any]:
        try:
            pipeline, table = self._load.pipeline, self._load.source.resources[resource].table_name
            table = pipeline.default_schema.naming.normalize_table_identifier(table)
            with pipeline.sql_client() as client:
                [(count,)] = client.execute_sql(
                    f"select count(*) from {client.make_qualified_table_name(table)}"
                )
        except Exception:  # the load is done, whatever the destination says now
            self._context.log.exception("The rows of %s could not be counted.", resource)
            return {}
        return {"dagster/row_count": count}


class _WithRunOptions:
    """A pipeline whose `run` has further keywords, as rivers' `load` passes on none."""

    def __init__(self, pipeline: Pipeline, options: Mapping[str, Any]) -> None:
        self._pipeline, self.run = pipeline, partial(pipeline.run, **options)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._pipeline)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._pipeline, name)
