"""A job gives its key and its config to ported and bridged assets alike."""

import dagster as dg
import pytest
import rivers as rs

from rivers_dagster.host.config import over_defaults
from tests.libraries import IS_DAGSTER_1_12


def test_an_unpartitioned_asset_sees_the_key_of_its_job(pair):
    project = pair("""
        @dg.asset
        def whole(context):
            return context.has_partition_key and context.partition_key

        @dg.asset(partitions_def=dg.StaticPartitionsDefinition(["x"]))
        def part(whole):
            record(whole)

        defs = dg.Definitions([whole, part], jobs=[dg.define_asset_job("job")])
    """)
    project.before.load().defs.resolve_job_def("job").execute_in_process(partition_key="x")
    with project.after.load().repo as repo:
        repo.get_job("job").execute(rs.PartitionKey.single("x"))
    assert project.after.records() == project.before.records() == [["x"]]


def test_a_single_run_backfill_loads_its_inputs(pair):
    project = pair("""
        letters = dg.StaticPartitionsDefinition(["x", "y"])

        @dg.asset(partitions_def=letters)
        def each(context):
            return context.partition_key

        @dg.asset(partitions_def=letters, backfill_policy=dg.BackfillPolicy.single_run())
        def batch(each) -> None:
            record(each)

        defs = dg.Definitions([each, batch], executor=dg.in_process_executor)
    """)
    keys = [rs.PartitionKey.single(key) for key in "xy"]
    with project.after.load().repo as repo:
        for key in keys:
            repo.materialize(["each"], key)
        repo.backfill(["batch"], partition_keys=keys)
    assert project.after.records() == [[{"x": "x", "y": "y"}]]


@pytest.mark.parametrize("config", ["CONFIG", "dg.static_partitioned_config(['x'])(lambda key: CONFIG)"])
def test_a_bridged_job_configures_ported_assets(pair, config):
    project = pair(f"""
        class Words(dg.Config):
            word: str = "default"

        class Db(dg.ConfigurableResource):
            name: str = "default"

        @dg.asset(partitions_def=dg.StaticPartitionsDefinition(["x"]))
        def say(config: Words, db: Db):
            record(config.word, db.name)

        CONFIG = dg.RunConfig(
            ops=dict(say=dict(config=dict(word="job"))), resources=dict(db=dict(config=dict(name="job")))
        ).to_config_dict()
        job = dg.define_asset_job("job", config={config}, **dict())
        defs = dg.Definitions([say], jobs=[job], resources={{"db": Db()}})
    """)
    assert project.bridged == {"job"}
    assert project.assert_same({"job": "job", "partition": "x"})[1] == [["job", "job"]]


@pytest.mark.skipif(IS_DAGSTER_1_12, reason="a request replaces all of the job's `ops`")
def test_a_request_replaces_only_the_steps_that_it_names():
    def make(name):
        return dg.asset(name=name, config_schema={"a": dg.Field(int, 0), "b": dg.Field(int, 0)})(lambda: None)

    job = {"ops": {"kept": {"config": {"a": 1}}, "named": {"config": {"a": 1}}}}
    requested = {"ops": {"named": {"config": {"b": 2}}}}
    defs = dg.Definitions([make("kept"), make("named")], jobs=[dg.define_asset_job("job", config=job)])
    expected = dg.validate_run_config(defs.resolve_job_def("job"), requested)["ops"]
    actual = over_defaults(job, requested)["ops"]
    assert {name: {"a": 0, "b": 0} | one["config"] for name, one in actual.items()} == {
        name: one["config"] for name, one in expected.items()
    }


def test_values_cross_the_bridge_under_the_jobs_config(pair):
    project = pair("""
        class Tables(dg.ConfigurableIOManager):
            database: str = "prod"

            def handle_output(self, context, obj): ...

            def load_input(self, context):
                return self.database

        @dg.asset
        def first():
            return 1

        @dg.asset
        def second(context, first):
            context.instance.get_handlers()
            record(first)

        @dg.asset
        def third(second):
            record(second)

        dev = {"io_manager": {"config": {"database": "dev"}}}
        job = dg.define_asset_job("job", config={"resources": dev})
        defs = dg.Definitions([first, second, third], jobs=[job], resources={"io_manager": Tables()})
    """)
    assert project.bridged == {"second"}
    assert project.assert_same({"job": "job"})[1] == [["dev"], ["dev"]]


@pytest.mark.parametrize("executor", ["dg.in_process_executor", "dg.multiprocess_executor"])
@pytest.mark.parametrize("comment", ["", "# rivers-dagster: skip"])
def test_the_hooks_of_a_job_are_called_for_its_ported_assets(pair, executor, comment):
    project = pair(f"""
        @dg.success_hook(required_resource_keys={{"chat"}})
        def cheer(context):
            record("cheer", context.resources.chat, context.job_name, context.step_key, context.op_config)

        @dg.failure_hook
        def alert(context):
            record("alert", context.op.name, repr(context.op_exception))

        class Limits(dg.Config):
            rows: int
            name: str = "orders"

        @dg.asset(key_prefix="p")
        def a(config: Limits): ...

        @dg.multi_asset(specs=[dg.AssetSpec("x"), dg.AssetSpec("y")])
        def both(): ...

        @dg.asset(deps=[a])
        def b():
            raise ValueError("no")

        @dg.asset(deps=[b])
        def c(): ...

        @dg.asset
        def e(): ...

        @dg.asset
        def late():
            yield dg.Output(1)
            raise OSError("late")

        @dg.asset(deps=[late])
        def d(): ...

        config, retry = {{"ops": {{"p__a": {{"config": {{"rows": 1}}}}}}}}, dg.RetryPolicy(max_retries=1)
        {comment}
        hooked = dg.define_asset_job("hooked", config=config, hooks={{cheer, alert}}, op_retry_policy=retry)
        plain = dg.define_asset_job("plain", [both])
        defs = dg.Definitions(
            [a, both, b, c, late, d, e],
            jobs=[hooked, plain],
            resources={{"chat": "#ops"}},
            executor={executor},
        )
    """)
    assert project.bridged == ({"cheer", "alert", "hooked"} if comment else set())
    assert project.assert_same({"job": "plain"}, {"job": "hooked"})[1] == [
        ["alert", "b", "ValueError('no')"],
        ["alert", "late", "OSError('late')"],
        ["cheer", "#ops", "hooked", "both", {}],
        ["cheer", "#ops", "hooked", "e", None],
        ["cheer", "#ops", "hooked", "p__a", {"rows": 1, "name": "orders"}],
    ]
