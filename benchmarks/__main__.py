"""Every benchmark that needs no outside project, one after another: `python -m benchmarks`."""

import subprocess
import sys

NAMES = (
    "startup",
    "migrate",
    "conditions",
    "automation",
    "simulation",
    "audit",
    "verify",
    "in_dagster",
    "in_rivers",
    "multi_assets",
    "daemons",
    "carry_state",
)

for name in NAMES:
    print(f"\n== {name}", flush=True)
    # The engines log thousands of lines, which would bury the figures.
    done = subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], stderr=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(done.stderr[-4000:])
