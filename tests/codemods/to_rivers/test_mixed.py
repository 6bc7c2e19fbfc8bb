"""What cannot be ported stays, and the project still runs as one."""

import pytest

from rivers_codemods.migration import Options
from tests.codemods.to_rivers.engines import evaluate

SHARED = """
    import os
    os.environ["TEST_NAME"] = "from the environment"

    colours = dg.StaticPartitionsDefinition(["red", "blue"])
    KEY = dg.AssetKey(["p", "first"])
    WHEN = dg.AutomationCondition.eager()

    class Db(dg.ConfigurableResource):
        name: str = dg.EnvVar("TEST_NAME")

    def result(context: dg.AssetExecutionContext, value):
        return dg.Output(value, metadata={"m_key": dg.MetadataValue.text(context.partition_key)})

    @dg.asset(key=KEY, partitions_def=colours, automation_condition=WHEN)
    def first(context, db: Db):
        return result(context, db.name)

    @dg.asset(partitions_def=colours, ins={"value": dg.AssetIn(KEY)}, automation_condition=WHEN)
    def second(context, db: Db, value):
        OBSTACLE
        record(value, db.name, colours.get_partition_keys())
        return result(context, 2)

    @dg.asset(partitions_def=colours)
    def third(second):
        record(second)

    defs = dg.Definitions([first, second, third], resources={"db": Db()}, executor=dg.in_process_executor)
"""


def test_values_and_shared_things_cross_both_ways(pair):
    project = pair(SHARED.replace("OBSTACLE", "context.instance.get_handlers()"))
    assert project.bridged == {"second"}
    (succeeded, made), _ = project.assert_same({"partition": "red"})
    assert succeeded
    assert len(made) == 3


@pytest.mark.parametrize("first", ["p/first", "second", "third"])
def test_a_project_is_ported_a_part_at_a_time(pair, first):
    source = SHARED.replace("OBSTACLE", "pass")
    halfway = pair(source, Options(select=(first,)))
    assert halfway.bridged >= {"p/first", "second", "third"} - {first}
    assert first not in halfway.bridged
    halfway.assert_same({"partition": "red"})
    finished = pair(source, Options(select=(first,)))
    finished.migrate(Options())
    assert "import dagster" not in finished.text
    assert "bridge" not in finished.text
    finished.assert_same({"partition": "red"})


def test_checks_jobs_and_sensors_that_stay_can_name_ported_assets(pair):
    project = pair("""
        @dg.asset
        def orders():
            return [1]

        @dg.multi_asset(specs=[dg.AssetSpec("x"), dg.AssetSpec("y")])
        def both():
            record("both")

        @dg.asset_check(asset=orders, resource_defs={})
        def has_rows(orders):
            record("checked", orders)
            return dg.AssetCheckResult(passed=True)

        job = dg.define_asset_job("job", dg.AssetSelection.assets(orders, both), **dict())

        @dg.sensor(job=job)
        def watch(context):
            context.instance.get_handlers()
            return dg.RunRequest()

        defs = dg.Definitions(assets=[orders, both], asset_checks=[has_rows], jobs=[job], sensors=[watch])
    """)
    assert project.bridged == {"has_rows", "job", "watch"}
    assert ["checked", [1]] in project.assert_same({"job": "job"})[1]
    with project.after.load().repo as repo:
        assert repo.get_sensor("watch")


def test_the_input_manager_of_a_reader_that_stays_sees_a_ported_assets_metadata(pair):
    project = pair("""
        class Tables(dg.ConfigurableIOManager):
            def handle_output(self, context, obj): ...

            def load_input(self, context):
                return context.upstream_output.definition_metadata["table"]

        @dg.asset(metadata={"table": "shop.orders"})
        def orders():
            return 1

        @dg.asset(ins={"orders": dg.AssetIn(input_manager_key="tables")})  # rivers-dagster: skip
        def report(orders):
            record(orders)

        resources = {"tables": Tables()}
        defs = dg.Definitions([orders, report], resources=resources, executor=dg.in_process_executor)
    """)
    assert project.bridged == {"report", "Tables"}
    assert project.assert_same()[1] == [["shop.orders"]]


def test_an_asset_with_a_blocking_check_stays_with_it(pair):
    project = pair("""
        @dg.asset
        def orders(): ...

        @dg.asset_check(asset=orders, blocking=True, resource_defs={})
        def gate():
            return dg.AssetCheckResult(passed=False)

        @dg.asset(deps=[orders])
        def below():
            record("must not run")

        defs = dg.Definitions(assets=[orders, below], asset_checks=[gate], executor=dg.in_process_executor)
    """)
    assert project.bridged == {"orders", "gate"}
    project.assert_same()


def test_a_loader_prefixes_both_kinds_alike(pair):
    project = pair(
        {
            "assets.py": """
                @dg.asset
                def a():
                    return 1

                @dg.asset  # rivers-dagster: skip
                def b(a):
                    return a + 1

                @dg.asset
                def c(b):
                    record(b)
            """,
            "definitions.py": """
                from . import assets
                loaded = dg.load_assets_from_modules([assets], key_prefix="p")
                defs = dg.Definitions(assets=loaded, executor=dg.in_process_executor)
            """,
        }
    )
    assert project.bridged == {"b"}
    assert project.assert_same()[1] == [[2]]


@pytest.mark.parametrize("comment", ["", "# rivers-dagster: skip"])
def test_a_defs_folder_is_loaded(pair, comment):
    project = pair(
        {
            "defs/__init__.py": "",
            "defs/assets.py": f"""
                from .resources import Db

                @dg.asset
                def a(db: Db):
                    return db.name

                @dg.asset  {comment}
                def b(a):
                    record(a)
            """,
            "defs/resources.py": """
                class Db(dg.ConfigurableResource):
                    name: str

                @dg.definitions
                def resources():
                    return dg.Definitions(resources={"db": Db(name="db")}, executor=dg.in_process_executor)
            """,
            "definitions.py": """
                from pathlib import Path
                from . import defs as folder

                @dg.definitions
                def defs():
                    return dg.load_defs(folder, project_root=Path(__file__).parent)
            """,
        }
    )
    assert ("import dagster" in project.text) == bool(comment)
    assert project.assert_same()[1] == [["db"]]


def test_a_job_of_ops_that_stays_is_in_the_repository(pair):
    project = pair("""
        class Db(dg.ConfigurableResource):
            name: str = "db"

        @dg.asset
        def orders(db: Db): ...

        @dg.op(retry_policy=dg.RetryPolicy())
        def tidy(db: Db):
            record(db.name)

        @dg.job
        def chores():
            tidy()

        nightly = dg.ScheduleDefinition(job=chores, cron_schedule="0 2 * * *")
        defs = dg.Definitions(assets=[orders], jobs=[chores], schedules=[nightly], resources={"db": Db()})
    """)
    with project.after.load().repo as repo:
        repo.resolve()
        assert repo.get_job("chores").execute().success
        assert evaluate(repo, "chores_schedule") == [None]
    assert project.after.records() == [["db"]]


def test_ported_triggers_ask_for_the_same_runs(pair):
    project = pair("""
        files = dg.DynamicPartitionsDefinition(name="files")
        days = dg.DailyPartitionsDefinition("2026-01-01")

        @dg.asset(partitions_def=files)
        def parsed(): ...

        @dg.asset(partitions_def=days)
        def daily(): ...

        @dg.asset
        def plain(): ...

        parse = dg.define_asset_job("parse", [parsed])
        by_day = dg.define_asset_job("by_day", dg.AssetSelection.assets(daily))

        @dg.sensor(job=parse, minimum_interval_seconds=2 * 60)
        def arrivals(context):
            context.instance.add_dynamic_partitions("files", ["a"])
            yield dg.RunRequest(run_key="a", partition_key="a")

        @dg.sensor(target=[plain])
        def idle():
            return dg.SkipReason(skip_message="nothing")

        @dg.sensor(jobs=[parse, dg.define_asset_job("only_here", [plain])])
        def chooses():
            return dg.RunRequest(job_name="only_here")

        @dg.run_failure_sensor(monitored_jobs=[parse])
        def alarm(context): ...

        @dg.asset_sensor(asset_key=dg.AssetKey("plain"), job=parse)
        def follow(context, asset_event): ...

        @dg.schedule("0 2 * * *", job=by_day)
        def yesterday(context):
            return dg.RunRequest(partition_key=context.scheduled_execution_time.strftime("%Y-%m-01"))

        schedules = [
            yesterday,
            dg.build_schedule_from_partitioned_job(by_day),
            dg.ScheduleDefinition(name="targeted", cron_schedule="@daily", target=plain, tags={"a": 1}),
        ]
        defs = dg.Definitions([parsed, daily, plain], schedules, [arrivals, idle, chooses, alarm, follow])
    """)
    assert "import dagster" not in project.text
    with project.after.load().repo as repo:
        repo.resolve()
        asked = {
            name: evaluate(repo, name)
            for name in ("arrivals", "chooses", "idle", "yesterday", "by_day_schedule", "targeted")
        }
    assert asked == {
        "arrivals": ["a"],
        "chooses": [None],
        "idle": [],
        "yesterday": ["2026-01-01"],
        "by_day_schedule": ["2026-01-04"],
        "targeted": [None],
    }


def test_an_input_is_not_mistaken_for_the_resource_of_its_name(pair):
    project = pair("""
        class Db(dg.ConfigurableResource):
            name: str = "resource"

        @dg.asset
        def db():
            return "asset"

        @dg.asset
        def takes_asset(db: str):
            record(db)

        @dg.asset
        def takes_resource(db: Db):
            record(db.name)

        assets = [db, takes_asset, takes_resource]
        defs = dg.Definitions(assets, resources={"db": Db()}, executor=dg.in_process_executor)
    """)
    assert project.assert_same()[1] == [["asset"], ["resource"]]


def test_conditions_run_beside_something_bridged_that_has_none(pair):
    project = pair("""
        @dg.asset(automation_condition=dg.AutomationCondition.eager())
        def orders(): ...

        @dg.asset_check(asset=orders)
        def check():
            return dg.AssetCheckResult(passed=True)

        defs = dg.Definitions([orders], asset_checks=[check])
    """)
    with project.after.load().repo as repo:
        assert repo.assets["orders"].output_defs[0].metadata["automation_condition"] == "eager()"


def test_a_bridged_check_sees_the_materialization_of_its_ported_asset(pair):
    project = pair("""
        @dg.asset
        def orders():
            return dg.MaterializeResult(metadata={"rows": 3})

        @dg.asset_check(asset=orders)  # rivers-dagster: skip
        def has_rows(context):
            event = context.instance.get_latest_materialization_event(dg.AssetKey("orders"))
            record(event.asset_materialization.metadata["rows"].value)
            return dg.AssetCheckResult(passed=True)

        defs = dg.Definitions([orders], asset_checks=[has_rows])
    """)
    assert project.bridged == {"has_rows"} and project.assert_same()[1] == [[3]]


def test_both_engines_share_a_resource_whose_schema_has_dagsters_types(pair):
    project = pair("""
        @dg.resource(config_schema={"host": dg.Field(dg.String), "port": dg.Field(dg.Int, default_value=1)})
        def database(context):
            return context.resource_config

        @dg.asset(required_resource_keys={"db"})
        def moved(context):
            record("moved", context.resources.db)

        @dg.asset(required_resource_keys={"db"}, resource_defs={})
        def left(context):
            record("left", context.resources.db)

        resources = {"db": database.configured({"host": "here"})}
        defs = dg.Definitions([moved, left], resources=resources, executor=dg.in_process_executor)
    """)
    assert project.bridged == {"left"}
    assert project.assert_same()[1] == [[name, {"host": "here", "port": 1}] for name in ("left", "moved")]
