"""A sensor's run key launches once, with its config and tags, also across a restart."""

import dagster as dg
from probe import record


class File(dg.Config):
    name: str


@dg.asset
def ingest(context: dg.AssetExecutionContext, config: File) -> None:
    tags = context.run.tags
    record(config.name, tags["source"], tags["dagster/run_key"], tags["dagster/sensor_name"])


job = dg.define_asset_job("ingest_job", [ingest])


@dg.sensor(job=job, minimum_interval_seconds=1, default_status=dg.DefaultSensorStatus.RUNNING)
def inbox():
    for name in ("a", "b"):
        yield dg.RunRequest(name, dg.RunConfig(ops={"ingest": File(name=name)}), tags={"source": "ftp"})


defs = dg.Definitions(assets=[ingest], jobs=[job], sensors=[inbox])


def scenario(engine):
    engine.start()
    assert engine.settle().records == [["a", "ftp", "a", "inbox"], ["b", "ftp", "b", "inbox"]]
    engine.kill()
    engine.start()
    assert engine.settle().runs == 0
