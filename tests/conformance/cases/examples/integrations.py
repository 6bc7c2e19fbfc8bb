"""The example of integrations, with a stand-in for Snowflake's connector."""

import dagster as dg
import snowflake.connector
from probe import record

EXAMPLE = "Integrations"
ENV = {"PASSWORD": "hunter2"}


class Connection:
    def __init__(self, account, user, password, **options):
        record("connect", account, user, password)

    def cursor(self):
        return self

    def execute(self, statement):
        record(statement)

    def commit(self): ...

    def close(self): ...


snowflake.connector.connect = Connection
defs = dg.Definitions(assets=[orders], resources={"snowflake": warehouse})


def scenario(engine):
    assert engine.materialize().records == [["call refresh_orders()"], ["connect", "shop", "etl", "hunter2"]]
