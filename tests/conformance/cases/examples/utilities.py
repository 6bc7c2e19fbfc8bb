"""The example of loggers and other utilities."""

from pathlib import Path

import dagster as dg

EXAMPLE = "Loggers and other utilities"
FILES = {"query.sql": "select 1"}


@dg.asset
def query() -> str:
    logger.info("Reading %s", QUERY)
    return Path(QUERY).read_text()


defs = dg.Definitions(assets=[query])


def scenario(engine):
    assert engine.materialize().values == {"query": "select 1"}
