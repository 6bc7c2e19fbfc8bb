"""Run the shop, or its port, on the engine that it is written for, and print what its triggers ask for."""

import json
import sys
from datetime import datetime
from zoneinfo import ZoneInfo

import pipeline

CONFIG = {"items": {"config": {"rows": 1}}, "report": {"config": {"label": "recent"}}}
PARTITIONS = [
    ("visits", "2026-01-02"),
    ("yesterday", "2026-01-03"),
    ("by_hour", "2026-01-01T05:00"),
    ("by_quarter", "2026-01-02T18:00:00"),
    ("stock", {"day": "2026-01-02", "size": "l"}),
]


def on_rivers(repo):
    import rivers as rs

    assert repo.get_job("sales").execute(config={"assets": CONFIG}).success
    for name, key in PARTITIONS:
        key = rs.PartitionKey.single(key) if isinstance(key, str) else rs.PartitionKey.multi(key)
        assert repo.materialize([name], key).success
    return {
        "only cheap": sorted(repo.materialize(["cheap"]).materialized_assets),
        "morning": repo.evaluate_schedule("morning", "2026-01-04T21:00:00+00:00").run_requests[0].tags,
        "ticks": [
            (len(tick.run_requests), tick.skip_reason and tick.skip_reason.message)
            for tick in (repo.evaluate_sensor("deliveries", cursor) for cursor in (None, "north"))
        ],
    }


def on_dagster(defs):
    import dagster as dg

    instance = dg.DagsterInstance.ephemeral()

    def materialize(name, key=None):
        job = defs.resolve_implicit_global_asset_job_def()
        key = dg.MultiPartitionKey(key) if isinstance(key, dict) else key
        return job.execute_in_process(
            asset_selection=[dg.AssetKey(name)], partition_key=key, instance=instance
        )

    assert defs.resolve_job_def("sales").execute_in_process({"ops": CONFIG}, instance).success
    for name, key in PARTITIONS:
        assert materialize(name, key).success
    at = datetime(2026, 1, 5, 6, tzinfo=ZoneInfo("Asia/Tokyo"))
    ticks = []
    for cursor in (None, "north"):
        with dg.build_sensor_context(instance, cursor, resources=defs.resources, definitions=defs) as context:
            ticks.append(defs.resolve_sensor_def("deliveries").evaluate_tick(context))
    events = materialize("cheap").get_asset_materialization_events()
    assert "rivers" not in sys.modules
    return {
        "only cheap": sorted(event.asset_key.to_user_string() for event in events),
        "morning": defs.resolve_schedule_def("morning")(
            dg.build_schedule_context(scheduled_execution_time=at)
        ).tags,
        "ticks": [(len(tick.run_requests), tick.skip_message) for tick in ticks],
    }


result = on_rivers(pipeline.repo) if hasattr(pipeline, "repo") else on_dagster(pipeline.defs)
print("\n" + json.dumps(result))
