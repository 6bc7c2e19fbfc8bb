"""A project on Dagster and its port on rivers do the same work."""

import pickle

import pytest

SERIAL = "executor=dg.in_process_executor"

PROJECTS = {
    "values, keys and inputs": """
        @dg.asset(key_prefix=["raw", "shop"], group_name="g")
        def orders() -> list[int]:
            return [1, 2]

        @dg.asset(group_name="g")
        def by_name_in_group(orders, unused_default=None):
            record(orders, unused_default)

        @dg.asset
        def unused_default():
            return "loaded"

        @dg.asset(ins={"rows": dg.AssetIn(key=orders.key)}, key=["clean", "orders"], deps=[unused_default])
        def clean(context, rows):
            record(context.asset_key.path, context.asset_key_for_input("rows").path, rows)
            context.add_output_metadata({"m_list": [1, {"a": None}], "m_none": dg.MetadataValue.int(None)})

        defs = dg.Definitions(assets=[orders, by_name_in_group, clean, unused_default], SERIAL)
    """,
    "generators, coroutines and results": """
        from pathlib import Path

        @dg.asset
        def yields():
            yield dg.Output(3, metadata={"m_path": Path("/a"), "m_json": dg.MetadataValue.json({"a": 1})})
            record("ran to its end")

        @dg.asset
        async def awaits(yields) -> dg.MaterializeResult:
            return dg.MaterializeResult(metadata={"m_n": yields}, data_version=dg.DataVersion("1"))

        @dg.asset
        async def streams():
            yield dg.MaterializeResult(value=4)

        @dg.asset
        def reads(streams) -> None:
            record(streams)

        defs = dg.Definitions(assets=[yields, awaits, streams, reads], SERIAL)
    """,
    "multi-assets": """
        @dg.multi_asset(outs={"a": dg.AssetOut(), "b": dg.AssetOut(key_prefix="p")})
        def pair():
            return 1, dg.Output(2, output_name="b", metadata={"m_b": 2})

        @dg.multi_asset(specs=[dg.AssetSpec("s1", deps=["a"]), dg.AssetSpec(["q", "s2"], deps=["s1"])])
        def specs(context: dg.AssetExecutionContext):
            for key in sorted(context.selected_asset_keys, key=lambda key: key.path[-1]):
                yield dg.MaterializeResult(asset_key=key, metadata={"m_key": key.to_user_string()})

        @dg.multi_asset(specs=[dg.AssetSpec("n1"), dg.AssetSpec("n2")], deps=None)
        def silent():
            record("silent")

        @dg.multi_asset(outs={"yes": dg.AssetOut(), "no": dg.AssetOut(is_required=False)})
        def some(a):
            yield dg.Output(a, "yes")

        @dg.asset(deps=["no"])
        def skipped():
            record("must not run")

        @dg.asset
        def skipped_too(skipped):
            record("must not run")

        @dg.asset(output_required=False)
        def optional():
            return
            yield

        defs = dg.Definitions(assets=[pair, specs, silent, some, skipped, skipped_too, optional], SERIAL)
    """,
    "a multi-asset that fails halfway": """
        @dg.multi_asset(outs={"first": dg.AssetOut(), "second": dg.AssetOut()})
        def halves():
            yield dg.Output(1, output_name="first")
            raise ValueError

        @dg.asset(deps=["second"])
        def below():
            record("must not run")

        defs = dg.Definitions(assets=[halves, below], SERIAL)
    """,
    "retries": """
        POLICY = dg.RetryPolicy(max_retries=2, delay=0.01, backoff=dg.Backoff.EXPONENTIAL)

        @dg.asset(retry_policy=POLICY)
        def retried(context):
            record("retried", context.retry_number)
            raise dg.Failure("again")

        @dg.asset(retry_policy=POLICY)
        def final():
            record("final")
            raise dg.Failure("never again", allow_retries=False)

        @dg.asset
        def asks(context):
            record("asks", context.retry_number)
            raise dg.RetryRequested(max_retries=2)

        defs = dg.Definitions(assets=[retried, final, asks], SERIAL)
    """,
    "type checks": """
        @dg.asset
        def elements() -> list[int]:
            return ["a"]

        @dg.asset
        def nothing() -> None:
            return 1

        @dg.asset
        def text():
            return "a"

        @dg.asset
        def number(text: int):
            record("must not run")

        defs = dg.Definitions(assets=[elements, nothing, text, number], SERIAL)
    """,
    "resources": """
        import os
        from contextlib import contextmanager
        from pydantic import PrivateAttr

        os.environ |= {"TEST_TOKEN": "secret", "TEST_PORT": "54", "USER": "wrong"}

        class Login(dg.ConfigurableResource):
            user: str = "etl"
            token: str
            port: int
            region: str | None

        class Client(dg.ConfigurableResource):
            login: Login
            _open: bool = PrivateAttr(False)

            @contextmanager
            def yield_for_execution(self, context: dg.InitResourceContext):
                self._open = True
                yield self
                record("closed")

        class Unused(dg.ConfigurableResource):
            value: str = dg.EnvVar("NOT_SET_ANYWHERE")

            def setup_for_execution(self, context):
                record("must not run")

        @dg.resource(config_schema={"size": dg.Field(int, default_value=2), "name": str})
        def cache(context):
            yield context.resource_config

        @dg.asset
        def typed(client: Client, plain: dg.ResourceParam[object]):
            record(client._open, client.login.model_dump(), plain)

        @dg.asset(required_resource_keys={"cache", "fixed"})
        def keyed(context):
            record(context.resources.cache, context.resources.fixed)

        login = Login(token=dg.EnvVar("TEST_TOKEN"), port=dg.EnvVar.int("TEST_PORT"))
        resources = {"client": Client(login=login), "unused": Unused(), "plain": [1]}
        resources["cache"] = cache.configured({"name": "c"})
        resources["fixed"] = dg.ResourceDefinition.hardcoded_resource(7)
        defs = dg.Definitions(assets=[typed, keyed], resources=resources, SERIAL)
    """,
    "io managers": """
        VALUES = {}

        class Memory(dg.ConfigurableIOManager):
            def handle_output(self, context, obj):
                VALUES[context.asset_key.to_user_string()] = obj
                record("stored", context.asset_key.path, context.definition_metadata.get("columns"), obj)
                context.add_output_metadata({"m_rows": [obj]})

            def load_input(self, context: dg.InputContext):
                record("loaded", context.definition_metadata, context.upstream_output.asset_key.path)
                return VALUES[context.asset_key.to_user_string()]

        @dg.asset(io_manager_key="memory", metadata={"columns": ["a", "b"]})
        def stored():
            return 1

        @dg.asset(io_manager_key="memory")
        def unannotated_none():
            pass

        @dg.asset(io_manager_key="memory", ins={"stored": dg.AssetIn(metadata={"limit": 1})})
        def annotated_none(stored) -> None:
            record(stored)

        defs = dg.Definitions(assets=[stored, unannotated_none, annotated_none], resources={"memory": Memory()}, SERIAL)
    """,
    "hooks, factories and spread keywords": """
        COMMON = {"group_name": "shared", "tags": {"a": "b"}, "key_prefix": "p"}

        @dg.success_hook
        def done(context):
            record("done", context.op.name)

        def make(name):
            @dg.asset(**COMMON, name=name, owners=["team:x"], hooks={done})
            def _asset():
                record(name)
            return _asset

        def body():
            record("called form")

        defs = dg.Definitions(assets=[*map(make, "ab"), dg.asset(name="c")(body)], SERIAL)
    """,
    "postponed annotations": """
        from __future__ import annotations

        class Db(dg.ConfigurableResource):
            name: str = "db"

        @dg.asset
        def numbers(context) -> list[int]:
            return [1]

        defs = dg.Definitions(assets=[numbers], resources={"db": Db()}, SERIAL)
    """,
}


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

        @dg.asset(config_schema={{"n": dg.Field(int, default_value=1), "absent": dg.Field(str, is_required=False)}})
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
        grid = dg.MultiPartitionsDefinition({{"day": days, "place": dg.StaticPartitionsDefinition(["a b", "c"])}})
        before = dg.TimeWindowPartitionMapping(start_offset=-1, end_offset=-1)

        @dg.asset(partitions_def=days, ins={{"day": dg.AssetIn(partition_mapping=before)}}, name="day")
        def daily(context, day):
            record(day, context.partition_time_window.start.isoformat())
            return context.partition_key

        @dg.asset(partitions_def=days)
        def plain(context):
            return context.partition_key

        @dg.asset(partitions_def=months, ins={{"plain": dg.AssetIn(partition_mapping=dg.LastPartitionMapping())}})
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


def test_a_ported_asset_reads_what_dagster_stored(pair, tmp_path, monkeypatch):
    import dagster as dg

    project = pair("""
        @dg.asset(key_prefix="raw", partitions_def=dg.StaticPartitionsDefinition(["x", "../y"]))
        def old(context):
            return context.partition_key

        @dg.asset(ins={"old": dg.AssetIn(["raw", "old"])})
        def new(old):
            return old

        defs = dg.Definitions(assets=[old, new])
    """)
    (home := tmp_path / "home").mkdir()
    (home / "dagster.yaml").write_text("telemetry:\n  enabled: false\n")
    monkeypatch.setenv("DAGSTER_HOME", str(home))
    with dg.DagsterInstance.get() as instance:
        for key in ("x", "../y"):
            dg.materialize([project.before.load().old], instance=instance, partition_key=key)
    with project.after.load().repo as repo:
        repo.materialize(["new"])
    assert pickle.loads((home / "storage" / "new").read_bytes()) == {"x": "x", "../y": "../y"}


def test_loaders_apply_prefixes_and_groups(pair):
    project = pair(
        {
            "sales/__init__.py": "",
            "sales/a.py": "@dg.asset\ndef raw():\n    return 1\n",
            "sales/b.py": "@dg.asset(deps=['outside'])\ndef clean(context, raw):\n    record(context.asset_key.path, raw)\n",
            "definitions.py": f"""
                from . import sales
                part = dg.Definitions(assets=dg.load_assets_from_package_module(sales, key_prefix="s", group_name="g"))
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
