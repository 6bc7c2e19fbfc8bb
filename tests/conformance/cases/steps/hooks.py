"""Hooks with resources and config, on assets, on a job of assets, on a job of ops and on one op."""

import dagster as dg
from probe import record


class Pager(dg.ConfigurableResource):
    team: str


class Size(dg.Config):
    rows: int = 3


@dg.success_hook(required_resource_keys={"pager"})
def cheer(context: dg.HookContext):
    record("cheer", context.step_key, context.resources.pager.team, context.job_name)


@dg.failure_hook
def alert(context: dg.HookContext):
    record("alert", context.step_key, type(context.op_exception).__name__, context.op_exception.args)


@dg.success_hook
def audit(context: dg.HookContext):
    record("audit", context.op_config, dict(context.op_output_values))


@dg.asset(hooks={audit})
def orders(config: Size) -> int:
    return config.rows


@dg.asset(retry_policy=dg.RetryPolicy(max_retries=2))
def broken(orders: int):
    record("attempt")
    raise KeyError("k", orders)


@dg.asset
def below(broken): ...


@dg.asset_check(asset=orders)
def positive(orders):
    return dg.AssetCheckResult(passed=orders > 0)


@dg.op
def flaky(context):
    record("flaky", context.retry_number)
    raise ValueError("no")


@dg.op
def steady(): ...


@alert
@dg.job
def chores():
    flaky.with_retry_policy(dg.RetryPolicy(max_retries=1))()
    steady.with_hooks({cheer}).alias("first")()
    steady()


nightly = dg.define_asset_job("nightly", hooks={cheer, alert})
defs = dg.Definitions(
    assets=[orders, broken, below],
    asset_checks=[positive],
    jobs=[nightly, chores],
    resources={"pager": Pager(team="data")},
)


def scenario(engine):
    records = engine.run_job("nightly").records
    assert records.count(["attempt"]) == 3 and ["cheer", "orders_positive", "data", "nightly"] in records
    assert [each for each in records if each[0] == "alert"] == [["alert", "broken", "KeyError", ["k", 3]]]
    assert engine.materialize("orders").records == [["audit", {"rows": 3}, {"result": 3}]]
    assert ["cheer", "first", "data", "chores"] in engine.run_job("chores").records
