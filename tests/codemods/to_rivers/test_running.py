"""A project on Dagster and its port on rivers do the same work."""

import pickle

import dagster as dg
import pytest

from tests.codemods.to_rivers.projects import PROJECTS
from tests.libraries import IS_DAGSTER_1_12

SERIAL = "executor=dg.in_process_executor"


@pytest.mark.parametrize("name", PROJECTS)
def test_the_port_does_what_the_original_did(pair, name):
    project = pair(PROJECTS[name].replace("SERIAL", SERIAL))
    assert project.bridged == set()
    assert "import dagster" not in project.text
    (_, made), records = project.assert_same()
    assert made or records


def test_config_comes_from_a_launch_or_from_the_job(pair):
    project = pair(f"""
        class Limits(dg.Config):
            rows: int
            label: str = "default"

        @dg.asset
        def typed(config: Limits):
            record(config.rows, config.label)

        fields = {{"n": dg.Field(int, default_value=1), "absent": dg.Field(str, is_required=False)}}

        @dg.asset(config_schema=fields)
        def schema(context):
            record(context.op_execution_context.op_config)

        job = dg.define_asset_job("job", config=dg.RunConfig(ops={{"typed": Limits(rows=5)}}))
        defs = dg.Definitions(assets=[typed, schema], jobs=[job], {SERIAL})
    """)
    launch = {"typed": {"rows": 2, "label": "given"}, "schema": {"n": 3}}
    assert project.assert_same({"config": launch}, {"job": "job"})[1] == [[5, "default"], [{"n": 1}]]


def test_partitioned_values_are_mapped_and_fanned_in(pair):
    project = pair(f"""
        days = dg.DailyPartitionsDefinition("2026-01-30", end_date="2026-02-02", timezone="Asia/Tokyo")
        months = dg.MonthlyPartitionsDefinition("2026-01-01", end_date="2026-02-01", timezone="Asia/Tokyo")
        places = dg.StaticPartitionsDefinition(["a b", "c"])
        grid = dg.MultiPartitionsDefinition({{"day": days, "place": places}})
        last = dg.LastPartitionMapping()
        before = dg.TimeWindowPartitionMapping(start_offset=-1, end_offset=-1)

        @dg.asset(partitions_def=days, ins={{"day": dg.AssetIn(partition_mapping=before)}}, name="day")
        def daily(context, day):
            record(day, context.partition_time_window.start.isoformat())
            return context.partition_key

        @dg.asset(partitions_def=days)
        def plain(context):
            return context.partition_key

        @dg.asset(partitions_def=months, ins={{"plain": dg.AssetIn(partition_mapping=last)}})
        def month(plain):
            record(plain)

        @dg.multi_asset(outs={{"every": dg.AssetOut()}})
        def every(day):
            record(day)
            return 1

        @dg.asset(partitions_def=grid)
        def cell(context, plain):
            record(context.partition_key.keys_by_dimension, plain)

        defs = dg.Definitions(assets=[daily, plain, month, every, cell], {SERIAL})
    """)
    days = [
        {"assets": ["day", "plain"], "partition": day} for day in ("2026-01-30", "2026-01-31", "2026-02-01")
    ]
    others = [
        {"assets": ["month"], "partition": "2026-01-01"},
        {"assets": ["cell"], "partition": "2026-01-31|a b"},
    ]
    (succeeded, _), records = project.assert_same(*days, *others, {"assets": ["every"]})
    assert succeeded
    assert len(records[0][0]) == 3


def test_parallel_workers_need_nothing_to_be_picklable(pair):
    project = pair("""
        import threading

        def make(name):
            lock = threading.Lock()

            @dg.asset(name=name)
            def _asset(guard: dg.ResourceParam[object]):
                with lock, guard:
                    return name
            return _asset

        @dg.asset
        def both(a, b):
            record(a, b)

        defs = dg.Definitions(assets=[make("a"), make("b"), both], resources={"guard": threading.Lock()})
    """)
    assert project.assert_same()[1] == [["a", "b"]]


@pytest.mark.parametrize("odd", ["a/y", "../y"])
def test_a_ported_asset_reads_what_dagster_stored(pair, tmp_path, monkeypatch, odd):
    if ".." in odd and IS_DAGSTER_1_12:
        pytest.skip("this Dagster stores such a key outside the asset's folder")
    project = pair(f"""
        @dg.asset(key_prefix="raw", partitions_def=dg.StaticPartitionsDefinition(["x", "{odd}"]))
        def old(context):
            return context.partition_key

        @dg.asset(ins={{"old": dg.AssetIn(["raw", "old"])}})
        def new(old):
            return old

        defs = dg.Definitions(assets=[old, new])
    """)
    (home := tmp_path / "home").mkdir()
    (home / "dagster.yaml").write_text("telemetry:\n  enabled: false\n")
    monkeypatch.setenv("DAGSTER_HOME", str(home))
    with dg.DagsterInstance.get() as instance:
        for key in ("x", odd):
            dg.materialize([project.before.load().old], instance=instance, partition_key=key)
    with project.after.load().repo as repo:
        repo.materialize(["new"])
    assert pickle.loads((home / "storage" / "new").read_bytes()) == {"x": "x", odd: odd}


def test_loaders_apply_prefixes_and_groups(pair):
    project = pair(
        {
            "sales/__init__.py": "",
            "sales/a.py": "@dg.asset\ndef raw():\n    return 1\n",
            "sales/b.py": """
                @dg.asset(deps=["outside"])
                def clean(context, raw):
                    record(context.asset_key.path, raw)
            """,
            "definitions.py": f"""
                from . import sales
                loaded = dg.load_assets_from_package_module(sales, key_prefix="s", group_name="g")
                part = dg.Definitions(assets=loaded)
                job = dg.define_asset_job("job", dg.AssetSelection.groups("g"))
                defs = dg.Definitions.merge(part, dg.Definitions(jobs=[job], {SERIAL}))
            """,
        }
    )
    assert project.assert_same({"job": "job"})[1] == [[["s", "clean"], 1]]


def test_ops_run_within_their_graph(pair):
    project = pair(f"""
        class Db(dg.ConfigurableResource):
            name: str = "db"

        @dg.op
        def fetch(db: Db) -> list:
            return [db.name]

        @dg.op(name="renamed")
        def grow(context, rows, more):
            rows.append(more)
            record(context.op.name, rows)
            return dg.Output(rows)

        @dg.op(ins={{"after": dg.In(dg.Nothing)}})
        def last():
            record("last")

        @dg.op
        def broken():
            raise ValueError

        @dg.graph
        def inner(rows):
            return grow(more=fetch(), rows=rows)

        @dg.asset
        def seed():
            return 1

        @dg.graph_asset(group_name="g")
        def grown(seed):
            return grow(fetch(), seed)

        @dg.job
        def chores():
            last(after=broken())
            rows = fetch()
            inner(rows)

        everything = dg.define_asset_job("everything")
        defs = dg.Definitions([seed, grown], jobs=[chores, everything], resources={{"db": Db()}}, {SERIAL})
    """)
    assert "import dagster" not in project.text
    assert project.assert_same({"job": "everything"}, {"job": "chores"}) == (
        (False, {}),
        [["renamed", ["db", ["db"]]]],
    )
