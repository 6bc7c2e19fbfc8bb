"""What an IO manager may read of the step that calls it."""

import pytest

BY_CONFIG = """
    class Place(dg.Config):
        path: str = "default"
        rows: int | None = None

    def side(context):
        return "in" if isinstance(context, dg.InputContext) else "out"

    class Configured(dg.IOManager):
        def handle_output(self, context, obj):
            record(side(context), context.step_key, context.name, context.step_context.op_config["path"])

        def load_input(self, context):
            step = context.step_context
            upstream = context.upstream_output
            ops = step.run_config.get("ops", {})
            record(side(context), context.name, step.op_config["path"], upstream.step_key, ops)

    @dg.multi_asset(outs={"left": dg.AssetOut(), "right": dg.AssetOut(key_prefix="p")}, FIRST)
    def split(config: Place):
        return 1, 2

    @dg.asset(ins={"value": dg.AssetIn(["p", "right"])}, SECOND)
    def reader(config: Place, value):
        return 3

    @dg.asset
    def apart(config: Place):
        return 4

    defs = dg.Definitions(
        [split, reader, apart], resources={"io_manager": Configured()}, executor=dg.in_process_executor
    )
"""
STAYS = "resource_defs={}"


@pytest.mark.parametrize(
    ("first", "second", "bridged"),
    [("", "", set()), (STAYS, "", {"split", "reader"}), ("", STAYS, {"split", "reader"})],
)
def test_a_manager_sees_the_config_of_the_step(pair, first, second, bridged):
    project = pair(BY_CONFIG.replace("FIRST", first).replace("SECOND", second))
    assert project.bridged - {"Place"} == bridged
    runs = [{"assets": ["reader"], "config": {"reader": {"path": "alone"}}}] * (not bridged)
    records = project.assert_same(*runs, {"config": {"reader": {"path": "two"}}})[1]
    assert ["in", "value", "two", "split", {"reader": {"config": {"path": "two"}}}] in records


def test_a_bridged_reader_gives_the_manager_the_name_of_its_input(pair):
    project = pair("""
        class Named(dg.IOManager):
            def handle_output(self, context, obj): ...

            def load_input(self, context):
                return context.name

        @dg.asset
        def a():
            return 1

        @dg.asset(ins={"value": dg.AssetIn("a")}, resource_defs={})
        def b(value):
            record(value)

        defs = dg.Definitions([a, b], resources={"io_manager": Named()}, executor=dg.in_process_executor)
    """)
    assert project.bridged == {"b"}
    assert project.assert_same()[1] == [["value"]]


@pytest.mark.parametrize("keywords", ["", STAYS])
def test_a_manager_lists_the_partitions_of_its_asset(pair, keywords):
    project = pair(f"""
        class Listing(dg.IOManager):
            def handle_output(self, context, obj):
                record(context.asset_partitions_def.get_partition_keys())

            def load_input(self, context): ...

        @dg.asset(partitions_def=dg.StaticPartitionsDefinition(["x", "y"]), {keywords})
        def a():
            return 1

        @dg.asset
        def b():
            return 1

        defs = dg.Definitions([a, b], resources={{"io_manager": Listing()}}, executor=dg.in_process_executor)
    """)
    assert "Listing" not in project.bridged
    assert project.assert_same({"assets": ["a"], "partition": "x"})[1] == [[["x", "y"]]]


@pytest.mark.parametrize(
    ("key", "bridged"),
    [("Keys.{}.value", {"left"}), ("Keys.{}.name.lower()", {"left", "moved"})],
    ids=["an enum", "a key that cannot be told"],
)
def test_an_asset_stays_with_the_manager_that_its_key_may_name(pair, key, bridged):
    project = pair(f"""
        from enum import Enum

        class Keys(Enum):
            MEMORY = "memory"
            FILES = "files"

        @dg.asset(io_manager_key={key.format("MEMORY")})
        def left():
            return 1

        @dg.asset(io_manager_key={key.format("FILES")})
        def moved():
            return 1

        managers = {{
            {key.format("MEMORY")}: dg.InMemoryIOManager(),
            {key.format("FILES")}: dg.FilesystemIOManager(),
        }}
        defs = dg.Definitions([left, moved], resources=managers, executor=dg.in_process_executor)
    """)
    assert project.bridged == {*bridged, "InMemoryIOManager"}
    assert project.assert_same()[0][0]


BY_RUN = """
    from pathlib import Path

    class ByRun(dg.IOManager):
        def __init__(self, folder):
            self.folder = Path(folder)

        def handle_output(self, context, obj):
            record(context.get_identifier()[1:])
            self.folder.mkdir(parents=True, exist_ok=True)
            (self.folder / "-".join(context.get_identifier())).write_text(obj)

        def load_input(self, context):
            assert context.instance.get_dynamic_partitions("none") == []
            return (self.folder / "-".join(context.get_identifier())).read_text()

    def make(context):
        return ByRun(context.instance.storage_directory())

    @dg.asset(key_prefix="p", io_manager_key="runs")
    def made():
        return "text"

    @dg.asset
    def plain():
        return 1

    @dg.asset(ins={"made": dg.AssetIn(["p", "made"])})
    def reader(made, plain):  READER
        record(made, plain)

    @dg.asset
    def apart(plain):  # rivers-dagster: skip
        pass

    resources = {"runs": dg.io_manager(make)}
    defs = dg.Definitions([made, plain, reader, apart], resources=resources, executor=dg.in_process_executor)
"""


@pytest.mark.parametrize("stays", [False, True])
def test_a_manager_that_keeps_values_by_run_ties_only_its_own_assets(pair, stays):
    source = BY_RUN.replace("READER", "# rivers-dagster: skip" * stays)
    project = pair(source)
    assert project.bridged - {"ByRun", "io_manager"} == {"apart", *(("p/made", "reader") if stays else ())}
    records = project.assert_same({})[1]
    assert [["p__made", "result"]] in records and ["text", 1] in records
