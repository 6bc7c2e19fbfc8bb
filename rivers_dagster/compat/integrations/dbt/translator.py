"""How a dbt node becomes an asset: the base class of a project's translator, with Dagster's defaults."""

import hashlib
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import rivers as rs

from rivers_dagster.compat.definitions.declarations import Dep, Spec
from rivers_dagster.compat.integrations.dbt.manifest import Manifest, Props, dagster_meta
from rivers_dagster.conditions import DagsterCondition
from rivers_dagster.conditions.policies import Policy
from rivers_dagster.graph.partitions import PartitionMapping
from rivers_dagster.host.asset_keys import AssetKey
from rivers_dagster.host.metadata import table_column, table_schema
from rivers_dagster.rivers_internals.dbt import upstream_ids

_TAG_KEY = re.compile(r"([\w.-]{1,63}/)?[\w.-]{1,63}", re.ASCII)


@dataclass(frozen=True)
class DagsterDbtTranslatorSettings:
    enable_asset_checks: bool = True
    enable_duplicate_source_asset_keys: bool = False
    enable_code_references: bool = False
    """rivers shows no links to code."""
    enable_dbt_selection_by_name: bool = False
    enable_source_tests_as_checks: bool = False
    """A source has no step in rivers, so the results of its tests are only logged."""
    enable_source_metadata: bool = True


class DagsterDbtTranslator:
    _settings = DagsterDbtTranslatorSettings()

    def __init__(self, settings: DagsterDbtTranslatorSettings | None = None) -> None:
        self._settings = settings or DagsterDbtTranslatorSettings()

    @property
    def settings(self) -> DagsterDbtTranslatorSettings:
        return self._settings

    def get_resource_props(self, manifest: Mapping[str, Any], unique_id: str) -> Props:
        return Manifest.of(manifest).resources[unique_id]

    def get_asset_spec(self, manifest: Mapping[str, Any], unique_id: str, project: object) -> Spec:
        known: dict[object, Spec] = vars(self).setdefault("_specs", {})  # a subclass may skip `__init__`
        which = Manifest.of(manifest), unique_id, id(project)
        if which not in known:
            props = self.get_resource_props(manifest, unique_id)
            group = Manifest.of(manifest).groups.get(props.get("group") or "")
            known[which] = Spec(
                self.get_asset_key(props),
                deps=self._deps(manifest, props, project),
                description=self.get_description(props),
                metadata={**self.get_metadata(props), "dagster_dbt/unique_id": unique_id},
                group_name=self.get_group_name(props),
                code_version=self.get_code_version(props),
                automation_condition=self.get_automation_condition(props),
                owners=self.get_owners({**props, "group": group} if group else props),
                tags=self.get_tags(props),
                kinds={"dbt", manifest.get("metadata", {}).get("adapter_type") or "dbt"},
                partitions_def=self.get_partitions_def(props),
                skippable=True,
            )
        return known[which]

    def _deps(self, manifest: Mapping[str, Any], props: Props, project: object) -> list[Dep]:
        deps: dict[str, Dep] = {}
        for parent in upstream_ids(Manifest.of(manifest).resources, props):
            key = self.get_asset_spec(manifest, parent, project).key
            mapping = self.get_partition_mapping(props, self.get_resource_props(manifest, parent))
            deps.setdefault(key, Dep(key, partition_mapping=mapping))
        if _meta(props).get("has_self_dependency") and (mapping := self.get_partition_mapping(props, props)):
            return [*deps.values(), Dep(self.get_asset_key(props), partition_mapping=mapping)]
        return list(deps.values())

    def get_asset_key(self, dbt_resource_props: Props) -> AssetKey:
        props = dbt_resource_props
        if written := dagster_meta(props).get("asset_key"):
            return AssetKey(written)
        if props["resource_type"] == "source":
            return AssetKey([props["source_name"], props["name"]])
        if props.get("version"):
            return AssetKey(props["alias"])
        return AssetKey(props["name"]).with_prefix(props["config"].get("schema"))

    def get_partition_mapping(
        self, dbt_resource_props: Props, dbt_parent_resource_props: Props
    ) -> PartitionMapping | None:
        return None

    def get_partitions_def(self, dbt_resource_props: Props) -> rs.PartitionsDefinition | None:
        return None

    def get_description(self, dbt_resource_props: Props) -> str:
        props = dbt_resource_props
        summary = props.get("description") or f"dbt {props['resource_type']} {props['name']}"
        return (
            f"{summary}\n\n#### Raw SQL:\n```sql\n{textwrap.indent(props.get('raw_code', ''), '    ')}\n```"
        )

    def get_metadata(self, dbt_resource_props: Props) -> Mapping[str, Any]:
        return default_metadata_from_dbt_resource_props(dbt_resource_props)

    def get_tags(self, dbt_resource_props: Props) -> Mapping[str, str]:
        return dict.fromkeys(filter(_TAG_KEY.fullmatch, dbt_resource_props.get("tags", ())), "")

    def get_group_name(self, dbt_resource_props: Props) -> str | None:
        return default_group_from_dbt_resource_props(dbt_resource_props)

    def get_code_version(self, dbt_resource_props: Props) -> str | None:
        if code := dbt_resource_props.get("raw_code"):
            return hashlib.sha1(code.encode(), usedforsecurity=False).hexdigest()
        checksum: str | None = dbt_resource_props.get("checksum", {}).get("checksum")
        return checksum

    def get_owners(self, dbt_resource_props: Props) -> Sequence[str] | None:
        group = dbt_resource_props.get("group")
        email = group.get("owner", {}).get("email") if isinstance(group, Mapping) else None
        return (
            _meta(dbt_resource_props).get("owners") or ([email] if isinstance(email, str) else email) or None
        )

    def get_auto_materialize_policy(self, dbt_resource_props: Props) -> Policy | None:
        kind = _meta(dbt_resource_props).get("auto_materialize_policy", {}).get("type")
        return Policy.eager() if kind == "eager" else Policy.lazy() if kind == "lazy" else None

    def get_automation_condition(self, dbt_resource_props: Props) -> DagsterCondition | None:
        return self.get_auto_materialize_policy(dbt_resource_props)


def default_group_from_dbt_resource_props(dbt_resource_props: Props) -> str | None:
    return _meta(dbt_resource_props).get("group") or dbt_resource_props.get("config", {}).get("group") or None


def group_from_dbt_resource_props_fallback_to_directory(dbt_resource_props: Props) -> str | None:
    folders = dbt_resource_props.get("fqn", [])[1:-1]
    return default_group_from_dbt_resource_props(dbt_resource_props) or next(iter(folders), None)


def default_metadata_from_dbt_resource_props(dbt_resource_props: Props) -> Mapping[str, Any]:
    props = dbt_resource_props
    columns = [
        table_column(name, column.get("data_type") or "?", column.get("description"))
        for name, column in props.get("columns", {}).items()
    ]
    table = props.get("name" if props.get("resource_type") == "source" else "alias")
    entries = {
        "dagster-dbt/materialization_type": props.get("config", {}).get("materialized"),
        "dagster/column_schema": columns and table_schema(columns),
        "dagster/table_name": ".".join(filter(None, [props.get("database"), props.get("schema"), table])),
    }
    return {name: value for name, value in entries.items() if value}


def _meta(props: Props) -> Props:
    """For all but the asset key, Dagster reads the node's own meta and not that of its config."""
    found: Props = props.get("meta", {}).get("dagster", {})
    return found
