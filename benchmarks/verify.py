"""How the CPU time of `verify` grows with a project: `python -m benchmarks.verify [SHAPE ...]`."""

import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

SIZES = (1_000, 10_000)
PROJECT = """
from datetime import datetime, timedelta

import dagster as dg

SIZE = {size}
EAGER = dg.AutomationCondition.eager()
MIDNIGHT = datetime.combine(datetime.today(), datetime.min.time())
HOURS = dg.HourlyPartitionsDefinition(MIDNIGHT - timedelta(hours=SIZE))


def nightly(number):
    return dg.AutomationCondition.on_cron(f"{{number % 60}} {{number // 60 % 24}} * * *")


def make(number, parents, condition, partitions=None):
    deps = [f"a{{each}}" for each in parents]

    @dg.asset(name=f"a{{number}}", deps=deps, automation_condition=condition, partitions_def=partitions)
    def _asset() -> None: ...

    return _asset


assets = {assets}
job = dg.define_asset_job("everything")
defs = dg.Definitions(assets, schedules=[dg.ScheduleDefinition(job=job, cron_schedule="0 12 * * 0")])
"""
SHAPES = {
    "deep": "[make(0, [], nightly(0)), *(make(n, [n - 1], EAGER) for n in range(1, SIZE))]",
    "wide": "[make(0, range(1, SIZE), EAGER), *(make(n, [], nightly(0)) for n in range(1, SIZE))]",
    "unlike": "[make(n, [], nightly(n)) for n in range(SIZE)]",
    "partitioned": "[make(n, [n - 1] * bool(n), EAGER, HOURS) for n in range(10)]",
}
"""The size is the number of assets or, for the last, of hourly partitions."""


def cpu_seconds(*arguments: object) -> float:
    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start, command = used(), [sys.executable, "-m", "rivers_dagster", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode > 1:
        sys.exit(done.stderr)
    return used() - start


def measure(shape: str, size: int, conditions: str) -> float:
    with TemporaryDirectory() as name:
        before, after = Path(name, "before"), Path(name, "after")
        before.mkdir()
        (before / "pipeline.py").write_text(PROJECT.format(size=size, assets=SHAPES[shape]))
        cpu_seconds("migrate", before, "--out", after, "--conditions", conditions)
        return cpu_seconds("verify", before, after)


def main() -> None:
    print(f"shape        conditions  {SIZES[0]:>7,}  {SIZES[1]:>7,}  ratio")
    for conditions in ("exact", "native"):
        for shape in sys.argv[1:] or SHAPES:
            small, large = (measure(shape, size, conditions) for size in SIZES)
            print(
                f"{shape:<12} {conditions:<10} {small:6.1f} s {large:6.1f} s  {large / small:5.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
