"""Ops, graphs and their jobs, run on Dagster and, ported, on rivers."""

import pytest

from rivers_codemods.migration import Options
from rivers_codemods.to_dagster import port as port_back

JOB = {"job": "chores"}
DEFS = "\ndefs = dg.Definitions(jobs=[chores], SERIAL)\n"

CASES = {
    "config": (
        """
class Limit(dg.Config):
    rows: int = 3
    token: str

@dg.op(config_schema={"name": str, "size": dg.Field(int, default_value=2)})
def copy(context):
    record(context.op.name, context.op_config)

@dg.op
def limited(config: Limit):
    record(config.rows, config.token)

@dg.graph(name="inside")
def inner():
    copy()
    limited()

token = {"config": {"token": {"env": "TOKEN"}}}

@dg.job(config={"ops": {
    "copy": {"config": {"name": "a"}},
    "copy_2": {"config": {"name": "b", "size": 9}},
    "other": {"config": {"name": "c"}},
    "inside": {"ops": {"copy": {"config": {"name": "d"}}, "limited": token}},
}})
def chores():
    copy()
    copy()
    copy.alias("other")()
    inner()
""",
        True,
        [
            ["copy", {"name": "a", "size": 2}],
            ["copy", {"name": "d", "size": 2}],
            ["copy_2", {"name": "b", "size": 9}],
            ["other", {"name": "c", "size": 2}],
            [3, "tok"],
        ],
    ),
    "several outputs": (
        """
@dg.op(out={"low": dg.Out(int), "high": dg.Out()})
def split():
    return 1, dg.Output(2, output_name="high")

@dg.op(out={"yes": dg.Out(is_required=False), "no": dg.Out(is_required=False)})
def branch(number):
    yield dg.Output([number], "yes")

@dg.op
def show(value):
    record(value)
    return value

@dg.op
def gather(values: list):
    record("all", values)

@dg.job
def chores():
    low, high = split()
    ways = branch(high)
    show(low)
    gather([show(ways.no), show(ways.yes)])
    gather([ways.no])
""",
        True,
        [["all", [[2]]], [1], [[2]]],
    ),
    "a missing output fails, and holds back the children of the others": (
        """
@dg.op(out={"a": dg.Out(), "b": dg.Out()})
def half():
    yield dg.Output(1, "a")

@dg.op
def show(value):
    record(value)

@dg.op
def alone():
    record("alone")

@dg.job
def chores():
    show(half().a)
    alone()
""",
        False,
        [["alone"]],
    ),
    "ordering": (
        """
@dg.op(out=dg.Out(dg.Nothing))
def first():
    record("first")
    yield from ()

@dg.op
def second() -> dg.Nothing:
    record("second")

@dg.op(ins={"start": dg.In(dagster_type=dg.Nothing, description="Wait")})
def last():
    record("last")

@dg.job
def chores():
    last([first(), second()])
""",
        True,
        [["first"], ["last"], ["second"]],
    ),
    "declared types": (
        """
@dg.op
def text():
    return "1"

@dg.op(ins={"number": dg.In(int)})
def show(number):
    record(number)

@dg.job
def chores():
    show(text())
""",
        False,
        [],
    ),
    "inputs from config and defaults": (
        """
@dg.op(ins={"c": dg.In(default_value=3)})
def show(a: int, b, c, d: list[str], e: dict, f=6):
    record(a, b, c, d, e, f)

inputs = {"a": 1, "b": {"value": {"x": 2}}, "d": ["p", {"value": "q"}], "e": {"value": 5}}

@dg.job(config={"ops": {"show": {"inputs": inputs}}})
def chores():
    show()
""",
        True,
        [[1, {"x": 2}, 3, ["p", "q"], {"value": 5}, 6]],
    ),
    "retries repeat one op alone": (
        """
@dg.op
def before():
    record("before")

@dg.op(retry_policy=dg.RetryPolicy(max_retries=2))
def own(context, _before):
    record("own", context.retry_number)
    if context.retry_number < 2:
        raise ValueError

@dg.op
def shared(context):
    record("shared", context.retry_number)
    raise ValueError

@dg.op
def final():
    record("final")
    raise dg.Failure("no", allow_retries=False)

@dg.job(op_retry_policy=dg.RetryPolicy(max_retries=1))
def chores():
    own(before())
    shared()
    final()
""",
        False,
        [["before"], ["final"], ["own", 0], ["own", 1], ["own", 2], ["shared", 0], ["shared", 1]],
    ),
    "resources of the job": (
        """
@dg.resource(config_schema={"host": str})
def server(context):
    return context.resource_config["host"]

class Folder(dg.ConfigurableResource):
    path: str

@dg.op(required_resource_keys={"server"})
def upload(context):
    record(context.resources.server, context.run.tags["team"], context.job_name)

@dg.op
def tidy(folder: Folder):
    record(folder.path)

@dg.graph
def uploads():
    upload()
    tidy()

chores = uploads.to_job(
    name="chores",
    resource_defs={"server": server, "folder": Folder(path="in"), "io_manager": dg.fs_io_manager},
    config={"resources": {"server": {"config": {"host": "north"}}}},
    tags={"team": "data"},
)
nightly = dg.ScheduleDefinition(job=chores, cron_schedule="0 1 * * *")
""",
        True,
        [["in"], ["north", "data", "chores"]],
    ),
    "hooks": (
        """
@dg.success_hook
def fine(context):
    record("fine", context.op.name, context.step_key)
    raise RuntimeError

@dg.failure_hook
def failed(context):
    record("failed", context.op.name, repr(context.op_exception))

@dg.op
def good(): ...

@dg.op
def bad():
    raise KeyError("k")

@dg.op
def never(value): ...

@dg.graph
def inner():
    good()

@dg.job(hooks={fine, failed})
def chores():
    inner()
    never(bad())
""",
        False,
        [["failed", "bad", "KeyError('k')"], ["fine", "good", "inner.good"]],
    ),
}


@pytest.mark.parametrize(("source", "succeeds", "records"), CASES.values(), ids=CASES)
def test_a_job_does_the_same(pair, monkeypatch, source, succeeds, records):
    monkeypatch.setenv("TOKEN", "tok")
    project = pair((source + DEFS).replace("SERIAL", "executor=dg.in_process_executor"))
    assert project.bridged == set() and "import dagster" not in project.text
    assert project.assert_same(JOB) == ((succeeds, {}), records)


@pytest.mark.parametrize(("source", "succeeds", "records"), CASES.values(), ids=CASES)
def test_the_port_returns_to_dagster(pair, monkeypatch, source, succeeds, records):
    monkeypatch.setenv("TOKEN", "tok")
    project = pair((source + DEFS).replace(", SERIAL", ""))
    texts = {path: path.read_text() for path in project.after.folder.glob("*.py")}
    for path, text in port_back(texts, Options()).texts.items():
        path.write_text(text)
    assert "rivers" not in project.text
    job = project.after.load().defs.resolve_job_def("chores")
    assert (job.execute_in_process(raise_on_error=False).success, project.after.records()) == (
        succeeds,
        records,
    )


GRAPH_ASSET = """
    @dg.op(config_schema={"count": dg.Field(int, default_value=1)}, out=dg.Out(is_required=False))
    def fetch(context):
        context.add_output_metadata({"m_inner": 1})
        if context.op_config["count"]:
            yield dg.Output(context.op_config["count"])

    @dg.op
    def finish(context, count):
        context.add_output_metadata({"m_added": 2})
        return dg.Output(count, metadata={"m_count": count})

    @dg.graph_asset
    def counted():
        return finish(fetch())

    @dg.asset
    def child(counted):
        record(counted)

    def job(name, count):
        config = {"ops": {"counted": {"ops": {"fetch": {"config": {"count": count}}}}}}
        return dg.define_asset_job(name, config=config)

    defs = dg.Definitions([counted, child], jobs=[job("some", 4), job("none", 0)])
"""


def test_a_graph_asset_has_the_metadata_of_its_last_op_and_can_be_skipped(pair):
    project = pair(GRAPH_ASSET)
    assert project.bridged == set()
    made = {"counted": {"m_added": 2, "m_count": 4}, "child": {}}
    assert project.assert_same({"job": "some"}) == ((True, made), [[4]])


def test_a_graph_asset_whose_value_is_skipped_skips_its_children(pair):
    assert pair(GRAPH_ASSET).assert_same({"job": "none"}) == ((True, {}), [])


def test_a_launch_sets_an_ops_config_and_no_op_starts_without_it(pair):
    project = pair("""
        @dg.op
        def first():
            record("first")

        @dg.op(config_schema={"name": str, "size": dg.Field(int, default_value=2)})
        def copy(context, after):
            record(context.op_config)

        @dg.job
        def chores():
            copy(first())

        defs = dg.Definitions(jobs=[chores])
    """)
    with project.after.load().repo as repo:
        repo.resolve()
        refused = repo.get_job("chores").execute(raise_on_error=False)
        assert "copy: The run config is not valid. config.name is required." in str(refused.failed_assets)
        assert project.after.records() == []
        repo.get_job("chores").execute(config={"assets": {"chores": {"config": {"copy": {"name": "a"}}}}})
    assert project.after.records() == [["first"], [{"name": "a", "size": 2}]]


@pytest.mark.parametrize(("assets", "is_reported"), [("[]", True), ("[dg.AssetSpec('table')]", False)])
def test_an_ops_event_of_an_undefined_asset_is_reported(pair, assets, is_reported):
    project = pair(f"""
        @dg.op
        def work():
            yield dg.AssetObservation("table")
            yield dg.Output(1)

        @dg.job
        def chores():
            work()

        defs = dg.Definitions({assets}, jobs=[chores])
    """)
    assert any(one.rule == "undefined-asset-event" for one in project.migration.findings) is is_reported
    project.assert_same(JOB)


def test_an_op_that_is_given_an_asset_stays(pair):
    project = pair("""
        @dg.asset
        def a(): ...

        @dg.op
        def work(value): ...

        @dg.job
        def chores():
            work(a.to_source_asset())

        defs = dg.Definitions([a], jobs=[chores])
    """)
    assert project.bridged == {"a", "work", "chores"}


def test_a_job_takes_resources_that_are_spread(same):
    source = """
        constant = {"region": dg.ResourceDefinition.hardcoded_resource("eu")}

        @dg.op(required_resource_keys={"region", "tier"})
        def show(context):
            record(context.resources.region, context.resources.tier)

        @dg.job(resource_defs={**constant, "tier": dg.ResourceDefinition.hardcoded_resource(1)})
        def showing():
            show()

        defs = dg.Definitions(jobs=[showing], SERIAL)
    """
    assert same(source, {"job": "showing"}) == [["eu", 1]]
