"""Sling's own binary, from CSV files to JSON lines: keys, deps, a subset and a failing stream."""

import json
import os
import socket
from pathlib import Path

import dagster as dg
from dagster_sling import DagsterSlingTranslator, SlingConnectionResource, SlingResource, sling_assets

NEEDS = ("dagster_sling", "SLING_BINARY")
ENV = {"SLING_DISABLE_TELEMETRY": "true", "SLING_HOME_DIR": "sling_home", "FOLDER_URL": "file://."}
FILES = {"orders.csv": "id,total\n1,3\n2,4\n", "customers.csv": "id,name\n1,Ada\n"}

HERE = Path(__file__).parent
# Sling looks for a newer release, and has no switch for that. This port refuses it.
CLOSED = socket.socket()
CLOSED.bind(("127.0.0.1", 0))
os.environ["HTTPS_PROXY"] = f"http://127.0.0.1:{CLOSED.getsockname()[1]}"


def stream(name, **meta):
    config = {
        "object": f"file://{HERE}/out/{name}.jsonl",
        "meta": {"dagster": {"asset_key": f"raw.{name}", **meta}},
    }
    return {f"file://{HERE}/{name}.csv": config}


REPLICATION = {
    "source": "FOLDER",
    "target": "FOLDER",
    "defaults": {"mode": "full-refresh", "meta": {"dagster": {"group": "landing"}}},
    "streams": stream("orders", deps="exported")
    | stream("customers")
    | stream("missing")
    | {"off": {"disabled": True}},
}


class Translator(DagsterSlingTranslator):
    def _default_deps_fn(self, stream_definition):
        has_own = "deps" in stream_definition["config"]["meta"]["dagster"]
        return super()._default_deps_fn(stream_definition) if has_own else []


@dg.asset
def exported() -> None: ...


@sling_assets(replication_config=REPLICATION, dagster_sling_translator=Translator())
def landed(context, sling: SlingResource):
    yield from sling.replicate(context=context)
    for line in sling.stream_raw_logs():
        context.log.info(line)


@dg.asset(deps=[["raw", "orders"]])
def copied() -> dict:
    files = sorted((HERE / "out").glob("*.jsonl"))
    return {file.stem: list(map(json.loads, file.read_text().splitlines())) for file in files}


defs = dg.Definitions(
    assets=[exported, landed, copied],
    jobs=[
        dg.define_asset_job("orders", dg.AssetSelection.assets(exported).downstream()),
        dg.define_asset_job("landing", dg.AssetSelection.groups("landing")),
    ],
    resources={
        "sling": SlingResource(
            connections=[
                SlingConnectionResource(name="FOLDER", type="file", connection_string=dg.EnvVar("FOLDER_URL"))
            ]
        )
    },
    executor=dg.in_process_executor,
)


def scenario(engine):
    run = engine.run_job("orders")
    assert run.materialized == ["copied", "exported", "raw/orders"]
    [(name, rows)] = run.values["copied"].items()
    assert (name, [row["total"] for row in rows]) == ("orders", [3, 4])

    run = engine.run_job("landing")
    assert (run.success, run.materialized) == (False, [])
