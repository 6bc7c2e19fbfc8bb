"""What dagster-dbt and the port each make of one real manifest. Conformance cases run the models."""

import shutil
from pathlib import Path

import dagster_dbt as theirs
import duckdb
import pytest

from rivers_dagster import compat
from rivers_dagster.compat.integrations import dbt as ours
from rivers_dagster.compat.integrations.dbt.definition import DbtDefinition
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.metadata import plain
from tests.libraries import IS_DAGSTER_1_12

SHOP = Path(__file__).parents[2] / "conformance/cases/integrations/dbt_models/shop"
SELECTIONS = [
    {},
    {"select": "tag:hourly"},
    {"select": "+revenue", "exclude": "resource_type:seed"},
    {"select": "source:raw+1 rates"},
    {"select": "config.materialized:incremental,tag:daily"},
    {"select": "path:models/staging"},
    {"select": "group:finance"},
    {"exclude": "resource_type:test"},
    {"exclude": "staged_orders"},
    {"selector": "below_staging"},
]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = shutil.copytree(SHOP, tmp_path_factory.mktemp("dbt") / "shop")
    project = ours.DbtProject(folder, target="local")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RIVERS_DAGSTER_DBT_PREPARED", "")
        project.prepare_if_dev()
        assert not project.manifest_path.exists()
        patch.setenv("RIVERS_DEPLOYMENT", "dev")
        project.prepare_if_dev()
        written = project.manifest_path.stat().st_mtime_ns
        project.prepare_if_dev()
        assert project.manifest_path.stat().st_mtime_ns == written
    return project


def define(library, project, **options):
    own = library.DbtProject(project.project_dir)
    return library.dbt_assets(manifest=own.manifest_path, project=own, name="models", **options)(lambda: None)


def described(spec):
    entries = {name: spec.metadata.get(name) for name in ("dagster/table_name", "dagster_dbt/unique_id")}
    facts = spec.group_name or "default", spec.description, spec.code_version, sorted(spec.kinds)
    tags = {name: value for name, value in spec.tags.items() if not name.startswith("dagster/")}
    deps = sorted(dep.asset_key.to_user_string() for dep in spec.deps)
    return spec.key.to_user_string(), (deps, *facts, tags, list(spec.owners or ()), entries)


@pytest.mark.parametrize("selection", SELECTIONS, ids=str)
def test_assets_and_checks_are_the_same(project, selection):
    if IS_DAGSTER_1_12 and "path:" in str(selection):
        pytest.skip("It selects nothing by path.")
    expected, actual = (
        define(theirs, project, **selection),
        DbtDefinition.of([define(ours, project, **selection)]),
    )
    assert dict(map(described, actual.specs().values())) == dict(map(described, expected.specs)) != {}
    assert {(one.asset_key, one.name, one.blocking) for one in actual.check_specs()} == {
        (one.asset_key.to_user_string(), one.name, one.blocking) for one in expected.check_specs
    }


@pytest.mark.parametrize("library", [theirs, ours], ids=["bridged", "ported"])
def test_keys_and_selections_are_taken_from_a_definition_of_either_engine(project, library):
    models = [define(library, project, exclude="tag:daily")]
    assert compat.dbt_model_key(models, "revenue") == "marts/revenue"
    assert ours.get_asset_key_for_source(models, "raw") == "landing/orders"
    assert ours.get_asset_keys_by_output_name_for_source(models, "raw").keys() == {"source_shop_raw_orders"}
    assert ours.build_dbt_asset_selection(models, "staged_orders+").named == {
        "staged_orders",
        "marts/revenue",
    }


def test_a_spec_that_a_translator_changes_changes_the_edges_too(project):
    def translator(library):
        class Prefixed(library.DagsterDbtTranslator):
            def get_asset_spec(self, manifest, unique_id, project):
                spec = super().get_asset_spec(manifest, unique_id, project)
                return spec.replace_attributes(key=spec.key.with_prefix("eu")).merge_attributes(
                    tags={"eu": "1"}
                )

        return {"dagster_dbt_translator": Prefixed()}

    actual = DbtDefinition.of([define(ours, project, **translator(ours))]).specs().values()
    assert dict(map(described, actual)) == dict(
        map(described, define(theirs, project, **translator(theirs)).specs)
    )


def test_two_nodes_with_one_key_are_refused(project):
    class Flat(ours.DagsterDbtTranslator):
        def get_asset_key(self, props):
            return compat.AssetKey("same")

    with pytest.raises(RiversDagsterError, match="both have the asset key same"):
        define(ours, project, dagster_dbt_translator=Flat())


def test_a_missing_manifest_or_selector_is_named(project):
    with pytest.raises(RiversDagsterError, match="Run `dbt parse`"):
        ours.dbt_assets(manifest=project.project_dir / "none.json")
    with pytest.raises(RiversDagsterError, match=r"no selector 'below_stage'.*below_staging"):
        define(ours, project, selector="below_stage")


def test_row_counts_and_columns_are_fetched(project):
    with duckdb.connect(project.project_dir.with_name("shop.duckdb")) as connection:
        connection.execute("create table orders as select 'd' as day, 'EUR' as code, 3 as amount")
    seen = {}

    @ours.dbt_assets(manifest=project.manifest_path, select="rates staged_orders")
    def models(context, dbt: ours.DbtCliResource):
        build = dbt.cli(["build", "--vars", "{day: d}"], context=context)
        for result in build.stream().fetch_row_counts().fetch_column_metadata():
            seen[getattr(result, "output_name", None)] = result.metadata
            yield result

    with compat.repository(assets=[models], resources={"dbt": ours.DbtCliResource(project)}) as repo:
        repo.resolve()
        repo.materialize(["rates", "staged_orders"], raise_on_error=False)
    assert plain(seen["rates"]["dagster/row_count"]) == 2
    assert "dagster/row_count" not in seen["staged_orders"]
    columns = plain(seen["staged_orders"]["dagster/column_schema"])["columns"]
    assert [one["name"] for one in columns] == ["day", "code", "amount"]
