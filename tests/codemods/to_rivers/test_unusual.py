"""Less usual ways to write an asset, each run on both engines."""

from textwrap import dedent

import pytest

SOURCES = {
    "a function from a factory": """
        def body(text):
            def run(context):
                record(text, context.asset_key.path)
                yield dg.Output(text)

            return run

        a = dg.asset(name="a")(body("one"))
        b = dg.asset(name="b", deps=[a])(body("two"))
    """,
    "one function for two assets": """
        @dg.asset
        def x():
            return "x"

        @dg.asset
        def y():
            return "y"

        def copy(context, value):
            record(context.asset_key.path, value)

        a = dg.asset(name="a", ins={"value": dg.AssetIn("x")})(copy)
        b = dg.asset(name="b", ins={"value": dg.AssetIn("y")})(copy)
    """,
    "a context in a thread": """
        from concurrent.futures import ThreadPoolExecutor
        from functools import partial

        def work(number, context):
            record(number, context.asset_key.path)

        @dg.asset
        def a(context):
            with ThreadPoolExecutor() as pool:
                pool.submit(work, 1, context).result()
                list(pool.map(partial(work, context=context), [2, 3]))
    """,
    "generator fails after output": """
        @dg.asset
        def a():
            yield dg.Output(1)
            raise ValueError

        @dg.asset
        def b(a):
            record(a)
    """,
    "nothing input": """
        @dg.asset
        def x():
            record("x")

        @dg.asset(ins={"x": dg.AssetIn(dagster_type=dg.Nothing)})
        def z():
            record("z")
    """,
    "resource hashed by lru_cache": """
        from functools import lru_cache

        class R(dg.ConfigurableResource):
            n: int = 1

            @lru_cache
            def get(self):
                return self.n

        @dg.asset
        def a(r: R):
            record(r.get())

        resources = {"r": R()}
    """,
    "selected keys text": """
        @dg.multi_asset(specs=[dg.AssetSpec("a"), dg.AssetSpec(["p", "b"])], can_subset=True)
        def m(context):
            for k in sorted(context.selected_asset_keys):
                record(k.path[-1], f"{k}")
                yield dg.MaterializeResult(asset_key=k)
    """,
    "key to_string": """
        @dg.multi_asset(specs=[dg.AssetSpec("a")], can_subset=True)
        def m(context):
            for k in context.selected_asset_keys:
                record(k.to_string())
                yield dg.MaterializeResult(asset_key=k)
    """,
    "multi key dims": """
        P = dg.MultiPartitionsDefinition(
            {"d": dg.DailyPartitionsDefinition("2026-01-01"), "s": dg.StaticPartitionsDefinition(["x"])}
        )

        @dg.asset(partitions_def=P)
        def a(context):
            k = context.partition_key
            record(k.keys_by_dimension, [(d.dimension_name, d.partition_key) for d in k.dimension_keys])
    """,
    "yields twice": """
        @dg.asset
        def a():
            yield dg.Output(1)
            yield dg.Output(2)

        @dg.asset
        def b(a):
            record(a)
    """,
    "subset specs not yielded": """
        @dg.multi_asset(specs=[dg.AssetSpec("x"), dg.AssetSpec("y")], can_subset=True)
        def m():
            yield dg.MaterializeResult(asset_key="x")

        @dg.asset(deps=["y"])
        def z():
            record("z")
    """,
    "subset specs return None": """
        @dg.multi_asset(specs=[dg.AssetSpec("x"), dg.AssetSpec("y")], can_subset=True)
        def m():
            record("m")
    """,
    "subset one spec return None": """
        @dg.multi_asset(specs=[dg.AssetSpec("x")], can_subset=True)
        def m():
            record("m")
    """,
    "specs not yielded": """
        @dg.multi_asset(specs=[dg.AssetSpec("x"), dg.AssetSpec("y")])
        def m():
            yield dg.MaterializeResult(asset_key="x")

        @dg.asset(deps=["y"])
        def z():
            record("z")
    """,
    "optional returns None": """
        @dg.asset(output_required=False)
        def a():
            return None

        @dg.asset(deps=[a])
        def z():
            record("z")
    """,
    "asset key text": """
        @dg.asset
        def a(): ...
        def label(k):
            return f"{k}"

        @dg.asset
        def b(context):
            record(f"{a.key}", label(a.key), label("s"), str(context.asset_key_for_output()))
    """,
    "partitioned inline check": """
        @dg.asset(
            partitions_def=dg.StaticPartitionsDefinition(["x", "y"]),
            check_specs=[dg.AssetCheckSpec("c", asset="a")],
        )
        def a(context):
            yield dg.Output(1)
            yield dg.AssetCheckResult(
                passed=True,
                metadata={
                    "p": context.partition_key,
                    "path": dg.MetadataValue.path("/x"),
                    "t": dg.MetadataValue.timestamp(1.5),
                },
            )

        @dg.asset_check(asset=a)
        def d(context):
            return dg.AssetCheckResult(passed=True, metadata={"p": context.partition_key})

        asset_checks = [d]
    """,
    "check with prefix loader": """
        @dg.asset(check_specs=[dg.AssetCheckSpec("c", asset="a")])
        def a(context):
            yield dg.Output(1)
            yield dg.AssetCheckResult(passed=True, asset_key=context.asset_key)

        defs = dg.Definitions(dg.load_assets_from_current_module(key_prefix="p"), SERIAL)
    """,
    "check hooks": """
        @dg.failure_hook
        def f(context):
            record("failed")

        @dg.success_hook
        def s(context):
            record("succeeded")

        @dg.asset(check_specs=[dg.AssetCheckSpec("c", asset="a", blocking=True)], hooks={f, s})
        def a():
            yield dg.Output(1)
            yield dg.AssetCheckResult(passed=False)
    """,
    "generator hooks": """
        @dg.failure_hook
        def f(context):
            record("failed", context.op.name)

        @dg.success_hook
        def s(context):
            record("succeeded")

        @dg.asset(hooks={f, s})
        def a():
            yield dg.Output(1)
            raise ValueError

        @dg.asset(hooks={f, s})
        def b():
            yield dg.Output(1)
    """,
    "partition key helper in class": """
        class Cfg:
            P = dg.DailyPartitionsDefinition("2026-01-01")

        @dg.asset(partitions_def=Cfg.P)
        def a(context):
            record(Cfg.P.get_partition_keys()[-1])
    """,
    "dataclass holds partitions": """
        from dataclasses import dataclass

        @dataclass
        class Cfg:
            p: object

        c = Cfg(p=dg.DailyPartitionsDefinition("2026-01-01"))

        @dg.asset(partitions_def=c.p)
        def a(context):
            record(c.p.get_partition_keys()[-1])
    """,
    "dict items of partitions": """
        P = {"d": dg.DailyPartitionsDefinition("2026-01-01")}

        @dg.asset
        def a():
            for k, p in P.items():
                record(p.get_partition_keys()[-1])
    """,
    "lambda over assets": """
        @dg.asset
        def a(): ...
        @dg.asset
        def b():
            record(list(map(lambda x: x.key.path, [a])))
    """,
    "enumerate assets": """
        @dg.asset
        def a(): ...

        NAMES = [x.key.path for i, x in enumerate([a])]

        @dg.asset
        def b():
            record(NAMES)
    """,
    "loaded assets keys": """
        @dg.asset
        def a(): ...

        ALL = dg.load_assets_from_current_module()
        NAMES = [x.key.path for x in ALL]

        @dg.asset
        def b():
            record(NAMES)

        defs = dg.Definitions([*ALL, b], SERIAL)
    """,
    "appended assets": """
        def make(n):
            @dg.asset(name=n)
            def f(): ...

            return f

        L = []
        for n in "xy":
            L.append(make(n))

        @dg.asset(deps=[x.key for x in L])
        def b():
            record([x.key.path for x in L])
    """,
    "io manager yields metadata": """
        class M(dg.IOManager):
            def handle_output(self, context, obj):
                record("stored")
                yield {"m_x": dg.MetadataValue.int(1)}

            def load_input(self, context):
                return 1

        @dg.asset
        def a():
            return 1

        resources = {"io_manager": M()}
    """,
    "selection kind by compute kind": """
        @dg.asset(compute_kind="py")
        def a():
            record("a")

        @dg.asset(kinds={"py"})
        def b():
            record("b")

        jobs = [dg.define_asset_job("j", selection=dg.AssetSelection.kind("py"))]
    """,
    "factory none options": """
        def mk(n, p=None, io=None, rp=None, ac=None, keys=None, ins=None, bp=None, cs=None, hooks=None):
            @dg.asset(
                name=n,
                partitions_def=p,
                io_manager_key=io,
                retry_policy=rp,
                automation_condition=ac,
                required_resource_keys=keys,
                ins=ins,
                backfill_policy=bp,
                check_specs=cs,
                hooks=hooks,
            )
            def f():
                record(n)

            return f

        xs = [mk("x")]
        defs = dg.Definitions(
            dg.load_assets_from_current_module(),
            SERIAL,
        )
    """,
    "check by asset key attr": """
        @dg.asset(key_prefix="p")
        def a():
            return 1

        @dg.asset_check(asset=a.key)
        def c(a):
            return dg.AssetCheckResult(passed=True)

        asset_checks = [c]
    """,
    "generator retry after output": """
        @dg.asset(retry_policy=dg.RetryPolicy(max_retries=1))
        def a(context):
            yield dg.Output(context.retry_number, metadata={"m_n": context.retry_number})
            if context.retry_number < 1:
                raise ValueError

        @dg.asset
        def b(a):
            record(a)
    """,
    "resources namespace asdict": """
        @dg.asset(required_resource_keys={"r"})
        def a(context):
            record(context.resources._asdict()["r"], getattr(context.resources, "r"))

        resources = {"r": 1}
    """,
    "original resource dict": """
        @dg.asset(required_resource_keys={"r"})
        def a(context):
            record(context.resources.original_resource_dict["r"])

        resources = {"r": 1}
    """,
    "composite config types": """
        @dg.asset(
            config_schema={
                "a": dg.Noneable(str),
                "b": dg.Field(dg.Noneable(dg.Int), is_required=False),
                "c": dg.Field(dg.Noneable(int), default_value=2),
                "l": dg.Field(dg.Array(dg.String), default_value=["a"]),
                "s": dg.Shape({"n": dg.Field(int, default_value=1)}),
            }
        )
        def a(context):
            record(sorted(context.op_config.items()))
    """,
}
PARTITIONS = {
    "multi key dims": "2026-01-02|x",
    "partitioned inline check": "x",
    "partition key helper in class": "2026-01-02",
    "dataclass holds partitions": "2026-01-02",
}


def whole(source):
    """With `defs`, which takes the module's assets and any of these variables."""
    if "defs = " in source:
        return source
    given = "".join(
        f", {one}={one}" for one in ("resources", "jobs", "asset_checks") if f" {one} = " in source
    )
    return f"{dedent(source)}\ndefs = dg.Definitions(dg.load_assets_from_current_module(), SERIAL{given})\n"


@pytest.mark.parametrize(("name", "source"), SOURCES.items(), ids=SOURCES)
def test_both_engines_do_the_same(same, name, source):
    same(whole(source), {"partition": PARTITIONS.get(name), "job": "j" if 'job("j"' in source else None})


MIXED = {
    "staying job mixed list": """
        @dg.asset
        def a():
            record("a")

        @dg.asset(resource_defs={})
        def b():
            record("b")

        jobs = [dg.define_asset_job("j", [a, b], **dict())]
    """,
    "io manager keyed by assetkey shared": """
        T = {dg.AssetKey("a"): "ta", dg.AssetKey("b"): "tb"}

        class M(dg.IOManager):
            def handle_output(self, context, obj):
                record(T[context.asset_key], f"{context.asset_key}")

            def load_input(self, context):
                return T[context.asset_key]

        @dg.asset
        def a():
            return 1

        @dg.asset(resource_defs={})
        def b(a):
            record(a)
            return 1

        resources = {"io_manager": M()}
    """,
    "io manager isinstance context": """
        class M(dg.IOManager):
            def p(self, context):
                return "out" if isinstance(context, dg.OutputContext) else "in"

            def handle_output(self, context, obj):
                record(self.p(context))

            def load_input(self, context):
                return self.p(context)

        @dg.asset
        def a():
            return 1

        @dg.asset(resource_defs={})
        def b(a):
            record(a)
            return 1

        resources = {"io_manager": M()}
    """,
}


@pytest.mark.parametrize("source", MIXED.values(), ids=MIXED)
def test_both_engines_do_the_same_across_the_bridge(pair, source):
    project = pair(whole(source).replace("SERIAL", "executor=dg.in_process_executor"))
    assert project.bridged - {"j"} == {"b"}
    project.assert_same({"job": "j" if "j" in project.bridged else None})
