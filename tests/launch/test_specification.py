"""Each example of rivers' configuration page, and each behaviour that the page states, on both engines."""

import datetime as dt
import enum
import os
from pathlib import Path

import dagster as dg
import pytest
import rivers as rs
from pydantic import BaseModel, Field, SecretStr
from pydantic_settings import BaseSettings

from rivers_dagster import launch_to_run_config, run_config_to_launch, to_dagster
from rivers_dagster.launch import LaunchError, LaunchWarning
from rivers_dagster.launch.conversion import surface_of
from rivers_dagster.launch.editing import changes, template
from tests.launch.launching import QUIET, on_dagster, repository, run, with_config


class ThresholdConfig(BaseModel):
    min_value: float = 0.0
    max_value: float = 1.0


class PipelineConfig(BaseSettings):
    api_key: str
    batch_size: int = 100


class Recording(rs.BaseIOHandler):
    def handle_output(self, context, obj):
        WRITTEN[context.asset_name] = (obj, context.asset_metadata)

    def load_input(self, context):
        WRITTEN["loaded with"] = context.asset_metadata
        return 1


class Database(rs.Resource):
    pool_size: int = 10
    region: str = "north"

    def setup(self):
        LIFE.append(("setup", self.pool_size))

    def teardown(self):
        LIFE.append(("teardown", self.pool_size))


WRITTEN, LIFE = {}, []


@pytest.fixture(autouse=True)
def _clear():
    WRITTEN.clear()
    LIFE.clear()


@rs.Asset(io_handler=Recording(), metadata={"delta/mode": "append", "team": "data"})
def filtered_data(context: rs.AssetExecutionContext[ThresholdConfig], db: Database):
    LIFE.append(("step", db.pool_size, db.region, os.getpid()))
    config = context.config
    return [x for x in range(100) if config.min_value <= x <= config.max_value]


DOCUMENT = {
    "assets": {
        "filtered_data": {
            "config": {"min_value": 10, "max_value": 50},
            "metadata": {"delta/mode": "overwrite", "rivers/executor": "in_process"},
        }
    },
    "resources": {"db": {"pool_size": 2}},
    "execution": {"executor": "parallel", "max_workers": 4},
}


def filtering():
    return repository(filtered_data, resources={"db": Database(region="south")})


def test_an_untouched_launch_runs_as_defined(launch):
    launch(filtering())
    assert WRITTEN["filtered_data"] == ([0, 1], {"delta/mode": "append", "team": "data"})
    assert ("step", 10, "south", os.getpid()) in LIFE


def test_the_launch_document(launch):
    db = Database(region="south")
    launch(repository(filtered_data, resources={"db": db}), DOCUMENT, ["filtered_data"])
    merged = {"delta/mode": "overwrite", "rivers/executor": "in_process", "team": "data"}
    assert WRITTEN["filtered_data"] == (list(range(10, 51)), merged)
    rebuilt = [event for event in LIFE if event[1] == 2]
    assert rebuilt == [("setup", 2), ("step", 2, "south", os.getpid()), ("teardown", 2)]
    assert db.pool_size == 10


def test_an_override_lasts_for_its_own_run():
    repo = filtering()
    defs = to_dagster(repo)
    run(defs, launch_to_run_config(DOCUMENT, repo))
    run(defs, {})
    assert [event[1] for event in LIFE if event[0] == "step"] == [2, 10]


def test_the_document_as_run_config():
    run_config = launch_to_run_config(DOCUMENT, filtering())
    assert run_config == {
        "ops": {"filtered_data": {"config": DOCUMENT["assets"]["filtered_data"]}},
        "resources": {"db": {"config": {"pool_size": 2}}},
        "execution": {"config": {"multiprocess": {"max_concurrent": 4}}},
    }
    assert run_config_to_launch(run_config, filtering()) == DOCUMENT


@pytest.mark.parametrize(
    ("defined", "execution", "chosen"),
    [
        (rs.Executor.in_process(), {}, ("in_process", None)),
        (rs.Executor.parallel(3), {}, ("multiprocess", 3)),
        (rs.Executor.parallel(3), {"executor": "in_process"}, ("in_process", None)),
        (rs.Executor.in_process(), {"executor": "parallel", "max_workers": 4}, ("multiprocess", 4)),
    ],
)
def test_execution_takes_the_place_of_the_jobs_executor(defined, execution, chosen):
    asset = with_config("a", ThresholdConfig, [])
    repo = repository(asset, jobs=[rs.Job("nightly", [asset], executor=defined)])
    job = to_dagster(repo).resolve_job_def("nightly")
    resolved = dg.validate_run_config(job, launch_to_run_config({"execution": execution}, repo))
    [(name, options)] = resolved["execution"]["multi_or_in_process_executor"].items()
    assert (name, options.get("max_concurrent")) == chosen


def test_the_async_limit_is_kept_and_its_difference_reported():
    document = {"execution": {"executor": "parallel", "max_async_concurrent": 2}}
    with pytest.warns(LaunchWarning, match="max_async_concurrent"):
        run_config = launch_to_run_config(document, filtering())
    dg.validate_run_config(to_dagster(filtering()).resolve_implicit_global_asset_job_def(), run_config)
    assert run_config_to_launch(run_config, filtering()) == document


@pytest.mark.parametrize(
    ("environment", "config", "batch_size"),
    [(None, {}, 100), ("7", {}, 7), ("7", {"batch_size": 100}, 100)],
)
def test_document_then_environment_then_default(launch, monkeypatch, environment, config, batch_size):
    monkeypatch.setenv("API_KEY", "from the environment")
    if environment:
        monkeypatch.setenv("BATCH_SIZE", environment)
    seen = []
    launch(
        repository(with_config("api_data", PipelineConfig, seen)),
        {"assets": {"api_data": {"config": config}}},
    )
    assert [(each.api_key, each.batch_size) for each in seen] == [("from the environment", batch_size)]


def test_an_unset_settings_field_is_not_refused_and_fails_the_step(launch):
    repo = repository(with_config("api_data", PipelineConfig, []))
    document = {"assets": {"api_data": {"config": {"batch_size": 5}}}}
    launch_to_run_config(document, repo)
    with pytest.raises(ValueError, match=r"api_key\s+Field required"):
        launch(repo, document)


def test_dates_paths_and_enums_are_encoded_and_aliases_are_the_keys(launch):
    class Mode(enum.Enum):
        FAST = "fast"

    class Config(BaseModel):
        day: dt.date
        folder: Path
        mode: Mode = Field(alias="runMode")

    seen, values = [], {"day": dt.date(2026, 1, 5), "folder": Path("/data"), "runMode": Mode.FAST}
    launch(repository(with_config("a", Config, seen)), {"assets": {"a": {"config": values}}})
    assert seen == [Config(**values)]


def test_a_secret_in_a_document_is_read_from_the_variable_that_it_names(monkeypatch):
    monkeypatch.setenv("A_KEY", "open")

    class Config(BaseModel):
        keys: list[SecretStr]

    seen = []
    on_dagster(
        repository(with_config("a", Config, seen)),
        {"assets": {"a": {"config": {"keys": [{"env": "A_KEY"}]}}}},
    )
    assert seen[0].keys[0].get_secret_value() == "open"


def test_tasks_and_a_graphs_inner_tasks(launch):
    seen = {}

    @rs.Task
    def my_task(context: rs.TaskExecutionContext[ThresholdConfig]):
        seen["alone"] = context.config.max_value

    @rs.Task
    def inner(context: rs.TaskExecutionContext[ThresholdConfig]):
        seen["inner"] = context.config.max_value
        return 1

    @rs.Asset.from_graph
    def report():
        return inner()

    repo = repository(report, tasks=[my_task, inner])
    document = {
        "assets": {"my_task": {"config": {"max_value": 2}}, "report/inner": {"config": {"max_value": 3}}}
    }
    launch(repo, document)
    assert seen == {"alone": 2, "inner": 3}
    assert run_config_to_launch(launch_to_run_config(document, repo), repo) == document


@pytest.mark.filterwarnings("ignore::rivers_dagster.launch.LaunchWarning")
@pytest.mark.parametrize(("selection", "read"), [(["a", "z"], 1), (["z"], 26)])
def test_a_multi_asset_reads_its_first_selected_output(launch, selection, read):
    seen = []

    @rs.Asset.from_multi(output_defs=[rs.AssetDef("z"), rs.AssetDef("a")])
    def both(context: rs.AssetExecutionContext[ThresholdConfig]):
        seen.append(context.config.max_value)
        yield from (rs.Materialization(output_name=name) for name in context.output_selection)

    document = {"assets": {"a": {"config": {"max_value": 1}}, "z": {"config": {"max_value": 26}}}}
    launch(repository(both), document, selection)
    assert seen == [read]
    with pytest.warns(LaunchWarning, match=r"assets\.z\.config: .* ignored when a is selected too"):
        assert (
            run_config_to_launch(launch_to_run_config(document, repository(both)), repository(both))
            == document
        )


@pytest.mark.parametrize("is_external", [True, False])
def test_metadata_of_an_unselected_upstream_reaches_its_handler(launch, is_external):
    options = {"name": "source", "io_handler": Recording(), "metadata": {"version": "1"}}
    source = rs.Asset.external(**options) if is_external else rs.Asset(**options)(lambda: 1)

    @rs.Asset
    def reader(source):
        pass

    repo, document = repository(source, reader), {"assets": {"source": {"metadata": {"version": "2"}}}}
    launch(repo, document, ["reader"])
    assert WRITTEN["loaded with"] == {"version": "2"}
    assert run_config_to_launch(launch_to_run_config(document, repo), repo) == document


def test_nested_resource_values_are_merged(launch):
    class Limits(BaseModel):
        low: int
        high: int

    class Service(rs.Resource):
        limits: Limits

    seen = []

    @rs.Asset
    def a(service: Service):
        seen.append(service.limits)

    repo = repository(a, resources={"service": Service(limits=Limits(low=1, high=2))})
    launch(repo, {"resources": {"service": {"limits": {"high": 9}}}})
    assert seen == [Limits(low=1, high=9)]


def test_an_action_has_its_own_config_class():
    seen = []

    @rs.AssetAction(name="compact", outcome=rs.Outcome.Unchanged)
    def compact(context: rs.ActionContext[ThresholdConfig]):
        seen.append(context.config.max_value)

    table = with_config("table", PipelineConfig, [], actions=[compact])
    repo = repository(table, jobs=[rs.Job("tidy", [table], action="compact")])
    document = {"assets": {"table": {"config": {"max_value": 4}}}}
    run_config = launch_to_run_config(document, repo, action="compact")
    to_dagster(repo).resolve_job_def("tidy").execute_in_process({**QUIET, **run_config})
    repo.run_action("compact", config=document)
    assert seen == [4, 4]
    assert run_config_to_launch(run_config, repo, job="tidy") == document


@pytest.mark.parametrize(
    "document",
    [
        {"assets": {"nowhere": {}}},
        {"asset": {}},
        {"assets": {"filtered_data": {"metadata": {"rows": 1}}}},
        {"resources": {"db": {"pool_size": "many"}}},
        {"execution": {"max_workers": 2}},
    ],
)
def test_what_rivers_refuses_before_a_run_exists_is_refused(launch, document):
    with pytest.raises((rs.exceptions.ConfigurationError, LaunchError)):
        launch(filtering(), document)
    assert not [event for event in LIFE if event[0] == "step"]


def test_the_editor_opens_prefilled_and_sends_only_what_differs():
    api_data = with_config("api_data", PipelineConfig, [], metadata={"delta/mode": "append"})
    surface = surface_of(repository(api_data, resources={"db": Database(region="south")}))
    prefilled = template(surface)
    assert prefilled == {
        "assets": {"api_data": {"config": {"batch_size": 100}, "metadata": {"delta/mode": "append"}}},
        "execution": {},
        "resources": {"db": {"pool_size": 10, "region": "south"}},
    }
    assert changes(surface, prefilled) == {}
    prefilled["resources"]["db"]["pool_size"] = 3
    assert changes(surface, prefilled) == {"resources": {"db": {"pool_size": 3}}}


def test_schedules_and_sensors(monkeypatch):
    monkeypatch.setenv("INBOX_URL", "inbox")

    class CronConfig(BaseModel):
        selection: list[str] = ["nightly_etl"]

    class SensorConfig(BaseSettings):
        inbox_url: str
        poll_batch_size: int = 50

    @rs.Schedule(cron_schedule="0 2 * * *", job_name="nightly")
    def nightly_schedule(context: rs.ScheduleEvaluationContext[CronConfig]):
        return rs.RunRequest(tags={"selection": ",".join(context.config.selection)})

    @rs.Sensor(job_name="nightly", minimum_interval="30s")
    def inbox_sensor(context: rs.SensorEvaluationContext[SensorConfig]):
        files = [f"{context.config.inbox_url}-{context.config.poll_batch_size}"]
        return rs.SensorResult(
            run_requests=[rs.RunRequest(tags={"file": f}) for f in files], cursor=files[-1]
        )

    asset = with_config("a", ThresholdConfig, [])
    repo = repository(
        asset, jobs=[rs.Job("nightly", [asset])], schedules=[nightly_schedule], sensors=[inbox_sensor]
    )
    defs = to_dagster(repo).get_repository_def()
    with dg.DagsterInstance.ephemeral() as instance:
        at = dt.datetime(2026, 1, 5, 2, tzinfo=dt.UTC)
        context = dg.build_schedule_context(instance, at, repository_def=defs)
        scheduled = defs.get_schedule_def("nightly_schedule").evaluate_tick(context)
        sensed = defs.get_sensor_def("inbox_sensor").evaluate_tick(
            dg.build_sensor_context(instance, repository_def=defs)
        )
    repo.resolve()
    for result in (scheduled, repo.evaluate_schedule("nightly_schedule")):
        assert [request.tags["selection"] for request in result.run_requests] == ["nightly_etl"]
    for result in (sensed, repo.evaluate_sensor("inbox_sensor")):
        assert [request.tags["file"] for request in result.run_requests] == ["inbox-50"]
