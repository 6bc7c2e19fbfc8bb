"""Airbyte connections, against a server on loopback that answers as its API does."""

import dagster as dg
from airbyte_server import URL
from dagster_airbyte import (
    AirbyteWorkspace,
    DagsterAirbyteTranslator,
    airbyte_assets,
    build_airbyte_assets_definitions,
)
from dagster_airbyte.translator import AirbyteJob, AirbyteJobStatusType
from probe import record

NEEDS = ("dagster_airbyte",)
ENV = {"AIRBYTE_SECRET": "hunter2", "NO_PROXY": "127.0.0.1"}
FILES = {
    "airbyte_server.py": """
        import json
        from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
        from threading import Thread

        from probe import record

        STREAMS = {"shop": ["orders", "customers", "unselected"], "broken": ["visits"]}


        def answer(method, path, body):
            match method, path.partition("?")[0].split("/")[2:]:
                case "POST", ["applications", "token"] if body["client_secret"] == "hunter2":
                    return {"access_token": "token", "expires_in": 600}
                case "GET", ["connections"] if "offset=1" in path:
                    return {"data": [{"connectionId": "broken"}]}
                case "GET", ["connections"]:
                    return {"data": [{"connectionId": "shop"}], "next": f"{URL}/public/connections?offset=1"}
                case "POST", ["connections", "get"]:
                    name = body["connectionId"]
                    streams = [
                        {"stream": {"name": one}, "config": {"selected": one != "unselected"}}
                        for one in STREAMS[name]
                    ]
                    facts = {"connectionId": name, "name": f"{name} feed", "destinationId": "lake"}
                    return {**facts, "prefix": "raw_", "syncCatalog": {"streams": streams}}
                case "GET", ["destinations", name]:
                    place = {"database": "lake", "schema": "landing"}
                    return {"destinationId": name, "destinationType": "postgres", "configuration": place}
                case "POST", ["jobs"]:
                    record("sync", body["connectionId"])
                    number = list(STREAMS).index(body["connectionId"])
                    return {"jobId": number, "status": "running", "jobType": "sync"}
                case "GET", ["jobs"]:
                    job = {"jobId": 7, "status": "failed", "jobType": "sync"}
                    job["startTime"] = "2026-01-02T03:04:05Z"
                    return {"data": [job] * ("connectionId=shop" in path)}
                case "GET" | "DELETE", ["jobs", number]:
                    status = ["succeeded", "failed"][int(number)]
                    return {"jobId": int(number), "status": status, "jobType": "sync"}
            return {}


        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
                is_allowed = "token" in self.path or self.headers["Authorization"] == "Bearer token"
                self.send_response(200 if is_allowed else 401)
                self.end_headers()
                self.wfile.write(json.dumps(answer(self.command, self.path, body)).encode())

            do_POST = do_DELETE = do_GET


        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        Thread(target=server.serve_forever, daemon=True).start()
        URL = f"http://127.0.0.1:{server.server_port}"
    """
}

workspace = AirbyteWorkspace(
    rest_api_base_url=f"{URL}/public",
    configuration_api_base_url=f"{URL}/config",
    workspace_id="ours",
    client_id="etl",
    client_secret=dg.EnvVar("AIRBYTE_SECRET"),
    poll_interval=0.01,
)


class Translator(DagsterAirbyteTranslator):
    def get_asset_spec(self, props):
        spec = super().get_asset_spec(props)
        return spec.replace_attributes(key=spec.key.with_prefix("airbyte"))


@airbyte_assets(connection_id="shop", workspace=workspace, dagster_airbyte_translator=Translator())
def shop(context: dg.AssetExecutionContext, airbyte: AirbyteWorkspace):
    yield from airbyte.sync_and_poll(context=context)


@dg.asset
def by_hand(airbyte: AirbyteWorkspace) -> None:
    client = airbyte.get_client()
    job = AirbyteJob.from_job_details(client.start_sync_job("shop"))
    record(job.status == AirbyteJobStatusType.RUNNING, client.get_job_details(job.id), client.cancel_job(1))
    record([[one.id, one.start_time.isoformat()] for one in client.get_jobs_for_connection("shop")])
    record(client.get_connections())


others = build_airbyte_assets_definitions(
    workspace=workspace, connection_selector_fn=lambda connection: connection.name != "shop feed"
)

defs = dg.Definitions(
    assets=[shop, by_hand, *others], resources={"airbyte": workspace}, executor=dg.in_process_executor
)


def scenario(engine):
    run = engine.materialize("airbyte/raw_customers", "airbyte/raw_orders")
    assert (run.records, run.materialized) == (
        [["sync", "shop"]],
        ["airbyte/raw_customers", "airbyte/raw_orders"],
    )
    run = engine.materialize("raw_visits")
    assert (run.records, run.failed) == ([["sync", "broken"]], ["raw_visits"])
    assert [[[7, "2026-01-02T03:04:05+00:00"]]] in engine.materialize("by_hand").records
