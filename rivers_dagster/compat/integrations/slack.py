"""Slack clients and the failure sensor, with dagster-slack's arguments and messages."""

from collections.abc import Callable, Iterable
from typing import Any

import rivers as rs
from pydantic import SecretStr
from rivers.integrations import slack as rivers_slack
from slack_sdk import WebClient

from rivers_dagster.compat.definitions.bundle import seconds
from rivers_dagster.compat.integrations.base import Integration, as_function, secret
from rivers_dagster.host.runs.jobs import ANY_JOB
from rivers_dagster.host.triggers.event_sensors import run_status_tick
from rivers_dagster.host.triggers.ticks import TickContext

Block = dict[str, Any]


class SlackResource(Integration):
    token: str = secret(...)

    def get_client(self) -> WebClient:
        return rivers_slack.SlackResource(token=SecretStr(self.token)).get_client()


slack_resource = as_function(SlackResource, lambda resource, _: resource.get_client())


def make_slack_on_run_failure_sensor(
    channel: str,
    slack_token: str,
    text_fn: Callable[[TickContext], str] = lambda context: f"Error: ```{context.failure_event.message}```",
    blocks_fn: Callable[[TickContext], list[Block]] | None = None,
    name: str | None = None,
    *,
    minimum_interval_seconds: int | None = None,
    monitored_jobs: Iterable[Any] | None = None,
    monitor_all_code_locations: bool = False,
    default_status: rs.SensorStatus = rs.SensorStatus.Stopped,
    webserver_base_url: str | None = None,
) -> rs.Sensor:
    """rivers' own sensor would also post for each inner run of a job, and has another message and context."""

    def post(context: TickContext) -> None:
        run, text = context.dagster_run, text_fn(context)
        title = f'*Job "{run.job_name}" failed. `{run.run_id.partition("-")[0]}`*'
        sections: list[Block] = [
            {"type": "section", "text": {"type": "mrkdwn", "text": one}} for one in (title, text)
        ]
        blocks = list(blocks_fn(context)) if blocks_fn else sections
        if webserver_base_url:
            label, url = {"type": "plain_text", "text": "View run"}, f"{webserver_base_url}/runs/{run.run_id}"
            blocks.append({"type": "actions", "elements": [{"type": "button", "text": label, "url": url}]})
        SlackResource(token=slack_token).get_client().chat_postMessage(
            channel=channel, blocks=blocks, text=text
        )

    return rs.Sensor(
        run_status_tick("FAILURE", monitored_jobs, monitor_all_code_locations)(post),
        name=name or "slack_on_run_failure",
        job_name=ANY_JOB,
        minimum_interval=seconds(minimum_interval_seconds),
        default_status=default_status,
    )
