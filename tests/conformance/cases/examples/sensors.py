"""The example of sensors, switched on."""

import dagster as dg

EXAMPLE = "Sensors"
EDITS = {"=600": "=600, default_status=dg.DefaultSensorStatus.RUNNING"}
defs = dg.Definitions(assets=[parsed], sensors=[new_files], executor=dg.in_process_executor)


def scenario(engine):
    engine.start()
    assert engine.settle().materialized == ["parsed[a.csv]"]
