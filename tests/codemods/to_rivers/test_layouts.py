"""Ways to lay a project out, in which one part that stays must not hold back the rest."""

from pathlib import Path

import pytest

from rivers_codemods.migration import Options
from rivers_codemods.to_rivers import port
from tests.codemods.to_rivers.porting import HEADER, findings, migrate, statuses

MANAGER = f"{HEADER}class Tables(dg.ConfigurableIOManager): ...\n"


@pytest.mark.parametrize(
    ("imported", "used", "status"),
    [
        ("from shared import tables", "tables.Tables", "compat"),
        ("from tables import Tables", "Tables", "compat"),
        ("import tables", "tables.Tables", "compat"),
        ("from tables import Parquet", "Parquet", "bridged"),
        ("import tables", "tables.Parquet", "bridged"),
    ],
)
def test_a_module_in_a_package_on_the_path_is_told_from_a_library_by_what_it_defines(imported, used, status):
    root = (
        f"{HEADER}{imported}\n@dg.asset\ndef a():\n    return 1\n"
        f'defs = dg.Definitions([a], resources={{"io_manager": {used}()}})\n'
    )
    files = {
        "__init__": "",
        "shared/__init__": "",
        "tables": MANAGER,
        "shared/tables": MANAGER,
        "sales/__init__": root,
    }
    migration = port({Path(f"work/{name}.py"): text for name, text in files.items()}, Options())
    assert statuses(migration)["asset", "a"] == status


SCRIPT = f"""{HEADER}from m import a
def run():
    a(dg.build_asset_context())
def main():
    run()
if __name__ == "__main__":
    main()
"""


def test_a_script_holds_nothing_back_and_is_reported():
    texts, migration = migrate(f"{HEADER}@dg.asset\ndef a(context): ...\n", script=SCRIPT)
    assert statuses(migration) == {("asset", "a"): "native"}
    assert texts["script"] == SCRIPT
    assert findings(migration, "test-needs-porting") == [("script.py", 5)]


@pytest.mark.parametrize(
    "files", [{"script": SCRIPT, "other": "from script import run\nrun()\n"}, {"script": f"{SCRIPT}run()\n"}]
)
def test_a_function_that_more_than_the_script_runs_keeps_what_it_calls(files):
    _, migration = migrate(f"{HEADER}@dg.asset\ndef a(context): ...\n", **files)
    assert statuses(migration) == {("asset", "a"): "bridged"}


@pytest.mark.parametrize(
    ("more", "bridged"),
    [
        ("", {"b", "loose"}),
        ("defs = dg.Definitions.merge(one.defs, two.defs)", {"a", "b", "loose"}),
        ("defs = dg.Definitions([one.a], resources=two.RESOURCES)", {"a", "b", "loose"}),
    ],
)
def test_a_resource_holds_back_only_the_assets_of_its_own_code_location(more, bridged):
    def location(name, manager):
        return (
            f"{HEADER}import dagster_azure\n@dg.asset\ndef {name}():\n    return 1\n"
            f'RESOURCES = {{"io_manager": {manager}()}}\n'
            f"defs = dg.Definitions([{name}], resources=RESOURCES)\n"
        )

    _, migration = migrate(
        f"{HEADER}import one, two\n@dg.asset\ndef loose():\n    return 1\n{more}\n",
        one=location("a", "dg.FilesystemIOManager"),
        two=location("b", "dagster_azure.BlobIOManager"),
    )
    assert {name for (_, name), status in statuses(migration).items() if status == "bridged"} == bridged


def test_a_table_that_may_be_empty_can_hold_both_engines_things(pair):
    project = pair("""
        @dg.asset
        def a():
            record("a")

        @dg.asset(resource_defs={})
        def b():
            record("b")

        assets, left = [a], [b]
        defs = dg.Definitions((assets or []) + (left if left else []), executor=dg.in_process_executor)
    """)
    assert project.bridged == {"b"}
    assert project.assert_same()[1] == [["a"], ["b"]]


@pytest.mark.parametrize(
    "selection",
    [
        "dg.AssetSelection.keys(*[key for one in ASSETS for key in one.keys])",
        'dg.AssetSelection.groups("g").downstream(depth=1) - dg.AssetSelection.assets(a)',
        'dg.AssetSelection.key_prefixes(["p"]).upstream() & dg.AssetSelection.all()',
        'dg.AssetSelection.from_string("a+").sinks()',
    ],
)
def test_a_job_that_stays_takes_a_ported_selection(pair, selection):
    project = pair(f"""
        @dg.asset(group_name="g")
        def a():
            record("a")

        @dg.asset(key_prefix="p", deps=[a])
        def b():
            record("b")

        @dg.asset(deps=[b])
        def c():
            record("c")

        ASSETS = [a, b]
        CHOSEN = {selection}
        ported = dg.define_asset_job("ported", CHOSEN)
        job = dg.define_asset_job("j", CHOSEN, metadata={{"x": 1}})
        defs = dg.Definitions([*ASSETS, c], jobs=[job, ported], executor=dg.in_process_executor)
    """)
    assert project.bridged == {"j"}
    assert project.assert_same({"job": "j"})[1]


@pytest.mark.parametrize(
    ("read", "value"),
    [('step_context.op_config["path"]', "here"), ("name", "a"), ("op_def.name", "b")],
)
def test_a_reader_stays_with_its_input_if_an_io_manager_looks_at_the_step(pair, read, value):
    project = pair(f"""
        class Named(dg.IOManager):
            def handle_output(self, context, obj): ...

            def load_input(self, context):
                return context.{read}

        @dg.asset(io_manager_key="named", resource_defs={{}})
        def a():
            return 1

        @dg.asset(config_schema={{"path": str}})
        def b(a):
            record(a)

        @dg.asset(deps=[a])
        def c(): ...

        defs = dg.Definitions([a, b, c], resources={{"named": Named()}}, executor=dg.in_process_executor)
    """)
    assert project.bridged - {"Named"} == {"a", "b"}
    assert project.assert_same({"config": {"b": {"path": "here"}}})[1] == [[value]]
