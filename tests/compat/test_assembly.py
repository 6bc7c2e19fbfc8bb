import logging

import dagster as dg
import pytest
import rivers as rs

from rivers_dagster import compat
from rivers_dagster.compat.resources.storage_folder import storage_folder
from rivers_dagster.errors import RiversDagsterError
from tests.automation import evaluated


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DAGSTER_HOME", raising=False)


def repository(*assets, **options):
    return compat.repository(assets=assets, default_executor=rs.Executor.in_process(), **options)


def test_rivers_still_gives_an_assets_function_and_an_outputs_handler():
    def function(): ...

    handler = rs.InMemoryIOHandler()
    assert compat.function_of(rs.Asset(function)) is function
    multi = rs.Asset.from_multi(function, [rs.AssetDef("a", io_handler=handler)])
    with repository(multi) as repo:
        assert repo.io_handler_for_output("a") is handler


def test_an_asset_written_for_rivers_keeps_its_handler_and_config():
    class Limits(compat.Config):
        rows: int = 1

    @rs.Asset(io_handler=rs.InMemoryIOHandler())
    def written(context: rs.AssetExecutionContext[Limits]):
        return context.config.rows

    @rs.Asset
    def below(written):
        return written + 1

    with repository(written, below) as repo:
        repo.materialize(config={"assets": {"written": {"config": {"rows": 4}}}})
        assert repo.load_node("below") == 5


def test_a_launch_can_configure_a_resource():
    class Db(compat.Resource):
        name: str = "default"

    @rs.Asset
    def named(db: Db):
        return db.name

    with repository(named, resources={"db": Db()}) as repo:
        repo.materialize(config={"resources": {"db": {"name": "launched"}}})
        assert repo.load_node("named") == "launched"


def test_a_secret_is_not_in_a_resources_json(monkeypatch):
    class Db(compat.Resource):
        password: str = compat.EnvVar("TEST_PASSWORD")

    monkeypatch.setenv("TEST_PASSWORD", "hunter2")
    assert Db().password == "hunter2"
    assert "hunter2" not in Db().model_dump_json() + repr(Db())
    monkeypatch.delenv("TEST_PASSWORD")
    with pytest.raises(RiversDagsterError, match="TEST_PASSWORD is not set"):
        Db().password  # noqa: B018


def test_a_value_that_cannot_be_pickled_leaves_the_old_one():
    values = [lambda: None, "old"]

    @rs.Asset
    def value():
        return values.pop()

    with repository(value) as repo:
        repo.materialize()
        assert not repo.materialize(raise_on_error=False).success
        assert repo.load_node("value") == "old"
    assert [path.name for path in storage_folder().iterdir()] == ["value"]


def test_storage_that_dagster_moved_is_not_guessed(tmp_path, monkeypatch):
    (tmp_path / "dagster.yaml").write_text("local_artifact_storage:\n  config:\n    base_dir: /elsewhere\n")
    monkeypatch.setenv("DAGSTER_HOME", str(tmp_path))
    with pytest.raises(RiversDagsterError, match="Set RIVERS_DAGSTER_STORAGE"):
        storage_folder()


def test_the_logger_is_under_the_one_that_rivers_keeps():
    context = rs.AssetExecutionContext("a")
    assert isinstance(compat.get_logger(), logging.Logger)
    assert compat.get_logger().name.partition(".")[0] == context.log.name.partition(".")[0]


def test_a_stopped_sensor_holds_its_conditions_back():
    eager = compat.defer(compat.DagsterCondition.eager())
    assets = [rs.Asset(name=name, automation_condition=eager)(lambda: None) for name in ("on", "off")]
    sensors = [compat.ConditionSensor("sensor", ["on"], running=True)]
    assert evaluated(compat.repository(assets=assets, sensors=sensors)) == ["on"]
    started = compat.repository(assets=assets, sensors=sensors, start=["default_automation_condition_sensor"])
    assert evaluated(started) == ["off", "on"]
    assert evaluated(compat.repository(assets=assets, sensors=sensors, stop=["sensor"], start=["off"])) == [
        "off"
    ]


def _takes(ordres): ...


@pytest.mark.parametrize(
    ("assets", "options", "message"),
    [
        ([rs.Asset(_takes), compat.Spec("orders")], {}, "takes 'ordres', which is no asset.*'orders'"),
        ([compat.Spec("a"), compat.Spec("a", group_name="other")], {}, "Two assets have the key 'a'"),
        ([compat.Spec("a", io_manager_key="s3")], {}, "needs the resource 's3'"),
        ([1], {}, "Expected an asset"),
        ([], {"resources": {"memory": rs.InMemoryIOHandler()}}, "compat.io_manager"),
    ],
)
def test_a_mistake_is_named_at_import(assets, options, message):
    with pytest.raises(RiversDagsterError, match=message):
        repository(*assets, **options)


def test_a_shell_command_gives_its_output_and_status(tmp_path):
    assert compat.run_shell("pwd; echo no >&2; exit 3", "STREAM", compat.get_logger(), str(tmp_path)) == (
        f"{tmp_path}\nno\n",
        3,
    )


@pytest.mark.parametrize("period", ["Hourly", "Daily", "Weekly", "Monthly"])
@pytest.mark.parametrize(
    "fields", [{}, {"minute_of_hour": 5}, {"hour_of_day": 3, "day_of_week": 2, "day_of_month": 9}]
)
def test_the_cron_of_time_windows_is_dagsters(period, fields):
    start = "2026-01-01-00:00" if period == "Hourly" else "2026-01-01"
    if period in ("Hourly", "Daily") and "day_of_week" in fields:
        fields = {"minute_of_hour": 7}
    expected = getattr(dg, f"{period}PartitionsDefinition")(start).get_cron_schedule(**fields)
    assert compat.cron_schedule(getattr(compat, f"{period.lower()}_partitions")(start), **fields) == expected


def test_a_kind_that_is_written_as_a_tag_is_a_kind_in_rivers():
    @rs.Asset(tags=compat.tags({"dagster/kind/dbt": "", "team": "sales"}), kinds=["python"])
    def orders() -> None: ...

    with compat.repository(assets=[orders]) as repo:
        assert (repo.assets["orders"].kinds, repo.assets["orders"].tags) == (
            ["dbt", "python"],
            ["team=sales"],
        )
