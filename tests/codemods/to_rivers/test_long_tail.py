"""Small things that would each keep Dagster in an otherwise ported project, run on both engines."""

from importlib import import_module

import dagster as dg
import pytest

from rivers_codemods.to_rivers.analysis import instance_uses
from rivers_codemods.to_rivers.analysis.usage import EITHER_HAS
from rivers_dagster.host.history import types
from tests.codemods.to_rivers.porting import findings, migrate, statuses


def test_the_attributes_of_partitions(same):
    source = """
        from collections import defaultdict

        days = dg.DailyPartitionsDefinition("2024-01-01", "2024-01-04", hour_offset=2, timezone="Europe/Oslo")
        months = dg.MonthlyPartitionsDefinition("2024-01-01", end_offset=1)
        regions = dg.StaticPartitionsDefinition(["north", "south"])
        both = dg.MultiPartitionsDefinition({"region": regions, "day": days})

        @dg.op
        def show():
            record(days.start, days.end, days.timezone, days.fmt, days.cron_schedule)
            record(months.end, months.end_offset)
            record(days.get_num_partitions(), days.end_time_for_partition_key("2024-01-02"))
            record(both.partition_dimension_names, [one.name for one in both.partitions_defs])
            counts = defaultdict(int)
            for one in (days, months, regions, both, regions):
                counts[one] += 1
            record({one.get_serializable_unique_identifier(): count for one, count in counts.items()})

        @dg.job
        def chores():
            show()

        defs = dg.Definitions(jobs=[chores], SERIAL)
    """
    assert sorted(same(source, {"job": "chores"})[-1][0].values()) == [1, 1, 1, 2]


def test_the_records_of_assets(same):
    source = """
        @dg.asset(key_prefix="raw", code_version="7")
        def a():
            return dg.Output(1, data_version=dg.DataVersion("v1"), metadata={"m_rows": 2})

        @dg.asset
        def never(): ...

        @dg.asset(deps=[a])
        def b(context):
            instance = context.instance
            record(instance.has_asset_key(a.key), instance.has_asset_key(never.key))
            for found in instance.get_asset_records([a.key, never.key]):
                made = found.asset_entry.last_materialization.asset_materialization
                record(made.tags["dagster/data_version"], made.metadata["m_rows"].value)
            record(list(instance.get_latest_materialization_code_versions([a.key, never.key]).values()))

        defs = dg.Definitions([a, b, never], SERIAL)
    """
    expected = [["v1", 2], [["7", None]], [True, False]]
    assert same(source, {"assets": ["raw/a"]}, {"assets": ["b"]}) == expected


def test_a_check_loads_all_partitions_of_its_asset(same):
    source = """
        @dg.asset(partitions_def=dg.StaticPartitionsDefinition(["x", "y"]))
        def a(context):
            return context.partition_key

        @dg.asset_check(asset=a)
        def complete(a):
            record(a)
            return dg.AssetCheckResult(passed=True)

        defs = dg.Definitions([a], asset_checks=[complete], SERIAL)
    """
    assert same(source, {"partition": "x"}, {"partition": "y"}) == [[{"x": "x", "y": "y"}]]


@pytest.mark.parametrize("value", ["[1]", "['one']"])
def test_the_types_of_inputs_and_outputs(same, value):
    source = f"""
        import typing

        SHARED = {{"group_name": "outside"}}

        outs = {{"a": dg.AssetOut(dagster_type=list), "done": dg.AssetOut(dagster_type=dg.Nothing)}}

        @dg.multi_asset(outs=outs)
        def split():
            return {value}, None

        @dg.asset(ins={{"a": dg.AssetIn(dagster_type=typing.List[int])}}, dagster_type=dg.Nothing)
        def b(a):
            record(a)

        defs = dg.Definitions([split, b, dg.AssetSpec("feed", **SHARED)], SERIAL)
    """
    assert same(source, {"assets": ["a", "done", "b"]}) == ([[[1]]] if value == "[1]" else [])


def test_an_enum_in_a_config_schema(same):
    source = """
        import enum

        class Size(enum.Enum):
            SMALL = 1

        MODE = dg.Enum("Mode", [dg.EnumValue("full"), dg.EnumValue("new")])
        SIZE = dg.Enum.from_python_enum(Size)

        @dg.asset(config_schema={"mode": MODE, "size": SIZE, "more": dg.Noneable(dict)})
        def a(context):
            record(context.op_config)

        job = dg.define_asset_job("job", config={"ops": {"a": {"config": {"mode": "new", "size": "SMALL"}}}})
        defs = dg.Definitions([a], jobs=[job], SERIAL)
    """
    assert same(source, {"job": "job"}) == [[{"mode": "new", "size": "Size.SMALL", "more": None}]]


def test_an_attribute_that_neither_engine_has_fails_on_both(pair):
    project = pair("""
        def started(context, step: dg.StepExecutionContext | None = None):
            return context.instance.get_run_by_id(context.run_id).start_time

        @dg.asset
        def a(context):
            try:
                started(context)
            except AttributeError:
                record("no such attribute")

        defs = dg.Definitions([a], executor=dg.in_process_executor)
    """)
    assert "dagster as" not in project.text and findings(project.migration, "fails-in-dagster")
    assert project.assert_same()[1] == [["no such attribute"]]


@pytest.mark.parametrize(
    ("name", "allowed"), [("DagsterRun", "RUN"), ("RunRecord", "RUN_RECORD"), ("EventLogEntry", "EVENT")]
)
def test_all_the_attributes_of_a_record_are_known(name, allowed):
    known = getattr(instance_uses, allowed)
    classes = getattr(dg, name), getattr(types, name)
    names = {one for kind in classes for one in (*dir(kind), *kind.__annotations__) if one[0] != "_"}
    assert names <= {*known, *known[EITHER_HAS]}


def test_a_keyword_that_a_run_request_ignores_is_left_out():
    assert dg.RunRequest(job="any") == dg.RunRequest()
    texts, migration = migrate("""
        import dagster as dg

        @dg.sensor
        def poll():
            return dg.RunRequest(run_key="a", job="any")
    """)
    assert 'RunRequest(run_key="a")' in texts["m"]
    assert findings(migration, "ignored-keyword") == [("m.py", 5)]


def test_a_sensor_whose_context_is_annotated_as_an_assets_has_its_cursor():
    texts, migration = migrate("""
        import dagster as dg

        @dg.sensor
        def poll(context: dg.AssetExecutionContext):
            return dg.RunRequest(run_key=context.cursor)
    """)
    assert "def poll(context: compat.TickContext):" in texts["m"]
    assert findings(migration, "fails-in-dagster") == []


def test_a_name_behind_star_imports_is_the_projects_before_a_librarys():
    _, migration = migrate(
        """
        import dagster as dg
        from colours import *
        from jobs import *

        defs = dg.Definitions([a], jobs=[job])
        """,
        colours="from plotting import *\nimport dagster as dg\n@dg.asset\ndef a(): ...",
        jobs="import dagster as dg\njob = dg.define_asset_job('job')",
    )
    assert "bridged" not in statuses(migration).values() and not migration.still_importing


def test_a_script_runs_the_projects_definitions(pair):
    script = """
        from .definitions import defs

        class app:
            command = staticmethod(lambda function: function)

        @app.command
        def backfill():
            result = dg.materialize(list(defs.assets), instance=dg.DagsterInstance.ephemeral())
            record(result.success)

        if __name__ == "__main__":
            app()
    """
    definitions = "@dg.asset\ndef a():\n    record('a')\ndefs = dg.Definitions([a])"
    project = pair({"definitions.py": definitions, "script.py": script})
    assert not project.migration.still_importing
    for side in (project.before, project.after):
        import_module(f"{side.load().__package__}.script").backfill()
        assert side.records() == [["a"], [True]]


def test_small_helpers_and_handlers(same):
    source = """
        from dagster._time import get_current_datetime, get_current_timestamp

        class Folder: ...

        Folders = dg.PythonObjectDagsterType(Folder)
        dg.make_python_type_usable_as_dagster_type(Folder, Folders)
        SHARED = {"name": "renamed", "required_resource_keys": {"region"}}

        @dg.op(**SHARED)
        def work(context) -> Folder:
            try:
                tier = context.resources.tier
            except dg.DagsterUnknownResourceError:
                tier = None
            except dg.DagsterExecutionInterruptedError:
                raise
            record(context.op.name, context.resources.region, tier)
            return Folder()

        @dg.job(resource_defs={"region": dg.ResourceDefinition.hardcoded_resource("eu")})
        def chores():
            work()

        @dg.asset(tags={"tier": "gold"})
        def raw_a():
            now = get_current_datetime()
            record(str(now.tzinfo), abs(now.timestamp() - get_current_timestamp()) < 60)
            record(dg.AssetKey.from_coercible(["x", "y"]).path)

        @dg.asset(auto_materialize_policy=(~dg.AutomationCondition.missing()).as_auto_materialize_policy())
        def raw_b(): ...

        chosen = dg.AssetSelection.key_substring("aw_") & dg.AssetSelection.tag_string("tier=gold")
        job = dg.define_asset_job("job", chosen, config=dg.RunConfig(loggers={"console": {"config": {}}}))
        defs = dg.Definitions([raw_a, raw_b], jobs=[job, chores], metadata={"team": "a"}, SERIAL)
    """
    assert same(source, {"job": "job"}, {"job": "chores"}) == [["renamed", "eu", None]]


def test_the_project_runs_a_job_by_itself(pair):
    project = pair("""
        @dg.op
        def count():
            return 3

        @dg.job
        def chores():
            count()

        def serve():
            return chores.execute_in_process().output_for_node("count")

        defs = dg.Definitions(jobs=[chores])
    """)
    assert not project.migration.still_importing
    assert project.before.load().serve() == project.after.load().serve() == 3


def test_a_check_waits_for_an_asset_above_its_own(same):
    source = """
        @dg.asset(required_resource_keys={"region"})
        def a(context):
            record(context.resources.region)

        @dg.asset(deps=[a])
        def b(): ...

        @dg.asset_check(asset=b, additional_deps=[a])
        def matches():
            return dg.AssetCheckResult(passed=True)

        assets = dg.with_resources([a], {"region": dg.ResourceDefinition.hardcoded_resource("eu")})
        defs = dg.Definitions([*assets, b], asset_checks=[matches], SERIAL)
    """
    assert same(source) == [["eu"]]


def test_a_test_reads_check_keys_and_the_repository(pair):
    definitions = """
        @dg.asset
        def a():
            return 1

        @dg.asset
        def b(a):
            return a + 1

        @dg.asset_check(asset=a)
        def ok(): ...

        job = dg.define_asset_job("job")
        nightly = dg.ScheduleDefinition(job=job, cron_schedule="0 0 * * *")

        @dg.sensor(asset_selection=[b])
        def poll(): ...

        defs = dg.Definitions([b, a], asset_checks=[ok], jobs=[job], schedules=[nightly], sensors=[poll])
    """
    test = """
        from .definitions import a, b, defs, ok, poll

        def test_all():
            assert ok.check_keys == {dg.AssetCheckKey(a.key, "ok")} and ok.check_key.name == "ok"
            assert poll.asset_selection == dg.AssetSelection.assets(b)
            repository = defs.get_repository_def()
            repository.load_all_definitions()
            assert [one.name for one in repository.schedule_defs] == ["job_schedule"]
            assert "poll" in [one.name for one in repository.sensor_defs]
            assert "job" in [one.name for one in repository.get_all_jobs()]
            assert b.key in repository.assets_defs_by_key
            graph = defs.resolve_asset_graph()
            assert list(graph.toposorted_asset_keys) == [a.key, b.key] and graph.get(a.key).is_materializable
            result = dg.materialize([a, b], resources={"io_manager": dg.mem_io_manager})
            assert result.output_for_node("b") == 2
    """
    project = pair({"definitions.py": definitions, "test_all.py": test})
    assert not project.migration.still_importing
    for side in (project.before, project.after):
        import_module(f"{side.load().__package__}.test_all").test_all()


def test_a_test_reads_which_steps_failed(pair):
    definitions = """
        @dg.asset(key_prefix="shop")
        def a():
            raise ValueError

        @dg.asset(deps=[a])
        def b(): ...

        @dg.op
        def first(): ...

        @dg.op
        def second(given):
            raise ValueError

        @dg.job
        def both():
            second(first())

        defs = dg.Definitions([a, b], jobs=[both])
    """
    test = """
        import dagster as dg
        from .definitions import a, b, both

        def test_all():
            assert dg.materialize([a, b], raise_on_error=False).get_failed_step_keys() == {"shop__a"}
            assert both.execute_in_process(raise_on_error=False).get_failed_step_keys() == {"second"}
    """
    project = pair({"definitions.py": definitions, "test_all.py": test})
    assert not project.migration.still_importing
    for side in (project.before, project.after):
        import_module(f"{side.load().__package__}.test_all").test_all()
