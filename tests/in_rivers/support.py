"""Running the same definitions on both real engines."""

import json
import time
from contextlib import contextmanager

import dagster as dg
import rivers as rs
from rivers._core import AutomationDaemon

from rivers_dagster import from_dagster
from tests.names import dagster_key

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
ON = dg.DefaultSensorStatus.RUNNING
EXECUTORS = {"in_process": rs.Executor.in_process(), "parallel": rs.Executor.parallel(2)}


def resolved(repo):
    repo.validate()
    repo.resolve(rs.Storage.memory())
    return repo


def on_rivers(target, executor="in_process", **options):
    return resolved(from_dagster(target, default_executor=EXECUTORS[executor], **options))


def key(text):
    return rs.PartitionKey.single(text)


def events(repo, run_id, kind="Materialization"):
    return [event for event in repo.storage.get_events_for_run(run_id) if event.event_type == kind]


def materialized(repo, result):
    return {dagster_key(event.asset_key) for event in events(repo, result.run_id)}


def metadata(event):
    plain = {}
    for name, stored in event.metadata:
        ((kind, fields),) = json.loads(stored).items()
        plain[name] = json.loads(fields["value"]) if kind == "Json" else fields.get("value")
    return plain


def dagster_outcome(defs, **options):
    """Whether a run of everything succeeds on Dagster, and what it materializes."""
    job = defs.resolve_implicit_global_asset_job_def()
    result = job.execute_in_process(QUIET, raise_on_error=False, **options)
    found = {event.asset_key.to_user_string() for event in result.get_asset_materialization_events()}
    return result.success, found


def rivers_outcome(repo, **options):
    result = repo.materialize(raise_on_error=False, **options)
    return result.success, materialized(repo, result)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.05)
    return value


@contextmanager
def daemon(repo):
    running = AutomationDaemon(repo, repo.storage, condition_eval_interval="100ms")
    running.start()
    try:
        yield
    finally:
        running.stop()


def is_idle(repo):
    return all(run.status in ("Success", "Failure") for run in repo.storage.get_runs(1000))


def ticks(repo, name):
    found = repo.storage.get_ticks(name)
    assert [tick.error for tick in found if tick.error] == []
    return found


def tick_until(repo, sensor, count):
    """Run the daemon for that many more ticks of the sensor, and until their runs have ended."""
    before = len(repo.storage.get_ticks(sensor))
    with daemon(repo):
        wait_for(lambda: len(ticks(repo, sensor)) >= before + count and is_idle(repo))
