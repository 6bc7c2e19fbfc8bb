"""Loading definitions in a process of their own. The two sides of a port share their module names."""

import os
import pickle
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from rivers_dagster.engines.references import Reference
from rivers_dagster.graph import Graph, TimeWindows
from rivers_dagster.verification.execution.plan import Results, RunPlan
from rivers_dagster.verification.overlay import Overlay
from rivers_dagster.verification.rehearsal.model import Rehearsal, Subject


@dataclass(frozen=True, slots=True)
class Side:
    reference: Reference
    overlay: Overlay = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Task:
    """What the process of one side is to do."""

    side: Side
    now: datetime
    """Each schedule ticks as it last did before this. It is the same for both sides."""
    plan: RunPlan | None = None
    """With one, it executes that. Otherwise it takes a snapshot."""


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
    automation: Graph | None = None
    """Of a rivers repository, the graph to simulate. With exact conditions it has Dagster's meaning."""
    files: frozenset[str] = frozenset()
    """The real path of each module that was imported."""
    rehearsal: Rehearsal = field(default_factory=Rehearsal)


@dataclass(frozen=True, slots=True)
class Failure:
    message: str
    exited: bool = False
    """The project ended the process, so the reason is in what it printed."""


def take_snapshot(side: Side, now: datetime) -> Snapshot | Failure:
    result = _in_own_process(Task(side, now))
    assert isinstance(result, Snapshot | Failure)
    return result


def execute(side: Side, now: datetime, plan: RunPlan) -> Results:
    """If the process dies, that is the failure of everything in the plan."""
    result = _in_own_process(Task(side, now, plan))
    if isinstance(result, Failure):
        assets = (Subject("asset", key) for stage in plan.stages for key in stage.assets)
        message = result.message.partition("\n")[0]  # what it printed may hold secrets
        return Results({each: {"failure": message} for each in (*plan.triggers, *assets)})
    assert isinstance(result, Results)
    return result


def _in_own_process(task: Task) -> Snapshot | Results | Failure:
    """One side at a time: on import, a project may lock a database or rebuild a folder."""
    with TemporaryDirectory(prefix="rivers-dagster-") as name:
        folder = Path(name)
        status = _run(task, folder)
        result: Snapshot | Results | Failure
        result = Failure(f"The process that loaded it ended with status {status}.", True)
        if (folder / "result").exists():
            result = pickle.loads((folder / "result").read_bytes())
        if isinstance(result, Failure) and result.exited:
            last_words = (folder / "log").read_text(errors="replace").strip().splitlines()[-20:]
            return Failure("\n".join([result.message, *last_words]))
        return result


def _run(task: Task, folder: Path) -> int:
    (folder / "task").write_bytes(pickle.dumps(task))
    # rivers lists time partitions by the host's clock, and this host need not be the one that runs them.
    environment = {**os.environ, "TZ": "UTC", "DAGSTER_DISABLE_TELEMETRY": "1"}
    # So that a set has the same order on both sides.
    environment.setdefault("PYTHONHASHSEED", "0")
    command = [sys.executable, "-P", "-m", f"{__package__}.loader", str(folder)]
    with (folder / "log").open("wb") as log:
        return subprocess.call(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment)
