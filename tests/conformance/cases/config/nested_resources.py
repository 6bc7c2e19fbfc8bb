"""A nested resource is an instance of its own, unless a run config has to complete it."""

from contextlib import contextmanager

import dagster as dg
from probe import record

ENV = {"TOKEN": "secret"}


class Login(dg.ConfigurableResource):
    user: str
    token: str = dg.EnvVar("TOKEN")

    def setup_for_execution(self, context):
        record("login", self.user)


@dg.resource(config_schema={"size": dg.Field(int, default_value=2)})
@contextmanager
def pool(context):
    yield ["connection"] * context.resource_config["size"]
    record("pool closed")


class Store(dg.ConfigurableResource):
    login: Login
    pool: dg.ResourceDependency[list]
    bucket: str = "main"


@dg.asset
def fixed(store: Store, login: Login) -> None:
    record(store.login.user, store.login.token, store.pool, store.bucket, store.login is login)


@dg.asset
def completed(late_store: Store, late: Login) -> None:
    record(late_store.login.user, late_store.bucket, late_store.login is late)


login, late = Login(user="etl"), Login.configure_at_launch()
resources = {
    "login": login,
    "store": Store(login=login, pool=pool.configured({"size": 1})),
    "late": late,
    "late_store": Store.configure_at_launch(login=late, pool=pool.configured({"size": 1}), bucket="given"),
}
jobs = [
    dg.define_asset_job(
        "moved",
        [fixed],
        config={"resources": {"store": {"config": {"bucket": "b"}}, "login": {"config": {"user": "x"}}}},
    ),
    dg.define_asset_job("late", [completed], config={"resources": {"late": {"config": {"user": "night"}}}}),
]
defs = dg.Definitions(assets=[fixed, completed], jobs=jobs, resources=resources)


def scenario(engine):
    assert ["etl", "secret", ["connection"], "main", False] in engine.materialize("fixed").records
    assert ["etl", "secret", ["connection"], "b", False] in engine.run_job("moved").records
    assert ["night", "given", True] in engine.run_job("late").records
