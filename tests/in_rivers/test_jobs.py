"""Jobs, config and resources."""

import dagster as dg
import pytest

from tests.in_rivers.support import EXECUTORS, QUIET, key, materialized, on_rivers

DAILY = dg.DailyPartitionsDefinition("2026-01-01")


class Greeting(dg.Config):
    word: str = "hello"
    times: int = 1


class Account(dg.ConfigurableResource):
    token: str
    user: str = "service"


def greeter(**more):
    @dg.asset
    def greeting(context, config: Greeting, account: Account):
        return [
            config.word * config.times,
            account.user,
            account.token,
            context.job_name,
            context.run.tags.get("team"),
        ]

    beside = dg.asset(name="beside")(lambda: None)
    return dg.Definitions(
        [greeting, beside], resources={"account": Account(token=dg.EnvVar("GREETER_TOKEN"))}, **more
    )


@pytest.mark.parametrize("executor", EXECUTORS)
def test_a_launch_document_sets_config_and_resources(executor, monkeypatch):
    monkeypatch.setenv("GREETER_TOKEN", "from the environment")
    monkeypatch.setenv("USER", "someone else")
    repo = on_rivers(greeter(), executor)
    repo.materialize()
    assert repo.load_node("greeting")[:3] == ["hello", "service", "from the environment"]
    repo.materialize(
        config={"assets": {"greeting": {"config": {"times": 2}}}, "resources": {"account": {"user": "me"}}}
    )
    assert repo.load_node("greeting")[:3] == ["hellohello", "me", "from the environment"]


def test_a_job_gives_its_name_tags_config_and_hooks(monkeypatch):
    monkeypatch.setenv("GREETER_TOKEN", "t")
    hooked = []

    @dg.success_hook
    def note(context):
        hooked.append(context.op.name)

    config = dg.RunConfig({"greeting": Greeting(word="hi")})
    job = dg.define_asset_job("greet", "greeting", config=config, tags={"team": "data"}, hooks={note})
    repo = on_rivers(greeter(jobs=[job]))
    assert materialized(
        repo, repo.get_job("greet").execute(config={"assets": {"greeting": {"config": {"times": 2}}}})
    ) == {"greeting"}
    assert repo.load_node("greeting") == ["hihi", "service", "t", "greet", "data"]
    assert hooked == ["greeting"]


def test_only_the_resources_in_use_are_set_up_and_each_is_torn_down():
    log = []

    def tracked(name):
        @dg.resource
        def resource():
            log.append(f"open {name}")
            yield name
            log.append(f"close {name}")

        return resource

    user = dg.asset(name="user", required_resource_keys={"used"})(lambda: log.append("run"))
    on_rivers(
        dg.Definitions([user], resources={name: tracked(name) for name in ("used", "idle")})
    ).materialize()
    assert log == ["open used", "run", "close used"]


def test_a_run_whose_resource_lacks_a_variable_is_refused_with_its_name(monkeypatch):
    monkeypatch.delenv("GREETER_TOKEN", raising=False)
    failed = dict(on_rivers(greeter()).materialize(raise_on_error=False).failed_assets)
    assert failed.keys() == {"greeting", "beside"}
    assert all("GREETER_TOKEN" in message for message in failed.values())


def op_job(seen, **options):
    @dg.op(config_schema={"start": dg.Field(int, default_value=1)})
    def first(context):
        return context.op_config["start"]

    @dg.op
    def second(context, number):
        seen.append((number + 1, context.job_name, context.has_partition_key and context.partition_key))

    @dg.job(**options)
    def chain():
        second(first())

    return chain


def test_a_job_of_ops_runs_as_a_job_and_not_with_the_assets():
    seen = []
    defs = dg.Definitions(
        [dg.asset(name="a")(lambda: None)],
        jobs=[op_job(seen, config={"ops": {"first": {"config": {"start": 5}}}})],
    )
    repo = on_rivers(defs)
    assert materialized(repo, repo.materialize()) == {"a"}
    assert seen == []
    repo.get_job("chain").execute()
    assert seen == [(6, "chain", False)]


def test_a_partitioned_job_of_ops_gets_its_partitions_config():
    @dg.daily_partitioned_config(start_date="2026-01-01")
    def by_day(start, end):
        return {"ops": {"first": {"config": {"start": start.day}}}}

    seen = []
    on_rivers(dg.Definitions(jobs=[op_job(seen, config=by_day)])).get_job("chain").execute(key("2026-01-07"))
    assert seen == [(8, "chain", "2026-01-07")]


def mixed(seen, fails=None):
    def make(name, deps, partitions=None):
        @dg.asset(name=name, deps=deps, partitions_def=partitions)
        def step(context) -> None:
            seen.append((name, context.partition_key, context.job_name))
            assert name != fails

        return step

    assets = [
        make("before", []),
        make("daily", ["before"], DAILY),
        make("after", ["daily"]),
        make("apart", []),
    ]
    return dg.Definitions(assets, jobs=[dg.define_asset_job("mixed")])


@pytest.mark.parametrize("fails", [None, "before", "daily"])
def test_a_job_that_mixes_partitioned_and_unpartitioned_assets(fails):
    theirs, ours = [], []
    expected = (
        mixed(theirs, fails)
        .resolve_job_def("mixed")
        .execute_in_process(QUIET, partition_key="2026-01-02", raise_on_error=False)
    )
    result = on_rivers(mixed(ours, fails)).get_job("mixed").execute(key("2026-01-02"), raise_on_error=False)
    assert (result.success, sorted(ours)) == (expected.success, sorted(theirs))
    order = [name for name, *_ in ours if name != "apart"]
    assert order == ["before", "daily", "after"][: len(order)]


def test_the_instances_limits_are_kept(dagster_home):
    (dagster_home / "dagster.yaml").write_text(
        "concurrency:\n  pools: {default_limit: 1}\n  runs:\n    max_concurrent_runs: -1\n"
        "    tag_concurrency_limits: [{key: team, limit: 1}]\n"
    )
    repo = on_rivers(dg.Definitions([dg.asset(name="writer", pool="duckdb")(lambda: None)]))
    assert repo.materialize().success
    assert repo.storage.get_pool_info("duckdb").slot_limit == 1


def test_a_mixed_job_passes_a_launchs_resources_to_each_stage(monkeypatch):
    monkeypatch.setenv("GREETER_TOKEN", "t")
    daily = dg.asset(name="daily", partitions_def=DAILY)(lambda: None)
    repo = on_rivers(
        dg.Definitions.merge(greeter(), dg.Definitions([daily], jobs=[dg.define_asset_job("all")]))
    )
    repo.get_job("all").execute(key("2026-01-02"), config={"resources": {"account": {"user": "me"}}})
    assert repo.load_node("greeting")[1] == "me"
