"""A rivers repository under `to_dagster`, against the same graph written for Dagster.

    python -m benchmarks.in_dagster [SHAPE...] [SIZE...]

The shapes are `plain`, `partitioned` (daily, with ten start dates) and `conditions` (`eager` and `on_cron`).

Each side runs in a fresh process. Times are CPU seconds, of all threads. Load is from the first import to a
repository with its jobs built. A step is the time of a 40-step run less that of a 10-step run, over 30.
"""

import json
import os
import resource
import subprocess
import sys
import time
from datetime import datetime
from itertools import product
from typing import Any

_SIZES = (10, 1000, 5000)
_SHAPES = ("plain", "partitioned", "conditions")
_KEY = "2024-06-01"
_QUIET = {"loggers": {"console": {"config": {"log_level": "ERROR"}}}}


def _function(number: int) -> Any:
    """Each asset adds up two earlier ones."""
    parents = ", ".join(f"a{parent}" for parent in sorted({number // 2, number // 3}) if 0 <= parent < number)
    namespace: dict[str, Any] = {}
    exec(f"def a{number}({parents}):\n    return 1 + sum([{parents}]) % 7", namespace)
    return namespace[f"a{number}"]


def _options(shape: str, size: int, daily: Any, conditions: Any) -> list[dict[str, Any]]:
    """Each asset's, where the engines spell them alike."""
    if shape == "partitioned":
        definitions = [daily(datetime(2024, 1, day)) for day in range(1, 11)]
        # A run takes one definition, so the assets that are run share theirs.
        return [{"partitions_def": definitions[n * 10 // max(size, 400)]} for n in range(size)]
    if shape == "conditions":
        made = (conditions.eager() if n % 3 else conditions.on_cron(f"{n % 60} * * * *") for n in range(size))
        return [{"automation_condition": each} for each in made]
    return [{}] * size


def _native(shape: str, size: int) -> Any:
    import dagster as dg

    options = _options(shape, size, dg.DailyPartitionsDefinition, dg.AutomationCondition)
    assets = [dg.asset(group_name=f"g{n // 50}", **options[n])(_function(n)) for n in range(size)]
    # Like rivers' values under `to_dagster`, these are pickled to the instance's folder.
    return dg.Definitions(assets, resources={"io_manager": dg.FilesystemIOManager()})


def _adapted(shape: str, size: int) -> Any:
    import rivers as rs

    from rivers_dagster import to_dagster

    options = _options(shape, size, rs.PartitionsDefinition.daily, rs.AutomationCondition)
    assets = [rs.Asset(group=f"g{n // 50}", **options[n])(_function(n)) for n in range(size)]
    return to_dagster(rs.CodeRepository(assets))


def _run_seconds(job: Any, steps: int, key: str | None) -> float:
    import dagster as dg

    subset = job.get_subset(asset_selection={dg.AssetKey(f"a{n}") for n in range(steps)})
    with dg.DagsterInstance.ephemeral() as instance:
        start = time.process_time()
        subset.execute_in_process(_QUIET, instance, key)
        return time.process_time() - start


def _measure(side: str, shape: str, size: int) -> dict[str, float]:
    start = time.process_time()
    repository = {"native": _native, "adapted": _adapted}[side](shape, size).get_repository_def()
    repository.load_all_definitions()
    load = time.process_time() - start
    job = repository.get_implicit_global_asset_job_def()
    few, many = (2, size) if size < 40 else (10, 40)
    key = _KEY if shape == "partitioned" else None
    short, long = (min(_run_seconds(job, steps, key) for _ in range(3)) for steps in (few, many))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return {"load": load, "step": (long - short) / (many - few), "memory": peak}


def _in_fresh_process(side: str, shape: str, size: int) -> dict[str, float]:
    command = [sys.executable, "-m", __spec__.name, "--side", side, shape, str(size)]
    environment = {
        **os.environ,
        "RUST_LOG": "error",
        "DAGSTER_DISABLE_TELEMETRY": "1",
        "PYTHONWARNINGS": "ignore",
    }
    figures: dict[str, float] = json.loads(subprocess.check_output(command, env=environment))
    return figures


def main(shapes: list[str], sizes: list[int]) -> None:
    print("Targets: load at most 1.25x from 1,000 assets up, step at most 1.5x, at most 200 MB more.")
    for shape, size in product(shapes, sizes):
        native, adapted = (_in_fresh_process(side, shape, size) for side in ("native", "adapted"))
        print(
            f"{shape:<12}{size:>5} assets"
            f"  load {adapted['load']:.2f} s / {native['load']:.2f} s"
            f" = {adapted['load'] / native['load']:.2f}x"
            f"  step {adapted['step'] * 1000:.1f} ms / {native['step'] * 1000:.1f} ms"
            f" = {adapted['step'] / native['step']:.2f}x"
            f"  memory {adapted['memory'] - native['memory']:+.0f} MB",
            flush=True,
        )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--side"]:
        print(json.dumps(_measure(sys.argv[2], sys.argv[3], int(sys.argv[4]))))
    else:
        named = [each for each in sys.argv[1:] if each in _SHAPES]
        main(
            named or list(_SHAPES), [int(each) for each in sys.argv[1:] if each not in named] or list(_SIZES)
        )
