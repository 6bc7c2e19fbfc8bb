"""The custom leaves on a stored Dagster instance, with runs that really execute."""

from collections import Counter

import dagster as dg
import pytest
import rivers as rs

from rivers_dagster import condition_to_dagster
from rivers_dagster.engines.dagster.condition_sensors import automation_sensors

pytestmark = pytest.mark.filterwarnings("ignore")

R = rs.AutomationCondition
KEYS = dg.StaticPartitionsDefinition(["p", "q", "r"])


@pytest.fixture
def instance():
    with dg.instance_for_test(overrides={"telemetry": {"enabled": False}}) as stored:
        yield stored


class Project:
    def __init__(self, instance, condition, partitions=None, children=("b",)):
        self.instance, self.cursor, self.failing = instance, None, set()
        shared = {
            "partitions_def": partitions,
            "backfill_policy": partitions and dg.BackfillPolicy.single_run(),
        }
        own = {"deps": ["a"], "automation_condition": condition_to_dagster(condition)}
        self.assets = [self.asset("a", **shared), *(self.asset(name, **own, **shared) for name in children)]

    def asset(self, name, **options):
        def body() -> None:
            if name in self.failing:
                raise RuntimeError("as the test asked")

        return dg.asset(name=name, **options)(body)

    def run(self, selection=None, failing=(), **options):
        self.failing = set(failing)
        dg.materialize(
            self.assets, instance=self.instance, selection=selection, raise_on_error=False, **options
        )

    def tick(self):
        result = dg.evaluate_automation_conditions(self.assets, self.instance, cursor=self.cursor)
        self.cursor = result.cursor
        return result.get_requested_partitions(dg.AssetKey("b"))


def test_eager_catches_up_and_stays_off_after_a_failure(instance):
    project = Project(instance, R.eager())
    project.run("a")
    assert project.tick() == {None}
    project.run("b", failing="b")
    project.run("a")
    assert [project.tick(), project.tick()] == [set(), set()]
    project.cursor = None
    assert project.tick() == set()
    project.run()
    assert project.tick() == set()
    project.run("a")
    assert project.tick() == {None}


def test_a_run_that_fails_after_the_asset_is_not_its_failure(instance):
    project = Project(instance, R.any_deps_match(R.execution_failed()))
    project.run(failing="b")
    assert project.tick() == set()
    project.run(failing="a")
    assert project.tick() == {None}


def test_a_failed_range_of_partitions(instance):
    project = Project(instance, R.execution_failed(), KEYS)
    tags = {"dagster/asset_partition_range_start": "p", "dagster/asset_partition_range_end": "q"}
    project.run("b", failing="b", tags=tags)
    assert project.tick() == {"p", "q"}
    project.run("b", partition_key="p")
    assert project.tick() == {"q"}


def test_queries_do_not_grow_with_the_number_of_assets(instance, monkeypatch):
    calls = Counter()

    def count(name):
        real = getattr(type(instance), name)
        monkeypatch.setattr(type(instance), name, lambda *a, **k: calls.update([name]) or real(*a, **k))

    project = Project(instance, R.eager(), children=["b", *(f"c{number}" for number in range(30))])
    project.run(failing="b")
    project.run("a")
    project.tick()
    for name in ("get_runs", "get_run_records", "fetch_run_status_changes", "get_records_for_run"):
        count(name)
    project.tick()
    assert 0 < calls.total() <= 5


def test_sensors_carry_the_conditions_in_batches_that_dagster_accepts():
    condition = condition_to_dagster(R.eager())
    specs = [dg.AssetSpec(["x", f"n{number}"], automation_condition=condition) for number in range(501)]
    sensors = automation_sensors(spec.key.to_user_string() for spec in specs)
    defs = dg.Definitions(
        [dg.multi_asset(name="all", specs=specs, can_subset=True)(lambda: None)], sensors=sensors
    )
    graph = defs.resolve_asset_graph()
    assert [len(sensor.asset_selection.resolve(graph)) for sensor in sensors] == [500, 1]
    assert {sensor.sensor_type.value for sensor in defs.get_repository_def().sensor_defs} == {"AUTOMATION"}


def test_the_sensor_requests_runs_and_keeps_its_cursor(instance):
    project = Project(instance, R.eager() | R.any_deps_match(R.data_version_changed()), KEYS)
    (sensor,) = automation_sensors(["b"])
    repository = dg.Definitions(project.assets, sensors=[sensor]).get_repository_def()

    def tick(cursor):
        with dg.build_sensor_context(instance, cursor, repository_def=repository) as context:
            return sensor.evaluate_tick(context)

    project.run("a", partition_key="q")
    first = tick(None)
    assert [request.partition_key for request in first.run_requests] == ["q"]
    assert not tick(first.cursor).run_requests
