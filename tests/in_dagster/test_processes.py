"""Steps in processes of their own."""

import signal
import subprocess
import sys
from textwrap import dedent

import dagster as dg
import pytest

from rivers_dagster import to_dagster
from tests.in_dagster.dev_server import PATIENCE, wait_for
from tests.in_dagster.support import ROOT, problems, reconstructable

HEADER = """
import os, time
from pathlib import Path
import rivers as rs

def note(line):
    with Path(__file__).with_name("journal").open("a") as journal:
        journal.write(f"{line}\\n")
"""


def pipeline(folder, source):
    path = folder / "pipeline.py"
    path.write_text(HEADER + dedent(source))
    return path


def journal(folder):
    return (folder / "journal").read_text().splitlines() if (folder / "journal").exists() else []


def test_pool_limits_hold_across_processes(tmp_path, instance):
    target = pipeline(
        tmp_path,
        """
        class Gate(rs.Resource):
            def setup(self):
                note("setup")

        def work(gate: Gate):
            note("in")
            time.sleep(2)
            note("out")

        assets = [rs.Asset(name=name, pool=["api", "db"], pool_slots={"db": 2})(work) for name in "ab"]
        repo = rs.CodeRepository(
            assets,
            jobs=[rs.Job("all", assets, executor=rs.Executor.parallel(2))],
            resources={"gate": Gate()},
            pool_limits={"db": 3},
        )
        """,
    )
    assert {each.op.pool for each in to_dagster(target).assets} == {"api"}
    with dg.execute_job(reconstructable(target, "all"), instance) as result:
        assert result.success, problems(result)
    assert journal(tmp_path) == ["setup", "in", "out"] * 2


def test_a_graph_fans_out_over_rivers_own_workers(tmp_path, instance):
    target = pipeline(
        tmp_path,
        """
        from obstore.store import LocalStore

        files = rs.PickleIOHandler(store=LocalStore(Path(__file__).parent / "values", mkdir=True))

        @rs.Task
        def seeds():
            note(os.getpid())
            return [1, 2]

        @rs.Asset(io_handler=files)
        def outside():
            return 0

        @rs.Task
        def worker(seed: int, outside: int):
            return os.getpid()

        @rs.Task
        def gather(pids: list):
            return pids

        @rs.Asset.from_graph(io_handler=files, node_io_handler=files)
        def workers():
            return gather(seeds().map(worker).collect())

        assets = [outside, workers]
        repo = rs.CodeRepository(assets, [seeds, worker, gather], jobs=[rs.Job("all", assets)])
        """,
    )
    with dg.execute_job(reconstructable(target, "all"), instance) as result:
        assert result.success, problems(result)
    pids = to_dagster(target).load_asset_value("workers", instance=instance)
    assert len(pids) == 2
    assert int(*journal(tmp_path)) not in pids


RUNNER = """
import sys
import dagster as dg
from tests.in_dagster.support import reconstructable

run_config = {"execution": {"config": {"in_process": {}}}}
dg.execute_job(reconstructable(sys.argv[1], "all"), dg.DagsterInstance.get(), run_config=run_config)
"""


@pytest.mark.parametrize(
    ("body", "backoff"),
    [("time.sleep(3600)", 0), ("raise ValueError", 3600)],
    ids=["while it works", "while it waits to retry"],
)
def test_terminate_stops_a_step_that_has_retries(tmp_path, instance, body, backoff):
    target = pipeline(
        tmp_path,
        f"""
        @rs.Hook.success
        def announce(context):
            note("succeeded")

        @rs.Asset(retry=rs.RetryPolicy(5, backoff=rs.Backoff.constant({backoff} or 0.01)), hooks=[announce])
        def slow():
            note("attempt")
            {body}

        repo = rs.CodeRepository([slow], jobs=[rs.Job("all", [slow])])
        """,
    )
    process = subprocess.Popen(
        [sys.executable, "-c", RUNNER, target],
        cwd=ROOT,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        wait_for(lambda: journal(tmp_path), "the first attempt")
        (run,) = instance.get_runs()
        # What the run launcher does when Terminate is pressed.
        instance.report_run_canceling(run)
        process.send_signal(signal.SIGINT)
        process.wait(PATIENCE)
    finally:
        process.kill()
    assert journal(tmp_path) == ["attempt"]
    assert instance.get_run_by_id(run.run_id).status is dg.DagsterRunStatus.CANCELED
    assert instance.get_latest_materialization_event(dg.AssetKey("slow")) is None


def test_dask_workers_share_values_through_the_instance(tmp_path, instance):
    from dask.distributed import LocalCluster

    target = pipeline(
        tmp_path,
        """
        @rs.Asset
        def numbers():
            note(os.getpid())
            return [1, 2, 3]

        double = rs.Task(lambda n: 2 * n, name="double")
        add = rs.Task(lambda doubled: sum(doubled), name="add")

        @rs.Asset.from_graph
        def doubled(numbers: list):
            return add(numbers.map(double).collect())

        @rs.Asset
        def total(numbers: list, doubled: int):
            note(os.getpid())
            return sum(numbers) + doubled

        assets = [numbers, doubled, total]
        repo = rs.CodeRepository(assets, [double, add], jobs=[rs.Job("all", assets)])
        """,
    )
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(local_directory=str(tmp_path / "dask"), **options) as cluster:
        workers = {worker.pid for worker in cluster.workers.values()}
        execution = {"config": {"cluster": {"existing": {"address": cluster.scheduler_address}}}}
        job = reconstructable(target, "all", "dagster_dask:dask_executor")
        with dg.execute_job(job, instance, run_config={"execution": execution}) as result:
            assert result.success, problems(result)
    assert set(map(int, journal(tmp_path))) <= workers
    assert to_dagster(target).load_asset_value("total", instance=instance) == 18
