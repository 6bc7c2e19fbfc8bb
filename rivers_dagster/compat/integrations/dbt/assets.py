"""`@dbt_assets`, and the keys, selections and schedules that are taken from it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

import rivers as rs

from rivers_dagster.compat.definitions.checks import Check, CheckSeverity
from rivers_dagster.compat.definitions.declarations import Spec
from rivers_dagster.compat.definitions.definition_view import definition as view_of
from rivers_dagster.compat.definitions.history_checks import (
    last_update_freshness_checks,
    time_partition_freshness_checks,
)
from rivers_dagster.compat.integrations.dbt.definition import DbtDefinition
from rivers_dagster.compat.integrations.dbt.manifest import DBT_DEFAULT_SELECT, Manifest, ManifestSource
from rivers_dagster.compat.integrations.dbt.project import DbtProject
from rivers_dagster.compat.integrations.dbt.translator import DagsterDbtTranslator
from rivers_dagster.compat.integrations.multi_assets import Decorator, in_one_run_by_default, multi_asset
from rivers_dagster.graph import TimeWindows
from rivers_dagster.host.asset_keys import AssetKey
from rivers_dagster.host.partitions.definitions import describe
from rivers_dagster.host.runs.job_references import job_name as name_of_job
from rivers_dagster.host.runs.jobs import asset_job
from rivers_dagster.host.selection import Selection
from rivers_dagster.host.triggers.schedules import rivers_cron, schedule_tick


def dbt_assets(
    *,
    manifest: ManifestSource,
    select: str = DBT_DEFAULT_SELECT,
    exclude: str | None = None,
    selector: str | None = None,
    dagster_dbt_translator: DagsterDbtTranslator | None = None,
    project: DbtProject | None = None,
    io_manager_key: str | None = None,
    **options: Any,
) -> Decorator:
    """A multi-asset of the selected models, seeds and snapshots, whose tests are its checks."""
    translator = dagster_dbt_translator or DagsterDbtTranslator()
    definition = DbtDefinition(Manifest.of(manifest), translator, project, select, exclude, selector)
    specs = definition.specs()
    if io_manager_key:
        specs = {own: spec.with_io_manager_key(io_manager_key) for own, spec in specs.items()}
    return multi_asset(
        definition, specs, check_specs=definition.check_specs(), **in_one_run_by_default(options)
    )


def build_dbt_asset_specs(
    *,
    manifest: ManifestSource,
    dagster_dbt_translator: DagsterDbtTranslator | None = None,
    select: str = DBT_DEFAULT_SELECT,
    exclude: str | None = None,
    selector: str | None = None,
    project: DbtProject | None = None,
) -> list[Spec]:
    translator = dagster_dbt_translator or DagsterDbtTranslator()
    return [
        *DbtDefinition(Manifest.of(manifest), translator, project, select, exclude, selector).specs().values()
    ]


def get_asset_keys_by_output_name_for_source(
    dbt_assets: Sequence[Any], source_name: str
) -> dict[str, AssetKey]:
    definition = DbtDefinition.of(dbt_assets)
    found = {
        re.sub(r"[.-]", "_", own).replace("*", "_star"): definition.key(own)
        for own, source in definition.manifest.data["sources"].items()
        if source["source_name"] == source_name
    }
    if not found:
        raise KeyError(f"The dbt project has no source {source_name}.")
    return found


def get_asset_key_for_source(dbt_assets: Sequence[Any], source_name: str) -> AssetKey:
    first, *others = get_asset_keys_by_output_name_for_source(dbt_assets, source_name).values()
    if others:
        raise KeyError(
            f"The dbt source {source_name} has several tables. Use get_asset_keys_by_output_name_for_source."
        )
    return first


class DbtManifestAssetSelection:
    @staticmethod
    def build(
        manifest: ManifestSource,
        select: str = DBT_DEFAULT_SELECT,
        *,
        dagster_dbt_translator: DagsterDbtTranslator | None = None,
        exclude: str = "",
        selector: str = "",
        project: DbtProject | None = None,
    ) -> Selection:
        translator = dagster_dbt_translator or DagsterDbtTranslator()
        return _selection(
            DbtDefinition(Manifest.of(manifest), translator, project, select, exclude, selector)
        )


def build_dbt_asset_selection(
    dbt_assets: Sequence[Any],
    dbt_select: str = DBT_DEFAULT_SELECT,
    dbt_exclude: str | None = None,
    dbt_selector: str | None = None,
) -> Selection:
    whole = DbtDefinition.of(dbt_assets)
    return _selection(whole, replace(whole, select=dbt_select, exclude=dbt_exclude, selector=dbt_selector))


def _selection(first: DbtDefinition, *others: DbtDefinition) -> Selection:
    """What all of these select."""
    shared = set(first.asset_ids).intersection(*(other.selected for other in others))
    tests = set(first.tests).intersection(*(other.selected for other in others))
    checks = frozenset(":".join(first.check_of(own)) for own in tests)
    assets = Selection.assets(*map(first.key, shared))
    return replace(assets, choose_checks=lambda catalog: checks & catalog.checks_of(catalog.nodes))


def build_freshness_checks_from_dbt_assets(*, dbt_assets: Iterable[rs.MultiAsset]) -> list[Check]:
    """One for each model that has `meta.dagster.freshness_check`."""
    checks = []
    for asset in dbt_assets:
        whole, partitions = DbtDefinition.of([asset]), view_of(asset).partitions_def
        for own in whole.asset_ids:
            meta = whole.manifest.resources[own].get("meta", {})
            if not (given := meta.get("dagster", {}).get("freshness_check")):
                continue
            keys, cron = [whole.key(own)], given.get("deadline_cron")
            severity = CheckSeverity(given.get("severity") or "WARN")
            if partitions and isinstance(describe(partitions), TimeWindows):
                checks += time_partition_freshness_checks(assets=keys, deadline_cron=cron, severity=severity)
            else:
                allowed = timedelta(seconds=int(given["lower_bound_delta_seconds"]))
                checks += last_update_freshness_checks(
                    assets=keys, lower_bound_delta=allowed, deadline_cron=cron, severity=severity
                )
    return checks


def build_schedule_from_dbt_selection(
    dbt_assets: Sequence[Any],
    job_name: str,
    cron_schedule: str,
    dbt_select: str = DBT_DEFAULT_SELECT,
    dbt_exclude: str | None = None,
    dbt_selector: str | None = None,
    schedule_name: str | None = None,
    tags: Mapping[str, object] | None = None,
    config: Mapping[str, Any] | None = None,
    execution_timezone: str | None = None,
    default_status: rs.ScheduleStatus = rs.ScheduleStatus.Stopped,
) -> rs.Schedule:
    selection = build_dbt_asset_selection(dbt_assets, dbt_select, dbt_exclude, dbt_selector)
    return rs.Schedule(
        schedule_tick(),
        name=schedule_name or f"{job_name}_schedule",
        cron_schedule=rivers_cron(cron_schedule),
        job_name=name_of_job(asset_job(job_name, selection, config, tags=tags)),
        timezone=execution_timezone,
        default_status=default_status,
    )
