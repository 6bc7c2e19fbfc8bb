"""Results go to stdout, progress to stderr."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import NoReturn

from rivers_dagster.findings import Report
from rivers_dagster.findings.formats import Format, printable, render


def say(message: str) -> None:
    """Print progress or an error."""
    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr)


@contextmanager
def stdout_to_stderr() -> Iterator[None]:
    """Keep what user code and the engines print, natively too, out of the results."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)


def finish(report: Report, output: Format) -> NoReturn:
    """Print the findings, and exit with 1 if any is an error."""
    sys.stdout.write(render(report, output))
    sys.exit(int(report.has_errors))
