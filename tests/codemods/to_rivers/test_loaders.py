"""What a loader changes about the assets that it collects."""

from rivers_codemods.migration import Options
from rivers_codemods.to_rivers import port
from rivers_dagster.compat import Bundle
from rivers_dagster.compat.definitions.repository import PortedProject


def test_a_loaders_condition_reaches_bridged_assets(pair):
    project = pair(
        {
            "assets.py": """
                @dg.asset
                def ported(): ...

                @dg.asset(deps=[ported])
                def left(context):
                    context.instance.get_handlers()
            """,
            "definitions.py": """
                from . import assets
                eager = dg.AutomationCondition.eager()
                defs = dg.Definitions(dg.load_assets_from_modules([assets], automation_condition=eager))
            """,
        }
    )
    assert project.bridged == {"left"}
    with project.after.load().repo as repo:
        assert all(
            repo.assets[name].metadata["automation_condition"] == "eager()" for name in ("ported", "left")
        )


def test_a_loaders_condition_replaces_an_assets_own(pair):
    project = pair(
        {
            "assets.py": "@dg.asset(automation_condition=dg.AutomationCondition.missing())\ndef a(): ...\n",
            "definitions.py": """
                from . import assets
                eager = dg.AutomationCondition.eager()
                loaded = dg.load_assets_from_modules([assets], automation_condition=eager)
                defs = dg.Definitions(loaded)
            """,
        }
    )
    before, after = project.before.load(), project.after.load()
    assert list(before.loaded[0].automation_conditions_by_key.values()) == [before.eager]
    assert PortedProject(Bundle(assets=after.loaded)).nodes["a"].condition == after.eager.tree


def test_a_function_that_a_components_yaml_names_is_left(tmp_path):
    (folder := tmp_path / "shop" / "defs").mkdir(parents=True)
    (folder / "defs.yaml").write_text("attributes:\n  execution:\n    fn: shop.defs.work.run  # daily\n")
    header, function = "import dagster as dg\n", "def {}():\n    return dg.MaterializeResult()\n"
    texts = {
        folder.parent / "definitions.py": header + "defs = dg.load_from_defs_folder(project_root=ROOT)\n",
        folder / "work.py": header + function.format("run") + function.format("other"),
        folder.parent / "more.py": header + "@dg.asset\ndef a(): ...\n",
    }
    ported = port(texts, Options()).texts[folder / "work.py"]
    assert function.format("run") in ported
    assert function.format("other") not in ported
