"""Schedules and sensors in the forms that rivers' constructors do not take."""

import smtplib
import ssl
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import Any, Literal

import rivers as rs

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.runs.job_references import NamedJob, referenced_job
from rivers_dagster.host.runs.jobs import ANY_JOB
from rivers_dagster.host.triggers.event_sensors import run_status_tick
from rivers_dagster.host.triggers.requests import SensorResult
from rivers_dagster.host.triggers.schedules import one_for_each_cron, partitioned_schedule, rivers_cron
from rivers_dagster.host.triggers.ticks import Tick, TickContext


class _TickOfCrons(Tick):
    crons: Sequence[str]


def multi_cron_schedule(
    tick: Tick | None = None, /, *, cron_schedule: str | Sequence[str], **options: Any
) -> Any:
    """`rs.Schedule` for a list of Dagster's cron expressions. The repository gets a schedule for each."""
    if tick is None:
        return partial(multi_cron_schedule, cron_schedule=cron_schedule, **options)
    marked = _TickOfCrons(tick.function, evaluate=tick.evaluate)
    marked.crons = [cron_schedule] if isinstance(cron_schedule, str) else list(cron_schedule)
    return rs.Schedule(marked, cron_schedule=rivers_cron(marked.crons[0]), **options)


def with_every_cron(schedules: Sequence[object]) -> Iterator[object]:
    taken = {getattr(each, "name", None) or "" for each in schedules}
    for schedule in schedules:
        if isinstance(schedule, rs.Schedule) and isinstance(tick := schedule.evaluation_fn, _TickOfCrons):
            yield from one_for_each_cron(schedule, tick.evaluate, tick.crons, taken)
        else:
            yield schedule


def only_if(should_execute: Callable[[TickContext], bool]) -> Callable[[Tick], Tick]:
    """The `should_execute` of a schedule. Goes above `@tick`."""

    def decorate(tick: Tick) -> Tick:
        def evaluate(context: TickContext) -> SensorResult:
            if should_execute(context):
                return tick.evaluate(context)
            return SensorResult(skip_reason=f"should_execute function for {context.name} returned false.")

        return Tick(tick.function, evaluate=evaluate)

    return decorate


def job_of(trigger: rs.Schedule | rs.Sensor | partitioned_schedule) -> NamedJob:
    """The job that a schedule or sensor was given through `job_name(job)`."""
    job = trigger.job if isinstance(trigger, partitioned_schedule) else referenced_job(trigger.job_name or "")
    if job is None:
        raise RiversDagsterError(f"{trigger.name} has no single job.")
    return job


def _default_body(context: TickContext) -> str:
    run = context.dagster_run
    lines = f"Job {run.job_name} failed!", f"Run ID: {run.run_id}", "Mode: default"
    return "<br>".join([*lines, f"Error: {context.failure_event.message}"])


def email_on_run_failure(
    email_from: str,
    email_password: str,
    email_to: Sequence[str],
    email_body_fn: Callable[[TickContext], str] = _default_body,
    email_subject_fn: Callable[[TickContext], str] | None = None,
    smtp_host: str = "smtp.gmail.com",
    smtp_type: Literal["SSL", "STARTTLS"] = "SSL",
    smtp_port: int | None = None,
    smtp_user: str | None = None,
    name: str | None = None,
    webserver_base_url: str | None = None,
    monitored_jobs: Iterable[object] | None = None,
    monitor_all_code_locations: bool = False,
    default_status: rs.SensorStatus = rs.SensorStatus.Stopped,
) -> rs.Sensor:
    """Dagster's `make_email_on_run_failure_sensor`. The default subject is kept, as mail filters know it."""

    def send(context: TickContext) -> None:
        run, body = context.dagster_run, email_body_fn(context)
        if webserver_base_url:
            body += f'<p><a href="{webserver_base_url}/runs/{run.run_id}">View the run</a></p>'
        subject = email_subject_fn(context) if email_subject_fn else f"Dagster Run Failed: {run.job_name}"
        headers = f"From: {email_from}\nTo: {','.join(email_to)}\nMIME-Version: 1.0\nContent-type: text/html"
        # Mail programs fold away an ending that is the same as the last message's.
        ending = f'<span style="opacity: 0"> {datetime.now()} </span>'
        with _connect(smtp_type, smtp_host, smtp_port) as server:
            if smtp_type == "STARTTLS":
                server.starttls(context=ssl.create_default_context())
            server.login(smtp_user or email_from, email_password)
            server.sendmail(email_from, email_to, f"{headers}\nSubject: {subject}\n\n{body}\n\n{ending}\n")

    tick = run_status_tick("FAILURE", monitored_jobs, monitor_all_code_locations)(send)
    return rs.Sensor(
        tick, name=name or "email_on_run_failure", job_name=ANY_JOB, default_status=default_status
    )


def _connect(smtp_type: str, host: str, port: int | None) -> smtplib.SMTP:
    if smtp_type == "SSL":
        return smtplib.SMTP_SSL(host, port or 465, context=ssl.create_default_context())
    if smtp_type == "STARTTLS":
        return smtplib.SMTP(host, port or 587)
    raise RiversDagsterError(f'smtp_type is "SSL" or "STARTTLS", and not {smtp_type!r}.')
