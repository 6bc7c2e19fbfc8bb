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
    assert ("bridge.repository" in migration.texts[Path("work/sales/__init__.py")]) == (status == "bridged")


SCRIPT = f"""{HEADER}from m import a
def run():
    a(dg.build_asset_context())
def main():
    run()
if __name__ == "__main__":
    main()
"""


def test_a_script_holds_nothing_back_and_is_ported():
    texts, migration = migrate(f"{HEADER}@dg.asset\ndef a(context): ...\n", script=SCRIPT)
    assert statuses(migration) == {("asset", "a"): "native"}
    assert "testing.view(a)(testing.build_asset_context())" in texts["script"]
    assert findings(migration, "test-needs-porting") == []


@pytest.mark.parametrize(
    "files", [{"script": SCRIPT, "other": "from script import run\nrun()\n"}, {"script": f"{SCRIPT}run()\n"}]
)
def test_a_function_that_more_than_the_script_runs_keeps_what_it_calls(files):
    files = {
        name: text.replace("dg.build_asset_context()", "dg.StepLauncher") for name, text in files.items()
    }
    _, migration = migrate(f"{HEADER}@dg.asset\ndef a(context): ...\n", **files)
    assert statuses(migration) == {("asset", "a"): "bridged"}


@pytest.mark.parametrize(
    ("more", "bridged"),
    [
        ("", {"b", "loose"}),
        ("defs = dg.Definitions([loose])", {"b", "loose"}),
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
    left = {name for (_, name), status in statuses(migration).items() if status == "bridged"}
    assert left == {*bridged, "BlobIOManager"}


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
        job = dg.define_asset_job("j", CHOSEN, **dict())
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


def test_both_engines_share_a_config_class(pair, monkeypatch):
    monkeypatch.setenv("TOKEN", "tok")
    project = pair("""
        import enum
        from pydantic import Field, field_validator

        class Speed(enum.Enum):
            FAST = "fast"
            SLOW = "slow"

        class Table(dg.Config):
            name: str = "orders"

        class Load(dg.Config):
            rows: int = Field(5, alias="limit", description="How many")
            token: str = dg.EnvVar("TOKEN")
            note: str | None
            speed: Speed = Speed.SLOW
            gears: list[Speed] | None = None
            table: Table = Table(name="default")
            others: list[Table] = Field(default_factory=list)

            @field_validator("note")
            def loud(cls, note):
                return note and note.upper()

            def show(self):
                record([gear.value for gear in self.gears or ()])
                return self.rows, self.token, self.note, self.speed.value, self.table.name, len(self.others)

        def settings(rows):
            given = dict(limit=rows, note="n", speed=Speed.FAST, others=[Table()], token=dg.EnvVar("TOKEN"))
            return {name: Load(**given, gears=[Speed.SLOW]) for name in "ab"}

        @dg.asset
        def a(config: Load):
            record("a", *config.show())

        @dg.asset(resource_defs={})
        def b(config: Load):
            record("b", *config.show(), isinstance(config, Load))

        stays = dg.define_asset_job("stays", config=dg.RunConfig(ops=settings(1)), **dict())
        moves = dg.define_asset_job("moves", config=dg.RunConfig(ops=settings(2)))
        defs = dg.Definitions([a, b], jobs=[stays, moves], executor=dg.in_process_executor)
    """)
    assert project.bridged == {"b", "stays"}
    launched = {"config": {"a": {"note": "x"}, "b": {"note": "y"}}}
    last = project.assert_same({}, launched, {"job": "moves"}, {"job": "stays"})[1]
    assert ["b", 1, "tok", "N", "fast", "default", 1, True] in last


def test_a_file_that_may_not_be_changed_keeps_what_it_shares():
    _, migration = migrate(
        f'{HEADER}DAYS = dg.DailyPartitionsDefinition("2026-01-01")\n'
        "@dg.asset(partitions_def=DAYS)\ndef a(): ...\n",
        read_only=["other"],
        other=f"{HEADER}from m import DAYS\n@dg.asset(partitions_def=DAYS)\ndef b(): ...\n",
    )
    assert statuses(migration)["partitions", "DAYS"] == "bridged"


def test_an_asset_below_one_dbt_model_is_ported(pair):
    project = pair("""
        from dagster_dbt import DagsterDbtTranslator, dbt_assets, get_asset_key_for_model

        def model(name):
            facts = dict(name=name, resource_type="model", package_name="shop", fqn=["shop", name], tags=[])
            place = dict(original_file_path=f"{name}.sql", path=f"{name}.sql", database="d", schema="s")
            config = {"enabled": True, "materialized": "table"}
            return {**facts, **place, "unique_id": f"model.shop.{name}", "config": config, "depends_on": {}}

        NODES = {one["unique_id"]: one for one in map(model, ["orders", "totals"])}
        EDGES = {name: [] for name in NODES}
        MANIFEST = {name: {} for name in ("sources", "metrics", "exposures")}
        MANIFEST |= {"nodes": NODES, "child_map": EDGES, "parent_map": EDGES, "metadata": {}}

        class Prefixed(DagsterDbtTranslator):
            def get_asset_key(self, props):
                return super().get_asset_key(props).with_prefix("warehouse")

        # rivers-dagster: skip
        @dbt_assets(manifest=MANIFEST, dagster_dbt_translator=Prefixed())
        def models(): ...

        TOTALS = get_asset_key_for_model([models], "totals")

        @dg.asset(deps=[TOTALS])
        def report():
            record(TOTALS.path)

        defs = dg.Definitions([models, report], executor=dg.in_process_executor)
    """)
    assert project.bridged == {"models"}
    assert project.assert_same({"assets": ["report"]})[1] == [[["warehouse", "totals"]]]


@pytest.mark.parametrize(
    ("keyword", "policy"),
    [
        ("retry_policy", "dg.RetryPolicy(max_retries=2)"),
        ("retry_policy", "dg.RetryPolicy(3, delay=0.5)"),
        ("retry_policy", "dg.RetryPolicy(delay=1, backoff=dg.Backoff.LINEAR, jitter=dg.Jitter.PLUS_MINUS)"),
        ("backfill_policy", "dg.BackfillPolicy.single_run()"),
        ("backfill_policy", "dg.BackfillPolicy.multi_run()"),
    ],
)
def test_an_asset_that_stays_keeps_the_policy_that_it_shares(pair, keyword, policy):
    project = pair(f"""
        POLICY = {policy}
        DAYS = dg.DailyPartitionsDefinition("2026-01-01")

        @dg.asset({keyword}=POLICY, partitions_def=DAYS)
        def a(): ...

        @dg.asset({keyword}=POLICY, partitions_def=DAYS, resource_defs={{}})
        def b(): ...

        defs = dg.Definitions([a, b])
    """)
    assert project.bridged == {"b"}
    before, after = project.before.load().b, project.after.load().b
    assert (after.op.retry_policy, after.backfill_policy) == (before.op.retry_policy, before.backfill_policy)


def test_a_module_with_only_a_job_gets_a_repository():
    source = f"{HEADER}@dg.op\ndef hello(): ...\n\n@dg.job\ndef greet():\n    hello()\n"
    assert migrate(source)[0]["m"].endswith("repo = compat.repository(jobs=[greet])\n")
    assert findings(migrate(source, other=source)[1], "no-repository") == [("m.py", 7)]
