import os
import sysconfig

from hypothesis import HealthCheck, settings

from tests.libraries import use_packaged_sling

os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
os.environ["DO_NOT_TRACK"] = "1"
os.environ["RUNTIME__DLTHUB_TELEMETRY"] = "false"
os.environ["SLING_DISABLE_TELEMETRY"] = "true"
use_packaged_sling()
# dagster-dbt looks for `dbt` there, and the environment need not be activated.
os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")
