"""Under the real commands, each run imports the project afresh with `.env`, and may die by itself."""

import os
from pathlib import Path

import dagster as dg
from probe import record

COMMANDS = True
FILES = {".env": "WAREHOUSE=prod\n"}

WAREHOUSE = os.environ.get("WAREHOUSE", "dev-default")
RELEASE = Path("release").read_text() if Path("release").exists() else "first"
SEEN = []


@dg.asset
def export() -> None:
    SEEN.append(1)
    record(WAREHOUSE, RELEASE, len(SEEN))
    if RELEASE == "first":
        Path("release").write_text("second")
        os._exit(137)


@dg.sensor(target=export, minimum_interval_seconds=1, default_status=dg.DefaultSensorStatus.RUNNING)
def again():
    return dg.RunRequest(run_key=f"{WAREHOUSE} {Path('release').exists()}")


defs = dg.Definitions(assets=[export], sensors=[again])


def scenario(engine):
    engine.start()
    outcome = engine.settle(until=lambda records: len(records) == 2)
    assert outcome.records == [["prod", "first", 1], ["prod", "second", 1]]
    assert (outcome.materialized, outcome.failed_runs) == (["export"], 1)
