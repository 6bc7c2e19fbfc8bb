"""A rivers repository with every kind of definition. It writes under $EVERYTHING."""

import asyncio
import os
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import rivers as rs
from obstore.store import LocalStore
from pydantic import BaseModel
from rivers.io_handlers.delta import DeltaIOHandler

DATA = Path(os.environ["EVERYTHING"])
Partitions, Mapping = rs.PartitionsDefinition, rs.PartitionMapping

pickles = rs.PickleIOHandler(store=LocalStore(DATA / "pickles", mkdir=True))
delta = DeltaIOHandler(table_uri=str(DATA / "delta"))


def note(line):
    with (DATA / "journal").open("a") as journal:
        journal.write(f"{line}\n")


class Rates(rs.Resource):
    factor: int = 3
    _is_open: bool = False

    def setup(self):
        self._is_open = True

    def teardown(self):
        self._is_open = False

    def convert(self, amount):
        assert self._is_open
        return amount * self.factor


class Limit(BaseModel):
    rows: int = 4


@rs.Hook.success
def announce(context):
    note(f"success hook {context.asset_name} {context.output}")


class Feed(rs.BaseIOHandler):
    def handle_output(self, context, obj):
        raise AssertionError("rivers never writes an external asset")

    def load_input(self, context):
        return int(context.asset_metadata["rows"])


@rs.Asset.external(io_handler=Feed(), metadata={"rows": "10"})
def feed():
    return rs.Observation(metadata={"etag": "e1"}, data_version="e1")


unobserved = rs.Asset.external(name="unobserved", io_handler="feeds", metadata={"rows": "20"})


@rs.Asset(group="raw", kinds="python", tags=["core"], code_version="1", hooks=[announce], pool="api")
def numbers(context: rs.AssetExecutionContext[Limit], feed: int, unobserved: int):
    """The numbers that everything starts from."""
    rows = [*range(context.config.rows), feed, unobserved]
    return rs.Output(rows, metadata={"count": len(rows)}, data_version="v-numbers")


@rs.Asset(
    name="sales/converted total",
    io_handler="pickles",
    deps=[rs.AssetDef.input("feed", metadata={"rows": "7"})],
)
async def converted(numbers: list, feed: int, rates: Rates):
    await asyncio.sleep(0)
    return rates.convert(sum(numbers)) + feed


@rs.Asset.from_multi(
    output_defs=[
        rs.AssetDef("evens", io_handler=rs.InMemoryIOHandler()),
        rs.AssetDef("odd-ones", io_handler=pickles, deps=[rs.AssetDef.dep("sales/converted total")]),
        rs.AssetDef("odd_ones"),
    ]
)
def split(numbers: list):
    yield rs.Output([n for n in numbers if n % 2 == 0], output_name="evens")
    yield rs.Output([n for n in numbers if n % 2], output_name="odd-ones", metadata={"odd": True})
    yield rs.Output("twin", output_name="odd_ones")


@rs.Task
def spread(evens: list):
    return [rs.DynamicOutput(f"n{n}", n) for n in evens]


@rs.Task(retry=rs.RetryPolicy(1))
def square(n: int):
    return n * n


@rs.Task
def total(squares: list, rates: Rates):
    return rates.convert(sum(squares))


@rs.Asset.from_graph
def sum_of_squares():
    return total(spread().map(square).collect())


greeting = rs.BashTask("greeting", "echo hello")


@rs.Task
def shouted(greeting: str):
    return greeting.upper()


class Report(rs.Asset):
    io_handler = "pickles"
    retry = "twice"

    @classmethod
    def materialize(cls, shouted: str, sum_of_squares: int):
        attempts = DATA / "attempts"
        attempts.write_text(f"{attempts.read_text() if attempts.exists() else ''}.")
        if len(attempts.read_text()) < 3:
            raise ConnectionError("not yet")
        return f"{shouted} {sum_of_squares}"

    @rs.action(outcome=rs.Outcome.MayMaterialize, concurrency=rs.ActionConcurrency.Exclusive)
    @classmethod
    def refresh(cls, context, rates: Rates):
        note(f"refresh {context.asset_name} {rates.convert(1)}")
        return rs.ActionResult.materialized(metadata={"refreshed": True}, data_version="v-refreshed")


@rs.Asset(io_handler=pickles)
def counter(self: rs.SelfDependency[int]):
    return (self.get_inner() or 0) + 1


@rs.Asset(io_handler=delta)
def table(evens: list) -> pa.Table:
    return pa.table({"n": evens})


@rs.Asset
def pushed(table: pa.Table):
    note(f"pushed {table['n'].to_pylist()}")
    return rs.Materialization(metadata={"status": 200}, data_version="v-pushed")


days = Partitions.daily(datetime(2024, 1, 1), datetime(2024, 1, 5))


@rs.Asset(partitions_def="days", io_handler=pickles)
def events(context: rs.AssetExecutionContext):
    return f"events of {context.partition_time_window[0]:%d %B}"


@rs.Asset(partitions_def=days, deps=[rs.AssetDef.input("events", Mapping.time_window(-1))])
def yesterday(events: str):
    return f"yesterday's {events}"


grid = Partitions.multi({"day": days, "region": Partitions.static_(["eu", "us[1]"])})


@rs.Asset(partitions_def=grid, deps=[rs.AssetDef.input("events", Mapping.multi_to_single("day"))])
def regional(context: rs.AssetExecutionContext, events: str):
    return f"{events} in {context.partition.key.keys['region'][0]}"


@rs.Asset(partitions_def=Partitions.dynamic("customers"))
def invoices(context: rs.AssetExecutionContext):
    return f"invoice for {context.partition_key}"


UNPARTITIONED = [numbers, converted, split, sum_of_squares, greeting, shouted, Report, counter, table, pushed]
repo = rs.CodeRepository(
    assets=[
        *(each for each in UNPARTITIONED if each not in (greeting, shouted)),
        *(feed, unobserved, events, yesterday, regional, invoices),
    ],
    tasks=[spread, square, total, greeting, shouted],
    jobs=[
        rs.Job("whole", UNPARTITIONED, allow_incomplete_deps=True),
        rs.Job("watch", [feed], action="observe"),
        rs.Job("refresh all", [Report], action="refresh"),
        rs.Job("days", [events]),
        rs.Job("lagged", [yesterday], allow_incomplete_deps=True),
        rs.Job("regions", [regional], allow_incomplete_deps=True),
        rs.Job("billing", [invoices]),
    ],
    resources={"rates": Rates(), "pickles": pickles, "feeds": Feed()},
    partition_defs={"days": days},
    retries={"twice": rs.RetryPolicy(2)},
    pool_limits={"api": 1},
    default_executor=rs.Executor.in_process(),
)
