"""A `Config` object behaves as Dagster's: its methods, and its nested and inherited parts."""

from functools import cached_property
from typing import Annotated

import dagster as dg
from probe import record
from pydantic import Field, model_validator

ENV = {"REGION": "eu", "ROWS": "seven"}


class Base(dg.Config):
    region: str = dg.EnvVar("REGION")
    rows: Annotated[int, Field(ge=0)] = 1


class Window(dg.Config):
    start: int
    end: int = 10

    @model_validator(mode="after")
    def is_ordered(self):
        if self.start > self.end:
            raise ValueError("The start is after the end.")
        return self


class Export(Base):
    window: Window = Window(start=2, end=5)
    others: list[Window] | None = None
    by_number: dict[int, str] = {}
    shares: list[float] = []
    free: dict = {}
    items: list = []

    @cached_property
    def label(self):
        return f"{self.region}:{self.rows}"


@dg.asset
def export(context: dg.AssetExecutionContext, config: Export) -> None:
    record(config.label, config.model_dump(), config.model_dump_json())
    record("op_config", context.op_execution_context.op_config)


def job(name, **config):
    return dg.define_asset_job(name, config={"ops": {"export": {"config": config}}})


jobs = [
    job(
        "partial",
        window={"end": 3},
        rows=1,
        others=[{"start": 1}],
        by_number={1: "a"},
        shares=[1],
        free={"a": [1]},
        items=[{"env": "REGION"}],
    ),
    job("invalid", window={"start": 9}),
    job("no_number", rows={"env": "ROWS"}),
    job("nulls", others=None, region="us"),
]
defs = dg.Definitions(assets=[export], jobs=jobs)
DIFFERS = {"failed": "A variable that is no number fails its step on rivers, and its launch on Dagster."}


def scenario(engine):
    assert engine.materialize().records[0][0] == "eu:1"
    assert engine.run_job("partial").records[0][1]["window"] == {"start": 2, "end": 3}
    assert not engine.run_job("invalid").success
    assert not engine.run_job("no_number").success
    assert engine.run_job("nulls").ordered[0][0] == "us:1"
