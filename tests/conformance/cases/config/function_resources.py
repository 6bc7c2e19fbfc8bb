"""`@resource`, `.configured`, and resources that are just values."""

from contextlib import contextmanager

import dagster as dg
from probe import record

ENV = {"HOST": "db.internal"}


@dg.resource(config_schema={"host": dg.StringSource, "port": dg.Field(int, default_value=5432)})
def database(context):
    return context.resource_config


@dg.resource(required_resource_keys={"db"})
@contextmanager
def session(context):
    record("open", context.resources.db["host"], bool(context.run_id))
    yield "session"
    record("close")


@dg.resource
def bare():
    return "bare"


@dg.resource
def any_config(context):
    return context.resource_config


@dg.asset(
    required_resource_keys={"db", "open_db", "session", "bare", "any_config", "values", "constant", "nothing"}
)
def uses(context) -> None:
    own = context.resources
    record(own.db, own.open_db, own.session, own.bare, own.any_config, own.values, own.constant, own.nothing)


resources = {
    "db": database.configured({"host": {"env": "HOST"}}),
    "open_db": database,
    "session": session,
    "bare": bare,
    "any_config": any_config,
    "values": dg.make_values_resource(region=str, size=dg.Field(int, default_value=1)),
    "constant": dg.ResourceDefinition.hardcoded_resource([1]),
    "nothing": dg.ResourceDefinition.none_resource(),
}
needed = {"open_db": {"config": {"host": "a", "port": 1}}, "values": {"config": {"region": "eu"}}}
more = {"db": {"config": {"host": "other"}}, "any_config": {"config": "text"}}
jobs = [
    dg.define_asset_job("least", config={"resources": needed}),
    dg.define_asset_job("most", config={"resources": needed | more}),
]
defs = dg.Definitions(assets=[uses], jobs=jobs, resources=resources)


def scenario(engine):
    seen = engine.run_job("least").ordered
    assert (seen[0], seen[1][0], seen[1][4], seen[2]) == (
        ["open", "db.internal", True],
        {"host": "db.internal", "port": 5432},
        None,
        ["close"],
    )
    assert engine.run_job("most").ordered[1][4] == "text"
