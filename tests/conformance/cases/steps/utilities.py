"""Keys, loggers and the small tools that projects take from Dagster."""

from pathlib import Path

import dagster as dg
from dagster import _check as check
from dagster._utils.backoff import backoff, exponential_delay_generator
from dagster._utils.cached_method import cached_method
from probe import record

FILES = {"a.yaml": "ops: {load: {config: {rows: 1, name: a}}}", "b.yaml": "ops: {load: {config: {rows: 2}}}"}
KEY = dg.AssetKey(["shop", "raw-orders.v2"])


class Prices(dg.ConfigurableResource):
    @cached_method
    def of(self, item):
        record("looked up", item)
        return len(item)


@dg.asset(config_schema={"rows": int, "name": str})
def load(context, prices: Prices) -> None:
    record(context.op_config, prices.of("tea"), prices.of(item="tea"))


@dg.asset
def tools(context: dg.AssetExecutionContext) -> None:
    dg.get_dagster_logger("tools").info("Starting")
    attempts = []

    def flaky(limit):
        attempts.append(1)
        if len(attempts) < limit:
            raise OSError
        return len(attempts)

    record(
        backoff(flaky, (OSError,), kwargs={"limit": 3}, delay_generator=exponential_delay_generator(0.001))
    )
    record(check.not_none(1), check.inst(2, int), check.str_param("a", "name"), check.invariant(True))
    record(Path(dg.file_relative_path(__file__, "a.yaml")).is_file(), bool(str(dg.__version__)))
    record(
        KEY.path,
        KEY.to_user_string(),
        KEY.to_string(),
        KEY.to_python_identifier(),
        KEY.has_prefix(["shop"]),
        KEY.with_prefix("eu").path,
    )
    record(
        f"{KEY}",
        str(context.asset_key),
        dg.AssetKey.from_user_string("a/b").path,
        dg.AssetKey(["shop", "raw-orders.v2"]) == KEY,
    )
    record([key.path for key in sorted([dg.AssetKey(["a", "b"]), dg.AssetKey("a-b"), dg.AssetKey(["a"])])])
    try:
        record(context.run.run_id == context.run_id)
    except dg.DagsterInvalidPropertyError:
        record("outside a run")


@dg.asset
def checked() -> None:
    check.invariant(False, "no")


job = dg.define_asset_job("from_files", [load], config=dg.config_from_files(["a.yaml", "b.yaml"]))
defs = dg.Definitions(assets=[load, tools, checked], jobs=[job], resources={"prices": Prices()})


def scenario(engine):
    assert engine.run_job("from_files").records == [["looked up", "tea"], [{"rows": 2, "name": "a"}, 3, 3]]
    assert engine.materialize("tools", "checked").failed == ["checked"]
