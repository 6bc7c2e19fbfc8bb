"""Names and attributes that only some projects use, each run on both engines."""

import dataclasses
from datetime import UTC, datetime

import dagster as dg
import pytest
import rivers as rs
from dagster._core.storage import dagster_run

from rivers_codemods.to_rivers.analysis.usage import EITHER_HAS
from rivers_codemods.to_rivers.rules.contexts import STEP
from rivers_codemods.to_rivers.rules.history import _STATUS_LISTS
from rivers_dagster import compat
from tests.codemods.to_rivers.porting import findings, migrate, statuses


def test_a_failures_metadata_is_read_by_value(same):
    source = """
        from pathlib import Path

        @dg.asset
        def a():
            entries = {"n": 1, "s": "x", "l": [1], "p": Path("f"), "j": dg.MetadataValue.json({"k": 2})}
            try:
                raise dg.Failure("no", metadata=entries)
            except dg.Failure as failure:
                record({name: entry.value for name, entry in failure.metadata.items()})
                return dg.MaterializeResult(metadata={"m_n": failure.metadata["n"]})

        defs = dg.Definitions([a], SERIAL)
    """
    assert same(source) == [[{"n": 1, "s": "x", "l": [1], "p": "f", "j": {"k": 2}}]]


@pytest.mark.parametrize("name", ["DagsterError", "DagsterInvariantViolationError"])
def test_one_of_dagsters_own_errors_is_not_retried(same, name):
    source = f"""
        @dg.asset(retry_policy=dg.RetryPolicy(max_retries=2))
        def a():
            try:
                raise dg.{name}("no")
            except Exception as error:
                record(str(error), error.args)
                raise

        defs = dg.Definitions([a], SERIAL)
    """
    assert same(source) == [["no", ["no"]]]


def test_a_resource_is_configured_at_launch(same):
    source = """
        class Db(dg.ConfigurableResource):
            host: str
            port: int = 1
            user: str

            def setup_for_execution(self, context):
                record("set up", self.host)

            def teardown_after_execution(self, context):
                record("torn down")

        @dg.resource(version="2")
        def old():
            return "old"

        @dg.asset(required_resource_keys={"db", "old", "values"})
        def a(context):
            db = context.resources.db
            record(db.host, db.port, db.user, context.resources.old, context.resources.values)

        given = {"db": {"config": {"host": {"env": "TOKEN"}}}, "values": {"config": {"n": 3}}}
        job = dg.define_asset_job("j", config={"resources": given})
        resources = {"db": Db.configure_at_launch(user="u"), "old": old}
        resources["values"] = dg.make_values_resource(n=int, s=dg.Field(str, default_value="s"))
        defs = dg.Definitions([a], jobs=[job], resources=resources, SERIAL)
    """
    assert ["tok", 1, "u", "old", {"n": 3, "s": "s"}] in same(source, {"job": "j"})


def test_dynamic_partitions_are_listed_from_the_instance(same):
    source = """
        FILES = dg.DynamicPartitionsDefinition(name="files")

        @dg.asset
        def a(context):
            context.instance.add_dynamic_partitions("files", ["b", "a"])
            store = context.instance
            record(
                FILES.get_partition_keys(dynamic_partitions_store=store),
                [FILES.has_partition_key(key, dynamic_partitions_store=store) for key in "ac"],
                context.has_partition_key,
            )

        defs = dg.Definitions([a], SERIAL)
    """
    assert same(source) == [[["b", "a"], [True, False], False]]


def test_a_context_is_read_in_other_ways(same):
    source = """
        P = dg.MultiPartitionsDefinition({name: dg.StaticPartitionsDefinition([name]) for name in "xy"})

        @dg.asset(partitions_def=P, config_schema={"n": int})
        def a(context):
            record(
                getattr(context, "partition_key", None),
                getattr(context, "asset_keys", "none"),
                f"{getattr(context, 'asset_key')}",
                context.job_def.name,
                context.get_step_execution_context().op_config,
                context.multi_partition_key.keys_by_dimension,
                context.asset_partition_key_range_for_output().start,
            )

        defs = dg.Definitions([a], SERIAL)
    """
    assert same(source, {"partition": "x|y", "config": {"a": {"n": 1}}})[0][:2] == ["x|y", "none"]


def test_a_default_of_getattr_is_trusted_only_for_what_no_context_has():
    kinds = dg.AssetExecutionContext, dg.OpExecutionContext, rs.AssetExecutionContext, compat.AssetContext
    names = {name for kind in kinds for name in dir(kind) if not name.startswith("_")}
    names |= {field.name for field in dataclasses.fields(compat.AssetContext)}
    assert names <= {*STEP, *STEP[EITHER_HAS]}


def test_keywords_reach_an_asset_through_a_factory(same):
    source = """
        def make(name, **options):
            shared = {"name": name}
            shared["required_resource_keys"] = {name}
            shared.update(code_version="1")
            options.setdefault("group_name", "made")

            @dg.asset(**shared, **options)
            def made(context):
                record(getattr(context.resources, name), [*context.assets_def.metadata_by_key.values()])

            return made

        assets = [make("a", metadata={"k": 1}), make("b", deps=["a"], op_tags={"t": "u"})]
        defs = dg.Definitions(assets, resources={"a": 1, "b": 2}, SERIAL)
    """
    assert same(source) == [[1, [{"k": 1}]], [2, [{}]]]


def test_dagsters_generic_types_and_metadata_functions(same):
    source = """
        KINDS = {int: dg.MetadataValue.int, str: dg.MetadataValue.text}

        @dg.op(out=dg.Out(dg.List[dg.String]))
        def names():
            return ["a", 1] if FAILS else ["a"]

        @dg.op
        def count(names: dg.Optional[dg.List]) -> dg.Dict:
            record(names)
            return {}

        @dg.job(metadata={"owner": "shop"})
        def counting():
            count(names())

        @dg.asset
        def a():
            value = KINDS[int](3)
            record(isinstance(value, dg.MetadataValue))
            return dg.MaterializeResult(metadata={"m_n": value})

        defs = dg.Definitions([a], jobs=[counting], SERIAL)
    """
    assert same(source.replace("FAILS", "False"), {"assets": ["a"]}, {"job": "counting"}) == [[["a"]]]
    assert same(source.replace("FAILS", "True"), {"job": "counting"}) == []


def test_an_io_manager_knows_the_run_and_the_step(same, tmp_path):
    source = """
        from dagster._core.storage.fs_io_manager import fs_io_manager

        class Noting(dg.IOManager):
            def handle_output(self, context, obj):
                record(context.step_key, context.name, context.run_id == obj)

            def load_input(self, context): ...

        @dg.multi_asset(outs={name: dg.AssetOut(key_prefix="p", io_manager_key="noting") for name in "xy"})
        def both(context):
            return context.run_id, None

        @dg.asset(key_prefix="p", io_manager_key="noting")
        def a(context):
            return context.run_id

        @dg.asset
        def b():
            return 1

        files = fs_io_manager.configured({"base_dir": __package__ + "/kept"})
        defs = dg.Definitions([both, a, b], resources={"noting": Noting(), "io_manager": files}, SERIAL)
    """
    assert same(source) == [["both", "x", True], ["both", "y", False], ["p__a", "result", True]]
    assert len(list(tmp_path.glob("project_*/kept/b"))) == 2


@pytest.mark.parametrize(
    ("schedule", "count"),
    [
        ("@dg.schedule(WHEN)\n        def nightly(context): return {**settings(context)}", 1),
        ("nightly = dg.ScheduleDefinition(WHEN, run_config_fn=settings, tags={'t': 'u'})", 1),
        (
            "nightly = dg.ScheduleDefinition(WHEN, run_config_fn=lambda: {}, tags_fn=tagged)",
            1,
        ),
        ("nightly = dg.ScheduleDefinition(WHEN, should_execute=lambda context: hour(context) == '3')", 0),
        ("nightly = dg.ScheduleDefinition(WHEN, execution_fn=twice)", 2),
    ],
)
def test_a_schedule_is_given_its_function_in_other_ways(pair, schedule, count):
    project = pair(f"""
        @dg.asset(config_schema={{"hour": dg.Field(str, is_required=False)}})
        def a(): ...

        job = dg.define_asset_job("job")

        def hour(context):
            return str(context.scheduled_execution_time.hour)

        def settings(context):
            return {{"ops": {{"a": {{"config": {{"hour": hour(context)}}}}}}}}

        def tagged(context):
            return {{"t": hour(context)}}

        def twice(context):
            yield from (dg.RunRequest(key, settings(context)) for key in "xy")

        {schedule.replace("WHEN", "job=job, cron_schedule='0 2 * * *'")}

        defs = dg.Definitions([a], jobs=[job], schedules=[nightly])
    """)
    assert project.bridged == set()
    now = datetime(2026, 1, 5, 2, tzinfo=UTC)
    with dg.build_schedule_context(scheduled_execution_time=now) as context:
        expected = project.before.load().nightly.evaluate_tick(context).run_requests
    context = compat.TickContext("nightly", None, None, None, scheduled_execution_time=now)
    actual = project.after.load().nightly.evaluation_fn.evaluate(context).run_requests
    theirs, ours = (
        [(one.run_key, one.run_config or None, (one.tags or {}).get("t")) for one in requests]
        for requests in (expected, actual)
    )
    assert (ours, len(ours)) == (theirs, count)


def test_the_metadata_of_an_input_is_logged(same, caplog):
    source = """
        from pydantic import Field

        class Noting(dg.ConfigurableIOManager):
            token: str = Field(default=dg.EnvVar("TOKEN"))

            def handle_output(self, context, obj): ...

            def load_input(self, context):
                context.add_input_metadata({"rows": dg.MetadataValue.int(3)})
                return self.token

        @dg.asset
        def a():
            return 1

        @dg.asset
        def b(a) -> None:
            record(a)

        defs = dg.Definitions([a, b], resources={"io_manager": Noting()}, SERIAL)
    """
    with caplog.at_level("INFO", "code-repo.io"):
        assert same(source) == [["tok"]]
    assert "Loaded a: {'rows': '3'}" in caplog.messages


def test_a_value_is_checked_against_its_dagster_type(same):
    source = """
        def check(_: dg.TypeCheckContext, rows):
            return dg.TypeCheck(rows[0] > 0, "too small") if rows[0] else "yes"

        Rows = dg.DagsterType(check, name="Rows", typing_type=list)

        class Noting(dg.IOManager):
            def handle_output(self, context, obj):
                record(context.asset_key.path, context.dagster_type.typing_type.__name__)

            def load_input(self, context): ...

        def make(name, value, kind):
            @dg.asset(name=name, dagster_type=kind, retry_policy=dg.RetryPolicy(1))
            def made() -> str:
                record(name)
                return value

            return made

        cases = {"good": [1], "small": [-1], "odd": [0], "raises": []}
        assets = [*(make(name, value, Rows) for name, value in cases.items())]
        assets += [make("number", 1, int), make("text", "1", int)]
        defs = dg.Definitions(assets, resources={"io_manager": Noting()}, SERIAL)
    """
    assert [one for one in same(source) if len(one) == 2] == [[["good"], "list"], [["number"], "int"]]


def test_a_step_describes_its_run(same):
    source = """
        import time
        from dagster import version

        @dg.asset
        def a(context):
            run, age = context.run, time.time() - context.instance.get_run_stats(context.run_id).start_time
            record(run.parent_run_id, run.root_run_id, run.is_resume_retry, 0 <= age < 3600)
            record(str(version.__version__), f"{dg.__version__}")

        defs = dg.Definitions([a], SERIAL)
    """
    assert same(source) == [[dg.__version__] * 2, [None, None, False, True]]


def test_a_type_in_an_annotation_is_checked(same):
    source = """
        Rows = dg.PythonObjectDagsterType(python_type=(dict, list))
        Filled = dg.DagsterType(lambda _, rows: bool(rows), name="Filled")

        @dg.asset
        def good() -> Rows:
            yield dg.Output([])

        @dg.asset
        def bad() -> dg.PythonObjectDagsterType(dict):
            return []

        @dg.asset
        def takes(good: Rows):
            record(good)

        @dg.asset
        def refuses(good: Filled):
            record("ran")

        defs = dg.Definitions([good, bad, takes, refuses], SERIAL)
    """
    assert same(source) == [[[]]]


@pytest.mark.parametrize("name", _STATUS_LISTS)
def test_a_list_of_run_statuses_is_dagsters(name):
    listed = getattr(dagster_run, name, dagster_run.IN_PROGRESS_RUN_STATUSES)  # 1.12 has no active ones
    assert _STATUS_LISTS[name].split() == [each.name for each in listed if each.name != "SUSPENDED"]


def test_a_step_sees_its_run_unfinished_and_takes_a_shape_as_its_schema(same):
    source = """
        from collections.abc import Iterator

        from dagster._core.storage.dagster_run import FINISHED_STATUSES

        SCHEMA = dg.Shape({"rows": dg.Field(int, default_value=3)})

        @dg.asset(config_schema=SCHEMA)
        def a(context) -> Iterator[dg.Output | dg.AssetCheckEvaluation]:
            run = context.run
            record(context.op_config, run.is_finished, run.is_failure_or_canceled, run.is_success)
            record([each.value for each in FINISHED_STATUSES])
            yield dg.Output(None)

        defs = dg.Definitions([a], SERIAL)
    """
    assert same(source) == [[["SUCCESS", "FAILURE", "CANCELED"]], [{"rows": 3}, False, False, False]]


def test_counting_a_list_of_both_kinds_holds_none_of_it_back():
    _, migration = migrate("""
        import dagster as dg
        from dagster_airbyte import build_airbyte_assets

        @dg.asset
        def orders(): ...

        every = [orders, *build_airbyte_assets("1", ["raw"])]
        nightly = dg.ScheduleDefinition(job_name="all", cron_schedule="@daily")
        defs = dg.Definitions(every, [nightly], jobs=[dg.define_asset_job("all")])
        print(len(every))
    """)
    assert statuses(migration)["asset", "orders"] == "native"
    assert "bridged" not in {
        status for (kind, _), status in statuses(migration).items() if kind == "schedule"
    }
    [cause] = migration.causes
    assert "AirbyteWorkspace" in cause.advice


def test_an_asset_stays_with_its_step_launcher():
    _, migration = migrate("""
        import dagster as dg
        from dagster_aws.emr import emr_pyspark_step_launcher

        @dg.asset(required_resource_keys={"launcher"})
        def remote(): ...

        @dg.asset
        def local(): ...

        defs = dg.Definitions([remote, local], resources={"launcher": emr_pyspark_step_launcher})
    """)
    assert [statuses(migration)["asset", name] for name in ("remote", "local")] == ["bridged", "native"]


def test_a_client_of_dagsters_server_is_kept_listed_and_warned_of():
    files, migration = migrate("""
        import dagster as dg
        from dagster_graphql import DagsterGraphQLClient

        @dg.asset
        def reload():
            DagsterGraphQLClient("localhost").reload_repository_location("shop")

        defs = dg.Definitions([reload])
    """)
    assert "from dagster_graphql import DagsterGraphQLClient" in files["m"]
    assert [(one.name, one.status) for one in migration.definitions] == [
        ("reload", "native"),
        ("dagster_graphql", "bridged"),
    ]
    assert findings(migration, "calls-dagster") == [("m.py", 6)]


def test_a_resource_may_have_the_key_config(same):
    source = """
        class Settings(dg.ConfigurableResource):
            table: str = "default"

        @dg.op
        def read(config: Settings):
            record("op", config.table)

        @dg.graph_asset
        def b():
            return read()

        @dg.asset
        def a(config: Settings):
            record("asset", config.table)

        @dg.asset_check(asset=a)
        def fine(config: Settings):
            record("check", config.table)
            return dg.AssetCheckResult(passed=True)

        resources = {"config": Settings(table="own")}
        defs = dg.Definitions([a, b], SERIAL, asset_checks=[fine], resources=resources)
    """
    assert same(source) == [["asset", "own"], ["check", "own"], ["op", "own"]]


def test_a_path_beside_a_file_is_resolved(same):
    source = """
        @dg.asset
        def a():
            path = dg.file_relative_path(__file__, "sql/../query.sql")
            record(".." in path, path.endswith("/query.sql"))

        defs = dg.Definitions([a], SERIAL)
    """
    assert same(source) == [[False, True]]
