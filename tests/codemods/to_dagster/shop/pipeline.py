"""A hand-written rivers project. Each asset records what it saw in $SHOP_DATA."""

import json
import os
from datetime import date, datetime
from pathlib import Path

import rivers as rs
from pydantic import BaseModel
from pydantic_settings import BaseSettings


def record(name, value):
    Path(os.environ["SHOP_DATA"], f"{name}.seen").write_text(json.dumps(value, default=str))
    return value


class Files(rs.BaseIOHandler):
    shop_data: str

    def _path(self, context):
        key = f"@{context.partition.key}" if context.partition else ""
        return Path(self.shop_data, f"{context.asset_name.replace('/', '.')}{key}.json")

    def handle_output(self, context: rs.OutputContext, obj):
        self._path(context).write_text(json.dumps(obj))

    def load_input(self, context: rs.InputContext):
        return json.loads(self._path(context).read_text())


class Warehouse(rs.Resource):
    region: str
    shop_currency: str = "EUR"

    def setup(self):
        self._prices = {"tea": 3, "jam": 5}

    def price(self, item):
        return f"{self._prices[item]} {self.shop_currency} in {self.region}"


class Limits(BaseModel):
    rows: int = 2


class Period(BaseSettings):
    shop_opened: date = date(2020, 1, 1)
    label: str = "all"


files = Files()
days = rs.PartitionsDefinition.daily(datetime(2026, 1, 1))
hours = rs.PartitionsDefinition.hourly(start=datetime(2026, 1, 1), end=datetime(2026, 1, 1, 5, 30))
quarters = rs.PartitionsDefinition.time_window(datetime(2026, 1, 1), interval_seconds=6 * 3600)
grid = rs.PartitionsDefinition.multi(
    {"size": rs.PartitionsDefinition.static_(["s", "l"]), "day": days},
)
NIGHTLY = rs.AutomationCondition.on_cron("0 3 * * *")


@rs.Hook.success
def noted(context: rs.HookContext):
    record("hook", context.asset_name)


@rs.Asset(
    io_handler=files,
    tags=["layer=raw", "public"],  # shown in the catalog
    kinds="table",
    group="sales",
    hooks=[noted],
    retry=rs.RetryPolicy(max_retries=2, backoff=rs.Backoff.constant(0.01)),
)
def items(ctx: rs.AssetExecutionContext[Limits]) -> list:
    ctx.log.info("Listing")
    return record("items", ["tea", "jam", "pie"][: ctx.config.rows])


def describe(context, prices):
    context.add_output_metadata({"count": rs.MetadataValue.int(len(prices))})
    return {"asset": context.asset_name, "prices": prices}


@rs.Asset(name="sales/prices", io_handler="files", automation_condition=rs.AutomationCondition.eager())
def prices(context: rs.AssetExecutionContext, items: list, warehouse: Warehouse, note="kept"):
    seen = describe(context, [warehouse.price(item) for item in items])
    return rs.Output(record("prices", {**seen, "note": note}), data_version="1")


@rs.Asset.from_multi(
    output_defs=[
        rs.AssetDef("cheap", group="sales"),
        rs.AssetDef("dear", deps=[rs.AssetDef.dep("sales/prices")]),
    ],
    io_handler=files,
    kinds=["table"],
)
def split(items: list) -> dict:
    return {"dear": items[1:], "cheap": items[:1]}


@rs.Asset(
    deps=[rs.AssetDef.dep("sales/prices")],
    automation_condition=NIGHTLY & ~rs.AutomationCondition.in_progress(),
)
def report(context: rs.AssetExecutionContext[Period], cheap: list, dear: list) -> rs.Materialization:
    period = context.config
    record("report", [cheap, dear, period.shop_opened.year, period.label])
    return rs.Materialization(
        metadata={
            "share": rs.MetadataValue.percentage(1),
            "rows": rs.MetadataValue.json(json.dumps({"cheap": cheap})),
            "query": rs.MetadataValue.sql("SELECT 1"),
        }
    )


@rs.Asset(partitions_def="days", io_handler=files, backfill_strategy=rs.BackfillStrategy.multi_run())
def visits(context: rs.AssetExecutionContext):
    return record(f"visits {context.partition_key}", list(map(str, context.partition_time_window)))


@rs.Asset(
    partitions_def=days,
    io_handler=files,
    deps=[rs.AssetDef.input("visits", partition_mapping=rs.PartitionMapping.time_window(-1))],
)
def yesterday(visits: list):
    return record("yesterday", visits)


@rs.Asset(partitions_def=grid, io_handler=files)
def stock(context: rs.AssetExecutionContext):
    return record("stock", sorted(context.partition.key.keys.items()))


def timed(name, partitions):
    @rs.Asset(name=f"by_{name}", partitions_def=partitions, io_handler=files)
    def _timed(context: rs.AssetExecutionContext):
        return record(name, context.partition_key)

    return _timed


supplier = rs.Asset.external(name="supplier", io_handler="files", kinds="api")
sales = rs.Job("sales", [items, prices, split, report], executor=rs.Executor.in_process())


@rs.Schedule(cron_schedule="0 6 * * *", job_name="sales", timezone="Asia/Tokyo")
def morning(context: rs.ScheduleEvaluationContext):
    return rs.RunRequest(tags={"at": context.scheduled_execution_time[:13], "by": context.schedule_name})


@rs.Sensor(job_name=sales.name, minimum_interval="2m", default_status=rs.SensorStatus.Running)
def deliveries(context: rs.SensorEvaluationContext, warehouse: Warehouse):
    if context.cursor == warehouse.region:
        return rs.SkipReason("Nothing new")
    return rs.SensorResult(run_requests=[rs.RunRequest()], cursor=warehouse.region)


repo = rs.CodeRepository(
    assets=[
        items,
        prices,
        split,
        report,
        visits,
        yesterday,
        stock,
        supplier,
        timed("hour", hours),
        timed("quarter", quarters),
    ],
    jobs=[sales],
    schedules=[morning, rs.Schedule(cron_schedule="0 0 * * 7", job_name="sales")],
    sensors=[deliveries],
    resources={"warehouse": Warehouse(region="north"), "files": files},
    partition_defs={"days": days},
    default_executor=rs.Executor.in_process(),
)
