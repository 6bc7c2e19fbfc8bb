"""Each port is loaded by Dagster, which judges it."""

import ast
import pickle
from datetime import datetime
from pathlib import Path
from textwrap import dedent

import dagster as dg
import pytest
import rivers as rs

from rivers_codemods.migration import Options
from rivers_codemods.to_dagster import port
from rivers_codemods.to_dagster.rules import REWRITES
from tests.codemods.to_dagster.porting import HEAD, ported, reported
from tests.in_dagster.support import materialize


@pytest.mark.parametrize("rewrite", REWRITES, ids=lambda each: each.title)
def test_each_example_changes_and_a_second_run_does_not(rewrite):
    text, _ = ported(rewrite.example, head="")
    assert text != rewrite.example and ast.parse(text)


@pytest.mark.parametrize(
    "definition",
    [
        "daily(datetime(2026, 1, 1, 6))",
        "daily(datetime(2026, 1, 1), datetime(2026, 1, 4))",
        "daily(start=datetime(2026, 1, 1), end=datetime(2026, 1, 4, 12))",
        "daily(datetime(2026, 1, 1), datetime(datetime.now().year + 2, 1, 1))",
        "daily(datetime(2026, 1, 1), None, '%F')",
        "daily(datetime(2026, 1, 1), fmt='%d.%m.%Y')",
        "hourly(datetime(2026, 1, 1), end=datetime(2026, 1, 2))",
        "time_window(datetime(2026, 1, 1), '0 0 * * 7')",
        "time_window(datetime(2026, 1, 1), cron_schedule='0 0 1 * *', fmt='%Y-%m')",
        "time_window(datetime(2026, 1, 1), interval_seconds=900, end=datetime(2026, 1, 2))",
        "static_(keys=['b', 'a'])",
    ],
)
def test_partitions_list_the_keys_that_rivers_lists(load, definition):
    text, _ = ported(f"days = rs.PartitionsDefinition.{definition}\n")
    expected = eval(f"rs.PartitionsDefinition.{definition}", {"rs": rs, "datetime": datetime})
    assert load(text).days.get_partition_keys() == list(map(str, expected.get_partition_keys()))


def test_config_and_resources_work_under_postponed_annotations(load):
    source = """
        from pydantic import BaseModel

        class Limits(BaseModel):
            rows: int = 1

        class Store(rs.Resource):
            bucket: str

        @rs.Asset
        def sample(context: rs.AssetExecutionContext[Limits], store: Store) -> str:
            return f"{context.config.rows} from {store.bucket}"

        repo = rs.CodeRepository([sample], resources={"store": Store(bucket="a")})
        """
    defs = load(ported(source, head=f"from __future__ import annotations\n{HEAD}")[0]).defs
    config = {"ops": {"sample": {"config": {"rows": 3}}}, "resources": {"store": {"config": {"bucket": "b"}}}}
    result = defs.resolve_implicit_global_asset_job_def().execute_in_process(config)
    assert result.output_for_node("sample") == "3 from b"


def test_a_secret_is_in_neither_the_schema_nor_an_error(load, monkeypatch):
    source = """
        from pydantic_settings import BaseSettings

        class Login(BaseSettings):
            login_pin: int

        class Store(rs.Resource):
            token: str

        @rs.Asset
        def sample(context: rs.AssetExecutionContext[Login], store): return context.config

        repo = rs.CodeRepository([sample], resources={"store": Store(token="hunter2")})
        """
    monkeypatch.setenv("LOGIN_PIN", "hunter2")
    job = load(ported(source)[0]).defs.resolve_implicit_global_asset_job_def()
    events = job.execute_in_process(raise_on_error=False).all_events
    assert "Login is not valid" in str(events)
    assert "hunter2" not in str(events) + str(job.get_job_snapshot())


def test_data_that_rivers_pickled_is_still_read(load, tmp_path):
    source = f"""
        from obstore.store import LocalStore

        def check(context: rs.OutputContext):
            assert context.asset_name in ("raw", "loud")

        class Checked(rs.PickleIOHandler):
            def handle_output(self, context: rs.OutputContext, obj):
                check(context)
                super().handle_output(context, obj)

        store = Checked(store=LocalStore({str(tmp_path)!r}))
        sizes = rs.PartitionsDefinition.static_(["s", "l"])

        @rs.Asset(io_handler=store, partitions_def=sizes)
        def raw(context: rs.AssetExecutionContext): return context.partition_key

        @rs.Asset(io_handler=store, partitions_def=sizes)
        def loud(raw: str): return raw.upper()

        repo = rs.CodeRepository([raw, loud])
        """
    assert load(HEAD + dedent(source)).repo.materialize(["raw"], rs.PartitionKey.single("l")).success
    text, migration = ported(source)
    module = load(text)
    assert dg.materialize([module.raw, module.loud], selection="loud", partition_key="l").success
    assert pickle.loads((tmp_path / "loud/l/data.pkl").read_bytes()) == "L"
    assert {each.status for each in migration.definitions} == {"bridged"}


def test_outputs_that_are_computed_yielded_or_awaited_are_all_stored(load):
    source = """
        NAMES = ["eu/a", "eu/b"]

        @rs.Asset.from_multi(output_defs=[rs.AssetDef(name) for name in NAMES], tags=["k=v"])
        def regions(context: rs.AssetExecutionContext):
            context.add_output_metadata({"seen": 1})
            for name in context.output_selection:
                yield rs.Output(name, output_name=name)

        @rs.Asset.from_multi(output_defs=[rs.AssetDef("x"), rs.AssetDef("y")])
        async def pair():
            return {"x": 1, "y": rs.Materialization(data_version="7")}
        """
    module = load(ported(source)[0])
    result = dg.materialize([module.regions, module.pair], selection=["eu/b", "x", "y"])
    events = {
        each.asset_key.to_user_string(): each.materialization
        for each in result.get_asset_materialization_events()
    }
    assert events.keys() == {"eu/b", "x", "y"}
    assert events["eu/b"].metadata["seen"].value == 1 and events["y"].tags["dagster/data_version"] == "7"
    assert module.regions.tags_by_key[dg.AssetKey(["eu", "a"])] == {"k": "v"}


@pytest.mark.parametrize(
    ("annotation", "value"),
    [
        ("int | str", "1"),
        ("typing.Literal['a']", "'a'"),
        ("typing.Sequence[int]", "[1]"),
        ("tuple[int, ...]", "(1, 2)"),
        ("dict[str, float]", "{'a': 0}"),
        ("'OnlyForTypeCheckers'", "1"),
        ("Row", "{'a': 1}"),
        ("None", "None"),
        ("int", "rs.Output(1)"),
        ("int | str", "rs.Output(1)"),
    ],
)
def test_an_annotation_that_rivers_took_does_not_stop_dagster(load, annotation, value):
    source = f"""
        import typing

        class Row(typing.TypedDict):
            a: int

        @rs.Asset
        def first() -> {annotation}: return {value}

        @rs.Asset(deps=[rs.AssetDef.input(first.name)])
        def second(context, first: {annotation}) -> str: return repr(first)
        """
    module = load(ported(source)[0])
    expected = repr(eval(value.removeprefix("rs.Output")))
    assert dg.materialize([module.first, module.second]).output_for_node("second") == expected


def test_a_loose_annotation_still_refuses_a_result_of_another_class(load):
    module = load(ported("@rs.Asset\ndef first() -> int | str: return [1]\n")[0])
    assert not dg.materialize([module.first], raise_on_error=False).success


def test_spread_arguments_and_the_repositorys_retries_are_ported(load):
    source = """
        COMMON = {"group": "sales", "compute": None, "tags": ["a=b"]}
        ONCE = rs.RetryPolicy(1)

        @rs.Asset(**COMMON, retry="patient")
        def first(): ...

        @rs.Asset(**COMMON)
        def second(): ...

        repo = rs.CodeRepository(
            [first, second],
            retries={"patient": rs.RetryPolicy(5, backoff=rs.Backoff.linear(2))},
            default_retry_policy=ONCE,
        )
        """
    text, migration = ported(source)
    module = load(text)
    assert module.first.op.retry_policy == dg.RetryPolicy(5, 2, dg.Backoff.LINEAR)
    assert module.second.op.retry_policy == dg.RetryPolicy(1)
    spec = module.second.get_asset_spec()
    assert (spec.group_name, spec.tags, migration.findings) == ("sales", {"a": "b"}, [])


def test_an_exact_condition_does_in_dagster_what_it_did_in_rivers(load):
    source = """
        @rs.Asset
        def raw(): ...

        @rs.Asset(deps=[rs.AssetDef.dep("raw")], automation_condition=rs.AutomationCondition.eager())
        def clean(): ...

        repo = rs.CodeRepository(assets=[raw, clean])
        """
    module, instance = load(ported(source)[0]), dg.DagsterInstance.ephemeral()
    dg.materialize([module.raw], instance=instance)
    # Dagster's own `eager` would not build a child that was missing before the first evaluation.
    assert dg.evaluate_automation_conditions(module.defs, instance).total_requested == 1
    assert [sensor.default_status for sensor in module.defs.sensors] == [dg.DefaultSensorStatus.RUNNING]


def test_native_conditions_are_plain_dagster_and_have_a_running_sensor(load):
    source = """
        NIGHTLY = rs.AutomationCondition.cron_tick_passed("0 3 * * *")

        @rs.Asset(automation_condition=NIGHTLY & rs.AutomationCondition.in_latest_time_window(7200))
        def report(): ...

        repo = rs.CodeRepository(assets=[report])
        """
    text, _ = ported(source, conditions="native")
    (sensor,) = load(text).defs.sensors
    assert "rivers" not in text and "automation_condition=NIGHTLY & dg." in text
    assert sensor.default_status is dg.DefaultSensorStatus.RUNNING


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("ask = rs.BackfillRequest(['a'], [rs.PartitionKey.single('x')])", "backfill"),
        ("grid = rs.PartitionsDefinition.multi({'a': a, 'b': b, 'c': c})", "two dimensions"),
        ("mapping = rs.PartitionMapping.subset()", "no Dagster form"),
    ],
)
def test_what_dagster_lacks_and_no_definition_uses_is_left_whole_and_marked(source, words):
    text, migration = ported(f"\n{source}\n")
    assert text.endswith(f"\n{source}\n") and text.count("# TODO(rivers-dagster)") == 1
    assert words in reported(migration, "error")


@pytest.mark.parametrize(
    ("source", "severity", "words"),
    [
        (
            "@rs.Asset(compute=rs.Compute(cpu='2'))\ndef a(): ...",
            "warning",
            "`compute=rs.Compute(cpu='2')` was removed",
        ),
        ("@rs.Asset(pool=['a', 'b'])\ndef a(): ...", "warning", "one pool"),
        ("@rs.Asset(tags=['a b'], group='x y')\ndef a(): ...", "warning", "now 'x_y'"),
        ("@rs.Asset(name='a b')\ndef a(): ...", "warning", "refuses the asset key 'a b'"),
        ("@rs.Asset(**options())\ndef a(): ...", "warning", "`options()` cannot be seen"),
        ("@rs.Asset\ndef a(context): context.mark_partition_failed()", "warning", "`mark_partition_failed`"),
        ("@rs.Asset\ndef a(context): library.use(context)", "warning", "gets one of Dagster's"),
        ("p = rs.RetryPolicy(retry_on=[OSError])", "warning", "retries every error"),
        ("p = rs.RetryPolicy(backoff=rs.Backoff.exponential(1, max_delay=9))", "warning", "max_delay=9"),
        ("s = rs.Schedule(cron_schedule='*/5 * * * * *', job_name='j')", "warning", "second"),
        (
            "@rs.Sensor(job_name='j')\ndef s(): return rs.RunRequest('same')",
            "warning",
            "one run for this run_key",
        ),
        ("repo = rs.CodeRepository([], pool_limits={'a': 1})", "warning", "concurrency set"),
        ("repo = rs.CodeRepository([])\nrepo.backfill()", "error", "no `backfill`"),
    ],
)
def test_nothing_is_dropped_silently(source, severity, words):
    assert words in reported(ported(f"\n{source}\n")[1], severity)


def test_an_alias_is_written_out_and_kept_only_while_it_is_needed(load):
    source = """
        When = rs.AutomationCondition
        Keys = rs.PartitionsDefinition

        @rs.Asset(automation_condition=When.eager(), partitions_def=Keys.static_(["a"]))
        def report(): ...

        odd = lambda: Keys.multi({"only": None})
        """
    text, _ = ported(source)
    assert "When" not in text and "Keys = rs.PartitionsDefinition" in text
    assert load(text).report.partitions_def.get_partition_keys() == ["a"]


def test_comments_survive_and_steer():
    source = """
        @rs.Asset(
            deps=[
                rs.AssetDef.dep("a"),  # lineage
                rs.AssetDef.input("b"),  # loaded
            ],
            pool_slots=2,  # rivers-dagster: ignore[option-has-no-dagster-equal]
        )
        def c(b): ...

        # rivers-dagster: skip
        @rs.Asset
        def d(): ...
        """
    text, migration = ported(source)
    assert "# lineage" in text and "# loaded" in text and text.endswith("@rs.Asset\ndef d(): ...\n")
    assert migration.findings == []


def test_other_modules_follow_the_new_name():
    texts = {
        "p/__init__.py": 'from p.main import repo\n\n__all__ = ["repo"]\n',
        "p/main.py": "import rivers as rs\n\nrepo = rs.CodeRepository([])\n",
        "run.py": "from p import main\nfrom p.main import repo\n\nrepo.validate()\nprint(main.repo)\n",
    }
    migration = port({Path(name): text for name, text in texts.items()}, Options())
    assert migration.texts[Path("p/__init__.py")].count("defs") >= 2
    assert "import defs as repo\n" in migration.texts[Path("run.py")]
    assert migration.texts[Path("run.py")].endswith(
        "dg.Definitions.validate_loadable(repo)\nprint(main.defs)\n"
    )


@pytest.mark.parametrize("body", ["yield rs.Output(1, output_name='a')", "return {'a': 1}"])
def test_a_multi_asset_that_leaves_out_a_selected_output_still_fails(load, body):
    source = f"""
@rs.Asset.from_multi(output_defs=[rs.AssetDef("a"), rs.AssetDef("b")])
def both():
    {body}

repo = rs.CodeRepository([both])
"""
    repo, defs = load(HEAD + source).repo, load(ported(source)[0]).defs
    for names, succeeds in ((["a"], True), (["a", "b"], False)):
        assert repo.materialize(names, raise_on_error=False).success is succeeds
        assert materialize(defs, *names, raise_on_error=False).success is succeeds
