"""`rivers-dagster dev`, with the real webserver and daemon."""

import socket
from contextlib import suppress
from pathlib import Path

import dagster as dg
import psutil
import pytest
import yaml
from click.testing import CliRunner

from rivers_dagster.cli.app import app
from rivers_dagster.engines.references import resolve
from rivers_dagster.in_dagster import DifferenceWarning
from rivers_dagster.in_dagster.dev import defs, prepare
from rivers_dagster.lowering import Mode
from tests.in_dagster.dev_server import dev_server, free_port, wait_for

PIPELINE = """
from pathlib import Path
import rivers as rs

@rs.Asset(partitions_def=rs.PartitionsDefinition.dynamic("files"))
def ingested(context: rs.AssetExecutionContext):
    raise ValueError(f"cannot read {context.partition_key}")

@rs.Asset
def heartbeat():
    return 1

@rs.Sensor(job_name="ingest", default_status=rs.SensorStatus.Running)
def arrivals(context: rs.SensorEvaluationContext):
    if context.cursor:
        return rs.SkipReason("done")
    repo.storage.add_dynamic_partitions("files", ["a.csv"])
    return rs.SensorResult([rs.RunRequest(job_name="ingest", partition_key="a.csv")], cursor="done")

@rs.Sensor(job_name="ingest", default_status=rs.SensorStatus.Running)
def elsewhere(context: rs.SensorEvaluationContext):
    return rs.RunRequest(job_name="beat", run_key="once")

@rs.Sensor.run_failure(default_status=rs.SensorStatus.Running, minimum_interval="1s")
def alert(context: rs.RunStatusSensorContext):
    Path("alert.txt").write_text(f"{context.run.launched_by.name}: {context.step_failures[0].error}")

repo = rs.CodeRepository(
    [ingested, heartbeat],
    jobs=[rs.Job("ingest", [ingested]), rs.Job("beat", [heartbeat])],
    sensors=[arrivals, elsewhere, alert],
    default_executor=rs.Executor.in_process(),
    run_queue=rs.RunQueueConfig(2, [rs.TagConcurrencyLimit("team", 1, per_unique_value=True)]),
)
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "pipeline.py").write_text(PIPELINE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DAGSTER_HOME", raising=False)
    return tmp_path


def test_sensors_run_history_is_kept_and_ctrl_c_stops_everything(project):
    runs = "{ runsOrError { ... on Runs { results { jobName status } } } }"

    def finished(server):
        found = {(run["jobName"], run["status"]) for run in server.query(runs)["runsOrError"]["results"]}
        return found == {("ingest", "FAILURE"), ("beat", "SUCCESS")}

    with dev_server("pipeline:repo", project) as server:
        wait_for(lambda: finished(server) and (project / "alert.txt").exists(), "both runs and the alert")
        processes = psutil.Process(server.process.pid).children(recursive=True)
        sockets = []
        for process in processes:
            with suppress(psutil.NoSuchProcess):  # a run's process may end meanwhile
                sockets += process.net_connections()
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
        assert server.press_ctrl_c() == 0
        wait_for(lambda: all(map(has_ended, processes)), "every process to end")
    assert (project / "alert.txt").read_text() == "arrivals: ValueError: cannot read a.csv"
    assert "Traceback" not in server.log.read_text().partition("KeyboardInterrupt received")[2]
    with dev_server("pipeline.py", project) as server:
        assert finished(server)
        server.process.terminate()
        assert server.process.wait(120) == 0


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_run_queue_becomes_a_setting_of_the_instance(project):
    home = project / "home"
    prepare(resolve("pipeline"), home, free_port(), Mode.EXACT)
    with dg.DagsterInstance.from_config(str(home)) as instance:
        queue = instance.get_concurrency_config().run_queue_config
        assert not instance.telemetry_enabled
    assert queue.max_concurrent_runs == 2
    assert queue.tag_concurrency_limits == [
        {"key": "team", "limit": 1, "value": {"applyLimitPerUniqueValue": True}}
    ]


def test_settings_of_the_users_own_are_left_alone(project):
    settings = Path(project, "dagster.yaml")
    settings.write_text(yaml.safe_dump({"telemetry": {"enabled": False}}))
    before = settings.read_bytes()
    with pytest.warns(DifferenceWarning, match="run_queue"):
        prepare(resolve("pipeline"), project, free_port(), Mode.EXACT)
    assert settings.read_bytes() == before


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import rivers as rs\nrepo = 1 / 0\n", "pipeline.py:2"),
        ("import dagster as dg\ndefs = dg.Definitions()\n", "needs a rivers CodeRepository"),
        (
            "import rivers as rs\nrepo = rs.CodeRepository([rs.Asset(name='a')(lambda b: b)])\n",
            "rivers refuses",
        ),
    ],
)
def test_a_bad_target_is_refused_before_anything_starts(project, source, message):
    (project / "pipeline.py").write_text(source)
    result = CliRunner().invoke(app, ["dev", "pipeline", "--port", str(free_port())])
    assert (result.exit_code, message in result.stderr) == (2, True)
    assert not (project / ".rivers-dagster").exists()


def home_of(target, home=None):
    return Path(prepare(resolve(target), home, free_port(), Mode.EXACT)["DAGSTER_HOME"])


def write_repository(path, asset="orders"):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"import rivers as rs\nrepo = rs.CodeRepository([rs.Asset(name={asset!r})(lambda: 1)])\n")


def test_each_repository_has_its_own_folder(project):
    for region in ("eu", "us"):
        write_repository(project / region / "sales.py")
    eu, us = home_of("eu/sales.py"), home_of("us/sales.py")
    assert eu == project / ".rivers-dagster/sales" != us
    assert (home_of("us/sales.py:repo"), home_of("eu/sales.py:repo")) == (us, eu)

    source = project / "eu/sales.py"
    source.write_text(source.read_text() + "other = rs.CodeRepository([rs.Asset(name='b')(lambda: 1)])\n")
    assert home_of("eu/sales.py:other") not in (eu, us)
    assert home_of("eu/sales.py:repo") == eu


@pytest.mark.parametrize("other", [None, "refunds", "orders"])
def test_a_folder_without_an_owner_goes_to_its_repository(project, other):
    old = project / ".rivers-dagster/sales"
    old.mkdir(parents=True)
    with dg.DagsterInstance.from_config(str(old)) as instance:
        instance.report_runless_asset_event(dg.AssetMaterialization("orders"))
    write_repository(project / "eu/sales.py")
    if other:
        write_repository(project / "us/sales.py", other)
        with pytest.warns(UserWarning, match="start once with --home"):
            assert home_of("us/sales.py") != old
    if other == "orders":
        home_of("eu/sales.py", old)
    assert home_of("eu/sales.py") == old


def test_a_reload_shows_a_new_difference(project, monkeypatch, capsys):
    environment = prepare(resolve("pipeline"), None, free_port(), Mode.EXACT)
    monkeypatch.setenv("RIVERS_DAGSTER_DEV_TARGET", environment["RIVERS_DAGSTER_DEV_TARGET"])
    defs()
    assert "warning:" not in capsys.readouterr().err
    schedule = 'schedules=[rs.Schedule(name="often", cron_schedule="*/10 * * * * *", job_name="beat")],'
    (project / "pipeline.py").write_text(PIPELINE.replace("    sensors=", f"    {schedule}\n    sensors="))
    assert (
        "Differs from rivers: The schedule often is a sensor"
        in defs().resolve_sensor_def("often").description
    )
    assert "The schedule often is a sensor" in capsys.readouterr().err


def test_a_port_in_use_is_refused(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = CliRunner().invoke(app, ["dev", "pipeline", "--port", str(taken.getsockname()[1])])
    assert (result.exit_code, "Choose another with --port" in result.stderr) == (2, True)
