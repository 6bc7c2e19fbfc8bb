"""A step pages through events that one run stored at one instant, and finds runs and their events."""

from datetime import UTC, datetime, timedelta

import dagster as dg
from probe import record

shops = dg.StaticPartitionsDefinition([f"s{number:03}" for number in range(70)])


@dg.asset(partitions_def=shops, backfill_policy=dg.BackfillPolicy.single_run())
def sales() -> dg.MaterializeResult:
    return dg.MaterializeResult()


@dg.asset(key_prefix="shop")
def broken() -> None:
    raise ValueError("card declined")


@dg.asset
def fine() -> None: ...


feed = dg.AssetSpec("feed", deps=[fine])


def pages(instance: dg.DagsterInstance, ascending: bool) -> list[dg.EventLogRecord]:
    found, cursor = [], None
    while True:
        page = instance.fetch_materializations(sales.key, limit=9, cursor=cursor, ascending=ascending)
        found += page.records
        cursor = page.cursor
        if not page.has_more:
            return found


@dg.asset
def paging(context: dg.AssetExecutionContext) -> None:
    up, down = pages(context.instance, True), pages(context.instance, False)
    ids = [each.storage_id for each in up]
    record("paged", len(set(ids)), len({each.partition_key for each in up}), ids == sorted(ids))
    record("both ways", ids == [each.storage_id for each in down][::-1])
    later = dg.AssetRecordsFilter(sales.key, after_storage_id=ids[59])
    record("after", len(context.instance.fetch_materializations(later, limit=100).records))
    one = context.instance.fetch_materializations(dg.AssetRecordsFilter(sales.key, [up[5].partition_key]), 5)
    record("one", [each.storage_id for each in one.records] == [ids[5]])


def describe(run: dg.DagsterRun) -> list:
    return [run.job_name, run.status.value, run.tags.get("team"), run.is_finished]


def has_ended(found: dg.RunRecord) -> bool:
    return found.end_time is not None


def step_of(event: dg.DagsterEvent) -> list:
    return [event.step_key, event.event_specific_data.error.cause.message.strip()]


@dg.asset
def runs(context: dg.AssetExecutionContext) -> None:
    instance = context.instance
    record("all", [describe(run) for run in instance.get_runs(limit=4)])
    record("by tag", [describe(run) for run in instance.get_runs(dg.RunsFilter(tags={"team": ["a", "c"]}))])
    ended = dg.RunsFilter(
        job_name="mixed", statuses=[dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.SUCCESS]
    )
    record(
        "ended", [has_ended(each) for each in instance.get_run_records(ended, order_by="update_timestamp")]
    )
    soon, lately = datetime.now(UTC) + timedelta(seconds=2), datetime.now(UTC) - timedelta(hours=1)
    counts = dg.RunsFilter(created_after=soon), dg.RunsFilter(job_name="plain", updated_after=lately)
    record("by time", [instance.get_runs_count(each) for each in counts])
    newest, older = instance.get_run_ids(dg.RunsFilter(job_name="plain"))
    record("cursor", instance.get_run_ids(dg.RunsFilter(job_name="plain"), cursor=newest) == [older])

    changes = dg.RunStatusChangeRecordsFilter(dg.DagsterEventType.RUN_SUCCESS)
    first = instance.fetch_run_status_changes(changes, limit=1)
    rest = instance.fetch_run_status_changes(changes, limit=1, cursor=first.cursor)
    record("successes", [each.run_id for each in (*first.records, *rest.records)] == [newest, older])
    for failure in instance.get_event_records(
        dg.EventRecordsFilter(dg.DagsterEventType.RUN_FAILURE), limit=5
    ):
        record("failure", failure.event_log_entry.dagster_event.message)
        failed = instance.all_logs(failure.run_id, dg.DagsterEventType.STEP_FAILURE)
        record("steps", [step_of(each.dagster_event) for each in failed])
        kinds = {dg.DagsterEventType.STEP_SUCCESS, dg.DagsterEventType.ASSET_MATERIALIZATION}
        done = instance.get_records_for_run(failure.run_id, of_type=kinds)
        record("done", [(each.event_type.value, each.event_log_entry.step_key) for each in done.records])
        stats = instance.get_run_stats(failure.run_id)
        record("stats", stats.steps_succeeded, stats.steps_failed, stats.materializations)

    instance.report_runless_asset_event(dg.AssetObservation("feed", metadata={"rows": 3}))
    (seen,) = instance.fetch_observations(feed.key, limit=5).records
    record("observed", seen.asset_observation.metadata["rows"].value)
    record("not materialized", instance.get_latest_materialization_event(feed.key) is None)


jobs = [dg.define_asset_job("plain", [fine]), dg.define_asset_job("mixed", [fine, broken])]
defs = dg.Definitions(
    assets=[sales, broken, fine, feed, paging, runs], jobs=jobs, executor=dg.in_process_executor
)


def scenario(engine):
    engine.backfill("sales", partitions=[f"s{number:03}" for number in range(70)])
    assert engine.materialize("paging").records == [
        ["after", 10],
        ["both ways", True],
        ["one", True],
        ["paged", 70, 70, True],
    ]
    for job, team in (("plain", "a"), ("mixed", "b"), ("plain", "c")):
        engine.run_job(job, tags={"team": team})
    found = {name: values for name, *values in engine.materialize("runs").records}
    assert found["steps"] == [[["shop__broken", "ValueError: card declined"]]]
    assert found["by time"] == [[0, 2]]
    assert found["successes"] == found["cursor"] == [True]
