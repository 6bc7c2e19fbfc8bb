"""Watch a port of the OmicIDX example under `rivers dev`: python run_under_daemon.py PORTED_FOLDER

The example's nightly schedule and its PubMed sensor are off by default. So this runs a scratch copy in which
both are on, and the schedule ticks every minute.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EDITS = {
    'cron_schedule="0 2 * * *"': 'cron_schedule="* * * * *", default_status=rs.ScheduleStatus.Running',
    '["pubmed_raw"]': '["pubmed_raw"], default_status=rs.SensorStatus.Running',
}
EXPECTED = {
    "raw/pubmed/*": "The sensor pubmed_sensor launched pubmed_raw.",
    "raw/bioproject.json": "The schedule daily_extract launched bioproject_raw.",
    "clean/bioproject.json": "Its update reached bioproject_parquet, through eager().",
    "postgres.sqlite": "From there it cascaded into the database.",
}
PATIENCE = 240


def free_port() -> str:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


def watch(data: Path, daemon: subprocess.Popen[bytes]) -> list[str]:
    """Print each event as its file appears. Returns those that did not."""
    waiting, deadline = dict(EXPECTED), time.monotonic() + PATIENCE
    while waiting and daemon.poll() is None and time.monotonic() < deadline:
        for pattern in [pattern for pattern in waiting if any(data.glob(pattern))]:
            print(f"  {waiting.pop(pattern)}", flush=True)
        time.sleep(0.5)
    return list(waiting.values())


def main(port: Path, scratch: Path) -> str | None:
    project, data, log = scratch / "project", scratch / "data", scratch / "rivers.log"
    shutil.copytree(port, project, symlinks=True)
    triggers = project / "src" / "omicidx_example" / "triggers.py"
    for old, new in EDITS.items():
        triggers.write_text(triggers.read_text().replace(old, new))
    command = [sys.executable, "-m", "rivers", "dev", "--host", "127.0.0.1"]
    command += ["--port", free_port(), "--grpc-port", free_port()]
    print("Under `rivers dev`, which takes up to two minutes:", flush=True)
    with log.open("w") as output:
        environment = {**os.environ, "OMICIDX_DATA": str(data)}
        with subprocess.Popen(command, cwd=project, env=environment, stdout=output, stderr=output) as daemon:
            try:
                missed = watch(data, daemon)
            finally:
                daemon.send_signal(signal.SIGINT)
    return f"{log.read_text()}\nThis did not happen: {' '.join(missed)}" if missed else None


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(Path(sys.argv[1]), Path(folder)))
