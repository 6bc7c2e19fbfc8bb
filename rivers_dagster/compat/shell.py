"""Running a shell command from an asset."""

import logging
import subprocess
import tempfile
from collections.abc import Mapping
from typing import Literal


def run_shell(
    shell_command: str,
    output_logging: Literal["STREAM", "BUFFER", "NONE"],
    log: logging.Logger,
    cwd: str | None = None,
    env: Mapping[str, str] | None = None,
) -> tuple[str, int]:
    """Returns the command's output, with its errors merged in, and its exit status.

    Without a `cwd` it runs in the temporary folder, as dagster-shell's commands did.
    """
    lines = []
    with subprocess.Popen(
        ["bash", "-c", shell_command],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd=cwd or tempfile.gettempdir(),
        env=env,
        encoding="utf-8",
    ) as process:
        for line in process.stdout or ():
            lines.append(line)
            if output_logging == "STREAM":
                log.info(line.rstrip())
    if output_logging == "BUFFER":
        log.info("".join(lines))
    return "" if output_logging == "NONE" else "".join(lines), process.returncode
