"""A graph asset is stored as its last op's output says, and each of its ops loads inputs as its own."""

import dagster as dg
from probe import record


class Shelf(dg.ConfigurableIOManager):
    label: str

    def handle_output(self, context, obj):
        own = {name: value for name, value in context.definition_metadata.items() if "/" not in name}
        record(
            self.label, "stores", context.asset_key.path, obj, own, context.dagster_type.typing_type is int
        )

    def load_input(self, context):
        own = {name: value for name, value in context.definition_metadata.items() if "/" not in name}
        record(self.label, "loads", context.name, own, context.dagster_type.typing_type is str)
        return f"{context.asset_key.path[-1]} from {self.label}"


@dg.op(out=dg.Out(io_manager_key="warehouse", metadata={"table": "orders", "by": "op"}))
def load() -> int:
    return 1


@dg.op(out={"rows": dg.Out(io_manager_key="lake", metadata={"folder": "raw"}), "count": dg.Out()})
def split():
    return [1], 2


@dg.op
def total():
    return 2


@dg.op(out=dg.Out(dg.Nothing, io_manager_key="lake"))
def notify(): ...


@dg.graph_asset
def notified():
    return notify()


@dg.graph
def inner():
    return load()


@dg.graph_asset(metadata={"by": "asset"})
def orders():
    return inner()


@dg.graph_multi_asset(outs={"rows": dg.AssetOut(), "count": dg.AssetOut(io_manager_key="warehouse")})
def by_name():
    rows, count = split()
    return {"count": count, "rows": rows}


@dg.graph_multi_asset(outs={"first": dg.AssetOut(), "second": dg.AssetOut()})
def by_position():
    return total(), load()


@dg.op(ins={"text": dg.In(metadata={"columns": ["id"]})})
def shout(text: str) -> str:
    return text.upper()


@dg.op(ins={"after": dg.In(dg.Nothing)})
def join(loud, plain) -> list:
    return [loud, plain]


@dg.graph_asset(ins={"orders": dg.AssetIn(metadata={"ignored": True})})
def summary(orders: dict, rows):
    return join(shout(orders), orders, after=rows)


@dg.asset
def report(orders, rows, count, first, second) -> None:
    record("report", orders, rows, count, first, second)


defs = dg.Definitions(
    assets=[orders, by_name, by_position, notified, summary, report],
    resources={"warehouse": Shelf(label="warehouse"), "lake": Shelf(label="lake")},
    executor=dg.in_process_executor,
)


def scenario(engine):
    run = engine.materialize()
    records = run.records
    assert run.values["summary"] == ["ORDERS FROM WAREHOUSE", "orders from warehouse"]
    assert ["report", "orders from warehouse", "rows from lake", 2, 2, "second from warehouse"] in records
