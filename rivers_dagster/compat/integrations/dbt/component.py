"""The component that makes a multi-asset of a dbt project."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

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
from rivers_dagster.compat.integrations.components.asset_attributes import ResolvedTranslation
from rivers_dagster.compat.integrations.dbt.assets import DbtManifestAssetSelection, dbt_assets
from rivers_dagster.compat.integrations.dbt.definition import DbtDefinition
from rivers_dagster.compat.integrations.dbt.invocation import Result
from rivers_dagster.compat.integrations.dbt.manifest import DBT_DEFAULT_SELECT, Manifest, Props
from rivers_dagster.compat.integrations.dbt.project import DbtCliResource, DbtProject
from rivers_dagster.compat.integrations.dbt.translator import (
    DagsterDbtTranslator,
    DagsterDbtTranslatorSettings,
)
from rivers_dagster.graph.partitions import TimeWindows
from rivers_dagster.host.asset_keys import AssetKey
from rivers_dagster.host.selection import Selection


def _project(context: ResolutionContext, written: str | dict[str, object]) -> DbtProject:
    given = context.resolve_value({"project_dir": written} if isinstance(written, str) else written)
    return DbtProject(context.resolve_source_relative_path(given.pop("project_dir")), **given)


def _settings(context: ResolutionContext, written: dict[str, object] | None) -> DagsterDbtTranslatorSettings:
    return DagsterDbtTranslatorSettings(**context.resolve_value(written or {}))


@dataclass
class DbtProjectComponent(Component, Resolvable):
    project: Annotated[
        DbtProject, Resolver(_project, model_field_type=dict[str, object], inject_before_resolve=False)
    ]
    cli_args: Annotated[list[str | dict[str, object]], Resolver.passthrough()] = field(
        default_factory=lambda: ["build"]
    )
    include_metadata: Sequence[Literal["column_metadata", "row_count"]] = ()
    op: OpSpec | None = None
    select: str = DBT_DEFAULT_SELECT
    exclude: str = ""
    selector: str = ""
    translation: ResolvedTranslation = None
    translation_settings: Annotated[
        DagsterDbtTranslatorSettings | None, Resolver(_settings, model_field_type=dict[str, object] | None)
    ] = None
    prepare_if_dev: bool = True

    @cached_property
    def translator(self) -> DagsterDbtTranslator:
        return _Translator(self)

    @cached_property
    def dbt_project(self) -> DbtProject:
        """With its manifest written."""
        if self.prepare_if_dev:
            self.project.prepare_if_dev()
        if not self.project.manifest_path.exists():
            self.project.prepare()
        return self.project

    def get_resource_props(self, manifest: Props, unique_id: str) -> Props:
        return Manifest.of(manifest).resources[unique_id]

    def get_asset_spec(self, manifest: Props, unique_id: str, project: object) -> Spec:
        return DagsterDbtTranslator.get_asset_spec(self.translator, manifest, unique_id, project)

    def get_asset_selection(self, select: str, exclude: str = "") -> Selection:
        return DbtManifestAssetSelection.build(
            self.dbt_project.manifest_path, select, dagster_dbt_translator=self.translator, exclude=exclude
        )

    def asset_key_for_model(self, model_name: str) -> AssetKey:
        whole = DbtDefinition(Manifest.of(self.dbt_project.manifest_path), self.translator, self.dbt_project)
        for own in whole.asset_ids:
            if whole.manifest.resources[own]["name"] == model_name:
                return whole.key(own)
        raise KeyError(f"The dbt project has no model, seed or snapshot {model_name}.")

    def build_defs(self, context: ComponentLoadContext) -> Bundle:
        return self.build_defs_from_state(context, None)

    def build_defs_from_state(self, context: ComponentLoadContext, state_path: Path | None) -> Bundle:
        """The port keeps no copy of the dbt project, so there is no state."""
        project, op = self.dbt_project, self.op or OpSpec()
        self._templates = context.resolution_context

        @dbt_assets(
            manifest=project.manifest_path,
            project=project,
            select=self.select,
            exclude=self.exclude,
            selector=self.selector,
            dagster_dbt_translator=self.translator,
            name=op.name or project.name,
            op_tags=op.tags,
            pool=op.pool,
            backfill_policy=op.backfill_policy,
        )
        def models(context: AssetContext) -> Iterator[Result]:
            yield from self.execute(context=context, dbt=DbtCliResource(project))

        return Bundle(assets=[models])

    def get_cli_args(self, context: AssetContext) -> list[str]:
        has_window = isinstance(context.own.partitions, TimeWindows) and context.own.keys
        templates = self._templates.with_scope(
            partition_key=context.partition_key if context.has_partition_key else None,
            partition_key_range=context.partition_key_range if context.has_partition_key_range else None,
            partition_time_window=context.partition_time_window if has_window else None,
        )
        return [word for argument in templates.resolve_value(self.cli_args) for word in _words(argument)]

    def execute(self, context: AssetContext, dbt: DbtCliResource) -> Iterator[Result]:
        results = dbt.cli(self.get_cli_args(context), context=context).stream()
        if "column_metadata" in self.include_metadata:
            results = results.fetch_column_metadata()
        if "row_count" in self.include_metadata:
            results = results.fetch_row_counts()
        yield from results


class _Translator(DagsterDbtTranslator):
    def __init__(self, component: DbtProjectComponent) -> None:
        super().__init__(component.translation_settings)
        self._component = component

    def get_asset_spec(self, manifest: Props, unique_id: str, project: object) -> Spec:
        spec, translate = (
            self._component.get_asset_spec(manifest, unique_id, project),
            self._component.translation,
        )
        return translate(spec, node=self.get_resource_props(manifest, unique_id)) if translate else spec


def _words(argument: object) -> list[str]:
    """An entry of `cli_args` is a word, or an option with its value."""
    if not isinstance(argument, Mapping):
        return [str(argument)]
    [(option, value)] = argument.items()
    return [option, json.dumps(value) if isinstance(value, dict) else str(value)]
