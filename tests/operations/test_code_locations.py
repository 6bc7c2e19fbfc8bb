"""Sensors and `context.instance` in one code location, and what happens in another on the same store."""

import os
import runpy
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import rivers as rs
from rivers._core import DevHost

from rivers_dagster import compat, from_dagster
from rivers_dagster.host.runs.monitor import MONITOR
from tests.automation import Ticker
from tests.commands import invoke
from tests.in_rivers.support import daemon, key, wait_for

FINANCE = """
import dagster as dg

heard = []
shops = dg.DynamicPartitionsDefinition(name="shops")
ORDERS = dg.AssetKey(["shop", "orders"])

@dg.asset(partitions_def=shops)
def tax() -> None: ...

taxes = dg.define_asset_job("taxes", [tax])

@dg.asset_sensor(asset_key=ORDERS, job=taxes)
def on_orders(context, event):
    heard.append(event.dagster_event.partition)

@dg.run_failure_sensor(monitor_all_code_locations=True)
def everywhere(context):
    run, steps = context.dagster_run, context.get_step_failure_events()
    heard.append((run.job_name, run.tags["oncall"], [each.step_key for each in steps]))

@dg.run_failure_sensor(monitored_jobs=[dg.JobSelector(location_name="sales", job_name="refunds")])
def one_job(context):
    heard.append(context.dagster_run.job_name)

@dg.run_failure_sensor(monitored_jobs=[dg.CodeLocationSelector("legal")])
def elsewhere(context):
    heard.append(context.dagster_run.job_name)

@dg.run_failure_sensor
def here(context):
    heard.append(context.dagster_run.job_name)

@dg.sensor(job=taxes)
def history(context):
    instance = context.instance
    heard.append([run.job_name for run in instance.get_runs()])
    heard.append(instance.get_materialized_partitions(ORDERS))
    heard.append(len(instance.fetch_run_status_changes(dg.DagsterEventType.RUN_FAILURE, 10).records))
    heard.append(instance.get_dynamic_partitions("shops"))
    return dg.SensorResult(dynamic_partitions_requests=[shops.build_add_request(["east"])])

defs = dg.Definitions(
    assets=[tax], jobs=[taxes], sensors=[on_orders, everywhere, one_job, elsewhere, here, history]
)
"""


def sales():
    def pay():
        raise ValueError("card declined")

    orders = rs.Asset(name="shop/orders", partitions_def=rs.PartitionsDefinition.dynamic("shops"))(
        lambda: None
    )
    jobs = [
        compat.asset_job(name, ["shop/pay"], tags={"oncall": "billing"}) for name in ("payments", "refunds")
    ]
    assets = [orders, rs.Asset(name="shop/pay")(pay)]
    return compat.repository(assets=assets, jobs=jobs, default_executor=rs.Executor.in_process())


def finance(route):
    Path("definitions.py").write_text(FINANCE)
    if route == "ported":
        invoke("migrate", "definitions.py", "--write")
        assert "import dagster" not in Path("definitions.py").read_text()
    names = runpy.run_path("definitions.py")
    return names["repo"] if route == "ported" else from_dagster(names["defs"]), names["heard"]


@pytest.mark.parametrize("route", ["adapted", "ported"])
def test_sensors_see_another_location_as_in_dagster(route, tmp_path, monkeypatch):
    server = DevHost(str(tmp_path / "store"), None)
    monkeypatch.setenv("RIVERS_SURREAL_ENDPOINT", server.endpoint)

    def start(repo):
        repo.resolve(rs.Storage.connect(server.endpoint))
        with daemon(repo):
            wait_for(lambda: repo.storage.get_ticks(MONITOR))

    monkeypatch.setenv("RIVERS_CODE_LOCATION_ID", "sales")
    start(owner := sales())
    owner.storage.add_dynamic_partitions("shops", ["north"])
    monkeypatch.setenv("RIVERS_CODE_LOCATION_ID", "finance")
    reader, heard = finance(route)
    start(reader)

    def hears(sensor):
        heard.clear()
        Ticker(reader, sensor)()
        return heard[:]

    watchers = ("on_orders", "everywhere", "one_job", "elsewhere", "here")
    assert list(map(hears, watchers)) == [[]] * 5
    owner.materialize(["shop__orders"], key("north"))
    for job in ("payments", "refunds"):
        owner.get_job(job).execute(raise_on_error=False)
    failures = [(job, "billing", ["shop__pay"]) for job in ("payments", "refunds")]
    assert list(map(hears, watchers)) == [["north"], failures, ["refunds"], [], []]
    assert list(map(hears, watchers)) == [[]] * 5
    assert hears("history") == [["refunds", "payments", "__ASSET_JOB"], {"north"}, 2, ["north"]]
    assert sorted(owner.storage.get_dynamic_partitions("shops")) == ["east", "north"]

    (tick := Ticker(reader, "elsewhere"))()
    assert tick.said == "No code location on this store has the id legal."
    for repo in (owner, reader):
        repo.shutdown()


LOCATION = """
import os, sys, time
from pathlib import Path
import rivers as rs
from rivers._core import AutomationDaemon
from rivers_dagster import compat

name = os.environ["RIVERS_CODE_LOCATION_ID"]

@rs.Asset(name=name, pool="db")
def work() -> None:
    Path(f"{{name}}.busy").touch()
    deadline = time.monotonic() + {patience}
    while time.monotonic() < deadline and not Path("overlap").exists():
        if len(list(Path().glob("*.busy"))) > 1:
            Path("overlap").touch()
        time.sleep(0.05)
    Path(f"{{name}}.busy").rename(f"{{name}}.done")

@rs.Sensor(job_name="job", minimum_interval="1s", default_status=rs.SensorStatus.Running)
@compat.tick
def ask():
    Path(f"{{name}}.up").touch()
    return compat.RunRequest("once") if len(list(Path().glob("*.up"))) > 1 else None

repo = compat.repository(
    assets=[work],
    jobs=[compat.asset_job("job", tags={{"db": "main"}})],
    sensors=[ask],
    run_settings=compat.RunSettings({limit}),
    default_executor=rs.Executor.in_process(),
)
repo.resolve(rs.Storage.connect(os.environ["RIVERS_SURREAL_ENDPOINT"]))
(daemon := AutomationDaemon(repo, repo.storage)).start()
sys.stdin.read()
os._exit(0)
"""


@pytest.mark.parametrize(
    "limit",
    [
        "max_concurrent_runs=1",
        "tag_concurrency_limits=[compat.TagLimit('db', 1)]",
        "default_pool_limit=1",
        "",
    ],
)
def test_a_limit_counts_all_locations(limit, tmp_path):
    server = DevHost(str(tmp_path / "store"), None)
    rivers = Path(sys.executable).with_name("rivers")
    subprocess.run([rivers, "db", "migrate", "--surreal-endpoint", server.endpoint], check=True)
    command = [sys.executable, "-c", LOCATION.format(limit=limit, patience=2.5 if limit else 100)]
    with ExitStack() as daemons:
        for name in ("sales", "finance"):
            place = {"RIVERS_CODE_LOCATION_ID": name, "RIVERS_SURREAL_ENDPOINT": server.endpoint}
            daemons.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, env=os.environ | place))
        wait_for(lambda: len(list(tmp_path.glob("*.done"))) == 2)
    server.stop()
    assert Path("overlap").exists() == (not limit)
