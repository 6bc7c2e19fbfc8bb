"""The CPU time of an automation sensor's tick, against Dagster's evaluator, on embedded storage.

    python -m benchmarks.automation [dagster|history|assets|partitions]

A tick is timed from reading its stored state to storing the next. Neither side launches the runs. Each part
runs in a process of its own, whose peak memory includes the store and the definitions.
"""

import gc
import logging
import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from statistics import median

os.environ.setdefault("RUST_LOG", "off")

import rivers as rs

from rivers_dagster import compat
from rivers_dagster.engines.rivers.assembled import host_of
from rivers_dagster.engines.rivers.repository import describe
from rivers_dagster.host.automation.evaluator import Evaluator
from rivers_dagster.host.automation.history import SLACK_SECONDS
from rivers_dagster.host.automation.switches import DEFAULT_SENSOR
from rivers_dagster.host.triggers.state import TriggerState, TriggerStore

UPDATES = 10
EAGER = compat.defer(compat.DagsterCondition.eager())


def parents(number: int) -> list[str]:
    """Chains of ten assets, each with a source. An update of a source asks for the nine below it."""
    return [f"a{number - 1}"] if number % 10 else []


def sources(tick: int) -> list[str]:
    return [f"a{10 * (UPDATES * tick + each)}" for each in range(UPDATES)]


class Sensor:
    def __init__(self, count: int, partitions: rs.PartitionsDefinition | None = None) -> None:
        assets = [
            rs.Asset(
                name=f"a{n}",
                deps=compat.deps(parents(n)),
                partitions_def=partitions,
                automation_condition=EAGER if parents(n) else None,
            )(lambda: None)
            for n in range(count)
        ]
        self.repo = compat.repository(
            assets=assets, start=[DEFAULT_SENSOR], default_executor=rs.Executor.in_process()
        )
        self.repo.resolve(rs.Storage.embedded(tempfile.mkdtemp(dir=os.environ["RIVERS_DAGSTER_STORAGE"])))
        self.host = host_of(describe(self.repo))
        (sensor,) = self.host.conditions.sensors
        self._evaluator = Evaluator(sensor.shared, sensor.declared, sensor.evaluated())
        self._store = TriggerStore(self.host.storage, "sensor", DEFAULT_SENSOR)
        self.requested = 0

    def tick(self) -> float:
        def work() -> None:
            stored = self._store.load() or TriggerState()
            requests, state, _ = self._evaluator.tick(self.host, stored.state, time.time())
            self._store.save(replace(stored, state=state))
            self.requested = sum(len(each.asset_selection or ()) for each in requests)

        return cpu(work)

    def after_updates(self, names: Sequence[str], key: rs.PartitionKey | None = None) -> float:
        self.tick()
        for name in names:
            self.repo.materialize([name], key)
        return self.tick()


def cpu(work: Callable[[], object]) -> float:
    gc.collect()
    before = time.process_time()
    work()
    return time.process_time() - before


def peak() -> str:
    return f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB"


def against_dagster(count: int = 1000) -> None:
    import dagster as dg

    sensor = Sensor(count)
    sensor.repo.materialize()
    ours = median(sensor.after_updates(sources(tick)) for tick in range(5))
    eager = dg.AutomationCondition.eager()
    specs = [
        dg.AssetSpec(f"a{n}", deps=parents(n), automation_condition=eager if parents(n) else None)
        for n in range(count)
    ]
    defs = dg.Definitions([dg.multi_asset(name="all", specs=specs, can_subset=True)(lambda: None)])
    with dg.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}) as instance:
        for spec in specs:
            instance.report_runless_asset_event(dg.AssetMaterialization(spec.key))
        results = [dg.evaluate_automation_conditions(defs, instance)]
        for name in sources(0):
            instance.report_runless_asset_event(dg.AssetMaterialization(name))
        theirs = cpu(
            lambda: results.append(
                dg.evaluate_automation_conditions(defs, instance, cursor=results[0].cursor)
            )
        )
    assert results[1].total_requested == sensor.requested == 9 * UPDATES
    print(f"{count:,} assets: Dagster {theirs:.2f} s, here {ours * 1000:.1f} ms, x{theirs / ours:.0f}")


def with_history(count: int = 1000) -> None:
    """The earlier runs are only run records, which is all that a tick could read of them."""
    sensor, times, stored = Sensor(count), [], 0
    sensor.repo.materialize()
    for round_, runs in enumerate((100, 10_000)):
        long_ago = time.time_ns() - 100 * SLACK_SECONDS * 10**9
        for number in range(stored, runs):
            sensor.repo.storage._create_run(
                f"old{number}", "job", "Success", long_ago + number, node_names=["a0"]
            )
        stored = runs
        times.append(median(sensor.after_updates(sources(5 * round_ + tick)) for tick in range(5)))
        assert sensor.requested == 9 * UPDATES
    few, many = times
    print(f"After 100 runs {few * 1000:.1f} ms, after 10,000 {many * 1000:.1f} ms, x{many / few:.2f}")


def many_assets(count: int = 10_000) -> None:
    sensor = Sensor(count)
    first, later = sensor.tick(), median(sensor.after_updates(sources(tick)) for tick in range(3))
    assert sensor.requested == 9 * UPDATES
    print(f"{count:,} assets: first tick {first:.2f} s, then {later * 1000:.0f} ms, {peak()}")


def many_partitions(count: int = 100_000) -> None:
    start = datetime.now(UTC) - timedelta(hours=count)
    hours = compat.hourly_partitions(f"{start:%Y-%m-%d-%H}:00")
    latest = f"{datetime.now(UTC) - timedelta(hours=1):%Y-%m-%d-%H}:00"
    for name, partitions, key in (
        ("hourly", hours, latest),
        ("static", compat.static_partitions(map(str, range(count))), "7"),
    ):
        sensor = Sensor(10, partitions)
        first, later = sensor.tick(), sensor.after_updates(["a0"], rs.PartitionKey.single(key))
        assert sensor.requested == 9
        print(f"{count:,} {name} keys: first tick {first:.2f} s, then {later * 1000:.0f} ms, {peak()}")


PARTS = {
    "dagster": against_dagster,
    "history": with_history,
    "assets": many_assets,
    "partitions": many_partitions,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.INFO)
    if sys.argv[1:]:
        with tempfile.TemporaryDirectory() as os.environ["RIVERS_DAGSTER_STORAGE"]:
            PARTS[sys.argv[1]]()
    else:
        for part in PARTS:
            subprocess.run([sys.executable, "-m", "benchmarks.automation", part], check=True)
