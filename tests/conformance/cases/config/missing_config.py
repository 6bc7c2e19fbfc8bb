"""A run that lacks config, or a variable, starts none of its steps."""

import dagster as dg
from probe import record


class Target(dg.Config):
    table: str


class Api(dg.ConfigurableResource):
    token: str


@dg.asset
def emptied() -> None:
    record("emptied")


@dg.asset(deps=[emptied])
def filled(config: Target) -> None:
    record("filled", config.table)


@dg.asset(deps=[emptied])
def fetched(api: Api) -> None:
    record("fetched")


defs = dg.Definitions(assets=[emptied, filled, fetched], resources={"api": Api(token=dg.EnvVar("NOT_SET"))})
DIFFERS = {"failed": "rivers refuses such a run in its first step."}


def scenario(engine):
    assert engine.materialize(
        "emptied", "filled", config={"ops": {"filled": {"config": {"table": "t"}}}}
    ).success
    assert engine.materialize("emptied", "filled").records == []
    assert engine.materialize("emptied", "fetched").records == []
