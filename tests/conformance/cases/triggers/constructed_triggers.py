"""Sensors made by a call, schedules with several crons, the failure email, and loaded definitions."""

import smtplib

import dagster as dg
import shop
from probe import record

NOW = "2026-01-05T00:00"
FILES = {
    "shop/__init__.py": "",
    "shop/assets.py": """
        import dagster as dg
        from probe import record

        @dg.asset
        def report(context):
            tags = context.run.tags
            record("report", tags.get("dagster/schedule_name") or tags["dagster/sensor_name"])

        @dg.asset
        def broken():
            raise ValueError("no connection")
    """,
}
ON = dg.DefaultSensorStatus.RUNNING
RUNNING = dg.DefaultScheduleStatus.RUNNING


class MailServer:
    def __init__(self, host, port):
        self.address = f"{host}:{port}"

    def __enter__(self):
        return self

    def __exit__(self, *error):
        pass

    def starttls(self, context):
        self.address += " over TLS"

    def login(self, user, password):
        self.user = f"{user}:{password}"

    def sendmail(self, sender, receivers, message):
        record("mail", self.address, self.user, sender, receivers, message.splitlines()[:7])


smtplib.SMTP = MailServer
jobs = {name: dg.define_asset_job(f"{name}_job", name, metadata={"a": 1}) for name in ("report", "broken")}


def daily(name, jobs_by_name):
    return dg.ScheduleDefinition(job=jobs_by_name[name], cron_schedule="0 2 * * *", default_status=RUNNING)


failing = daily("broken", jobs)
twice = dg.ScheduleDefinition(
    name="twice", job=jobs["report"], cron_schedule=["0 9 * * *", "0 2 * * *"], default_status=RUNNING
)


@dg.schedule(["0 2 * * *", "0 2 * * MON"], job=jobs["report"], default_status=RUNNING, owners=["team:sales"])
def overlapping():
    return dg.RunRequest()


@dg.schedule("0 2 * * *", job=jobs["report"], default_status=RUNNING, should_execute=lambda context: False)
def declined():
    return dg.RunRequest()


def poll(context):
    return dg.RunRequest(run_key=context.sensor_name)


polling = dg.SensorDefinition(evaluation_fn=poll, job=jobs["report"], default_status=ON)
choosing = dg.SensorDefinition(
    "choosing",
    evaluation_fn=lambda _: [dg.RunRequest("once", job_name="report_job")],
    jobs=list(jobs.values()),
    default_status=ON,
)


@dg.run_failure_sensor(monitor_all_code_locations=True, minimum_interval_seconds=1, default_status=ON)
def alert(context):
    record("alert", context.dagster_run.job_name)


mail = dg.make_email_on_run_failure_sensor(
    "from@shop.test",
    "secret",
    ["to@shop.test"],
    lambda context: f"See {context.dagster_run.job_name}",
    smtp_host="127.0.0.1",
    smtp_type="STARTTLS",
    monitored_jobs=[failing.job],
    default_status=ON,
)
defs = dg.Definitions.merge(
    dg.Definitions(
        schedules=[failing, twice, overlapping, declined], sensors=[polling, choosing, alert, mail]
    ),
    dg.load_definitions_from_package_module(shop, executor=dg.in_process_executor),
)


def scenario(engine):
    engine.start()
    outcome = engine.settle(until=lambda records: len(records) == 2)
    assert outcome.records == [["report", "choosing"], ["report", "poll"]]
    outcome = engine.tick("2026-01-05T02:00", "overlapping", "broken_job_schedule", "declined")
    later = engine.tick("2026-01-05T02:05")
    records = [*outcome.records, *later.records]
    assert sorted(one[1] for one in records if one[0] == "report") == ["overlapping", "twice"]
    assert ["alert", "broken_job"] in records
    assert [one[5][4] for one in records if one[0] == "mail"] == ["Subject: Dagster Run Failed: broken_job"]
