"""Small things that would each keep Dagster in an otherwise ported project, run on both engines."""

from importlib import import_module

import dagster as dg
import pytest

from rivers_codemods.to_rivers.analysis import instance_uses
from rivers_codemods.to_rivers.analysis.usage import EITHER_HAS
from rivers_dagster import compat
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
            record([key.path for key in instance.get_asset_keys(["raw"])], instance.has_asset_key(never.key))
            for found in instance.get_asset_records([a.key, never.key]):
                made = found.asset_entry.last_materialization.asset_materialization
                record(made.tags["dagster/data_version"], made.metadata["m_rows"].value)
            record(list(instance.get_latest_materialization_code_versions([a.key, never.key]).values()))

        defs = dg.Definitions([a, b, never], SERIAL)
    """
    expected = [["v1", 2], [["7", None]], [[["raw", "a"]], False]]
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


@pytest.mark.parametrize(("name", "allowed"), [("DagsterRun", "RUN"), ("RunRecord", "RUN_RECORD")])
def test_all_the_attributes_of_a_run_are_known(name, allowed):
    known = getattr(instance_uses, allowed)
    classes = getattr(dg, name), getattr(compat, name)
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
