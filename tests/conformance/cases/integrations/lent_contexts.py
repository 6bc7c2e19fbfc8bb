"""Ported steps that give their context to Dagster's Pipes client for Lambda and its OpenAI resource."""

import base64
import subprocess
import sys
from io import BytesIO
from types import SimpleNamespace

import dagster as dg
from dagster_aws.pipes import PipesLambdaClient
from dagster_openai import OpenAIResource
from openai.resources.chat import Completions
from probe import record

NEEDS = ("dagster_aws", "dagster_openai")
BRIDGED = ("OpenAIResource", "PipesLambdaClient")
FILES = {
    "handler.txt": """
import json, sys
from dagster_pipes import PipesMappingParamsLoader, open_dagster_pipes

event = json.loads(sys.argv[1])
with open_dagster_pipes(params_loader=PipesMappingParamsLoader(event)) as pipes:
    facts = [pipes.job_name, pipes.retry_number]
    if pipes.is_asset_step:
        facts += [pipes.code_version_by_asset_key]
    if pipes.is_partition_step:
        facts += [pipes.partition_key, pipes.partition_time_window]
    pipes.report_custom_message(facts)
    if event.get("fail_first") and pipes.retry_number == 0:
        raise ValueError("not yet")
    if event.get("report"):
        pipes.report_asset_materialization({"m_rows": 3}, "v7", event["report"])
        pipes.report_asset_check("has_rows", event["passes"], asset_key=event["report"])
"""
}
DAYS = dg.DailyPartitionsDefinition("2026-01-01", end_date="2026-01-03")


class Lambda:
    """Runs the handler here, and answers as boto3 does."""

    def invoke(self, Payload, **_):
        done = subprocess.run([sys.executable, "handler.txt", Payload], capture_output=True)
        failure = {"FunctionError": "Unhandled", "Payload": BytesIO(b"{}")} if done.returncode else {}
        return {"LogResult": base64.b64encode(done.stderr), **failure}


def complete(self, **_):
    usage = SimpleNamespace(total_tokens=5, prompt_tokens=2, completion_tokens=3)
    return SimpleNamespace(model="small", usage=usage)


Completions.create = complete


def invoke(context, client: PipesLambdaClient, event):
    done = client.run(context=context, function_name="convert", event=event)
    record(*done.get_custom_messages())
    return done.get_materialize_result()


@dg.asset(
    key_prefix="shop",
    partitions_def=DAYS,
    code_version="2",
    retry_policy=dg.RetryPolicy(max_retries=1),
    check_specs=[dg.AssetCheckSpec("has_rows", asset=["shop", "orders"])],
)
def orders(context: dg.AssetExecutionContext, functions: PipesLambdaClient):
    return invoke(context, functions, {"report": "shop/orders", "passes": True, "fail_first": True})


@dg.multi_asset(
    specs=[dg.AssetSpec("left"), dg.AssetSpec("right")],
    check_specs=[dg.AssetCheckSpec("has_rows", asset="left")],
    required_resource_keys={"functions"},
)
def pair(context):
    event = {"report": "left", "passes": False}
    yield from context.resources.functions.run(context=context, function_name="f", event=event).get_results()


@dg.op
def ping(context, functions: PipesLambdaClient):
    record(*functions.run(context=context, function_name="ping", event={}).get_custom_messages())


@dg.job
def pings():
    ping()


@dg.asset
def summary(context: dg.AssetExecutionContext, openai: OpenAIResource) -> None:
    for _ in range(2):
        with openai.get_client(context) as client:
            client.chat.completions.create(model="small", messages=[])


@dg.asset(deps=[summary])
def usage(context: dg.AssetExecutionContext) -> None:
    stored = context.instance.get_latest_materialization_event(dg.AssetKey("summary")).asset_materialization
    record({name: one.value for name, one in stored.metadata.items()})


defs = dg.Definitions(
    assets=[orders, pair, summary, usage],
    jobs=[pings],
    resources={"functions": PipesLambdaClient(Lambda()), "openai": OpenAIResource(api_key="none")},
)


def scenario(engine):
    run = engine.materialize("shop/orders", partition="2026-01-02")
    window = {"start": "2026-01-02T00:00:00+00:00", "end": "2026-01-03T00:00:00+00:00"}
    assert [facts[1:] for [facts] in run.records] == [[1, {"shop/orders": "2"}, "2026-01-02", window]]
    assert (list(run.metadata.values()), run.checks) == ([{"m_rows": 3}], {"shop/orders:has_rows": True})
    run = engine.materialize("left", "right")
    assert (run.materialized, run.checks) == (["left", "right"], {"left:has_rows": False})
    assert engine.run_job("pings").records == [[["pings", 0]]]
    [[tokens]] = engine.materialize("summary", "usage").records
    assert tokens["openai.small.calls"] > 1
