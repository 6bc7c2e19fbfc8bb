"""A rivers repository under `to_dagster`, against the same graph written for Dagster.

    python -m benchmarks.in_dagster [SIZE...]

Each side runs in a fresh process. Times are CPU seconds, of all threads. Load is from the first import to a
repository with its jobs built. A step is the time of a 40-step run less that of a 10-step run, over 30.
"""

import json
import os
import resource
import subprocess
import sys
import time
from typing import Any

_SIZES = (10, 1000, 5000)
_QUIET = {"loggers": {"console": {"config": {"log_level": "ERROR"}}}}


def _function(number: int) -> Any:
    """Each asset adds up two earlier ones."""
    parents = ", ".join(f"a{parent}" for parent in sorted({number // 2, number // 3}) if 0 <= parent < number)
    namespace: dict[str, Any] = {}
    exec(f"def a{number}({parents}):\n    return 1 + sum([{parents}]) % 7", namespace)
    return namespace[f"a{number}"]


def _native(size: int) -> Any:
    import dagster as dg

    # Like rivers' values under `to_dagster`, these are pickled to the instance's folder.
    assets = [dg.asset(group_name=f"g{n // 50}")(_function(n)) for n in range(size)]
    return dg.Definitions(assets, resources={"io_manager": dg.FilesystemIOManager()})


def _adapted(size: int) -> Any:
    import rivers as rs

    from rivers_dagster import to_dagster

    return to_dagster(rs.CodeRepository([rs.Asset(group=f"g{n // 50}")(_function(n)) for n in range(size)]))


def _run_seconds(job: Any, steps: int) -> float:
    import dagster as dg

    subset = job.get_subset(asset_selection={dg.AssetKey(f"a{n}") for n in range(steps)})
    with dg.DagsterInstance.ephemeral() as instance:
        start = time.process_time()
        subset.execute_in_process(_QUIET, instance)
        return time.process_time() - start


def _measure(side: str, size: int) -> dict[str, float]:
    start = time.process_time()
    repository = {"native": _native, "adapted": _adapted}[side](size).get_repository_def()
    repository.load_all_definitions()
    load = time.process_time() - start
    job = repository.get_implicit_global_asset_job_def()
    few, many = (2, size) if size < 40 else (10, 40)
    short, long = (min(_run_seconds(job, steps) for _ in range(2)) for steps in (few, many))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return {"load": load, "step": (long - short) / (many - few), "memory": peak}


def _in_fresh_process(side: str, size: int) -> dict[str, float]:
    command = [sys.executable, "-m", __spec__.name, "--side", side, str(size)]
    environment = {**os.environ, "RUST_LOG": "error", "DAGSTER_DISABLE_TELEMETRY": "1"}
    figures: dict[str, float] = json.loads(subprocess.check_output(command, env=environment))
    return figures


def main(sizes: list[int]) -> None:
    print("Targets: load at most 1.25x from 1,000 assets up, step at most 1.5x, at most 200 MB more.")
    for size in sizes:
        native, adapted = (_in_fresh_process(side, size) for side in ("native", "adapted"))
        print(
            f"{size:>6} assets"
            f"  load {adapted['load']:.2f} s / {native['load']:.2f} s"
            f" = {adapted['load'] / native['load']:.2f}x"
            f"  step {adapted['step'] * 1000:.1f} ms / {native['step'] * 1000:.1f} ms"
            f" = {adapted['step'] / native['step']:.2f}x"
            f"  memory {adapted['memory'] - native['memory']:+.0f} MB",
            flush=True,
        )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--side"]:
        print(json.dumps(_measure(sys.argv[2], int(sys.argv[3]))))
    else:
        main(list(map(int, sys.argv[1:])) or list(_SIZES))
