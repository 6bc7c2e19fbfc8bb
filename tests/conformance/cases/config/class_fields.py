"""Each type that a `Config` field can have, from its default, from a job's config and from a launch."""

from enum import Enum
from typing import Any, Literal

import dagster as dg
from probe import record
from pydantic import Field, field_validator

ENV = {"ROWS": "12", "YES": "maybe", "NO": "None", "NAME": "north"}


class Speed(Enum):
    SLOW = "s"
    FAST = "f"


class Table(dg.Config):
    name: str = "orders"
    rows: int = 1


class Options(dg.Config):
    text: str = "mixed Case"
    rows: int = 5
    share: float = 1
    wanted: bool = False
    unwanted: bool = True
    optional: str | None
    speed: Speed = Speed.SLOW
    speeds: list[Speed] = []
    mode: Literal["append", "replace"] = "append"
    implied: Table
    preset: Table = Table(rows=7)
    tables: list[Table] = []
    by_name: dict[str, Table] = {}
    anything: dict[str, Any] = {}
    made: list[int] = Field(default_factory=lambda: [1])
    schema_: str = Field("public", alias="schema")

    @field_validator("text")
    @classmethod
    def shout(cls, text):
        return text.upper()


@dg.asset
def load(config: Options) -> None:
    record(config.model_dump())


written = {
    "text": {"env": "NAME"},
    "rows": {"env": "ROWS"},
    "share": 2,
    "wanted": {"env": "YES"},
    "unwanted": {"env": "NO"},
    "optional": "given",
    "speed": "FAST",
    "speeds": ["SLOW"],
    "mode": "replace",
    "preset": {"name": "other"},
    "tables": [{"name": {"env": "NAME"}}],
    "by_name": {"env": {"rows": 3}},
    "anything": {"a": {"env": "NAME"}},
    "schema": "raw",
}
objects = Options(
    rows=dg.EnvVar.int("ROWS"), speed=Speed.FAST, implied=Table(name=dg.EnvVar("NAME")), schema="x"
)
jobs = [
    dg.define_asset_job("written", config={"ops": {"load": {"config": written}}}),
    dg.define_asset_job("objects", config=dg.RunConfig(ops={"load": objects})),
]
defs = dg.Definitions(assets=[load], jobs=jobs)


def scenario(engine):
    [[seen]] = engine.materialize().records
    assert (seen["text"], seen["implied"], seen["preset"]["rows"]) == (
        "mixed Case",
        {"name": "orders", "rows": 1},
        7,
    )
    [[seen]] = engine.run_job("written").records
    assert (seen["wanted"], seen["unwanted"], seen["preset"]) == (True, False, {"name": "other", "rows": 7})
    assert engine.run_job("objects").records[0][0]["rows"] == 12
    launch = {
        "text": "typed",
        "schema": "y",
        "tables": [{"rows": 2}],
        "rows": {"env": "ROWS"},
    }
    assert engine.materialize(config={"ops": {"load": {"config": launch}}}).success
