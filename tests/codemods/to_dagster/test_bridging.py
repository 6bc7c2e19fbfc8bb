"""What has no Dagster form stays rivers code, and the project still runs."""

import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import dagster as dg
import pytest
import rivers as rs

from rivers_codemods.migration import Options
from rivers_codemods.to_dagster import port
from rivers_codemods.to_dagster import valid_names as names
from rivers_dagster.engines.dagster.config_schemas import RESERVED_NAMES
from rivers_dagster.errors import RiversDagsterError
from tests.codemods.to_dagster.porting import HEAD, ported, reported
from tests.in_dagster.support import materialize

KEYS = "rs.PartitionsDefinition"
pytestmark = pytest.mark.filterwarnings("ignore::dagster.BetaWarning")


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as made:
        yield made


def statuses(migration):
    return {each.name: str(each.status) for each in migration.definitions if each.kind != "condition"}


def kept(migration):
    return {each.message.split()[0] for each in migration.findings if each.rule == "left-as-rivers-code"}


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("@rs.Asset.from_graph(io_handler='x')\ndef whole(): ...", "`io_handler`"),
        ("class Orders(rs.Asset):\n    retry = rs.RetryPolicy()", "class form"),
        ("@rs.Asset\ndef total(self: rs.SelfDependency[int]): ...", "its own last value"),
        ("@rs.Sensor(job_name='j')\nasync def watch(): ...", "async sensor"),
        ("@rs.Sensor(job_name='j')\ndef s(): return rs.RunRequest(job_name='k')", "only a job"),
        ("job = rs.Job('tidy', [], action='vacuum')", "no actions"),
        ("say = rs.BashTask('say', 'echo')", "Bash"),
        ("@rs.Asset.external(partitions_def=DAYS)\ndef feed(): return rs.Observation()", "partitioned asset"),
        ("@rs.Asset.external()\nasync def feed(): return rs.Observation()", "cannot be async"),
        ("@rs.Asset.external()\ndef feed(c: rs.AssetExecutionContext[C]): return rs.Observation()", "config"),
        ("@rs.Asset\ndef config(): ...", "asset name 'config'"),
        (f"@rs.Asset(partitions_def={KEYS}.static_(['a...b']))\ndef a(): ...", "key 'a...b'"),
        (f"@rs.Asset(partitions_def={KEYS}.time_window(START, None, 420))\ndef a(): ...", "follow a cron"),
        ("@rs.Asset\ndef a(input): ...", "input named 'input'"),
    ],
)
def test_what_dagster_lacks_is_left_whole_with_the_reason(source, words):
    text, migration = ported(f"\n{source}\n")
    assert text.endswith(f"\n{source}\n") and "TODO" not in text and "import rivers_dagster" in text
    assert words in reported(migration, "warning") and not reported(migration, "error")
    assert set(statuses(migration).values()) == {"bridged"}


def test_the_reserved_names_are_dagsters():
    assert set(RESERVED_NAMES) == names.RESERVED


CHAIN = """
    days = rs.PartitionsDefinition.daily(datetime(2026, 1, 1), datetime(2026, 1, 5))
    LOG = []

    class Rates(rs.Resource):
        factor: int = 3

        def setup(self):
            LOG.append(self.factor)

    @rs.Asset(partitions_def=days)
    def visits(context: rs.AssetExecutionContext, rates: Rates):
        return int(context.partition_key[-1]) * rates.factor

    class Doubled(rs.Asset):
        partitions_def = days

        @classmethod
        def materialize(cls, visits: int, rates: Rates):
            return visits * rates.factor

        @rs.action(outcome=rs.Outcome.Unchanged)
        @classmethod
        def tidy(cls, context):
            LOG.append("tidy")

    @rs.Asset(partitions_def="days", automation_condition=rs.AutomationCondition.eager())
    def label(doubled: int):
        return f"{doubled} visits"

    @rs.Sensor(job_name="only_ported")
    def catch_up():
        backfill = rs.BackfillRequest(["visits"], [rs.PartitionKey.single("2026-01-03")])
        return [backfill, rs.RunRequest(partition_key="2026-01-02")]

    repo = rs.CodeRepository(
        [visits, Doubled, label],
        jobs=[rs.Job("whole", [visits, Doubled, label]), rs.Job("only_ported", [visits])],
        sensors=[catch_up],
        resources={"rates": Rates()},
        partition_defs={"days": days},
        default_executor=rs.Executor.in_process(),
    )
    """


def test_values_cross_both_ways_and_a_shared_resource_is_set_up_once(load, instance):
    before = load(HEAD + dedent(CHAIN)).repo
    key = rs.PartitionKey.single("2026-01-02")
    assert before.get_job("whole").execute(key).success
    text, migration = ported(CHAIN)
    module = load(text)
    result = module.defs.resolve_job_def("whole").execute_in_process(
        partition_key=str(key), instance=instance
    )
    assert result.output_for_node("label") == before.load_node("label", partition_key=key) == "18 visits"
    assert module.LOG == [3]
    assert kept(migration) == {"doubled", "catch_up"} and statuses(migration)["only_ported"] == "native"
    assert isinstance(module.visits, dg.AssetsDefinition) and isinstance(module.label, dg.AssetsDefinition)


def test_launches_triggers_and_actions_reach_both_kinds_of_step(load, instance):
    module = load(ported(CHAIN)[0])
    defs, options = module.defs, {"instance": instance, "partition_key": "2026-01-02"}
    config = {"resources": {"rates": {"config": {"factor": 10}}}}
    assert materialize(defs, run_config=config, **options).output_for_node("label") == "200 visits"
    assert materialize(defs, "doubled", **options).output_for_node("doubled") == 60
    assert defs.resolve_job_def("tidy_doubled").execute_in_process(**options).success
    assert module.LOG[-1] == "tidy"
    with dg.build_sensor_context(instance, definitions=defs) as context:
        requests = defs.resolve_sensor_def("catch_up").evaluate_tick(context).run_requests
    assert [each.partition_key for each in requests] == ["2026-01-03", "2026-01-02"]
    assert requests[1].job_name == "only_ported"
    assert defs.resolve_sensor_def("rivers_conditions").default_status is dg.DefaultSensorStatus.RUNNING


def test_tasks_and_a_plain_graph_become_dagsters_own(load):
    source = """
        @rs.Task
        def base(context: rs.TaskExecutionContext): return len(context.task_name)

        @rs.Task
        def twice(number, by=2): return number * by

        @rs.Task(name="sum_up", retry=rs.RetryPolicy(1))
        def add(left, right): return left + right

        @rs.Asset
        def seed(base): return base + 1

        @rs.Asset.from_graph(group="g")
        def total(seed):
            doubled = twice(seed)
            return add(doubled, right=seed)

        repo = rs.CodeRepository([seed, total], [base, twice, add])
        """
    before = load(HEAD + dedent(source)).repo
    assert before.materialize(config={"execution": {"executor": "in_process"}}).success
    text, _ = ported(source)
    assert "rs." not in text and "bridge" not in text
    assert materialize(load(text).defs).output_for_node("total") == before.load_node("total") == 15


@pytest.mark.parametrize(
    ("shared", "use", "is_kept"),
    [
        ("X = rs.RetryPolicy(1)", "@rs.Asset(retry=X)\ndef {}(): ...", True),
        ("@rs.Hook.success\ndef X(context): ...", "@rs.Asset(hooks=[X])\ndef {}(): ...", True),
        ("def X(c): return c.asset_name", "@rs.Asset\ndef {}(context): return X(context)", True),
        ("def X(): return rs.Output(1)", "@rs.Asset\ndef {}(): return X()", True),
        ("X = []\nX.append(rs.AssetDef.dep('raw'))", "@rs.Asset(deps=X)\ndef {}(): ...", True),
        ("def X(c): c.log.info('')", "@rs.Asset\ndef {}(context): X(context)", False),
        ("X = rs.AutomationCondition.eager()", "@rs.Asset(automation_condition=X)\ndef {}(): ...", False),
        ("X = rs.InMemoryIOHandler()", "@rs.Asset(io_handler=X)\ndef {}(): return 1", False),
        ("X = rs.AssetDef.dep", "@rs.Asset(deps=[X('raw')])\ndef {}(): ...", False),
        (
            "from pydantic import BaseModel\nclass X(BaseModel):\n    n: int = 1",
            "@rs.Asset\ndef {}(context: rs.AssetExecutionContext[X]): return context.config.n",
            False,
        ),
    ],
)
def test_a_definition_stays_too_if_it_shares_what_only_one_engine_takes(load, instance, shared, use, is_kept):
    parts = ["@rs.Asset\ndef raw(): ...", shared, use.format("stays"), use.format("other")]
    source = "\n".join(["", *parts, "repo = rs.CodeRepository([raw, stays, other])\n"])
    module = load(ported(source, select=("raw", "other"))[0])
    assert isinstance(module.stays, rs.Asset) and isinstance(module.other, rs.Asset) == is_kept
    assert materialize(module.defs, instance=instance).success


def test_a_decorator_of_the_projects_own_keeps_what_it_is_put_on(load, instance):
    source = """
        def mine(function):
            return rs.Asset(group="mine")(function)

        @mine
        def first(context: rs.AssetExecutionContext): return rs.Output(context.asset_name)

        @rs.Asset
        def second(first): return first.upper()

        repo = rs.CodeRepository([first, second])
        """
    assert materialize(load(ported(source)[0]).defs, instance=instance).output_for_node("second") == "FIRST"


def test_a_class_that_is_passed_on_keeps_what_it_makes(load, instance):
    source = """
        from functools import partial

        mine = partial(rs.Asset, group="mine")

        @mine()
        def first(context: rs.AssetExecutionContext): return context.group

        (second,) = map(rs.Asset(name="second"), [lambda first: rs.Output(first.upper())])

        def third(context: rs.AssetExecutionContext, second): return f"{second}{context.tags[0]}"

        tagged = rs.Asset(tags=["!"])
        last = tagged(third)

        repo = rs.CodeRepository([first, second, last])
        """
    assert materialize(load(ported(source)[0]).defs, instance=instance).output_for_node("third") == "MINE!"


def test_kept_code_still_reaches_storage_through_the_repository(load, instance):
    source = """
        @rs.Asset
        def discover(): repo.storage.add_dynamic_partitions("shops", ["north"])

        repo = rs.CodeRepository([discover])
        """
    text, migration = ported(source)
    assert materialize(load(text).defs, instance=instance).success and not reported(migration, "error")
    assert instance.get_dynamic_partitions("shops") == ["north"]


def test_a_project_is_ported_a_part_at_a_time(load, instance):
    source = """
        @rs.Asset(group="a")
        def first(): return 1

        @rs.Asset
        def second(first): return first + 1

        both = rs.Job("both", [first, second], rs.Executor.in_process())
        repo = rs.CodeRepository([first, second], jobs=[both])
        """
    half, migration = ported(source, select=("group:a",))
    assert statuses(migration) == {"first": "native", "second": "bridged", "both": "bridged"}
    whole, _ = ported(half, head="")
    for text in (half, whole):
        result = load(text).defs.resolve_job_def("both").execute_in_process(instance=instance)
        assert result.output_for_node("second") == 2
    assert "@rs.Asset" not in whole
    with pytest.raises(RiversDagsterError, match="Did you mean 'first'"):
        ported(source, select=("frist",))


def test_a_file_comes_out_the_same_by_itself_and_no_module_runs_twice(tmp_path):
    sources = {
        "bridged_sums": """
            import rivers as rs

            with open(__file__ + ".runs", "a") as runs:
                runs.write(".")

            @rs.Asset(io_handler=rs.InMemoryIOHandler())
            def total(self: rs.SelfDependency[int]): return 1
            """,
        "bridged_main": """
            from bridged_sums import total
            import rivers as rs

            repo = rs.CodeRepository([total])
            """,
    }
    texts = {tmp_path / f"{name}.py": dedent(text) for name, text in sources.items()}
    whole = port(texts, Options()).texts
    for path, text in whole.items():
        assert port(texts, Options(), texts.keys() - {path}).texts == {path: text}
        Path(path).write_text(text)
    subprocess.run([sys.executable, "-c", "from bridged_main import defs"], cwd=tmp_path, check=True)
    assert (tmp_path / "bridged_sums.py.runs").read_text() == "."


def test_an_asset_of_rivers_own_dbt_integration_stays():
    source = """
        import rivers as rs
        from rivers.integrations.dbt import DbtProject, DbtResource

        project = DbtProject("shop")

        @project.assets(name="models")
        def models(context: rs.AssetExecutionContext, dbt: DbtResource):
            yield from dbt.cli(["build"], context=context).stream()

        @rs.Asset(deps=[rs.AssetDef.dep("orders")])
        def report() -> int:
            return 1

        repo = rs.CodeRepository([models, report], resources={"dbt": DbtResource(project_dir="shop")})
    """
    migration = port({Path("m.py"): dedent(source)}, Options())
    assert statuses(migration) == {"models": "bridged", "report": "native"}
    assert {each.rule for each in migration.findings} == {"left-as-rivers-code"}
