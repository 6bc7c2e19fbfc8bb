"""A project that is loaded by `@repository`."""

import dagster as dg
import pytest

from tests.codemods.to_rivers.porting import migrate, statuses

PROJECT = """
    @dg.resource
    def region():
        return "eu"

    @dg.asset(required_resource_keys={"region"}, partitions_def=dg.DailyPartitionsDefinition("2026-01-01"))
    def orders(context):
        record(context.resources.region, context.partition_key)

    @dg.asset(KEYWORDS)
    def prices():
        record("prices")

    @dg.op
    def clean():
        record("clean")

    @dg.job
    def cleaning():
        clean()

    selling = dg.define_asset_job("selling", ["orders"], partitions_def=orders.partitions_def)
    pricing = dg.define_asset_job("pricing", ["prices"])
    daily = dg.build_schedule_from_partitioned_job(selling)
    nightly = dg.ScheduleDefinition(name="nightly", job=cleaning, cron_schedule="0 1 * * *")

    @dg.sensor(job=pricing)
    def watch():
        return dg.RunRequest()

    @dg.repository(name="shop")
    def NAME():
        jobs = [selling, pricing, cleaning]
        return [*dg.with_resources([orders], {"region": region}), [prices], jobs, daily, nightly, watch]
"""


@pytest.mark.parametrize(
    ("name", "keywords", "bridged"), [("repo", "", set()), ("shop", "resource_defs={}", {"prices"})]
)
def test_a_repository_has_and_runs_what_it_listed(pair, name, keywords, bridged):
    project = pair(PROJECT.replace("KEYWORDS", keywords).replace("NAME", name))
    assert project.bridged == bridged
    before = project.before.load()
    theirs, ours = getattr(before, name), project.after.load().repo
    assert {one.name for one in ours.schedules} == {one.name for one in theirs.schedule_defs}
    assert "watch" in {one.name for one in ours.sensors}
    before.defs = dg.Definitions(jobs=[theirs.get_job(job) for job in ("selling", "pricing", "cleaning")])
    runs = {"job": "cleaning"}, {"job": "pricing"}, {"job": "selling", "partition": "2026-01-02"}
    assert project.assert_same(*runs)[1] == [["eu", "2026-01-02"]]


@pytest.mark.parametrize(
    "returned",
    [
        "{'assets': {'a': lambda: a}}",
        "[a, steps]",
        "[dg.with_resources([a], {'r': dg.InMemoryIOManager()})]",
        "[dg.with_resources([a], {'io_manager': dg.fs_io_manager}), steps.to_job()]",
        "[dg.with_resources([a], {}), dg.with_resources([], {})]",
    ],
)
def test_what_would_differ_stays(returned):
    source = f"""
        import dagster as dg

        @dg.asset
        def a(): ...

        @dg.graph
        def steps(): ...

        @dg.repository
        def shop():
            return {returned}
    """
    texts, migration = migrate(source)
    assert statuses(migration)["asset", "a"] == "bridged"
    assert "compat.with_resources" not in texts["m"]
