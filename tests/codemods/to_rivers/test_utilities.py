"""What projects take from Dagster's private modules, and read from their own definitions."""

from pathlib import Path

import pytest

from rivers_codemods.migration import Options
from rivers_codemods.to_rivers import port
from rivers_dagster.engines.dagster.conditions import read
from tests.codemods.to_rivers.porting import findings, migrate, statuses


def test_checks_retries_and_cached_methods(same):
    source = """
        from dagster import _check
        from dagster._core.definitions.metadata import os
        from dagster._utils.backoff import backoff, exponential_delay_generator
        from dagster._utils.cached_method import cached_method
        from dagster_shared import check

        class Api(dg.ConfigurableResource):
            name: str = "api"

            @cached_method
            def client(self, region):
                record("made", region)
                return region

        def flaky(calls, *, fails):
            calls.append(1)
            if len(calls) <= fails:
                raise KeyError

        @dg.asset
        def a(api: Api):
            record(api.client("x"), api.client(region="x"), api.client("y"), os.getenv("TOKEN"))
            record(check.not_none(0), check.inst(obj=1, ttype=int), _check.str_param("s", "p"))
            for fails in (0, 2, 3):
                calls, waits = [], exponential_delay_generator(0.001)
                try:
                    backoff(flaky, (KeyError,), [calls], {"fails": fails}, 2, waits)
                except KeyError:
                    record("gave up", fails)
                record(fails, len(calls), next(waits))

        @dg.asset
        def b():
            check.not_none(None)

        defs = dg.Definitions([a, b], resources={"api": Api.configure_at_launch()}, SERIAL)
    """
    assert ["gave up", 3] in same(source)


def test_a_step_reads_its_own_definition(same):
    source = """
        from dagster_shared import check

        PARTS = dg.MultiPartitionsDefinition(
            {"x": dg.StaticPartitionsDefinition(["1", "2"]), "y": dg.StaticPartitionsDefinition(["3"])}
        )

        @dg.asset(key_prefix="p", partitions_def=PARTS, metadata={"id": 7}, owners=[], io_manager_key="m")
        def a(context):
            own = context.assets_def
            record(own.metadata_by_key[context.asset_key], own.key.path, own.specs_by_key[own.key].group_name)
            parts = check.inst(own.partitions_def, dg.MultiPartitionsDefinition)
            record(parts.get_partitions_def_for_dimension("x").get_partition_keys())
            record(isinstance(parts, dg.TimeWindowPartitionsDefinition), FIRST)
            record(compared, a.metadata_by_key[a.key], a.group_names_by_key[a.key])

        class Years(dg.TimeWindowPartitionsDefinition):
            def __new__(cls, start):
                return super().__new__(cls, start=start, fmt="%Y", cron_schedule="0 0 1 1 *")

        days = dg.DailyPartitionsDefinition("2026-01-01")
        compared = [
            (isinstance(one, Years), isinstance(one, dg.DailyPartitionsDefinition))
            + (isinstance(one, dg.StaticPartitionsDefinition), one.get_first_partition_key())
            for one in (Years("2020"), days, dg.StaticPartitionsDefinition(["s"]))
        ]
        FIRST = a.partitions_def.get_first_partition_key()
        defs = dg.Definitions([a], resources={"m": dg.FilesystemIOManager(base_dir=".")}, SERIAL)
    """
    assert [["1", "2"]] in same(source, {"partition": "1|3"})


def test_a_context_is_followed_through_objects_and_decorators(same):
    source = """
        import functools

        def traced(function):
            @functools.wraps(function)
            def wrapper(context, *more):
                record(context.job_name, context.run_config.get("ops", {}).get("other"))
                return function(context, *more)

            return wrapper

        class Reporter:
            def __init__(self, context):
                self.context = context

            def say(self):
                record(self.context.asset_key.path)

        @dg.asset
        @traced
        def a(context):
            Reporter(context).say()

        defs = dg.Definitions([a], SERIAL)
    """
    assert [["a"]] in same(source)


def test_a_wrapper_that_needs_dagsters_context_keeps_its_asset():
    source = """
        import dagster as dg

        def traced(function):
            def wrapper(*arguments):
                print(args := arguments[0].instance.get_handlers())
                return function(*arguments)

            return wrapper

        @dg.asset
        @traced
        def a(context): ...
    """
    assert statuses(migrate(source)[1]) == {("asset", "a"): "bridged"}


def test_an_io_manager_chooses_the_paths_of_partitions_for_both_kinds_of_asset(pair):
    project = pair("""
        from pathlib import Path

        class Hive(dg.UPathIOManager):
            def _get_paths_for_partitions(self, context):
                folder = self._base_path / context.asset_key.path[-1]
                return {
                    key: folder / str(isinstance(key, dg.MultiPartitionKey))
                    for key in context.asset_partition_keys
                }

            def dump_to_path(self, context, obj, path):
                record("write", path.parts[-2:], self.path_exists(path))

            def load_from_path(self, context, path):
                record("read", path.parts[-2:])

        one = dg.StaticPartitionsDefinition(["1"])
        PARTS = dg.MultiPartitionsDefinition({"x": one, "y": one})

        @dg.asset(partitions_def=PARTS)
        def a():
            return 1

        @dg.asset(partitions_def=PARTS, resource_defs={})
        def b(a):
            return 1

        resources = {"io_manager": Hive(Path("out"))}
        defs = dg.Definitions([a, b], resources=resources, executor=dg.in_process_executor)
    """)
    assert project.bridged == {"b"}
    assert ["write", ["b", "True"], False] in project.assert_same({"partition": "1|1"})[1]


def test_freshness_policies_are_reported_and_definitions_can_be_rebuilt(pair):
    project = pair("""
        from datetime import timedelta

        POLICY = dg.FreshnessPolicy.time_window(fail_window=timedelta(hours=2))

        @dg.asset(freshness_policy=POLICY)
        def a():
            record("a")

        @dg.asset(resource_defs={})
        def b():
            record("b")

        def rebuilt(old):
            return dg.Definitions(assets=old.assets, resources=old.resources, executor=old.executor)

        theirs = dg.Definitions([b])  # rivers-dagster: skip
        both = dg.Definitions.merge(dg.Definitions([a], executor=dg.in_process_executor), theirs)
        watched = both.map_asset_specs(func=lambda spec: dg.apply_freshness_policy(spec, POLICY))
        defs = dg.Definitions.merge(rebuilt(watched))
    """)
    assert project.bridged == {"b"}
    assert len(findings(project.migration, "not-enforced")) == 1
    assert project.assert_same()[1] == [["a"], ["b"]]


def test_type_parameters_are_read_on_any_python():
    source = "import dagster as dg\n\nclass Box[T]: ...\n\n@dg.asset\ndef a[T, *U](): ...\n"
    path = Path("m.py")
    assert "@rs.Asset\ndef a[T, *U](): ..." in port({path: source}, Options()).texts[path]


def test_config_files_are_merged(same, tmp_path):
    (tmp_path / "one.yaml").write_text("a: {day: 2026-01-01, n: 1, l: [1]}\nb: {c: 1}\n")
    (tmp_path / "two.yml").write_text("a: {n: 2, l: [2]}\nb: 3\n")
    source = """
        CONFIG = dg.config_from_files(["*.yaml", "two.yml"])

        @dg.asset
        def a():
            record(CONFIG, type(CONFIG["a"]["day"]).__name__)

        defs = dg.Definitions([a], SERIAL)
    """
    assert same(source) == [[{"a": {"day": "2026-01-01", "n": 2, "l": [2]}, "b": 3}, "str"]]


@pytest.mark.parametrize(
    "policy",
    [
        "P.eager().with_rules(R.materialize_on_cron('0 */4 * * *'))",
        "P.eager(None).without_rules(R.skip_on_parent_missing()).with_rules(R.skip_on_run_in_progress())",
        "P(rules={R.materialize_on_missing(), R.materialize_on_cron('0 1 * * *', timezone='Europe/Oslo')})",
    ],
)
def test_a_policy_with_rules_is_the_condition_that_the_bridge_reads(pair, policy):
    project = pair(f"""
        from dagster import AutoMaterializePolicy as P, AutoMaterializeRule as R

        POLICY = {policy}

        @dg.asset(auto_materialize_policy=POLICY)
        def a(): ...

        defs = dg.Definitions([a])
    """)
    assert project.bridged == set()
    assert not any(one.rule.startswith("condition-") for one in project.migration.findings)
    assert project.after.load().POLICY.tree == read(project.before.load().POLICY.to_automation_condition())


def test_a_helper_for_tests_holds_nothing_back():
    source = "import dagster as dg\n\n@dg.asset\ndef a(): ...\n"
    helper = "import dagster as dg\nimport pytest\nfrom m import a\n\ndef run():\n    dg.materialize([a])\n"
    assert statuses(migrate(source, helper=helper)[1]) == {("asset", "a"): "native"}


SETS_POLICIES = """
    def watch(spec):
        if spec.key.path == ["other"]:
            return spec
        return spec.replace_attributes({change})

    def watched(assets):
        result = []
        for asset in assets:
            if isinstance(asset, dg.AssetsDefinition):
                result.append(asset.map_asset_specs(watch))
            {otherwise}
        return result

    @dg.asset
    def a():
        record("a")

    @dg.asset(resource_defs={{}})
    def b():
        record("b")

    assets = {call}
    defs = dg.Definitions(assets, executor=dg.in_process_executor)
"""
ELSE = "else: result.append(asset)"


@pytest.mark.parametrize(
    ("change", "otherwise", "call", "left"),
    [
        ("freshness_policy=None", ELSE, "watched([a, b])", {"b"}),
        ("freshness_policy=None", ELSE, "dg.map_asset_specs(watch, [a, b])", {"b"}),
        ("freshness_policy=None", ELSE, "dg.with_source_code_references([a, b])", {"b"}),
        ("freshness_policy=None", "", "watched([a, b])", {"a", "b"}),
        ("freshness_policy=None, group_name='g'", ELSE, "watched([a, b])", {"a", "b"}),
    ],
)
def test_a_call_is_dropped_only_if_it_changes_nothing_that_runs(pair, change, otherwise, call, left):
    project = pair(SETS_POLICIES.format(change=change, otherwise=otherwise, call=call))
    assert project.bridged == left
    assert project.assert_same()[1] == [["a"], ["b"]]


def test_a_computed_resource_key_needs_only_the_resources_that_start_so():
    source = """
        import dagster as dg
        import os

        @dg.asset(required_resource_keys={f"ssh_{os.name}"})
        def a(): ...

        @dg.asset(required_resource_keys={f"db_{os.name}"})
        def b(): ...

        defs = dg.Definitions([a, b], resources={"ssh_posix": 1, "db_posix": dg.mem_io_manager})
    """
    assert statuses(migrate(source)[1]) == {
        ("asset", "a"): "compat",
        ("asset", "b"): "bridged",
        ("io_manager", "mem_io_manager"): "bridged",
    }


def test_a_step_reads_earlier_materializations(same):
    source = """
        @dg.asset(partitions_def=dg.StaticPartitionsDefinition(["x,1", "y", "z"]))
        def a(context):
            last = context.instance.get_latest_materialization_event(context.asset_key)
            record(sorted(context.instance.get_materialized_partitions(context.asset_key)))
            if last and last.timestamp < time.time():
                stored = last.asset_materialization
                record(last.dagster_event.partition, [stored.metadata[name].value for name in "ijntu"])
            url = dg.MetadataValue.url("no/url")
            return dg.MaterializeResult(metadata={"i": 1, "j": {"a": [1]}, "n": None, "t": "x", "u": url})

        import time

        job = dg.define_asset_job("job", executor_def=dg.in_process_executor)
        defs = dg.Definitions([a], jobs=[job])
    """
    runs = ({"job": "job", "partition": key} for key in ("y", "x,1", "z"))
    assert ["x,1", [1, {"a": [1]}, None, "x", "no/url"]] in same(source, *runs)
