"""A project's tests pass on Dagster, and their port passes without it."""

import subprocess
import sys

import pytest

from rivers_codemods.to_rivers.planning.tests_and_scripts import VIEW_ATTRIBUTES
from tests.commands import migrate
from tests.trees import make_tree

PROJECT = '''
import dagster as dg

DAYS = dg.DailyPartitionsDefinition("2026-01-01")

class Till(dg.ConfigurableResource):
    rate: int = 1
    _is_open = False

    def setup_for_execution(self, context):
        self._is_open = True

class Limit(dg.Config):
    rows: int = 2

@dg.asset(group_name="sales")
def one() -> int:
    """The first."""
    return 1

@dg.asset
def two(context: dg.AssetExecutionContext, one: int, till: Till, config: Limit) -> int:
    assert till._is_open
    context.add_output_metadata({"rows": config.rows})
    return one + till.rate * config.rows

@dg.asset(partitions_def=DAYS)
def daily(context) -> dg.MaterializeResult:
    day = context.partition_time_window.start.day
    return dg.MaterializeResult(metadata={"day": day, "ok": True, "note": dg.MetadataValue.text("n")})

@dg.asset
def wrong() -> int:
    return "text"

@dg.asset
def failing():
    raise KeyError("k")

@dg.asset_check(asset=one)
def positive(one):
    return dg.AssetCheckResult(passed=one > 0, metadata={"seen": [one]})

@dg.op(required_resource_keys={"name"}, config_schema={"times": dg.Field(int, default_value=2)})
def greet(context):
    dg.get_dagster_logger().info("Greeting")
    return context.resources.name * context.op_config["times"]

@dg.job(resource_defs={"name": dg.ResourceDefinition.hardcoded_resource("a")})
def greetings():
    greet()

sales = dg.define_asset_job("sales", [one, two])

@dg.sensor(job=sales, minimum_interval_seconds=60)
def arrivals(context, till: Till):
    if context.cursor == "done":
        yield dg.SkipReason("Nothing new")
        return
    context.instance.add_dynamic_partitions("files", ["f"])
    context.update_cursor("done")
    yield dg.RunRequest(run_key=str(till.rate), run_config=dg.RunConfig({"two": Limit(rows=5)}))

@dg.schedule(job=sales, cron_schedule="0 2 * * *")
def nightly(context):
    return dg.RunRequest(tags={"day": context.scheduled_execution_time.strftime("%d")})

class Tables(dg.ConfigurableIOManager):
    def handle_output(self, context, obj):
        obj.append(context.asset_key.path)

    def load_input(self, context):
        return context.upstream_output.name

defs = dg.Definitions(
    [one, two, daily, wrong, failing],
    asset_checks=[positive],
    jobs=[sales, greetings],
    sensors=[arrivals],
    schedules=[nightly],
    resources={"till": Till()},
)
'''
TESTS = """
from datetime import datetime
from unittest.mock import MagicMock

import dagster as dg
import pytest

import shop
from shop import Limit, Till, daily, defs, one, two

@pytest.fixture
def context():
    return dg.build_asset_context(resources={"till": Till(rate=10)})

def test_direct_calls(context, caplog):
    assert one() == 1
    assert two(context, 1) == 21
    assert two(dg.build_asset_context(), one=1, till=Till(rate=2), config=Limit(rows=3)) == 7
    assert shop.positive(-1).passed is False and shop.positive(2).metadata["seen"].value == [2]
    assert shop.greet(dg.build_op_context(resources={"name": "b"})) == "bb"
    assert "Greeting" in caplog.text
    with pytest.raises(dg.DagsterTypeCheckDidNotPass):
        shop.wrong()

def test_a_result():
    result = daily(dg.build_asset_context(partition_key="2026-01-05"))
    assert isinstance(result, dg.MaterializeResult) and not isinstance(result, dg.RunRequest)
    assert result.metadata["day"] == 5 and result.metadata["ok"] is True
    assert result.metadata["note"].value == "n"

@pytest.mark.parametrize("asset", [one, two])
def test_definitions(asset):
    assert isinstance(asset, dg.AssetsDefinition) and asset.key in defs.resolve_all_asset_keys()

class TestIntrospection:
    def test_an_asset(self):
        assert one.group_names_by_key == {dg.AssetKey("one"): "sales"}
        assert one.get_asset_spec().description == "The first."
        assert two.dependency_keys == {one.key}
        assert daily.partitions_def.get_first_partition_key() == "2026-01-01"
        assert two.op.compute_fn.decorated_fn(MagicMock(), 1, MagicMock(rate=1), Limit()) == 3

    def test_the_definitions(self):
        dg.Definitions.validate_loadable(defs)
        assert len(defs.assets) == 5 and {job.name for job in defs.jobs} == {"sales", "greetings"}
        assert defs.resolve_schedule_def("nightly").cron_schedule == "0 2 * * *"
        assert defs.resolve_asset_graph().get(two.key).parent_keys == {one.key}
        assert (shop.arrivals.minimum_interval_seconds, shop.arrivals.job_name) == (60, "sales")

def test_materialize():
    config = dg.RunConfig({"two": Limit(rows=4)})
    result = dg.materialize([one, two, shop.positive], resources={"till": Till()}, run_config=config)
    assert result.success and result.output_for_node("two") == result.asset_value("two") == 5
    assert result.asset_materializations_for_node("two")[0].metadata["rows"].value == 4
    assert [check.passed for check in result.get_asset_check_evaluations()] == [True]
    (event,) = dg.materialize([daily], partition_key="2026-01-02").get_asset_materialization_events()
    assert event.materialization.metadata["day"].value == 2

def test_a_failure():
    with pytest.raises(KeyError):
        dg.materialize([shop.failing])
    assert not dg.materialize([shop.wrong], raise_on_error=False).success

def test_an_asset_of_the_tests_own():
    @dg.asset(name="one")
    def fake() -> int:
        return 10

    assert fake() == 10
    assert dg.materialize_to_memory([fake, two], resources={"till": Till()}).output_for_node("two") == 12

def test_jobs():
    assert shop.greetings.execute_in_process(resources={"name": "c"}).output_for_node("greet") == "cc"
    assert defs.resolve_job_def("sales").execute_in_process().output_for_node("two") == 3

def test_a_sensor():
    with dg.DagsterInstance.ephemeral() as instance:
        context = dg.build_sensor_context(instance=instance, resources={"till": Till(rate=7)})
        (request,) = shop.arrivals(context)
        assert (request.run_key, request.tags, context.cursor) == ("7", {}, "done")
        assert request.run_config["ops"] == {"two": {"config": {"rows": 5}}}
        assert instance.get_dynamic_partitions("files") == ["f"]
        assert shop.arrivals.evaluate_tick(context).skip_message == "Nothing new"
    results = shop.arrivals(dg.build_sensor_context(cursor="done"), till=Till())
    assert list(results) == [dg.SkipReason("Nothing new")]

def test_a_schedule():
    request = shop.nightly(dg.build_schedule_context(scheduled_execution_time=datetime(2026, 3, 9)))
    assert isinstance(request, dg.RunRequest) and request.tags == {"day": "09"}
    context = dg.build_schedule_context(scheduled_execution_time=datetime(2026, 3, 9))
    tick = shop.nightly.evaluate_tick(context)
    assert tick.run_requests[0].tags == {"day": "09", "dagster/schedule_name": "nightly"}

def test_an_io_manager():
    written, stored = dg.build_output_context(name="n", asset_key=dg.AssetKey(["a", "b"])), []
    shop.Tables().handle_output(written, stored)
    assert stored == [["a", "b"]]
    assert shop.Tables().load_input(dg.build_input_context(upstream_output=written)) == "n"
"""
NO_DAGSTER = "import sys\n\ndef pytest_sessionfinish():\n    assert 'dagster' not in sys.modules\n"


def passed(folder):
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "-o",
        "pythonpath=src",
        "--tb=short",
    ]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.splitlines()[-1].split()[0]


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    return lambda source, tests: make_tree(tmp_path, {"src/shop.py": source, "tests/test_shop.py": tests})


def test_the_tests_pass_before_and_after(project):
    folder = project(PROJECT, TESTS)
    count = passed(folder)
    report = migrate(folder, "--write")
    assert report["still_importing"] == [] and migrate(folder)["changed"] == []
    (folder / "conftest.py").write_text(NO_DAGSTER)
    assert passed(folder) == count == "13"


PARTLY = """
import dagster as dg

@dg.asset
def moved(context) -> int:
    return 1

@dg.asset(resource_defs={})
def left(context) -> int:
    return 2

defs = dg.Definitions([moved, left])
"""
OF_BOTH = """
import dagster as dg
import pytest
from shop import defs, left, moved

@pytest.fixture
def context():
    return dg.build_asset_context()

def test_left(context):
    assert left(context) == 2 and dg.materialize([left]).success

def test_moved(context):
    assert moved(context) == 1 and dg.materialize([moved]).success

def test_both():
    assert defs.get_assets_def("moved").key == dg.AssetKey("moved")
"""


def test_a_test_of_a_bridged_asset_stays_dagsters(project):
    report = migrate(folder := project(PARTLY, OF_BOTH), "--write")
    assert "left(context) == 2 and dg.materialize([left])" in (folder / "tests/test_shop.py").read_text()
    assert [each for each in report["definitions"] if each["kind"] == "test"] == []
    assert passed(folder) == "3"


@pytest.mark.parametrize(
    "line", ["dg.materialize([moved, left])", "moved.backfill_policy", "dg.validate_run_config(moved)"]
)
def test_what_cannot_be_ported_is_reported_and_holds_nothing_back(project, line):
    report = migrate(
        project(PARTLY, f"import dagster as dg\nfrom shop import *\ndef test_it():\n    {line}\n")
    )
    statuses = {each["name"]: each["status"] for each in report["definitions"]}
    assert statuses == {"moved": "native", "left": "bridged", "test_it": "manual"}
    assert [each["line"] for each in report["findings"] if each["rule"] == "test-needs-porting"] == [4]


def test_tests_outside_the_paths_are_named(project, monkeypatch):
    monkeypatch.chdir(project(PARTLY, OF_BOTH))
    (finding,) = [each for each in migrate("src")["findings"] if each["rule"] == "tests-outside"]
    assert finding["file"] == "tests/test_shop.py" and finding["message"].endswith("migrate src tests")
    assert "tests-outside" not in [each["rule"] for each in migrate("src", "tests")["findings"]]


def test_each_attribute_that_the_port_leaves_to_a_view_exists():
    import rivers as rs

    from rivers_dagster.compat.definitions.definition_view import DefinitionView
    from rivers_dagster.compat.ops.definitions import Op
    from rivers_dagster.compat.testing import views

    kinds = [DefinitionView, Op, rs.Schedule, *views._View.__subclasses__()]
    lists = {"assets", "asset_checks", "jobs", "schedules", "sensors", "resources"}
    assert VIEW_ATTRIBUTES.keys() <= lists.union(*map(dir, kinds))


def test_tests_of_an_enclosing_project_are_not_named(project, monkeypatch):
    root = project(PARTLY, OF_BOTH)
    for folder in (root, root / "src"):
        (folder / "pyproject.toml").touch()
    monkeypatch.chdir(root)
    assert "tests-outside" not in [each["rule"] for each in migrate("src")["findings"]]
