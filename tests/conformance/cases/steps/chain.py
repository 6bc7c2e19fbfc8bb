"""Values pass down a chain of assets, and a failure holds back only what is below it."""

import dagster as dg
from probe import record


@dg.asset(key_prefix="shop")
def orders() -> list[int]:
    return [3, 4]


@dg.asset(ins={"rows": dg.AssetIn(["shop", "orders"])})
def revenue(context: dg.AssetExecutionContext, rows: list[int]):
    record("revenue", rows, context.run.tags.get("team"))
    return dg.Output(sum(rows), metadata={"m_rows": len(rows)})


@dg.asset
def broken(revenue) -> int:
    raise ValueError("no connection")


@dg.asset
def below(broken: int) -> None:
    record("below")


defs = dg.Definitions(assets=[orders, revenue, broken, below])


def scenario(engine):
    run = engine.materialize(tags={"team": "sales"})
    assert run.records == [["revenue", [3, 4], "sales"]]
    assert run.values == {"shop/orders": [3, 4], "revenue": 7}
    assert run.metadata == {"revenue": {"m_rows": 2}}
    assert run.failed == ["broken"]
    assert engine.materialize("revenue").materialized == ["revenue"]
