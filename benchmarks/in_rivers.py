"""`from_dagster` against Dagster's own executors, on small assets in layers of ten."""

import argparse
import os
import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

import dagster as dg
import loky
import rivers as rs

from rivers_dagster import from_dagster

WIDTH = 10
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def _asset(number: int) -> dg.AssetsDefinition:
    def count(context: dg.AssetExecutionContext, **parents: int) -> int:
        context.log.info("Counting")
        return sum(parents.values()) + 1

    ins = {"parent": dg.AssetIn(f"a{number - WIDTH}")} if number >= WIDTH else {}
    return dg.asset(name=f"a{number}", ins=ins)(count)


def definitions(size: int) -> dg.Definitions:
    return dg.Definitions(list(map(_asset, range(size))), jobs=[dg.define_asset_job("everything")])


def everything(size: int) -> dg.JobDefinition:
    return definitions(size).resolve_job_def("everything")


def measure(action: Callable[[], object]) -> tuple[float, float]:
    """Wall and CPU seconds. The CPU time includes the child processes that have ended."""

    def cpu() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    wall, used = time.perf_counter(), cpu()
    action()
    return time.perf_counter() - wall, cpu() - used


def on_rivers(size: int) -> tuple[float, float]:
    repo = from_dagster(definitions(size), default_executor=rs.Executor.in_process())
    repo.resolve(rs.Storage.embedded(tempfile.mkdtemp(dir=os.environ["DAGSTER_HOME"])))
    return measure(repo.materialize)


def in_parallel(size: int) -> tuple[float, float]:
    """From cold: the workers start, import the definitions and end within the measurement."""
    module = Path(os.environ["DAGSTER_HOME"], "layers.py")
    module.write_text(f"from benchmarks.in_rivers import definitions\ndefs = definitions({size})\n")
    repo = from_dagster(module)
    repo.resolve(rs.Storage.embedded(tempfile.mkdtemp(dir=module.parent)))
    return measure(lambda: (repo.materialize(), loky.get_reusable_executor().shutdown()))


def in_process(size: int) -> tuple[float, float]:
    job = everything(size)
    return measure(lambda: job.execute_in_process(QUIET))


def multiprocess(size: int) -> tuple[float, float]:
    job = dg.build_reconstructable_job("benchmarks.in_rivers", "everything", (size,))
    with dg.DagsterInstance.get() as instance:
        return measure(lambda: dg.execute_job(job, instance, run_config=QUIET, raise_on_error=True))


def show(label: str, seconds: tuple[float, float], steps: int) -> None:
    print(
        f"{label:52} {1000 * seconds[0] / steps:8.1f} ms wall {1000 * seconds[1] / steps:8.1f} ms CPU a step"
    )


def compare(label: str, one: tuple[float, float], other: tuple[float, float], target: str) -> None:
    print(f"{label:52} {one[0] / other[0]:8.2f}x   wall {one[1] / other[1]:8.2f}x   CPU (target: {target})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--assets", type=int, default=200)
    parser.add_argument(
        "--sample", type=int, help="Run Dagster's default executor on this many, and scale it."
    )
    options = parser.parse_args()
    size, sample = options.assets, options.sample or options.assets
    on_rivers(WIDTH)
    in_process(WIDTH)
    # As many steps at each size: one short run would end before a full garbage collection fell due.
    before = [on_rivers(size) for _ in range(5)]
    large, theirs = on_rivers(10 * size), in_process(size)
    walls, cpus = zip(*before, *(on_rivers(size) for _ in range(5)), strict=True)
    ours = fmean(walls), fmean(cpus)
    show(f"from_dagster, {size} assets, embedded storage", ours, size)
    show(f"from_dagster, {10 * size} assets", large, 10 * size)
    show("Dagster in process, nothing stored", theirs, size)
    compare("from_dagster / Dagster in process", ours, theirs, "at most 2")
    compare("A step among ten times the assets", (large[0] / 10, large[1] / 10), ours, "about 1")
    parallel = in_parallel(size)
    show("from_dagster, rivers' default parallel executor", parallel, size)
    default = multiprocess(sample)
    show(f"Dagster's default executor, {sample} assets", default, sample)
    scaled = (default[0] * size / sample, default[1] * size / sample)
    compare("Dagster's default executor / from_dagster", scaled, ours, "at least 20")
    compare("Dagster's default executor / from_dagster in parallel", scaled, parallel, "at least 20")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        Path(home, "dagster.yaml").write_text("telemetry:\n  enabled: false\n")
        os.environ.update(DAGSTER_HOME=home, DAGSTER_DISABLE_TELEMETRY="1")
        main()
