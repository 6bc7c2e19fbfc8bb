"""A failure sensor is told of each failed run once, with Dagster's job, tags, steps and message."""

from pathlib import Path

import dagster as dg
from probe import record

RUNNING = dg.DefaultSensorStatus.RUNNING


@dg.asset
def aardvark() -> None:
    record("a stranger ran")


@dg.asset(key_prefix="shop")
def pay() -> None:
    raise ValueError("card declined")


@dg.asset
def balance() -> int:
    return -1


@dg.asset_check(asset=balance, blocking=True)
def is_positive(balance: int) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(passed=balance > 0)


@dg.asset
def statement(balance: int) -> None: ...


@dg.asset(partitions_def=dg.DailyPartitionsDefinition("2026-01-01"))
def daily() -> None: ...


@dg.asset(deps=[daily])
def summary() -> None:
    raise KeyError("total")


@dg.asset(group_name="animals")
def zebra() -> None:
    raise ValueError("bolted")


@dg.op(out=dg.DynamicOut())
def split():
    yield from (dg.DynamicOutput(0, str(number)) for number in range(2))


@dg.op
def invert(number: int) -> float:
    return 1 / number


@dg.op
def notify() -> None:
    raise dg.Failure("no answer")


@dg.job
def of_ops():
    split().map(invert)


@dg.graph_asset
def graphed():
    return notify()


graphs = dg.define_asset_job("graphs", [graphed])
payments = dg.define_asset_job("payments", [pay], tags={"oncall": "billing"})
checked = dg.define_asset_job("checked", [balance, statement])
mixed = dg.define_asset_job("mixed", [daily, summary])


@dg.sensor(
    jobs=[payments, checked, mixed, of_ops, graphs], minimum_interval_seconds=1, default_status=RUNNING
)
def kick(context: dg.SensorEvaluationContext):
    if Path("go").exists() and not context.is_first_tick_since_sensor_start:
        yield dg.RunRequest("1", job_name="payments", tags={"tenant": "acme"})
        yield dg.RunRequest("2", job_name="checked")
        yield dg.RunRequest("3", job_name="mixed", partition_key="2026-01-02")
        yield dg.RunRequest("5", job_name="of_ops")
        yield dg.RunRequest("6", job_name="graphs")


@dg.sensor(
    asset_selection=dg.AssetSelection.groups("animals"), minimum_interval_seconds=1, default_status=RUNNING
)
def herd():
    return dg.RunRequest("4") if Path("go").exists() else None


@dg.run_failure_sensor(minimum_interval_seconds=1, default_status=RUNNING)
def alert(context: dg.RunFailureSensorContext):
    run, steps = (
        context.dagster_run,
        context.get_step_failure_events(),
    )
    errors = [each.event_specific_data.error for each in steps]
    record(
        run.job_name,
        [run.tags.get("oncall"), run.tags.get("tenant"), context.partition_key],
        context.failure_event.message,
        [(each.step_key, each.message) for each in steps],
        [(each.cls_name, each.cause.message) for each in errors if each.cause],
    )


@dg.run_failure_sensor(monitored_jobs=[payments], minimum_interval_seconds=1, default_status=RUNNING)
def pager_is_down(context: dg.RunFailureSensorContext):
    raise ConnectionError("no pager")


defs = dg.Definitions(
    assets=[aardvark, pay, balance, statement, daily, summary, zebra, graphed],
    asset_checks=[is_positive],
    jobs=[payments, checked, mixed, of_ops, graphs],
    sensors=[kick, herd, alert, pager_is_down],
    executor=dg.in_process_executor,
)


def scenario(engine):
    from pathlib import Path

    engine.start()
    engine.settle()  # the failure sensors have begun to watch
    Path("go").touch()
    done = engine.settle(until=lambda records: len(records) >= 6)
    assert [(job, steps[0][0]) for job, _, _, steps, _ in done.records] == [
        ("__ASSET_JOB", "zebra"),
        ("checked", "balance_is_positive"),
        ("graphs", "graphed.notify"),
        ("mixed", "summary"),
        ("of_ops", "invert[0]"),
        ("payments", "shop__pay"),
    ]
    assert (done.failed_runs, done.failed_ticks) == (6, ["pager_is_down"])
