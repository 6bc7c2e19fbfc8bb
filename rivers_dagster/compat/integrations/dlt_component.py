"""The component that makes a multi-asset of each of its dlt loads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Annotated

import rivers as rs
from dlt import Pipeline
from dlt.extract import DltSource

from rivers_dagster.compat.definitions.bundle import Bundle
from rivers_dagster.compat.definitions.declarations import Spec
from rivers_dagster.compat.execution.context import AssetContext
from rivers_dagster.compat.integrations.components import (
    Component,
    ComponentLoadContext,
    ResolutionContext,
    Resolvable,
    Resolver,
)
from rivers_dagster.compat.integrations.components.asset_attributes import (
    ResolvedBackfills,
    ResolvedPartitions,
    ResolvedTranslation,
)
from rivers_dagster.compat.integrations.dlt import (
    DagsterDltResource,
    DagsterDltTranslator,
    DltResourceTranslatorData,
    dlt_assets,
)
from rivers_dagster.host.asset_keys import AssetKey


def _imported(context: ResolutionContext, dotted: str) -> object:
    module, _, name = context.absolute_name(dotted).rpartition(".")
    return getattr(import_module(module), name)


@dataclass
class DltLoadSpecModel(Resolvable):
    pipeline: Annotated[Pipeline, Resolver(_imported, model_field_type=str)]
    source: Annotated[DltSource, Resolver(_imported, model_field_type=str)]
    translation: ResolvedTranslation = None
    partitions_def: ResolvedPartitions = None
    backfill_policy: ResolvedBackfills = None


@dataclass
class DltLoadCollectionComponent(Component, Resolvable):
    loads: Sequence[DltLoadSpecModel]

    @property
    def dlt_pipeline_resource(self) -> DagsterDltResource:
        return DagsterDltResource()

    def get_asset_spec(self, data: DltResourceTranslatorData) -> Spec:
        return DagsterDltTranslator().get_asset_spec(data)

    def execute(
        self, context: AssetContext, dlt_pipeline_resource: DagsterDltResource
    ) -> Iterator[rs.Materialization]:
        yield from dlt_pipeline_resource.run(context=context)

    def build_defs(self, context: ComponentLoadContext) -> Bundle:
        return Bundle(assets=map(self._assets_of, self.loads))

    def _assets_of(self, load: DltLoadSpecModel) -> rs.MultiAsset:
        @dlt_assets(
            dlt_source=load.source,
            dlt_pipeline=load.pipeline,
            name=f"dlt_assets_{load.source.name}_{load.pipeline.dataset_name}",
            dagster_dlt_translator=DltComponentTranslator(self, load),
            partitions_def=load.partitions_def,
            backfill_policy=load.backfill_policy,
        )
        def tables(context: AssetContext) -> Iterator[rs.Materialization]:
            yield from self.execute(context, self.dlt_pipeline_resource)

        return tables


@dataclass
class DltComponentTranslator(DagsterDltTranslator):
    component: DltLoadCollectionComponent
    load_spec: DltLoadSpecModel

    def get_asset_spec(self, data: DltResourceTranslatorData) -> Spec:
        """The key is that of the table in its dataset, whatever a subclass of the component says."""
        resource, pipeline, translate = data.resource, data.pipeline, self.load_spec.translation
        table = resource.name if callable(resource.table_name) else resource.table_name
        key = AssetKey(table).with_prefix(pipeline.dataset_name if pipeline else None)
        spec = self.component.get_asset_spec(data).replace_attributes(key=key)
        return translate(spec, resource=resource, pipeline=pipeline) if translate else spec
