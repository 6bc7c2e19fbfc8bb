"""`context.instance` answers from rivers' history, or says that it cannot."""

import dagster as dg
import pytest

from tests.in_rivers.support import EXECUTORS, key, on_rivers

SOURCE = dg.AssetKey("source")


@pytest.mark.parametrize("executor", EXECUTORS)
def test_a_step_sees_earlier_runs_and_its_own(executor):
    @dg.asset
    def source(context):
        last = context.instance.get_latest_materialization_event(SOURCE)
        count = last.asset_materialization.metadata["count"].value + 1 if last else 1
        return dg.MaterializeResult(metadata={"count": count})

    @dg.asset(deps=[source])
    def reader(context):
        records = context.instance.fetch_materializations(SOURCE, limit=10).records
        return [record.asset_materialization.metadata["count"].value for record in records]

    beside = [dg.asset(name=name, deps=deps)(lambda: None) for name, deps in (("a", []), ("b", ["a"]))]
    repo = on_rivers(dg.Definitions([source, reader, *beside]), executor)
    for _ in range(3):
        repo.materialize()
    assert repo.load_node("reader") == [3, 2, 1]


def ask(question, *assets, prepare=lambda repo: None, **more):
    answers = []

    @dg.asset
    def asker(context) -> None:
        answers.append(question(context.instance))

    repo = on_rivers(dg.Definitions([asker, *assets], **more))
    prepare(repo)
    result = repo.materialize(["asker"], raise_on_error=False)
    return answers[0] if answers else result.failed_assets[0][1]


def test_partitions_filters_and_pages():
    source = dg.asset(name="source", partitions_def=dg.StaticPartitionsDefinition(list("abcd")))(lambda: None)

    def question(instance):
        first = instance.fetch_materializations(SOURCE, limit=2, ascending=True)
        rest = instance.fetch_materializations(SOURCE, limit=5, cursor=first.cursor, ascending=True)
        only = instance.fetch_materializations(dg.AssetRecordsFilter(SOURCE, asset_partitions=["a"]), limit=5)
        pages = [[record.partition_key for record in page.records] for page in (first, rest, only)]
        return instance.get_materialized_partitions(SOURCE), pages

    def prepare(repo):
        for each in "abca":
            repo.materialize(["source"], key(each))

    assert ask(question, source, prepare=prepare) == (set("abc"), [["a", "b"], ["c", "a"], ["a", "a"]])


def test_runs_can_be_found_by_job_status_and_tag():
    @dg.asset
    def source(context) -> None:
        context.instance.add_run_tags(context.run.run_id, {"seen": "yes"})
        assert context.run.tags["kind"] == "good"

    def question(instance):
        def kinds(**filters):
            return [run.tags.get("kind") for run in instance.get_runs(dg.RunsFilter(**filters))]

        return (
            kinds(job_name="job"),
            kinds(statuses=[dg.DagsterRunStatus.FAILURE]),
            kinds(tags={"seen": "yes", "kind": "good"}),
        )

    def prepare(repo):
        for kind in ("good", "bad"):
            repo.get_job("job").execute(tags=[("kind", kind)], raise_on_error=False)

    answer = ask(question, source, prepare=prepare, jobs=[dg.define_asset_job("job", "source")])
    assert answer == (["bad", "good"], ["bad"], ["good"])


def test_an_event_reported_outside_a_run_is_kept():
    def question(instance):
        instance.report_runless_asset_event(dg.AssetMaterialization("source", metadata={"n": 1}))
        return instance.get_latest_materialization_event(SOURCE).asset_materialization.metadata["n"].value

    assert ask(question, dg.asset(name="source")(lambda: None)) == 1


@pytest.mark.parametrize(
    "question",
    [
        lambda it: it.get_backfills(),
        lambda it: it.all_logs("x", dg.DagsterEventType.ENGINE_EVENT),
        lambda it: it.wipe_assets([SOURCE]),
        lambda it: it.run_storage.get_cursor_values({"watermark"}),
    ],
)
def test_what_rivers_cannot_answer_is_an_error_and_not_empty(question):
    assert "`context.instance` cannot serve" in ask(question)


def test_the_assets_of_this_run_are_among_those_with_events():
    reader = dg.asset(name="reader", deps=[SOURCE])(lambda context: context.instance.get_asset_keys())
    repo = on_rivers(dg.Definitions([dg.asset(name="source")(lambda: None), reader]))
    repo.materialize()
    assert repo.load_node("reader") == [SOURCE]


def test_a_schedule_or_a_step_can_materialize_assets_in_its_own_process():
    sites = dg.DynamicPartitionsDefinition(name="sites")

    @dg.asset
    def source(context):
        context.instance.add_dynamic_partitions("sites", ["north"])
        return dg.MaterializeResult(metadata={"count": 1})

    @dg.asset
    def outer(context):
        scratch = dg.asset(name="scratch")(lambda: None)
        assert dg.materialize([source, scratch], instance=context.instance).success

    @dg.schedule(cron_schedule="@daily", target=dg.asset(name="crawl", partitions_def=sites)(lambda: None))
    def nightly(context):
        assert dg.materialize([source], instance=context.instance).success
        return [
            dg.RunRequest(partition_key=each) for each in context.instance.get_dynamic_partitions("sites")
        ]

    repo = on_rivers(dg.Definitions([source, outer], schedules=[nightly]))
    assert [str(each.partition_key) for each in repo.evaluate_schedule("nightly").run_requests] == ["north"]
    assert repo.materialize(["outer"]).success
    kinds = [event.event_type for event in repo.storage.get_events_for_asset("source")]
    assert kinds.count("Materialization") == 1  # the preview of the schedule records nothing
