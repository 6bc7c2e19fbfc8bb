"""A port that 0.1.0 wrote, on a store that 0.1.0 filled, under today's runtime and the real daemon."""

import json
import os
import subprocess
import sys

from tests.trees import make_tree

PROJECT = """
    import json
    from pathlib import Path

    import dagster as dg

    files = dg.DynamicPartitionsDefinition(name="files")
    days = dg.DailyPartitionsDefinition(start_date="2026-01-01")


    def note(*values):
        with Path("notes").open("a") as notes:
            notes.write(json.dumps(values) + "\\n")


    class Fetch(dg.Config):
        size: int = 0


    @dg.asset(partitions_def=files)
    def fetched(context: dg.AssetExecutionContext, config: Fetch) -> None:
        note("fetched", context.partition_key, config.size, context.run.tags["origin"])


    @dg.asset(partitions_def=days)
    def window(context: dg.AssetExecutionContext):
        return context.asset_key, context.partition_time_window


    @dg.asset(partitions_def=days)
    def described(window) -> None:
        note("described", window[0].path, window[1].start.day)


    @dg.asset
    def orders() -> int:
        return 3


    @dg.asset
    def customers() -> int:
        return 5


    @dg.asset(automation_condition=dg.AutomationCondition.eager())
    def revenue(orders: int) -> None:
        note("revenue", orders)


    @dg.asset(automation_condition=dg.AutomationCondition.eager())
    def churn(customers: int) -> None:
        note("churn", customers)


    fetch = dg.define_asset_job("fetch", selection=[fetched])


    @dg.sensor(job=fetch, minimum_interval_seconds=1, default_status=dg.DefaultSensorStatus.RUNNING)
    def inbox(context: dg.SensorEvaluationContext):
        names = Path("inbox").read_text().split()
        config = {"ops": {"fetched": {"config": {"size": len(names)}}}}
        tags = {"origin": context.cursor or "start"}
        return dg.SensorResult(
            [dg.RunRequest(name, run_config=config, tags=tags, partition_key=name) for name in names],
            dynamic_partitions_requests=[files.build_add_request(names)],
            cursor=names[-1],
        )


    defs = dg.Definitions(
        assets=[fetched, window, described, orders, customers, revenue, churn], jobs=[fetch], sensors=[inbox]
    )
"""
DRIVER = """
    import sys
    import time
    from pathlib import Path

    import rivers as rs
    from rivers._core import AutomationDaemon

    from shop import repo


    def run_daemon(until):
        daemon = AutomationDaemon(repo, repo.storage, condition_eval_interval="200ms")
        ticks, deadline = len(repo.storage.get_ticks("inbox")), time.monotonic() + 120
        daemon.start()
        while not (
            Path("notes").exists()
            and all(word in Path("notes").read_text() for word in until)
            and len(repo.storage.get_ticks("inbox")) > ticks + 2
            and all(run.status == "Success" for run in repo.storage.get_runs())
        ):
            assert time.monotonic() < deadline, repo.storage.get_runs()
            time.sleep(0.1)
        daemon.stop()


    if __name__ == "__main__":
        day = rs.PartitionKey.single("2026-01-02")
        repo.resolve(rs.Storage.embedded("store"))
        if sys.argv[1] == "before":
            repo.materialize(["orders", "customers", "revenue", "churn"])
            repo.materialize(["window"], day)
            run_daemon(until=["fetched"])
            repo.materialize(["orders"])
        else:
            repo.materialize(["described"], day)
            run_daemon(until=["fetched", "revenue"])
"""


def python(*arguments, folder, source=None):
    environment = {**os.environ, "RUST_LOG": "error"}
    if source:
        environment["PYTHONPATH"] = os.pathsep.join([str(source), str(source / "codemods")])
    subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, check=True)


def take_notes(folder):
    lines = sorted((folder / "notes").read_text().splitlines())
    (folder / "notes").unlink()
    return list(map(json.loads, lines))


def test_a_port_and_its_store_go_on_where_they_were(first_release, tmp_path):
    make_tree(tmp_path, {"dagster_project/shop.py": PROJECT})
    migrate = "-m", "rivers_dagster", "migrate", "dagster_project", "--out", "port"
    python(*migrate, folder=tmp_path, source=first_release)
    port = make_tree(tmp_path / "port", {"driver.py": DRIVER, "inbox": "a.csv"})
    assert "import dagster" not in (port / "shop.py").read_text()
    python("driver.py", "before", folder=port, source=first_release)
    assert take_notes(port) == [["churn", 5], ["fetched", "a.csv", 1, "start"], ["revenue", 3]]

    (port / "inbox").write_text("a.csv b.csv")
    python("driver.py", "after", folder=port)

    # The used run key stays used, the cursor and the pickles are read, and only the pending update runs.
    assert take_notes(port) == [
        ["described", ["window"], 2],
        ["fetched", "b.csv", 2, "a.csv"],
        ["revenue", 3],
    ]
