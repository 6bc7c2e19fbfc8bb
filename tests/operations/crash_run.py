"""Kills a busy daemon, with its storage server, at random moments, and then checks the books.

python -m tests.operations.crash_run --kills 200 --seed 1 --route ported
"""

import argparse
import importlib
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import rivers as rs
from rivers._core import AutomationDaemon, DevHost

ROOT = Path(__file__).parents[2]
SENSORS = ("by_cursor", "by_run_key", "by_partition")
PATIENCE = 400


def serve(backfill):
    """As `rivers dev`, in one process and without the UI."""
    os.environ |= {"RIVERS_MODULE": "definitions", "RIVERS_DEPLOYMENT": "dev"}
    server = DevHost("store", None)
    storage, repo = rs.Storage.connect(server.endpoint), importlib.import_module("definitions").repo
    repo.resolve(storage)
    if backfill:
        keys = [rs.PartitionKey.single(key) for key in backfill]
        repo.backfill(["history"], keys, block=False)
    daemon = AutomationDaemon(repo, storage)
    daemon.start()
    print("UP", server.endpoint, flush=True)
    sys.stdin.read()  # it ends with the process that started it
    os.killpg(0, signal.SIGKILL)


class Daemon:
    def __init__(self, backfill=()):
        command = [sys.executable, "-m", __spec__.name, "--serve", *backfill]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.process = subprocess.Popen(command, **pipes, text=True, start_new_session=True)
        self.up, self.requesting, self.endpoint = threading.Event(), threading.Event(), None
        threading.Thread(target=self._read, daemon=True).start()
        assert self.up.wait(PATIENCE) and self.endpoint, f"The daemon did not start. See {Path.cwd()}/log"

    def _read(self):
        with Path("log").open("a") as log:
            for line in self.process.stdout:
                if line.startswith("UP "):
                    self.endpoint = line.split()[1]
                    self.up.set()
                if "REQUESTING" in line:
                    self.requesting.set()
                log.write(line)
        self.up.set()

    def wait_for_ticks(self, *sensors):
        storage = rs.Storage.connect(self.endpoint)
        wait_for(lambda: all(map(storage.get_ticks, sensors)), "the first ticks")

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


def set_up(route):
    project = Path(__file__).with_name("crash_project.py")
    Path("dagster.yaml").write_text("concurrency: {runs: {max_concurrent_runs: 3}}\n")
    want(0)
    if route == "adapted":
        shutil.copy(project, "project.py")
        Path("definitions.py").write_text(
            "import rivers_dagster\nrepo = rivers_dagster.from_dagster('project')\n"
        )
    else:
        shutil.copy(project, "definitions.py")
        migrate = [sys.executable, "-m", "rivers_dagster", "migrate", "definitions.py", "--write"]
        subprocess.run(migrate, check=True, capture_output=True)
        assert "import dagster" not in Path("definitions.py").read_text()


def want(count):
    Path("next").write_text(str(count))
    Path("next").replace("wanted")


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"Gave up waiting for {what}. See {Path.cwd()}/log"
        time.sleep(0.5)


def settle(storage):
    """Until every sensor has ticked twice more, with no run under way and none new."""

    def state():
        runs = storage.get_runs(10**6)
        ended = sum(run.status in ("Success", "Failure", "Canceled") for run in runs)
        return ended, ended == len(runs)

    while True:
        while not (seen := state())[1]:  # however long the queue is, it has to keep moving
            wait_for(lambda seen=seen: state() != seen, "the queue to drain")
        before, since = state(), time.time_ns()
        for name in (*SENSORS, "alert", "automation", "rivers_dagster_monitor"):

            def has_ticked(name=name, since=since):
                return sum(tick.timestamp > since for tick in storage.get_ticks(name, 3)) == 3

            wait_for(has_ticked, f"{name} to tick")
        if state() == before:
            return


def crash(kills, seed):
    """Returns how much work was wanted, and the partitions of the backfills."""
    chance, count, backfilled = random.Random(seed), 0, []
    first = Daemon()  # conditions and failure sensors count from their first tick
    first.wait_for_ticks("alert", "automation")
    first.kill()
    for number in range(kills):
        backfill = [f"d{len(backfilled) + each}" for each in range(2)] if number % 5 == 0 else []
        backfilled += backfill
        want(count := count + chance.randint(1, 2))
        daemon = Daemon(backfill)
        # Half of the kills aim at the moment between a tick's end and its runs.
        if chance.random() < 0.5 and daemon.requesting.wait(10):
            time.sleep(chance.expovariate(1 / 0.03))
        else:
            time.sleep(chance.uniform(0, 7))
        daemon.kill()
        print(f"Kill {number + 1} of {kills}", file=sys.stderr, flush=True)
    return count, backfilled


def check(storage, count, backfilled):
    from rivers_dagster.engines.rivers.assembled import host_of
    from rivers_dagster.engines.rivers.repository import describe
    from rivers_dagster.host.storage.run_records import is_whole_run

    repo = importlib.import_module("definitions").repo
    host = host_of(describe(repo))
    repo.resolve(storage)
    records, launched = list(filter(is_whole_run, storage.get_runs(10**6))), defaultdict(Counter)
    for record in records:
        tags = host.run(record.run_id).tags
        source = tags.get("dagster/schedule_name") or tags.get("dagster/sensor_name")
        name = (
            tags.get("number") or tags.get(".dagster/scheduled_execution_time") or str(record.partition_key)
        )
        launched[source if record.node_names[0] in ("item", "parsed") else record.node_names[0]][name] += 1
    parsed = {
        str(event.partition_key)
        for event in storage.get_events_for_asset("parsed", 10**6)
        if event.event_type == "Materialization"
    }
    expected = {name: list(map(str, range(count))) for name in SENSORS} | {
        "derived": sorted(parsed),
        "history": backfilled,
        "minutely": list(launched["minutely"]),
    }
    shown = set(map(str, storage.get_materialized_partitions("parsed")))
    faults = [f"rivers does not show that parsed materialized {name}" for name in parsed - shown]
    for source, names in expected.items():
        faults += (f"{source} lost {name}" for name in names if name not in launched[source])
        faults += (f"{source} launched {name} again" for name in launched[source] - Counter(names))
    executed, alerted = (
        Counter(Path(name).read_text().split() if Path(name).exists() else ())
        for name in ("executed", "alerted")
    )
    faults += (f"The run {run_id} was executed twice" for run_id, times in executed.items() if times > 1)
    failed = [record.run_id for record in records if record.status != "Success"]
    faults += (f"No alert for the run {run_id}" for run_id in failed if run_id not in alerted)
    faults += (
        f"The run {each.run_id} did nothing"
        for each in records
        if each.status == "Success" and each.run_id not in executed
    )
    events = (event for run_id in failed for event in storage.get_events_for_run(run_id))
    faults += (
        f"The run {each.run_id} never started" for each in events if each.event_type == "RunLaunchFailed"
    )
    counts = ", ".join(f"{name} {each.total()}" for name, each in sorted(launched.items()))
    print(f"{len(records)} runs ({counts}), of which {len(failed)} were cut short and failed.")
    return faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--route", choices=["ported", "adapted"], default="ported")
    parser.add_argument("--serve", nargs="*", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve is not None:
        return serve(options.serve)
    os.chdir(folder := tempfile.mkdtemp(prefix="crash-run-"))
    sys.path.insert(0, folder)
    os.environ |= {"DAGSTER_HOME": folder, "PYTHONPATH": str(ROOT), "RUST_LOG": "warn", "TMPDIR": folder}
    set_up(options.route)
    count, backfilled = crash(options.kills, options.seed)
    daemon = Daemon()
    try:
        storage = rs.Storage.connect(daemon.endpoint)
        wanted = set(backfilled)
        wait_for(
            lambda: wanted <= {str(run.partition_key) for run in storage.get_runs(10**6)}, "the backfills"
        )
        settle(storage)
        faults = check(storage, count, backfilled)
    finally:
        daemon.kill()
    print(
        "\n".join(faults) or f"After {options.kills} kills, nothing was lost or launched twice.", flush=True
    )
    if not faults:
        shutil.rmtree(folder)
    os._exit(bool(faults))  # the client of the killed storage server would wait for it


if __name__ == "__main__":
    main()
