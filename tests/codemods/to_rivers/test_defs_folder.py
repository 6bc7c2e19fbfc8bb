"""A ported `defs` folder gives the definitions that Dagster found in it, and imports no more."""

import pytest

from rivers_codemods import to_dagster
from rivers_codemods.migration import Options
from tests.names import dagster_key

ASSET = "@dg.asset\ndef {}(): ...\n"
SCRIPT = "raise RuntimeError('a script was imported')\n"
GO_ON = ", terminate_autoloading_on_keyword_files=False"
GATHERED = {
    "sales/assets.py": ASSET.format("orders"),
    "sales/definitions.py": """
        from . import assets

        defs = dg.Definitions(dg.load_assets_from_modules([assets], key_prefix="sales"))
    """,
}


@pytest.fixture
def folder(pair):
    def port(files, options=""):
        root = "from pathlib import Path\nfrom . import defs as folder\n\n"
        root += f"defs = dg.load_defs(folder, Path(__file__).parent{options})\n"
        inside = {f"defs/{name}": text for name, text in files.items()}
        return pair({"definitions.py": root, "defs/__init__.py": "", **inside})

    return port


def assets_of(project):
    before = project.before.load().defs.resolve_asset_graph()
    deps = {
        node.key.to_user_string(): {key.to_user_string() for key in node.parent_keys}
        for node in before.asset_nodes
    }
    with project.after.load().repo as repo:
        assert set(map(dagster_key, repo.assets)) == set(deps)
    return deps


def ported_back(project):
    root = project.after.folder / "definitions.py"
    return to_dagster.port({root: root.read_text()}, Options()).texts[root]


def test_a_folders_definitions_module_stands_for_the_folder(folder):
    project = folder(GATHERED | {"sales/upload.py": SCRIPT, "by-region/north.py": ASSET.format("north")})
    assert set(assets_of(project)) == {"sales/orders", "north"} and not project.bridged


def test_a_loader_that_goes_on_past_it_does_so_there_and_back(folder):
    project = folder(GATHERED, GO_ON)
    assert set(assets_of(project)) == {"sales/orders", "orders"}
    assert f"load_defs(folder{GO_ON})" in ported_back(project)


def test_a_folder_with_a_component_in_yaml_is_loaded_by_that(folder):
    project = folder(
        {
            "stock.py": ASSET.format("stock"),
            "sales/assets.py": ASSET.format("orders"),
            "sales/defs.yaml": """
                type: dagster.DefsFolderComponent
                post_processing:
                  assets:
                    - attributes: {deps: [stock]}
            """,
            "upload/run.py": SCRIPT,
            "upload/defs.yaml": """
                type: dagster.PythonScriptComponent
                attributes: {execution: {path: run.py}, assets: [{key: uploaded}]}
            """,
        }
    )
    assert assets_of(project) == {"stock": set(), "orders": {"stock"}, "uploaded": set()}
    assert set(project.bridged) == {"upload"}
    assert "\ndefs = dg.load_defs(folder, Path(__file__).parent)\n" in ported_back(project)


@pytest.mark.parametrize("decorator", ["", "@dg.definitions"])
def test_a_bridged_asset_beside_a_modules_definitions_is_not_loaded_on_its_own(folder, decorator):
    gathered = "dg.Definitions([ported, left.with_attributes(group_names_by_key={left.key: 'sales'})])"
    source = ASSET.format("ported")
    source += "".join(f"@dg.asset  # rivers-dagster: skip\ndef {name}(): ...\n" for name in ("left", "draft"))
    source += f"{decorator}\ndef defs():\n    return {gathered}\n" if decorator else f"defs = {gathered}\n"
    assert set(assets_of(folder({"sales.py": source}))) == {"ported", "left"}


def test_a_ported_asset_beside_definitions_that_stay_is_not_loaded_on_its_own(folder):
    source = ASSET.format("listed") + ASSET.format("draft")
    source += "defs = dg.Definitions([listed])  # rivers-dagster: skip\n"
    assert set(assets_of(folder({"sales.py": source}))) == {"listed"}
