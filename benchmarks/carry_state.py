"""`carry-state` on 100,000 partitions, against rivers' own batched write.

python -m benchmarks.carry_state [PARTITIONS]
"""

import os
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

START = datetime(2010, 1, 1)
FORMAT = "%Y-%m-%d-%H:%M"
BATCHES = (250, 1000, 4000)
DEFINITIONS = """
import dagster as dg

@dg.asset(partitions_def=dg.HourlyPartitionsDefinition("2010-01-01-00:00"))
def readings(): ...

defs = dg.Definitions([readings])
"""


def keys(count: int) -> list[str]:
    return [(START + timedelta(hours=hour)).strftime(FORMAT) for hour in range(count)]


def fill(home: Path, count: int) -> None:
    """Dagster records a few hundred events a second, so one real event is copied for each partition."""
    import sqlite3

    import dagster as dg

    first, *others = keys(count)
    (home / "dagster.yaml").write_text("telemetry: {enabled: false}\n")
    with dg.DagsterInstance.from_config(str(home)) as instance:

        def report(key: str) -> None:
            tags = {"dagster/data_version": f"version-{key}"}
            instance.report_runless_asset_event(dg.AssetMaterialization("readings", partition=key, tags=tags))

        report(first)
        with sqlite3.connect(home / "history/runs/index.db") as database:
            database.executemany(
                "insert into event_logs (run_id, event, dagster_event_type, timestamp, asset_key, partition) "
                "select run_id, replace(event, partition, :key), dagster_event_type, timestamp, asset_key, "
                ":key from event_logs where id = 1",
                ({"key": key} for key in others[:-1]),
            )
            database.execute(
                "insert into asset_event_tags (event_id, asset_key, key, value, event_timestamp) "
                "select id, asset_key, 'dagster/data_version', 'version-' || partition, timestamp "
                "from event_logs where id > 1"
            )
        database.close()
        report(others[-1])


def write_directly(store: Path, count: int, batch: int) -> None:
    """Print the wall and CPU seconds of the writes alone, without imports or opening the store."""
    import rivers as rs

    @rs.Asset(partitions_def=rs.PartitionsDefinition.hourly(START, fmt=FORMAT))
    def readings() -> rs.Materialization:
        return rs.Materialization(data_version="1")

    repo = rs.CodeRepository([readings], default_executor=rs.Executor.in_process())
    repo.resolve(rs.Storage.embedded(str(store)))
    every = keys(count)
    wall, cpu = time.perf_counter(), time.process_time()
    for start in range(0, count, batch):
        repo.materialize(partition_key=rs.PartitionKey.single(every[start : start + batch]))
    print(time.perf_counter() - wall, time.process_time() - cpu)


def child(*arguments: object) -> str:
    code = f"from benchmarks.carry_state import *; {arguments[0]}(Path(sys.argv[1]), *map(int, sys.argv[2:]))"
    command = [sys.executable, "-c", code, *map(str, arguments[1:])]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def baseline(store: Path, count: int, batch: int) -> tuple[float, float]:
    wall, cpu = map(float, child("write_directly", store, count, batch).split())
    return wall, cpu


def main(count: int) -> None:
    os.environ |= {"RUST_LOG": "off", "DAGSTER_DISABLE_TELEMETRY": "1"}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "home").mkdir()
        (folder / "definitions.py").write_text(DEFINITIONS)
        child("fill", folder / "home", count)
        best = min(BATCHES, key=lambda batch: baseline(folder / f"trial-{batch}", min(count, 8000), batch)[1])
        own_wall, own_cpu = baseline(folder / "direct", count, best)

        options = ["--dagster-home", "home", "--storage-path", "store"]
        command = [sys.executable, "-m", "rivers_dagster", "carry-state", "definitions.py", *options]
        began = time.perf_counter()
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
            printed = process.stdout.read() if process.stdout else ""
            usage = os.wait4(process.pid, 0)[2]
        wall, cpu = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
        if f"{count:,}  materialized partitions" not in printed:
            sys.exit(f"carry-state did not carry every partition:\n{printed}")

    print(f"{count:,} partitions, from SQLite to an embedded store")
    print(f"rivers' own write, batches of {best}: {count / own_wall:,.0f}/s, {count / own_cpu:,.0f}/CPU s")
    print(f"carry-state, the whole command: {count / wall:,.0f}/s, {count / cpu:,.0f}/CPU s")
    print(f"ratio: {own_wall / wall:.2f}x by the clock, {own_cpu / cpu:.2f}x by CPU (target: 0.8x or more)")
    print(f"peak memory: {usage.ru_maxrss / 1024:,.0f} MB (target: under 1,000)")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
