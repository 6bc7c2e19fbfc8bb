"""A project with one of everything that a port must keep."""

import time
from pathlib import Path

import dagster as dg

DAYS = dg.DailyPartitionsDefinition(start_date="2026-01-01")
SHOPS = dg.StaticPartitionsDefinition(["north", "south"])


class DbContext(dg.ConfigurableResource):
    url: str = "sqlite://"
    password: str = "crusty-sourdough"
    timeout: int = 30


class Mailer(dg.ConfigurableResource):
    sender: str


class Shelf(dg.ConfigurableIOManager):
    folder: str

    def handle_output(self, context, obj):
        Path(self.folder, "shelf.txt").write_text(obj.upper())

    def load_input(self, context):
        return Path(self.folder, "shelf.txt").read_text()


class Batch(dg.Config):
    loaves: int = 12
    flour: str = "rye"


@dg.failure_hook
def page_baker(context): ...


@dg.success_hook
def ring_bell(context): ...


@dg.asset(
    group_name="kitchen",
    tags={"tier": "gold"},
    kinds={"python"},
    owners=["team:bakers"],
    code_version="3",
    metadata={"table": "orders_v2"},
    retry_policy=dg.RetryPolicy(max_retries=3, delay=5),
    pool="oven",
    hooks={page_baker},
)
def orders(config: Batch, db: DbContext) -> dict:
    return {"lines": [{"flour": config.flour, "loaves": config.loaves}], "login": db.password}


@dg.asset(group_name="kitchen")
def prices() -> dict:
    return {"rye": 4, "read_at": time.time_ns()}


@dg.asset(group_name="kitchen", ins={"menu": dg.AssetIn("prices")})
def revenue(orders: dict, menu: dict) -> dg.Output[int]:
    total = sum(line["loaves"] * menu[line["flour"]] for line in orders["lines"])
    return dg.Output(total, metadata={"currency": "EUR"})


@dg.asset(deps=[revenue], io_manager_key="shelf", automation_condition=dg.AutomationCondition.eager())
def label() -> str:
    return "fresh"


@dg.asset(partitions_def=DAYS, backfill_policy=dg.BackfillPolicy.single_run())
def sales(context: dg.AssetExecutionContext) -> str:
    return f"sold on {context.partition_key}"


@dg.asset(partitions_def=SHOPS, required_resource_keys={"mailer"})
def stock(context) -> None: ...


@dg.asset
def wipe_sandbox() -> None: ...


@dg.asset_check(asset=revenue, blocking=True)
def is_positive(revenue: int) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(passed=revenue > 0)


@dg.op(retry_policy=dg.RetryPolicy(max_retries=4))
def sweep():
    return 1


@dg.op
def mop(swept): ...


@dg.job(tags={"crew": "night"})
def clean_up():
    mop(sweep())


bake = dg.define_asset_job(
    "bake",
    selection=[orders, prices, revenue],
    tags={"oven": "main"},
    config={"ops": {"orders": {"config": {"loaves": 40}}}},
    op_retry_policy=dg.RetryPolicy(max_retries=2),
    hooks={ring_bell},
)
bake_again = dg.define_asset_job("bake_again", selection=[orders, prices, revenue])
tally = dg.define_asset_job("tally", selection=[sales])
sandbox = dg.define_asset_job("sandbox", selection=[wipe_sandbox])

morning = dg.ScheduleDefinition(
    name="morning",
    job=bake,
    cron_schedule="0 5 * * *",
    execution_timezone="Europe/Paris",
    tags={"shift": "early"},
    run_config={"ops": {"orders": {"config": {"flour": "spelt"}}}},
    default_status=dg.DefaultScheduleStatus.RUNNING,
)
plain = dg.ScheduleDefinition(name="plain", job=sandbox, cron_schedule="15 * * * *")
closing = dg.build_schedule_from_partitioned_job(tally, name="closing", hour_of_day=22)


def is_weekday(context):
    return True


def shift_tags(context):
    return {"shift": "late"}


evening = dg.ScheduleDefinition(
    name="evening", job=bake_again, cron_schedule="0 18 * * *", should_execute=is_weekday, tags_fn=shift_tags
)


@dg.schedule(job=clean_up, cron_schedule="0 23 * * *")
def nightly(context, mailer: Mailer):
    return dg.RunRequest(tags={"from": mailer.sender})


@dg.sensor(job=bake, minimum_interval_seconds=90)
def new_orders(db: DbContext):
    return dg.SensorResult([dg.RunRequest(run_key=f"order-{db.timeout}")], cursor="41")


@dg.asset_sensor(asset_key=dg.AssetKey("prices"), job=bake_again)
def repriced(context, asset_event):
    return dg.RunRequest()


@dg.run_failure_sensor(monitored_jobs=[tally])
def alert(context): ...


defs = dg.Definitions(
    assets=[orders, prices, revenue, label, sales, stock, wipe_sandbox],
    asset_checks=[is_positive],
    jobs=[bake, bake_again, tally, sandbox, clean_up],
    schedules=[morning, plain, closing, evening, nightly],
    sensors=[new_orders, repriced, alert],
    resources={
        "db": DbContext(timeout=45),
        "mailer": Mailer(sender="shop@example.com"),
        "shelf": Shelf(folder=str(Path(__file__).parent)),
    },
)
