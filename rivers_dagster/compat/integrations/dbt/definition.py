"""The assets and checks that a translator makes of a manifest."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import rivers as rs

from rivers_dagster.compat.asset_keys import dbt_parts
from rivers_dagster.compat.definitions.checks import CheckSpec
from rivers_dagster.compat.definitions.declarations import Spec
from rivers_dagster.compat.integrations.dbt.manifest import DBT_DEFAULT_SELECT, Manifest
from rivers_dagster.compat.integrations.dbt.translator import DagsterDbtTranslator
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.asset_keys import AssetKey, key
from rivers_dagster.rivers_internals.assets import function_of
from rivers_dagster.rivers_internals.dbt import is_asset, upstream_ids


@dataclass(frozen=True, eq=False)
class DbtDefinition:
    manifest: Manifest
    translator: DagsterDbtTranslator = field(default_factory=DagsterDbtTranslator)
    project: Any = None
    select: str = DBT_DEFAULT_SELECT
    exclude: str | None = None
    selector: str | None = None

    @staticmethod
    def of(dbt_assets: Sequence[Any]) -> "DbtDefinition":
        """That of the one `@dbt_assets` in the list, which may be ported or still Dagster's."""
        if len(dbt_assets) != 1:
            raise RiversDagsterError(f"Expected a list of one `@dbt_assets`, but it has {len(dbt_assets)}.")
        [asset] = dbt_assets
        if isinstance(asset, rs.Asset):
            definition: DbtDefinition = vars(function_of(asset))["integration"]
            return definition
        manifest, translator, project = dbt_parts(asset)
        selection = (
            asset.op.tags.get(f"dagster_dbt/{name}", "") for name in ("select", "exclude", "selector")
        )
        return DbtDefinition(Manifest.of(manifest), translator, project, *selection)

    @property
    def project_dir(self) -> Path | None:
        return self.project and Path(self.project.project_dir)

    @cached_property
    def selected(self) -> frozenset[str]:
        return self.manifest.select(self.select, self.exclude, self.selector, self.project_dir)

    def key(self, unique_id: str) -> AssetKey:
        return key(self.translator.get_asset_spec(self.manifest.data, unique_id, self.project).key)

    @cached_property
    def asset_ids(self) -> list[str]:
        nodes = self.manifest.data["nodes"]
        return [own for own, node in nodes.items() if own in self.selected and is_asset(node)]

    def specs(self) -> dict[str, Spec]:
        """The selected models, seeds and snapshots, by unique id."""
        self._require_distinct_keys()
        return {
            own: self.translator.get_asset_spec(self.manifest.data, own, self.project)
            for own in self.asset_ids
        }

    @cached_property
    def tests(self) -> dict[str, str]:
        """The selected tests that are checks, each with the unique id of the node that it checks."""
        nodes = self.manifest.data["nodes"].items() if self.translator.settings.enable_asset_checks else ()
        tests = {
            own: self.manifest.tested_by(node)
            for own, node in nodes
            if node["resource_type"] == "test" and own in self.selected
        }
        return {own: tested for own, tested in tests.items() if tested}

    def check_of(self, test: str, keys: Mapping[str, AssetKey] | None = None) -> tuple[str, str]:
        """The asset key and the name of a test's check. `keys` are those that a loader may have changed."""
        tested = self.tests[test]
        return (keys or {}).get(tested) or self.key(tested), self.manifest.resources[test]["name"]

    def check_specs(self) -> list[CheckSpec]:
        assets, found = set(self.asset_ids), {}
        for own, tested in self.tests.items():
            test = self.manifest.resources[own]
            if tested in assets and tested in test["depends_on"]["nodes"]:
                found[tested, test["name"]] = CheckSpec(
                    test["name"],
                    asset=self.key(tested),
                    description=test.get("meta", {}).get("description"),
                    blocking=(test.get("config", {}).get("severity") or "error").lower() == "error",
                )
        return list(found.values())

    def selection_args(self, subset: Collection[str] | None) -> list[str]:
        """The arguments with which dbt builds these nodes, or else the whole definition."""
        if subset is not None:
            return ["--select", *map(self._selector_of, subset)]
        given = {"--select": self.select, "--exclude": self.exclude, "--selector": self.selector}
        return [part for flag, value in given.items() if value for part in (flag, value)]

    def _selector_of(self, unique_id: str) -> str:
        node = self.manifest.resources[unique_id]
        if not self.translator.settings.enable_dbt_selection_by_name:
            return ".".join(node["fqn"])
        return str(node["name"] if node["resource_type"] == "test" else Path(node["original_file_path"]).stem)

    def _require_distinct_keys(self) -> None:
        resources, owners = self.manifest.resources, dict[str, str]()
        may_repeat = "source." if self.translator.settings.enable_duplicate_source_asset_keys else ()
        parents = (parent for own in self.asset_ids for parent in upstream_ids(resources, resources[own]))
        for own in dict.fromkeys([*self.asset_ids, *parents]):
            first = owners.setdefault(self.key(own), own)
            if first != own and not (first.startswith(may_repeat) and own.startswith(may_repeat)):
                raise RiversDagsterError(
                    f"The dbt nodes {first} and {own} both have the asset key {self.key(own)}. "
                    "Give one of them another, in `meta.dagster.asset_key` or in the translator."
                )
