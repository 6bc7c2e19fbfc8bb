"""The message that Slack's failure sensor posts. The SDK's call is recorded, and not sent."""

import os  # noqa: F401

import dagster as dg
from probe import record
from slack_sdk import WebClient

NEEDS = ("dagster_slack",)
EXAMPLE = "Slack's failure sensor"
EDITS = {"    default_status=": "    minimum_interval_seconds=1,\n    default_status="}
ENV = {"SLACK_TOKEN": "xoxb-1"}


def post(client, channel, blocks, text):
    title, body = (block["text"]["text"] for block in blocks)
    record(client.token, channel, title.partition("`")[0], body, text)


WebClient.chat_postMessage = post


@dg.asset
def broken() -> None:
    raise ValueError("no rows")


defs = dg.Definitions(
    assets=[broken],
    jobs=[dg.define_asset_job("nightly", [broken])],
    sensors=[alerts],  # noqa: F821
    executor=dg.in_process_executor,
)


def scenario(engine):
    engine.start()
    engine.settle()
    message = "nightly needs a look"
    assert engine.run_job("nightly").records == [
        ["xoxb-1", "#data", '*Job "nightly" failed. ', message, message]
    ]
