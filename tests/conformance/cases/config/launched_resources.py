"""A launch sets the fields of a resource and of an IO manager, and a misspelt one is refused."""

from enum import Enum

import dagster as dg
from probe import record
from pydantic import Field

ENV = {"PORT": "5433", "TOKEN": "secret"}


class Mode(Enum):
    READ = "READ"
    WRITE = "WRITE"


class Pool(dg.Config):
    size: int = 1


class Db(dg.ConfigurableResource):
    host: str = "local"
    port: int = 1
    token: str | None = None
    mode: Mode = Mode.READ
    pool: Pool = Pool()
    schema_: str = Field("public", alias="schema")


@dg.asset
def uses(db: Db) -> None:
    record(db.model_dump())


@dg.asset
def numbered(other: Db) -> None:
    record(other.host, other.port)


defs = dg.Definitions(
    assets=[uses, numbered], resources={"db": Db(), "other": Db(port=dg.EnvVar.int("PORT"))}
)
DIFFERS = {"failed": "rivers finds some faults of a launch only once the step starts."}


def scenario(engine):
    def launch(asset, key, **config):
        return engine.materialize(asset, config={"resources": {key: {"config": config}}})

    [[seen]] = launch(
        "uses", "db", host="far", token={"env": "TOKEN"}, mode="WRITE", pool={"size": 2}, schema="raw"
    ).records
    assert (seen["token"], seen["pool"], seen["schema_"]) == ("secret", {"size": 2}, "raw")
    assert launch("numbered", "other", host="far", port={"env": "PORT"}).records == [["far", 5433]]
    assert not launch("uses", "db", hots="far").success
