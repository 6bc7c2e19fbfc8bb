"""Loading definitions in a process of their own. The two sides of a port share their module names."""

import os
import pickle
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from rivers_dagster.engines.references import Reference
from rivers_dagster.graph import Graph, TimeWindows
from rivers_dagster.verification.overlay import Overlay


@dataclass(frozen=True, slots=True)
class Side:
    reference: Reference
    overlay: Overlay = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Snapshot:
    graph: Graph
    keys: Mapping[TimeWindows, Sequence[str]]
    """As the engine itself lists them."""
    imports_dagster: bool
    is_assembled: bool = False
    """A repository that was ported or adapted from Dagster, which keeps Dagster's meaning as it runs."""
    stand_ins: frozenset[str] = frozenset()
    """Assets of a port to rivers that stand for external ones."""
    held: frozenset[str] = frozenset()
    """Assets of a port to rivers whose conditions a stopped sensor holds back."""
    files: frozenset[str] = frozenset()
    """The real path of each module that was imported."""


@dataclass(frozen=True, slots=True)
class Failure:
    message: str


def take_snapshots(*sides: Side) -> list[Snapshot | Failure]:
    """Load all the sides at once."""
    with ExitStack() as stack:
        folders = [Path(stack.enter_context(TemporaryDirectory(prefix="rivers-dagster-"))) for _ in sides]
        processes = []
        for side, folder in zip(sides, folders, strict=True):
            processes.append(stack.enter_context(_start(side, folder)))
            stack.callback(processes[-1].kill)
        return [_result(process, folder) for process, folder in zip(processes, folders, strict=True)]


def _start(side: Side, folder: Path) -> subprocess.Popen[bytes]:
    (folder / "side").write_bytes(pickle.dumps(side))
    # rivers lists time partitions by the host's clock, and this host need not be the one that runs them.
    environment = {**os.environ, "TZ": "UTC", "DAGSTER_DISABLE_TELEMETRY": "1"}
    command = [sys.executable, "-P", "-m", f"{__package__}.loader", str(folder)]
    with (folder / "log").open("wb") as log:
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment)


def _result(process: subprocess.Popen[bytes], folder: Path) -> Snapshot | Failure:
    status = process.wait()
    if (folder / "result").exists():
        result: Snapshot | Failure = pickle.loads((folder / "result").read_bytes())
        return result
    last_words = (folder / "log").read_text(errors="replace").strip().splitlines()[-5:]
    return Failure("\n".join([f"The process that loaded it ended with status {status}.", *last_words]))
