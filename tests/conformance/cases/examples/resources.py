"""The example of resources."""

import dagster as dg
from probe import record

EXAMPLE = "Resources and environment variables"
ENV = {"WAREHOUSE_PASSWORD": "hunter2", "USER": "somebody"}


class Cache:
    def put(self, value):
        record(value)


defs = dg.Definitions(assets=[user, load], resources={"warehouse": Warehouse(), "cache": Cache()})


def scenario(engine):
    assert engine.materialize().records == [["etl"]]
