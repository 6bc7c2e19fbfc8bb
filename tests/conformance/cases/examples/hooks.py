"""The example of hooks, and the hooks of a job of ops."""

import dagster as dg
from probe import record

EXAMPLE = "Hooks"
EDITS = {"context.log.error(": "record(", "-> None: ...": "-> None:\n    raise ValueError('cracked')"}


@dg.success_hook(name="cheer")
def succeeded(context: dg.HookContext):
    record("succeeded", context.step_key)


@dg.asset(key_prefix="shop", hooks={alert, succeeded})
def sturdy() -> None: ...


@dg.op
def fine(): ...


@dg.op
def faulty():
    raise dg.DagsterInvariantViolationError("faulty")


@dg.job(hooks={alert, succeeded})
def chores():
    fine()
    faulty()


defs = dg.Definitions(assets=[fragile, sturdy], jobs=[chores])


def scenario(engine):
    assert engine.materialize("fragile", "shop/sturdy").records == [
        ["fragile failed: cracked"],
        ["succeeded", "shop__sturdy"],
    ]
    assert ["succeeded", "fine"] in engine.run_job("chores").records
