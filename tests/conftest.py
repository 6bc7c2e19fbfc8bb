import os

from hypothesis import HealthCheck, settings

os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
os.environ["DAGSTER_DG_TELEMETRY_ENABLED"] = "false"
os.environ["DO_NOT_TRACK"] = "1"

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")
