"""Jobs whose selection is written in Dagster's query language."""

import dagster as dg

feed = dg.AssetSpec("feed", group_name="raw")


@dg.asset(key_prefix="shop", group_name="raw", deps=[feed], kinds={"s3"}, tags={"tier": "gold", "pii": ""})
def orders() -> None: ...


def counted():
    return dg.Output(None, metadata={"m_rows": 3, "m_names": ["a"]})


@dg.asset(key_prefix="shop", deps=[orders], owners=["team:data"])
def clean():
    return dg.Output(1, metadata=counted().metadata)


@dg.asset(deps=[clean])
def report() -> None: ...


@dg.asset
def alone() -> None: ...


QUERIES = [
    'key:"shop/*"',
    "key:shop/clean+",
    '1+key:"report"',
    "+key:*clean+1",
    "group:raw or key:alone and not kind:s3",
    'not (tag:tier=gold OR owner:"team:data")',
    "tag:pii",
    "sinks(key:shop*) or roots(group:default)",
]
defs = dg.Definitions(
    assets=[feed, orders, clean, report, alone],
    jobs=[dg.define_asset_job(f"job_{number}", query) for number, query in enumerate(QUERIES)],
)


def scenario(engine):
    selected = [engine.run_job(f"job_{number}").materialized for number in range(8)]
    assert selected[:3] == [["shop/clean", "shop/orders"], ["report", "shop/clean"], ["report", "shop/clean"]]
