"""The component that makes a multi-asset of each of its Sling replications."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

import rivers as rs

from rivers_dagster.compat.definitions.bundle import Bundle
from rivers_dagster.compat.definitions.declarations import Spec
from rivers_dagster.compat.execution.context import AssetContext
from rivers_dagster.compat.integrations.components import (
    Component,
    ComponentLoadContext,
    OpSpec,
    ResolutionContext,
    Resolvable,
    Resolver,
)
from rivers_dagster.compat.integrations.components.asset_attributes import ResolvedTranslation, Translation
from rivers_dagster.compat.integrations.sling import (
    DagsterSlingTranslator,
    SlingConnectionResource,
    SlingResource,
    Stream,
    sling_assets,
)

_Settings = dict[str, object]


def _connections(context: ResolutionContext, written: dict[str, _Settings]) -> list[SlingConnectionResource]:
    return [SlingConnectionResource(name=name, **context.resolve_value(one)) for name, one in written.items()]


def _resource(context: ResolutionContext, written: _Settings | None) -> SlingResource | None:
    return SlingResource(**context.resolve_value(written)) if written else None


@dataclass
class SlingReplicationSpecModel(Resolvable):
    path: str
    op: OpSpec | None = None
    translation: ResolvedTranslation = None
    include_metadata: Sequence[Literal["column_metadata", "row_count"]] = ()


@dataclass
class SlingReplicationCollectionComponent(Component, Resolvable):
    connections: Annotated[
        list[SlingConnectionResource], Resolver(_connections, model_field_type=dict[str, _Settings])
    ] = field(default_factory=list)
    replications: Sequence[SlingReplicationSpecModel] = ()
    resource: Annotated[
        SlingResource | None, Resolver(_resource, model_field_name="sling", model_field_type=_Settings | None)
    ] = None

    @cached_property
    def sling_resource(self) -> SlingResource:
        return self.resource or SlingResource(connections=self.connections)

    def get_asset_spec(self, stream_definition: Stream) -> Spec:
        return DagsterSlingTranslator().get_asset_spec(stream_definition)

    def execute(
        self, context: AssetContext, sling: SlingResource, replication_spec_model: SlingReplicationSpecModel
    ) -> Iterator[rs.Materialization]:
        yield from sling.replicate(context=context)

    def build_defs(self, context: ComponentLoadContext) -> Bundle:
        return Bundle(assets=[self.build_asset(context, one) for one in self.replications])

    def build_asset(
        self, context: ComponentLoadContext, replication_spec_model: SlingReplicationSpecModel
    ) -> rs.MultiAsset:
        replication, op = replication_spec_model, replication_spec_model.op or OpSpec()

        @sling_assets(
            replication_config=context.path / replication.path,
            dagster_sling_translator=_Translator(self, replication.translation),
            name=op.name or Path(replication.path).stem,
            op_tags=op.tags,
            backfill_policy=op.backfill_policy,
        )
        def streams(context: AssetContext) -> Iterator[rs.Materialization]:
            yield from self.execute(
                context=context, sling=self.sling_resource, replication_spec_model=replication
            )

        return streams


class _Translator(DagsterSlingTranslator):
    def __init__(self, component: SlingReplicationCollectionComponent, translate: Translation | None) -> None:
        self._component, self._translate = component, translate

    def get_asset_spec(self, stream_definition: Stream) -> Spec:
        spec = self._component.get_asset_spec(stream_definition)
        return self._translate(spec, stream_definition=stream_definition) if self._translate else spec
