"""The example of retries, and the failures that are tried again or not."""

import dagster as dg
from probe import record

EXAMPLE = "Retries, failures and backfills"
EDITS = {"delay=30": "delay=0.01", "delay=1": "delay=0.01", "    raise": "    record('download')\n    raise"}


@dg.asset(retry_policy=PATIENT)
def recovers(context: dg.AssetExecutionContext) -> int:
    if context.retry_number < 2:
        raise OSError("busy")
    return context.retry_number


@dg.asset(retry_policy=PATIENT)
def final() -> None:
    record("final")
    raise dg.Failure("No such file", metadata={"path": "a"}, allow_retries=False)


@dg.asset
def asks() -> None:
    record("asks")
    raise dg.RetryRequested(max_retries=2)


defs = dg.Definitions(assets=[download, recovers, final, asks])


def scenario(engine):
    run = engine.materialize()
    assert run.records == [["asks"]] * 3 + [["download"]] * 3 + [["final"]]
    assert run.values == {"recovers": 2}
