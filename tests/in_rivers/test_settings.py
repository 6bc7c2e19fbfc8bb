"""Dagster's settings for how runs and steps are carried out: each is kept, or named."""

import os
import time
from collections import Counter

import dagster as dg
import pytest

from rivers_dagster import RiversDagsterError, from_dagster
from tests.in_rivers.support import key, on_rivers, resolved, wait_for

SERIAL = [{"in_process": {}}, {"multiprocess": {"max_concurrent": 1}}]
BY_TAG = {"tag_concurrency_limits": [{"key": "db", "limit": 1}]}
pids = [dg.asset(name=name)(lambda: os.getpid()) for name in "ab"]
serial_jobs = dg.Definitions(
    pids,
    jobs=[
        dg.define_asset_job("serial_0", config={"execution": {"config": SERIAL[0]}}),
        dg.define_asset_job("serial_1", config=dg.RunConfig(execution={"config": SERIAL[1]})),
        dg.define_asset_job("serial_2", executor_def=dg.multi_or_in_process_executor.configured(SERIAL[1])),
    ],
)
staged = dg.Definitions(
    [*pids, dg.asset(name="part", partitions_def=dg.StaticPartitionsDefinition(["x"]))(lambda: None)],
    jobs=[dg.define_asset_job("all", executor_def=dg.in_process_executor)],
)


def test_a_job_whose_config_runs_one_step_at_a_time_still_does():
    repo = resolved(from_dagster(serial_jobs))
    for name in ("serial_0", "serial_1", "serial_2"):
        repo.get_job(name).execute()
        (pid,) = {repo.load_node("a"), repo.load_node("b")}
        assert (pid == os.getpid()) == (name == "serial_0")


def test_a_job_that_runs_in_stages_keeps_its_executor():
    repo = resolved(from_dagster(staged))
    repo.get_job("all").execute(key("x"))
    assert {repo.load_node("a"), repo.load_node("b")} == {os.getpid()}


def test_pools_hold_jobs_of_ops_and_the_older_tag(dagster_home):
    (dagster_home / "dagster.yaml").write_text("concurrency:\n  pools: {default_limit: 2}\n")
    tagged = dg.asset(name="tagged", op_tags={"dagster/concurrency_key": "old"})(lambda: None)
    write = dg.op(name="write", pool="new")(lambda: None)

    @dg.job
    def load():
        write()

    repo = on_rivers(dg.Definitions([tagged], jobs=[load]))

    for run, pool in ((repo.materialize(["tagged"]), "old"), (repo.get_job("load").execute(), "new")):
        assert repo.storage.get_pool_info(pool).slot_limit == 2
        assert "StepSlotClaimed" in {each.event_type for each in repo.storage.get_events_for_run(run.run_id)}


def test_a_second_cron_takes_no_other_schedules_name():
    schedules = [
        dg.ScheduleDefinition(name="load", cron_schedule=["0 1 * * *", "0 2 * * *"], target=pids[0]),
        dg.ScheduleDefinition(name="load_2", cron_schedule="0 3 * * *", target=pids[0]),
    ]
    repo = on_rivers(dg.Definitions(pids, schedules))
    crons = {each.name: each.cron_schedule for each in repo.schedules}
    assert crons == {"load": "0 1 * * *", "load_3": "0 2 * * *", "load_2": "0 3 * * *"}


def test_the_tags_of_an_event_are_there_in_a_later_run():
    @dg.asset
    def counter(context):
        last = context.instance.get_latest_materialization_event(context.asset_key)
        count = int(last.asset_materialization.tags["count"]) + 1 if last else 1
        assert not last or "rivers-dagster/tags" not in last.asset_materialization.metadata
        return dg.MaterializeResult(tags={"count": str(count)}, value=count)

    repo = on_rivers(dg.Definitions([counter]))
    repo.materialize()
    repo.materialize()
    assert repo.load_node("counter") == 2


def test_what_the_definitions_give_cannot_be_passed_again():
    with pytest.raises(RiversDagsterError, match="`resources` come from the Dagster definitions"):
        from_dagster(dg.Definitions(pids), resources={})


def test_an_executors_tag_limit_keeps_steps_apart():
    running, most = set(), Counter()

    def step(context):
        running.add(name := context.asset_key.path[0])
        if name == "free":  # it has no tag, so it can run beside one that has
            wait_for(lambda: len(running) > 1 or most["tagged"])
        else:
            time.sleep(0.5)
            most["tagged"] = max(most["tagged"], len(running - {"free"}))
        running.remove(name)

    assets = [dg.asset(name=name, op_tags={"db": name})(step) for name in "ab"] + [
        dg.asset(name="free")(step)
    ]
    executor = dg.multiprocess_executor.configured({**BY_TAG, "max_concurrent": 3})
    job = dg.define_asset_job("all", executor_def=executor)
    repo = resolved(from_dagster(dg.Definitions(assets, jobs=[job])))
    assert repo.get_job("all").execute().success
    assert most == {"tagged": 1}
