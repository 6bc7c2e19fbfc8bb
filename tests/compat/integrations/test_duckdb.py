"""DuckDB: the same tables as from dagster-duckdb and dagster-duckdb-pandas, in a real database."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pandas as pd
import pytest

from rivers_dagster import compat
from rivers_dagster.compat.execution.context import AssetSlice
from rivers_dagster.compat.integrations.duckdb_pandas import DuckDBPandasIOManager
from rivers_dagster.host.partitions.definitions import describe
from tests.libraries import IS_DAGSTER_1_12


class Database:
    def take(self):
        with duckdb.connect("data.duckdb") as connection:
            names = connection.sql("select table_schema || '.' || table_name from information_schema.tables")
            tables = {
                name: [
                    connection.sql(f"{query} {name}").order("all").fetchall()
                    for query in ("describe", "from")
                ]
                for (name,) in names.fetchall()
            }
        Path("data.duckdb").unlink()
        return tables


@pytest.mark.parametrize("bridged", [(), ("second",)])
def test_the_resource(twins, bridged):
    project = twins(
        f"""
        from dagster_duckdb import DuckDBResource

        @dg.asset
        def first(database: DuckDBResource) -> None:
            with database.get_connection() as connection, database.get_connection():
                settings = "current_setting('threads'), current_setting('custom_user_agent')"
                connection.execute(f"create table settings as select {{settings}}")

        @dg.asset(deps=[first])
        def second(context, database: DuckDBResource) -> None:
            {"STAYS" if bridged else ""}
            with database.get_connection() as connection:
                record(connection.sql("from settings").fetchall(), database.database)

        database = DuckDBResource(database="data.duckdb", connection_config={{"threads": 1}})
        defs = dg.Definitions([first, second], resources={{"database": database}}, SERIAL)
        """,
        bridged,
    )
    _, [(_, _, records)] = project.same(Database())
    assert records == [[[[1, "dagster"]], "data.duckdb"]]


TABLES = """
    import pandas as pd
    from dagster_duckdb_pandas import DuckDBPandasIOManager, duckdb_pandas_io_manager

    days = dg.DailyPartitionsDefinition("2026-03-07", end_date="2026-03-10", timezone="America/New_York")
    colours = dg.StaticPartitionsDefinition(["red", "blue"])
    grid = dg.MultiPartitionsDefinition({"day": days, "colour": colours})

    def show(frame):
        record(list(frame.columns), sorted(frame.astype(str).values.tolist()))

    @dg.asset(key_prefix=["a", "shop"])
    def whole(context) -> pd.DataFrame:
        WRITER
        return pd.DataFrame({"n": [1, 2], "text": ["x", None]})

    @dg.asset(partitions_def=days, metadata={"partition_expr": "day", "schema": "facts"})
    def daily(context):
        WRITER
        return pd.DataFrame({"day": [pd.Timestamp(context.partition_key)], "n": [1.5]})

    @dg.asset(partitions_def=colours, metadata={"partition_expr": "lower(colour)"})
    def coloured(context):
        WRITER
        return pd.DataFrame({"colour": [context.partition_key.upper()]})

    @dg.asset(partitions_def=grid, metadata={"partition_expr": {"day": "day", "colour": "colour"}})
    def cells(context):
        WRITER
        keys = context.partition_key.keys_by_dimension
        return pd.DataFrame({"day": [pd.Timestamp(keys["day"])], "colour": [keys["colour"]]})

    @dg.asset(partitions_def=grid)
    def one_cell(context, daily: pd.DataFrame, coloured, cells) -> None:
        READER
        show(daily), show(coloured), show(cells)

    @dg.asset(partitions_def=days)
    def one_day(context, cells) -> None:
        READER
        show(cells)

    @dg.asset(ins={"whole": dg.AssetIn(["a", "shop", "whole"], metadata={"columns": ["n"]})})
    def everything(context, whole, daily) -> None:
        READER
        show(whole), show(daily)

    manager = MANAGER
    assets = [whole, daily, coloured, cells, one_cell, one_day, everything]
    defs = dg.Definitions(assets, resources={"io_manager": manager}, SERIAL)
"""
WRITES = [
    *["a/shop/whole"] * 2,
    *(("daily", f"2026-03-0{day}") for day in (7, 8, 8)),
    *(("coloured", colour) for colour in ("red", "blue", "red")),
    *(("cells", key) for key in ("red|2026-03-08", "blue|2026-03-08", "red|2026-03-09", "red|2026-03-08")),
]
READS = [("one_cell", "red|2026-03-08"), ("one_day", "2026-03-08"), "everything"]
WRITERS, READERS = ("a/shop/whole", "daily", "coloured", "cells"), ("one_cell", "one_day", "everything")


def tables(writer="", reader="", manager='DuckDBPandasIOManager(database="data.duckdb")'):
    return TABLES.replace("MANAGER", manager).replace("WRITER", writer).replace("READER", reader)


FUNCTION = tables(manager='duckdb_pandas_io_manager.configured({"database": "data.duckdb", "schema": "s"})')


@pytest.mark.parametrize(
    ("source", "bridged", "names"),
    [
        (tables(), (), "shop.whole facts.daily public.coloured public.cells"),
        (FUNCTION, (), "s.whole facts.daily s.coloured s.cells"),
        (tables(writer="STAYS"), WRITERS, "shop.whole facts.daily public.coloured public.cells"),
        (tables(reader="STAYS"), READERS, "shop.whole facts.daily public.coloured public.cells"),
    ],
    ids=["ported", "function with one schema", "bridged writers", "bridged readers"],
)
def test_tables(twins, source, bridged, names):
    stored, outcomes = twins(source, bridged).same(Database(), *WRITES, *READS)
    assert all(succeeded for succeeded, _, _ in outcomes)
    assert {name: len(rows) for name, (_, rows) in stored.items()} == dict(
        zip(names.split(), (2, 2, 2, 3), strict=True)
    )


def test_each_engine_replaces_and_reads_the_others_rows(twins):
    project = twins(tables())
    project.on_dagster(*WRITES)
    expected = project.on_dagster(*READS)
    assert project.on_rivers(*READS, *WRITES)[: len(READS)] == expected
    assert project.on_dagster(*READS) == expected


MISTAKES = """
    import pandas as pd
    from dagster_duckdb_pandas import DuckDBPandasIOManager

    @dg.asset
    def good():
        return pd.DataFrame({"n": [1]})

    @dg.asset
    def no_value(): ...

    @dg.asset
    def no_frame():
        return [1]

    @dg.asset
    def wrong_hint(good: list) -> None: ...

    @dg.asset(partitions_def=dg.StaticPartitionsDefinition(["a"]))
    def no_column():
        return pd.DataFrame({"n": [1]})

    @dg.asset
    def empty():
        return pd.DataFrame({"n": []})

    texts = dg.StaticPartitionsDefinition(["it's", "a') or ('a"])

    @dg.asset(partitions_def=texts, metadata={"partition_expr": "k"})
    def quoted(context):
        return pd.DataFrame({"k": [context.partition_key]})

    assets = [good, no_value, no_frame, wrong_hint, no_column, empty, quoted]
    manager = DuckDBPandasIOManager(database="data.duckdb")
    defs = dg.Definitions(assets, resources={"io_manager": manager}, SERIAL)
"""


def test_mistakes_fail_and_change_no_table(twins):
    runs = "good", "no_value", "no_frame", "wrong_hint", ("no_column", "a")
    stored, outcomes = twins(MISTAKES).same(Database(), *runs)
    assert [succeeded for succeeded, _, _ in outcomes] == [True, False, False, False, False]
    assert list(stored) == ["public.good"]


@pytest.mark.skipif(IS_DAGSTER_1_12, reason="it neither quotes keys nor skips empty frames")
def test_empty_frames_and_keys_with_quotes(twins):
    runs = "empty", ("quoted", "it's"), ("quoted", "a') or ('a"), ("quoted", "it's")
    stored, _ = twins(MISTAKES).same(Database(), *runs)
    assert {name: len(rows) for name, (_, rows) in stored.items()} == {"public.quoted": 2}


def write(asset, partitions, keys, frame, column="day"):
    manager = DuckDBPandasIOManager(database="data.duckdb").create_io_manager(compat.ResourceContext())
    stored = AssetSlice(asset, partitions and describe(partitions), keys)
    manager.handle_output(compat.OutputContext(stored, "result", {"partition_expr": column}), frame)


def test_partitions_between_those_that_are_written_are_kept():
    days, keys = compat.daily_partitions("2026-01-01"), ["2026-01-01", "2026-01-02", "2026-01-03"]
    write("a", days, keys, pd.DataFrame({"day": keys, "n": 1}).astype({"day": "datetime64[s]"}))
    write("a", days, keys[::2], pd.DataFrame({"day": keys[::2], "n": 2}).astype({"day": "datetime64[s]"}))
    sides = compat.static_partitions("ab")
    grid, columns = compat.multi_partitions({"x": sides, "y": sides}), {"x": "x", "y": "y"}
    write("b", grid, ["a|b"], pd.DataFrame({"x": ["a"], "y": ["b"]}), columns)
    write("b", grid, ["a|a", "b|b"], pd.DataFrame({"x": ["a", "b"], "y": ["a", "b"]}), columns)
    stored = Database().take()
    assert [n for _, n in stored["public.a"][1]] == [2, 1, 2]
    assert stored["public.b"][1] == [("a", "a"), ("a", "b"), ("b", "b")]


def test_steps_in_one_process_take_turns():
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: write(f"s{n // 8}/t", None, (), pd.DataFrame({"n": [1]})), range(32)))
    assert [len(rows) for _, rows in Database().take().values()] == [1] * 4


def test_a_range_of_partitions_in_one_run(twins):
    project = twins("""
        import pandas as pd
        from dagster_duckdb_pandas import DuckDBPandasIOManager

        hours = dg.HourlyPartitionsDefinition("2026-01-01-00:00", end_date="2026-01-02-00:00")
        whole = dg.BackfillPolicy.single_run()

        @dg.asset(partitions_def=hours, backfill_policy=whole, metadata={"partition_expr": "hour"})
        def hourly(context):
            times = pd.to_datetime(context.partition_keys, format="%Y-%m-%d-%H:%M")
            return pd.DataFrame({"hour": times, "together": len(times)})

        @dg.asset(partitions_def=hours, backfill_policy=whole)
        def after(hourly) -> None:
            record(hourly.together.tolist())

        manager = DuckDBPandasIOManager(database="data.duckdb")
        defs = dg.Definitions([hourly, after], resources={"io_manager": manager}, SERIAL)
    """)
    runs = [
        ("hourly after", [f"2026-01-01-0{hour}:00" for hour in hours]) for hours in ((0, 1, 2, 3), (1, 2))
    ]
    stored, _ = project.same(Database(), *runs)
    assert [together for _, together in stored["public.hourly"][1]] == [4, 2, 2, 4]


def test_a_reader_in_the_same_process_never_sees_a_table_half_replaced():
    manager = DuckDBPandasIOManager(database="data.duckdb").create_io_manager(compat.ResourceContext())

    def step(number):
        if number % 2 == 0:
            write("t", None, (), pd.DataFrame({"n": [1]}))
        return len(manager.load_input(compat.InputContext(AssetSlice("t", None), "t", {})))

    step(0)
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(step, range(40))) == {1}


def test_the_values_of_ops_are_tables_too(twins):
    project = twins("""
        import pandas as pd
        from dagster_duckdb_pandas import DuckDBPandasIOManager

        @dg.op(out={"one": dg.Out(pd.DataFrame), "two": dg.Out(pd.DataFrame, metadata={"schema": "own"})})
        def split():
            return pd.DataFrame({"n": [1]}), pd.DataFrame({"n": [2]})

        @dg.op
        def join(one: pd.DataFrame, two: pd.DataFrame) -> pd.DataFrame:
            return one + two

        @dg.graph_asset
        def total():
            return join(*split())

        resources = {"io_manager": DuckDBPandasIOManager(database="data.duckdb")}
        defs = dg.Definitions([total], resources=resources, SERIAL)
    """)
    tables, _ = project.same(Database())
    assert {name: rows for name, (_, rows) in tables.items()} == {
        "public.one": [(1,)],
        "own.two": [(2,)],
        "public.total": [(3,)],
    }
