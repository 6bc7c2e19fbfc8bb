"""When a resource class is set up and torn down, and what its step is given."""

from contextlib import asynccontextmanager, contextmanager

import dagster as dg
from probe import record
from pydantic import PrivateAttr


class Session(dg.ConfigurableResource):
    name: str
    _calls: list = PrivateAttr(default_factory=list)

    def setup_for_execution(self, context: dg.InitResourceContext):
        record("setup", context.resource_config)

    def teardown_after_execution(self, context):
        record("teardown", self.name, self._calls)

    def call(self, what):
        self._calls.append(what)


class Client(dg.ConfigurableResource):
    @contextmanager
    def yield_for_execution(self, context):
        try:
            yield {"client": 1}
        except Exception:
            record("saw the error")
            raise
        record("commit")


class Factory(dg.ConfigurableResource):
    size: int = 2

    def create_resource(self, context):
        return [0] * self.size


class Waiting(dg.ConfigurableResource):
    @asynccontextmanager
    async def yield_for_execution(self, context):
        record("async in")
        yield self
        record("async out")


class Leaky(dg.ConfigurableResource):
    def teardown_after_execution(self, context):
        raise OSError("already closed")


class Down(dg.ConfigurableResource):
    def setup_for_execution(self, context):
        raise OSError("no route")


@dg.asset
def first(session: Session, made: dg.ResourceParam[list], client: dg.ResourceParam[dict]) -> None:
    session.call("first")
    record(made, client)


@dg.asset
def fails(session: Session, client: dg.ResourceParam[dict]) -> None:
    session.call("fails")
    raise ValueError("bad row")


@dg.asset
def waits(waiting: Waiting) -> None:
    record("waits")


@dg.asset
def leaks(leaky: Leaky) -> int:
    return 1


@dg.asset
def unreachable(down: Down) -> None:
    record("unreachable")


@dg.asset
def twice(session: Session, same: Session) -> None:
    session.call("twice")


session = Session(name="a")
resources = {
    "session": session,
    "same": session,
    "made": Factory(),
    "client": Client(),
    "waiting": Waiting(),
    "leaky": Leaky(),
    "down": Down(),
    "unused": Session(name="unused"),
}
defs = dg.Definitions(assets=[first, fails, waits, leaks, unreachable, twice], resources=resources)
DIFFERS = {"failed": "In process, Dagster sets resources up before any step."}


def scenario(engine):
    assert engine.materialize("first").records == [
        ["commit"],
        ["setup", {"name": "a"}],
        ["teardown", "a", ["first"]],
        [[0, 0], {"client": 1}],
    ]
    assert ["teardown", "a", ["fails"]] in engine.materialize("fails").records
    assert engine.materialize("waits").ordered == [["async in"], ["waits"], ["async out"]]
    assert engine.materialize("leaks").success
    assert not engine.materialize("unreachable").success
    assert ["teardown", "a", []] in engine.materialize("twice").records
