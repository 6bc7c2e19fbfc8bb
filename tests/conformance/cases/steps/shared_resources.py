"""Only under the in-process executor do a run's steps share resources, which end before the run does."""

import dagster as dg
from probe import record
from pydantic import PrivateAttr


class Ledger(dg.ConfigurableResource):
    _rows: list[str] = PrivateAttr(default_factory=list)

    def setup_for_execution(self, context: dg.InitResourceContext) -> None:
        record("open")

    def teardown_after_execution(self, context: dg.InitResourceContext) -> None:
        record("commit", sorted(self._rows))

    def add(self, row: str) -> None:
        self._rows.append(row)


@dg.resource(required_resource_keys={"ledger"})
def auditor(context):
    yield context.resources.ledger
    record("audited")


class Memory(dg.IOManager):
    def __init__(self):
        self.values = {}

    def handle_output(self, context, obj):
        self.values[context.asset_key.to_user_string()] = obj

    def load_input(self, context):
        return self.values[context.asset_key.to_user_string()]


@dg.io_manager
def memory():
    return Memory()


@dg.asset(io_manager_key="memory")
def first(ledger: Ledger) -> int:
    ledger.add("first")
    return 3


@dg.asset_check(asset=first)
def positive(ledger: Ledger, first: int) -> dg.AssetCheckResult:
    ledger.add("check")
    return dg.AssetCheckResult(passed=first > 0)


@dg.asset(required_resource_keys={"auditor"})
def second(context: dg.AssetExecutionContext, first: int) -> None:
    context.resources.auditor.add(f"second {first}")


@dg.asset(deps=[first], retry_policy=dg.RetryPolicy(max_retries=1))
def broken(context: dg.AssetExecutionContext, ledger: Ledger) -> None:
    ledger.add(f"broken {context.retry_number}")
    raise ValueError("no")


@dg.asset(deps=[broken])
def never(ledger: Ledger) -> None:
    ledger.add("never")


@dg.asset
def left(ledger: Ledger) -> None:
    ledger.add("left")


@dg.asset(deps=[left])
def right(ledger: Ledger) -> None:
    ledger.add("right")


@dg.asset(retry_policy=dg.RetryPolicy(max_retries=1))
def flaky(context: dg.AssetExecutionContext, ledger: Ledger) -> None:
    ledger.add(f"flaky {context.retry_number}")
    assert context.retry_number


@dg.asset_check(asset=flaky)
def settled(ledger: Ledger) -> dg.AssetCheckResult:
    ledger.add("settled")
    return dg.AssetCheckResult(passed=True)


together = dg.define_asset_job("together", [first, second], executor_def=dg.in_process_executor)
apart = dg.define_asset_job(
    "apart", [left, right, flaky], executor_def=dg.multiprocess_executor.configured({"max_concurrent": 1})
)
by_request = dg.define_asset_job("by_request", [left, right])


@dg.sensor(
    jobs=[together, apart, by_request],
    minimum_interval_seconds=1,
    default_status=dg.DefaultSensorStatus.RUNNING,
)
def requests():
    yield dg.RunRequest("1", job_name="together")
    yield dg.RunRequest("2", job_name="apart")
    yield dg.RunRequest("3", {"execution": {"config": {"in_process": {}}}}, job_name="by_request")


defs = dg.Definitions(
    assets=[first, second, broken, never, left, right, flaky],
    asset_checks=[positive, settled],
    jobs=[together, apart, by_request],
    sensors=[requests],
    resources={"ledger": Ledger(), "auditor": auditor, "memory": memory},
)


def scenario(engine):
    run = engine.materialize("first", "second", "broken", "never")
    rows = ["broken 0", "broken 1", "check", "first", "second 3"]
    assert (run.ordered, run.failed) == ([["open"], ["audited"], ["commit", rows]], ["broken"])

    engine.start()
    runs = engine.settle(until=lambda records: sum(each[0] == "commit" for each in records) >= 7)
    commits = [each[1] for each in runs.records if each[0] == "commit"]
    assert sorted(each for each in commits if len(each) > 1) == [
        ["check", "first", "second 3"],
        ["left", "right"],
    ]
    assert sorted(each[0] for each in commits if len(each) == 1) == [
        "flaky 0",
        "flaky 1",
        "left",
        "right",
        "settled",
    ]
