"""Runs that a sensor requests, under `dagster-daemon` and under `rivers dev` on both routes."""

import argparse
import os
import signal
import socket
import subprocess
import sysconfig
import tempfile
import time
from pathlib import Path
from statistics import median

SCRIPTS = Path(sysconfig.get_path("scripts"))
PATIENCE = 900
PROJECT = """
import os
import time
from pathlib import Path

import dagster as dg

STEPS, RUNS = int(os.environ["STEPS"]), int(os.environ["RUNS"])


def note(name):
    with Path(name).open("a") as file:
        file.write(f"{time.time()}\\n")


def count(name):
    return len(Path(name).read_text().split()) if Path(name).exists() else 0


@dg.asset
def single() -> None:
    note("started")


def link(number):
    @dg.asset(name=f"link_{number}", deps=[f"link_{number - 1}"] if number else [], group_name="chain")
    def step() -> None:
        note("steps")

    return step


one = dg.define_asset_job("one", [single])
chain = dg.define_asset_job("chain", dg.AssetSelection.groups("chain"))


@dg.sensor(jobs=[one, chain], minimum_interval_seconds=2, default_status=dg.DefaultSensorStatus.RUNNING)
def requests():
    done = count("started")
    if done == RUNS:
        return dg.RunRequest(run_key="chain", job_name="chain")
    if done == count("requested"):
        note("requested")
        return dg.RunRequest(run_key=str(done), job_name="one")


defs = dg.Definitions([single, *map(link, range(STEPS))], jobs=[one, chain], sensors=[requests])
"""


def times(path: Path) -> list[float]:
    return list(map(float, path.read_text().split())) if path.exists() else []


def free_port() -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


def command(route: str, folder: Path) -> list[str | Path]:
    if route == "Dagster":
        return [SCRIPTS / "dagster-daemon", "run", "-m", "project"]
    if route == "ported":
        subprocess.run(
            [SCRIPTS / "rivers-dagster", "migrate", folder, "--write"], check=True, capture_output=True
        )
        assert "import dagster" not in (folder / "project.py").read_text()
    else:
        (folder / "adapted.py").write_text(
            "from rivers_dagster import from_dagster\nrepo = from_dagster('project')\n"
        )
    module = "project" if route == "ported" else "adapted"
    return [SCRIPTS / "rivers", "dev", module, "--port", free_port(), "--grpc-port", free_port()]


def measure(route: str, steps: int, runs: int) -> tuple[list[float], float]:
    """The seconds from each request to its step's first line, and from one step of a run to the next."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "project.py").write_text(PROJECT)
        (folder / "dagster.yaml").write_text("telemetry:\n  enabled: false\n")
        environment = os.environ | {"DAGSTER_HOME": name, "STEPS": str(steps), "RUNS": str(runs)}
        with (folder / "log").open("w") as log:
            daemon = subprocess.Popen(
                command(route, folder), cwd=folder, env=environment, stdout=log, stderr=log
            )
        try:
            deadline = time.monotonic() + PATIENCE
            while len(times(folder / "steps")) < steps:
                if daemon.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError((folder / "log").read_text()[-4000:])
                time.sleep(0.5)
        finally:
            daemon.send_signal(signal.SIGINT)
            daemon.wait(PATIENCE)
        requested, started, chain = (times(folder / each) for each in ("requested", "started", "steps"))
    waits = [start - request for request, start in zip(requested, started, strict=True)]
    return waits, (chain[-1] - chain[0]) / (steps - 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--sample", type=int, default=8, help="The steps in Dagster's run.")
    options = parser.parse_args()
    results = {
        route: measure(route, options.sample if route == "Dagster" else options.steps, options.runs)
        for route in ("Dagster", "adapted", "ported")
    }
    their_wait, their_step = median(results["Dagster"][0]), results["Dagster"][1]
    for route, (waits, step) in results.items():
        print(
            f"{route:8} request to first line: median {median(waits):6.2f} s, first {waits[0]:6.2f} s, "
            f"{their_wait / median(waits):5.1f}x (target: at least 5)   "
            f"a step: {1000 * step:7.1f} ms, {their_step / step:5.0f}x (target: at least 50)"
        )


if __name__ == "__main__":
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    main()
