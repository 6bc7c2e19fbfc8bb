"""From a tick to its runs, under rivers' daemon in this process."""

import json
import time
from datetime import timedelta
from itertools import pairwise

import pytest
import rivers as rs

from rivers_dagster import compat
from rivers_dagster.engines.rivers.assembled import host_of
from rivers_dagster.engines.rivers.repository import describe
from rivers_dagster.host.automation.switches import store_switch
from rivers_dagster.host.runs import launcher
from rivers_dagster.host.runs.monitor import MONITOR
from rivers_dagster.host.triggers.state import TriggerStore
from rivers_dagster.rivers_internals.runs import submit_run
from tests.in_rivers.support import daemon, is_idle, key, tick_until, wait_for

RUNNING = {"minimum_interval": "1s", "default_status": rs.SensorStatus.Running}
SHOPS = compat.static_partitions(["north", "south", "east"])


class Word(compat.Config):
    word: str = "default"


def repository(storage=None, **definitions):
    repo = compat.repository(default_executor=rs.Executor.in_process(), **definitions)
    repo.resolve(storage or rs.Storage.memory())
    return repo


def saying(said, name="say", **options):
    def say(context, config: Word) -> None:
        said.append(config.word)

    return rs.Asset(name=name, **options)(say)


def asking(*requests, **options):
    return rs.Sensor(compat.tick(lambda: list(requests)), name="ask", **RUNNING | options)


def word(text, **options):
    return compat.RunRequest(text, {"ops": {"say": {"config": {"word": text}}}}, **options)


@pytest.mark.parametrize("queue", [{}, {"run_queue": None}])
def test_a_request_is_one_run_of_its_assets_and_the_tick_says_so(queue):
    said = []
    assets = [saying(said), saying(said, "other")]
    sensor = asking(word("hi", asset_selection=["say"]), job_name="job")
    repo = repository(assets=assets, jobs=[compat.asset_job("job")], sensors=[sensor], **queue)
    tick_until(repo, "ask", 2)
    (run,) = repo.storage.get_runs()
    assert (run.node_names, run.action, said) == (["say"], None, ["hi"])
    assert repo.storage.get_ticks("ask")[-1].skip_reason == "Requested 1 run: say (run key hi)"
    was_queued = any(each.event_type == "RunQueued" for each in repo.storage.get_events_for_run(run.run_id))
    assert was_queued == (queue == {})


def test_a_re_execution_keeps_the_requests_config():
    said = []
    repo = repository(assets=[saying(said)], sensors=[asking(word("hi"), asset_selection=["say"])])
    with daemon(repo):
        (run,) = wait_for(lambda: said and repo.storage.get_runs())
        submit_run(repo, run.node_names, None, None, run.config)  # as the UI's button does
        wait_for(lambda: len(said) == 2 and is_idle(repo))
    assert said == ["hi", "hi"]


def test_a_storage_error_after_a_launch_does_not_launch_it_again(monkeypatch):
    said, mark, errors = [], launcher.mark_launched, [OSError("The storage is out of reach.")]

    def flaky(*arguments):
        if errors:
            raise errors.pop()
        mark(*arguments)

    monkeypatch.setattr(launcher, "mark_launched", flaky)
    repo = repository(assets=[saying(said)], sensors=[asking(word("a"), word("b"), asset_selection=["say"])])
    with daemon(repo):
        wait_for(lambda: len(repo.storage.get_ticks("ask")) > 2 and "b" in said and is_idle(repo))
    assert sorted(said) == ["a", "b"]


def test_a_request_that_rivers_refuses_is_a_failed_run_with_the_reason():
    alerts = []
    alert = compat.run_status_tick("FAILURE")(lambda context: alerts.append(context.failure_event.message))
    sensors = [
        rs.Sensor(alert, name="alert", job_name=compat.ANY_JOB, **RUNNING),
        rs.Sensor(
            compat.tick(
                lambda context: compat.RunRequest("1") if context.last_tick_completion_time else None
            ),
            name="ask",
            asset_selection=["say"],
            **RUNNING,
        ),
    ]
    repo = repository(assets=[saying([], partitions_def=SHOPS)], sensors=sensors)
    with daemon(repo):
        wait_for(lambda: alerts)
    assert "could not be launched" in alerts[0] and "partition_key" in alerts[0]


def test_a_preview_changes_nothing():
    @rs.Sensor(asset_selection=["file"], **RUNNING)
    @compat.tick
    def watch(context):
        context.instance.add_dynamic_partitions("files", ["a"])
        new = [name for name in "ab" if not context.instance.has_dynamic_partition("files", name)]
        runs = [compat.RunRequest(name, partition_key=name) for name in "ab"]
        changes, events = [compat.AddPartitions("files", new)], [compat.AssetMaterialization("feed")]
        return compat.SensorResult(runs, None, "moved", changes, events)

    file = saying([], "file", partitions_def=rs.PartitionsDefinition.dynamic("files"))
    repo = repository(assets=[file, compat.Spec("feed")], sensors=[watch])
    for _ in range(2):
        assert [each.partition_key for each in repo.evaluate_sensor("watch").run_requests] == ["a", "b"]
    assert not any(repo.storage.has_dynamic_partition("files", name) for name in "ab")
    assert (repo.storage.get_runs(), TriggerStore(repo.storage, "sensor", "watch").load()) == ([], None)


def test_a_mixed_request_runs_in_stages_even_in_a_pool_of_one():
    said = []
    assets = [
        saying(said, partitions_def=SHOPS, pool="db"),
        saying(said, "total", deps=[rs.AssetDef.dep("say")]),
    ]
    sensor = asking(word("hi", partition_key="north"), asset_selection=["say", "total"])
    tick_until(repository(assets=assets, sensors=[sensor], pool_limits={"db": 1}), "ask", 2)
    assert said == ["hi", "default"]


class Overlap:
    """An asset that notes how many of its runs were under way at once."""

    def __init__(self, **options):
        self.running, self.most, self.done = [], 0, []

        def work(context) -> None:
            self.running.append(context.run_id)
            time.sleep(0.6)
            self.most = max(self.most, len(self.running))
            self.running.pop()
            self.done.append(context.run_id)

        self.asset = rs.Asset(name="work", partitions_def=SHOPS, **options)(work)


def test_a_tag_limit_holds_for_runs_from_the_ui_too():
    seen, limits = Overlap(pool="wide"), compat.RunSettings(tag_concurrency_limits=[compat.TagLimit("db", 1)])
    job = compat.asset_job("job", tags={"db": "main"})
    repo = repository(assets=[seen.asset], jobs=[job], run_settings=limits, pool_limits={"wide": 2})
    with daemon(repo):
        wait_for(lambda: repo.storage.get_ticks(MONITOR))
        for shop in ("north", "south", "east"):
            submit_run(repo, None, key(shop), "job", {})
        wait_for(lambda: len(seen.done) == 3 and is_idle(repo))
    assert seen.most == 1


def test_a_pool_can_limit_whole_runs_and_waiting_requests_count_as_queued():
    queued, seen = [], Overlap(pool="db")

    @rs.Sensor(asset_selection=["work"], **RUNNING)
    @compat.tick
    def ask(context):
        waiting = context.instance.waiting_requests()
        wanted = compat.RunsFilter(statuses=[compat.DagsterRunStatus.QUEUED])
        queued.append((len(waiting), context.instance.get_runs_count(wanted)))
        return [compat.RunRequest(shop, partition_key=shop) for shop in ("north", "south", "east")]

    settings = compat.RunSettings(default_pool_limit=1, pool_granularity="run")
    repo = repository(assets=[seen.asset], sensors=[ask], run_settings=settings)
    with daemon(repo):
        wait_for(lambda: len(seen.done) == 3 and is_idle(repo))
    runs = sorted(repo.storage.get_runs(), key=lambda run: run.start_time)
    assert all(one.end_time <= later.start_time for one, later in pairwise(runs))
    assert any(waiting and count for waiting, count in queued)


def test_a_failure_sensor_is_told_whether_the_run_will_be_retried():
    alerts = []
    alert = compat.run_status_tick("FAILURE")(lambda context: alerts.append(context.dagster_run.tags))
    repo = repository(
        assets=[rs.Asset(name="broken")(lambda: 1 / 0)],
        sensors=[rs.Sensor(alert, name="alert", job_name=compat.ANY_JOB, **RUNNING)],
        run_settings=compat.RunSettings(max_retries=1),
    )
    with daemon(repo):
        wait_for(lambda: repo.storage.get_ticks("alert"))
        first = submit_run(repo, ["broken"], None, None, {})
        wait_for(lambda: len(alerts) == 2)
    assert [(each["dagster/will_retry"], each.get("dagster/root_run_id")) for each in alerts] == [
        ("true", None),
        ("false", first),
    ]


def test_a_missed_freshness_policy_is_shown_on_its_asset():
    policy = compat.FreshnessPolicy.time_window(fail_window=timedelta(milliseconds=1))
    repo = repository(assets=[saying([], metadata=compat.static_metadata(None, freshness_policy=policy))])
    repo.materialize()

    def shown():
        entries = (dict(event.metadata) for event in repo.storage.get_events_for_asset("say"))
        return [each["freshness"] for each in entries if "freshness" in each]

    with daemon(repo):
        ticks = wait_for(lambda: shown() and is_idle(repo) and repo.storage.get_ticks(MONITOR))
    assert "FAIL" in shown()[0]
    assert "fail their freshness policy: say" in ticks[0].skip_reason


@pytest.mark.parametrize(
    ("status", "stored", "options", "runs"),
    [("Stopped", True, {}, 1), ("Running", False, {}, 0), ("Stopped", False, {"start": ["ask"]}, 1)],
)
def test_a_switch_from_dagster_overrules_the_default_status(status, stored, options, runs):
    sensor = asking(word("hi"), asset_selection=["say"], default_status=getattr(rs.SensorStatus, status))
    repo = repository(assets=[saying([])], sensors=[sensor], **options)
    store_switch(repo.storage, "default", "ask", stored)
    with daemon(repo):
        wait_for(lambda: len(repo.storage.get_ticks(MONITOR)) > 1 and len(repo.storage.get_runs()) >= runs)
    assert len(repo.storage.get_runs()) == runs


def test_the_runs_that_the_first_release_left_in_the_queue_keep_their_requests():
    """Its sensors returned rivers' own requests, and stored the rest by position."""
    storage, said = rs.Storage.memory(), []

    def order(job, run_key, **more):
        config = {"ops": {"say": {"config": {"word": run_key}}}}
        return {"launches": [job, None], "job_name": "job", "run_key": run_key, "run_config": config, **more}

    def tick(context: rs.SensorEvaluationContext):
        orders = [order("job", "plain"), order("rivers_dagster_requests", "carried", assets=["say"])]
        now, entry = time.time_ns(), json.dumps({"previous": 0, "orders": orders})
        storage.kv_set(f"rivers-dagster/v1/requests/sensor/ask/{now}", entry.encode())
        storage.kv_set("rivers-dagster/v1/requests/sensor/ask", str(now).encode())
        return rs.SensorResult([rs.RunRequest(job_name=each["launches"][0]) for each in orders], cursor="7")

    launch = rs.AssetAction(name="launch", outcome=rs.Outcome.Unchanged)(lambda context: None)
    old = rs.Asset(name="say", actions=[launch])(lambda: None)
    earlier = rs.CodeRepository(
        [old],
        jobs=[rs.Job("job", [old]), rs.Job("rivers_dagster_requests", [old], action="launch")],
        sensors=[rs.Sensor(tick, name="ask", job_name="job", default_status=rs.SensorStatus.Running)],
        run_queue=rs.RunQueueConfig(max_concurrent_runs=0),
    )
    earlier.resolve(storage)
    with daemon(earlier):
        wait_for(lambda: storage.get_ticks("ask"))

    @rs.Sensor(job_name="job", **RUNNING)
    @compat.tick
    def ask(context):
        return [word("plain"), word("carried"), word(f"after {context.cursor}")]

    repo = repository(storage, assets=[saying(said)], jobs=[compat.asset_job("job")], sensors=[ask])
    with daemon(repo):
        wait_for(
            lambda: len(said) >= 3 and not storage.get_runs(9, "Started") and not storage.get_queued_runs()
        )
    assert sorted(said) == ["after 7", "carried", "plain"]


def test_waiting_requests_outlive_their_sensor_and_fail_if_their_job_is_gone():
    said, storage = [], rs.Storage.memory()
    jobs = [compat.asset_job(name, ["say"], tags={"db": "main"}) for name in ("kept", "dropped")]
    requests = [word(name, job_name=name, partition_key="north") for name in ("dropped", "kept")]
    closed = compat.RunSettings(tag_concurrency_limits=[compat.TagLimit("db", 0)])
    sensors = [asking(*requests, job_name=compat.ANY_JOB)]
    assets = [saying(said, partitions_def=SHOPS), saying(said, "bystander", partitions_def=SHOPS)]
    tick_until(repository(storage, assets=assets, jobs=jobs, sensors=sensors, run_settings=closed), "ask", 1)
    assert storage.get_runs() == []

    repo = repository(storage, assets=assets, jobs=jobs[:1])
    with daemon(repo):
        wait_for(lambda: said and is_idle(repo))
    assert said == ["kept"]
    assert {run.job_name: run.status for run in storage.get_runs()} == {
        "kept": "Success",
        "dropped": "Failure",
    }


def test_waiting_requests_keep_their_order_across_a_restart():
    said, storage, asked = [], rs.Storage.memory(), {"one": [], "two": []}
    job = compat.asset_job("job", ["say"], tags={"db": "main"})

    def sensor(name):
        return rs.Sensor(
            compat.tick(lambda: list(map(word, asked[name]))), name=name, job_name="job", **RUNNING
        )

    def limited(limit):
        sensors = list(map(sensor, asked))
        settings = compat.RunSettings(tag_concurrency_limits=[compat.TagLimit("db", limit)])
        return repository(storage, assets=[saying(said)], jobs=[job], sensors=sensors, run_settings=settings)

    with daemon(repo := limited(0)):
        for count, (name, text) in enumerate([("one", "a"), ("two", "b"), ("one", "c")], 1):
            asked[name].append(text)
            wait_for(lambda count=count: len(host_of(describe(repo)).waiting_requests()) == count)
    with daemon(repo := limited(1)):
        wait_for(lambda: len(said) == 3 and is_idle(repo))
    assert said == ["a", "b", "c"]
