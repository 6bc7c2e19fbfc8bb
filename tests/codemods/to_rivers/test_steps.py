"""What IO managers, resources, config and hooks are given is what Dagster gave them."""

from tests.codemods.to_rivers.porting import migrate, statuses


def test_a_jobs_config_reaches_the_io_manager(same):
    source = """
        class M(dg.ConfigurableIOManager):
            schema_name: str = "prod"

            def handle_output(self, context, obj):
                record(self.schema_name, obj)

            def load_input(self, context):
                return self.schema_name

        @dg.asset
        def a():
            return 1

        @dg.asset
        def b(a):
            return a

        j = dg.define_asset_job(
            "j", config={"resources": {"io_manager": {"config": {"schema_name": "dev"}}}}
        )

        defs = dg.Definitions([a, b], jobs=[j], resources={"io_manager": M()}, SERIAL)
    """
    assert same(source, {"job": "j"}) == [["dev", "dev"], ["dev", 1]]


def test_a_value_is_stored_while_its_generator_is_paused(same):
    source = """
        import tempfile, pathlib

        class M(dg.IOManager):
            def handle_output(self, context, obj):
                record(obj.read_text())

            def load_input(self, context):
                return 1

        @dg.asset
        def a():
            with tempfile.TemporaryDirectory() as d:
                p = pathlib.Path(d, "f")
                p.write_text("x")
                yield dg.Output(p)

        defs = dg.Definitions([a], resources={"io_manager": M()}, SERIAL)
    """
    assert same(source) == [["x"]]


def test_each_output_has_its_own_type(same):
    source = """
        from typing import Tuple

        @dg.multi_asset(
            outs={
                "a": dg.AssetOut(io_manager_key="m"),
                "b": dg.AssetOut(io_manager_key="m", key_prefix="p"),
            }
        )
        def ab(context) -> Tuple[int, dict]:
            context.add_output_metadata({"m_x": 1}, output_name="b")
            return 1, {}

        class M(dg.IOManager):
            def handle_output(self, context, obj):
                record(context.name, str(context.dagster_type.typing_type), obj)

            def load_input(self, context):
                return 1

        defs = dg.Definitions([ab], resources={"m": M()}, SERIAL)
    """
    assert same(source) == [["a", "<class 'int'>", 1], ["b", "<class 'dict'>", {}]]


def test_a_run_config_replaces_all_of_a_resources_config(same):
    source = """
        class R(dg.ConfigurableResource):
            a: int = 1
            b: int = 1
            t: str = "d"

        @dg.asset
        def x(r: R):
            record(r.a, r.b, r.t)

        j = dg.define_asset_job("j", config={"resources": {"r": {"config": {"a": 5}}}})
        k = dg.define_asset_job("k", config=dg.RunConfig(resources={"r": R(a=5)}))

        defs = dg.Definitions([x], jobs=[j, k], resources={"r": R(b=2, t=dg.EnvVar("TOKEN"))}, SERIAL)
    """
    assert same(source, {"job": "j"}, {"job": "k"}) == [[5, 1, "d"]]


def test_validators_see_the_value_of_a_variable(same):
    source = """
        from pydantic import PrivateAttr, field_validator

        class Creds(dg.ConfigurableResource):
            token: str

            @field_validator("token")
            @classmethod
            def up(cls, v):
                return v.upper()

        class R(dg.ConfigurableResource):
            creds: Creds
            _c: list = PrivateAttr()

            def setup_for_execution(self, context):
                self._c = [self.creds.token]

            def get(self):
                return self._c

        @dg.asset
        def a(r: R):
            record(r.get())

        defs = dg.Definitions([a], resources={"r": R(creds=Creds(token=dg.EnvVar("TOKEN")))}, SERIAL)
    """
    assert same(source) == [[["TOK"]]]


def test_a_dumped_config_holds_the_value_of_a_variable(same):
    source = """
        class C(dg.Config):
            tok: str

        @dg.asset
        def a(config: C):
            record(config.model_dump(), dict(config))

        j = dg.define_asset_job("j", config=dg.RunConfig(ops={"a": C(tok=dg.EnvVar("TOKEN"))}))

        defs = dg.Definitions([a], jobs=[j], SERIAL)
    """
    assert same(source, {"job": "j"}) == [[{"tok": "tok"}, {"tok": "tok"}]]


def test_run_config_names_aliases_enums_and_nested_models(same):
    source = """
        from enum import Enum
        from typing import Optional, List
        from pydantic import Field

        class Color(Enum):
            RED = "r"
            BLUE = "b"

        class Inner(dg.Config):
            n: int = 1

        class C(dg.Config):
            color: Color = Color.RED
            inner: Inner = Inner()
            many: List[Inner] = []
            opt: Optional[str] = None
            tok: str = dg.EnvVar("TOKEN")
            al: int = Field(default=3, alias="other")

        class R(dg.ConfigurableResource):
            color: Color = Color.RED
            port: int = 1
            inner: Inner = Inner()

        @dg.asset(key_prefix="p")
        def a(config: C, r: R):
            record(
                config.color.name,
                config.inner.n,
                [i.n for i in config.many],
                config.opt,
                config.al,
                r.color.name,
                r.port,
                r.inner.n,
            )

        j = dg.define_asset_job(
            "j",
            config={
                "ops": {
                    "p__a": {"config": {"color": "BLUE", "inner": {"n": 2}, "many": [{"n": 5}], "other": 9}}
                },
                "resources": {"r": {"config": {"color": "BLUE", "inner": {"n": 4}}}},
            },
        )
        k = dg.define_asset_job(
            "k",
            config=dg.RunConfig(
                ops={"p__a": C(color=Color.BLUE, other=8)}, resources={"r": R(color=Color.BLUE)}
            ),
        )

        defs = dg.Definitions([a], jobs=[j, k], resources={"r": R(port=dg.EnvVar.int("PORT"))}, SERIAL)
    """
    assert same(source, {"job": "j"}, {"job": "k"}) == [["BLUE", 1, [], None, 8, "BLUE", 1, 1]]


def test_an_io_manager_loads_what_an_asset_stored_itself_and_sees_only_its_metadata(same):
    source = """
        class Tables(dg.IOManager):
            def handle_output(self, context, obj):
                record("stored", context.asset_key.path, dict(context.definition_metadata))

            def load_input(self, context):
                return dict(context.upstream_output.definition_metadata)

        @dg.asset(description="Written by SQL", metadata={"table": "t"})
        def table() -> None: ...

        @dg.multi_asset(specs=[dg.AssetSpec("view")])
        def view(): ...

        @dg.asset(description="Reads it", metadata={"description": "own"})
        def reader(context, table):
            record("loaded", table)
            context.add_output_metadata({"m_rows": 1})
            return dg.Output(1, metadata={"m_rows": 2})

        defs = dg.Definitions([table, view, reader], resources={"io_manager": Tables()}, SERIAL)
    """
    assert same(source) == [["loaded", {"table": "t"}], ["stored", ["reader"], {"description": "own"}]]


def test_a_variable_need_not_be_set_at_import(same):
    source = """
        class Api(dg.ConfigurableResource):
            token: str

            def model_post_init(self, _):
                assert self.token

        @dg.asset
        def other():
            record("ran")

        defs = dg.Definitions([other], resources={"api": Api(token=dg.EnvVar("NOT_SET"))}, SERIAL)
    """
    assert same(source) == [["ran"]]


def test_a_hook_is_called_once_for_a_step_and_knows_the_error(same):
    source = """
        @dg.success_hook
        def good(context):
            record(context.op.name)

        @dg.failure_hook
        def bad(context):
            error = context.op_exception
            record(context.op.name, type(error).__name__, str(error), isinstance(error, LookupError))

        @dg.multi_asset(outs={"a": dg.AssetOut(), "b": dg.AssetOut()}, hooks={good, bad})
        def both():
            return 1, 2

        @dg.multi_asset(outs={"c": dg.AssetOut(), "d": dg.AssetOut()}, hooks={good, bad})
        def broken():
            raise KeyError("x")

        defs = dg.Definitions([both, broken], SERIAL)
    """
    assert same(source) == [["both"], ["broken", "KeyError", "'x'", True]]


def test_a_key_that_becomes_data_reads_as_before(same):
    source = """
        def label(context):
            return str(context.asset_key)

        @dg.asset(key_prefix="p")
        def named(context):
            key = context.asset_key
            context.log.info(f"Writing {key}")
            record(f"{key}.csv", label(context), {key: 1}[context.asset_key])

        defs = dg.Definitions([named], SERIAL)
    """
    assert same(source) == [["AssetKey(['p', 'named']).csv", "AssetKey(['p', 'named'])", 1]]


def test_an_output_stays_if_its_type_may_be_read():
    _, migration = migrate("""
        import dagster as dg

        @dg.asset
        def typed() -> dg.Output[int]:
            return dg.Output(1)

        def is_table(context):
            return context.dagster_type.typing_type is list
    """)
    assert statuses(migration)["asset", "typed"] == "bridged"


def test_a_resource_ends_the_same_way_after_a_failure(same):
    source = """
        from contextlib import contextmanager

        class Tx(dg.ConfigurableResource):
            @contextmanager
            def yield_for_execution(self, context):
                try:
                    yield self
                    record("commit")
                except Exception:
                    record("rollback")
                    raise

        @dg.resource
        def g():
            yield 1
            record("after")

        @dg.asset(required_resource_keys={"g"})
        def b():
            raise ValueError

        @dg.asset
        def a(tx: Tx):
            raise ValueError

        defs = dg.Definitions([a, b], resources={"tx": Tx(), "g": g}, SERIAL)
    """
    assert same(source) == [["after"], ["commit"]]


def test_a_generators_annotation_is_not_the_type_of_its_value(same):
    source = """
        from typing import Generator

        @dg.asset
        def d() -> Generator[dg.Output, None, None]:
            yield dg.Output(1)

        @dg.asset
        def z(d):
            record(d)

        defs = dg.Definitions(dg.load_assets_from_current_module(), SERIAL)
    """
    assert same(source) == [[1]]


def test_a_partitioned_asset_loads_an_unpartitioned_one(same):
    source = """
        st = dg.StaticPartitionsDefinition(["a", "b"])

        @dg.asset
        def u():
            return 1

        @dg.asset(partitions_def=st)
        def p(context, u):
            record(context.partition_key, u)

        defs = dg.Definitions(dg.load_assets_from_current_module(), SERIAL)
    """
    assert same(source, {"assets": ["u"]}, {"assets": ["p"], "partition": "b"}) == [["b", 1]]


def test_a_step_finds_its_io_managers_among_its_resources(same):
    source = """
        class Shelf(dg.ConfigurableIOManager):
            name: str

            def handle_output(self, context, obj): ...
            def load_input(self, context): ...

        @dg.asset(io_manager_key="cold")
        def raw(): ...

        @dg.asset(io_manager_key="warm")
        def clean(context, raw):
            record(context.resources.cold.name, context.resources.original_resource_dict["warm"].name)
            record(hasattr(context.resources, "spare"))

        shelves = {name: Shelf(name=name) for name in ("cold", "warm", "spare")}
        defs = dg.Definitions([raw, clean], resources=shelves, SERIAL)
    """
    assert same(source) == [["cold", "warm"], [False]]


def test_a_month_whose_first_days_do_not_exist_is_not_made_from_the_rest(same):
    source = """
        @dg.asset(partitions_def=dg.DailyPartitionsDefinition("2026-01-31"))
        def days():
            return 1

        @dg.asset(partitions_def=dg.MonthlyPartitionsDefinition("2026-01-01"))
        def months(days):
            record("ran")

        defs = dg.Definitions([days, months], SERIAL)
    """
    runs = {"assets": ["days"], "partition": "2026-01-31"}, {"assets": ["months"], "partition": "2026-01-01"}
    assert same(source, *runs) == []
