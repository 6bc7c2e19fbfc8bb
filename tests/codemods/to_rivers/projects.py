"""Small projects to run whole. SERIAL stands for the in-process executor."""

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

        assets = [stored, unannotated_none, annotated_none]
        defs = dg.Definitions(assets, resources={"memory": Memory()}, SERIAL)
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
