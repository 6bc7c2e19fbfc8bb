"""What a scenario can do, the same on each route, and the outcome that the routes must agree on."""

import json
import os
import pickle
import socket
import subprocess
import time
import traceback
from dataclasses import dataclass, field
from pathlib import Path

from tests.conformance.harness import clock, forks
from tests.conformance.harness.probe import plain

PATIENCE = 180
"""Seconds to wait for anything. Only a fault, never load, should use them up."""
QUICK = 5
"""`settle` waits for more ticks of the sensors whose interval is at most this many seconds."""
COMPARED = (
    "records",
    "materialized",
    "values",
    "metadata",
    "checks",
    "failed",
    "failed_runs",
    "failed_ticks",
)


@dataclass
class Outcome:
    """All that happened since the last outcome. An asset is `a/b`, and a partition of it `a/b[key]`."""

    action: str
    ordered: list = field(default_factory=list)
    """What the project passed to `record`, oldest first."""
    materialized: list[str] = field(default_factory=list)
    values: dict = field(default_factory=dict)
    """What the default IO manager now holds of those assets."""
    metadata: dict = field(default_factory=dict)
    """By asset, the entries whose names start with `m_`."""
    checks: dict[str, bool] = field(default_factory=dict)
    """Whether each `asset:check` passed."""
    failed: list[str] = field(default_factory=list)
    """The assets whose own step failed before it produced them."""
    runs: int = 0
    failed_runs: int = 0
    """A launch that was refused counts too."""
    failed_ticks: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    @property
    def records(self):
        return sorted(self.ordered, key=lambda each: json.dumps(each, sort_keys=True))

    @property
    def success(self):
        return not self.failed_runs

    def add_materialization(self, key, partition, metadata):
        name = key if partition is None else f"{key}[{partition}]"
        self.materialized.append(name)
        if shown := {entry: plain(value) for entry, value in metadata.items() if entry.startswith("m_")}:
            self.metadata[name] = shown
        stored = Path("storage", key, *(partition or "").lstrip("/").split("|"))
        if stored.is_file():
            self.values[name] = plain(pickle.loads(stored.read_bytes()))

    def as_data(self):
        return {name: getattr(self, name) for name in ("action", *COMPARED, "errors")}


class Engine:
    """The `engine` of a scenario. It lives in a process of its own, in the project's folder."""

    def __init__(self, case, route):
        self.case, self.route = case, route
        self.outcomes = []
        self.log = Path.cwd().with_name("log")
        self.commands = case.settings.commands or bool(os.environ.get("CONFORMANCE_COMMANDS"))
        self.killed_cpu = 0
        self._daemon = None
        self._records_seen = 0
        self._ticks_seen = set()

    def loads(self):
        """Whether the engine accepts the project."""
        return self._launch("loads", self._load).success

    def materialize(self, *assets, partition=None, config=None, tags=None):
        """One run of these assets, or of all, as from the command line. `config` is Dagster's run config."""
        action = f"materialize {' '.join(assets)} {partition or ''}"
        return self._launch(action, self._run, None, assets, partition, config, tags)

    def run_job(self, name, partition=None, config=None, tags=None):
        return self._launch(f"run_job {name} {partition or ''}", self._run, name, (), partition, config, tags)

    def backfill(self, *assets, partitions):
        return self._launch(f"backfill {' '.join(assets)} {partitions}", self._backfill, assets, partitions)

    def add_partitions(self, name, keys):
        raise NotImplementedError

    def report(self, asset, partition=None):
        """Record that an external asset was updated. The next outcome has the event."""
        raise NotImplementedError

    def start(self):
        """Start the daemon."""
        assert self._daemon is None, "The daemon is running."
        self._load()
        self._daemon = self._start_daemon()
        self.wait_for(self._is_up, "the daemon to start")

    def kill(self):
        """`kill -9` the daemon and the processes that it started."""
        if self._daemon:
            self.killed_cpu += forks.kill_tree(self._daemon.pid)
            self._daemon = None

    def set_time(self, at):
        """Move the clock forward to an ISO time. A running daemon may be late to notice; see `tick`."""
        clock.move(clock.seconds(at))

    def tick(self, at, *schedules):
        """Start the daemon, anew, just before that time, and settle once these schedules have ticked."""
        self.kill()
        before = {name: len(self._ticks(name)) for name in schedules}
        clock.move(clock.seconds(at) - 2, slowness=200)
        self.start()
        clock.move(time.time())
        self.wait_for(lambda: time.time() > clock.seconds(at) + 1, "the schedule's time")
        self.wait_for(lambda: all(len(self._ticks(name)) > before[name] for name in before), "the schedules")
        return self.settle()

    def settle(self, until=None):
        """Wait until no run is under way, and the quick sensors have ticked twice more and launched nothing.

        `until` is first awaited: it is given the records since the last outcome.
        """
        if until:
            self.wait_for(lambda: until(self._records()), "what the scenario expects")
        while True:
            self.wait_for(lambda: not self._is_busy(), "the runs to end")
            runs = self._run_ids()
            for name, count in self._ticks_wanted().items():
                self.wait_for(lambda n=name, c=count: len(self._ticks(n)) >= c, f"{name} to tick")
            if not self._is_busy() and self._run_ids() == runs:
                return self._close(Outcome("settle"))

    def _ticks_wanted(self):
        """The first further tick may have begun already. A slow sensor need only have ticked once."""
        sensors = self._sensors().items()
        return {name: len(self._ticks(name)) + 2 if seconds <= QUICK else 1 for name, seconds in sensors}

    def wait_for(self, condition, what="the scenario's condition"):
        deadline, pause = time.monotonic() + PATIENCE, 0.05
        while not (value := condition()):
            assert self._daemon is None or _is_alive(self._daemon), f"The daemon died.\n{self._last_words()}"
            assert time.monotonic() < deadline, f"Waited {PATIENCE} s for {what}. Records: {self._records()}"
            time.sleep(pause)
            pause = min(pause * 1.5, 0.5)
        return value

    def _last_words(self):
        try:
            return isinstance(self._daemon, forks.Fork) and self._daemon.result()
        except ChildProcessError as error:
            return f"{error}\n{self.log.read_text(errors='replace')[-1500:]}"

    def _launch(self, action, function, *args):
        outcome = Outcome(action.strip())
        try:
            function(*args)
        except AssertionError:
            raise
        except Exception as error:
            traceback.print_exc()
            outcome.errors.append(f"{type(error).__name__}: {error}")
        if self._daemon:
            # What the daemon makes of the launch is a matter of timing, until it has settled.
            assert not outcome.errors, outcome.errors[0]
            return self.settle()
        return self._close(outcome)

    def _records(self):
        import probe

        return probe.recorded()[self._records_seen :]

    def _close(self, outcome):
        refused = bool(outcome.errors)
        outcome.ordered = self._records()
        self._records_seen += len(outcome.ordered)
        self._read_runs(outcome)
        outcome.failed_runs = outcome.failed_runs or int(refused)
        for name in self._triggers():
            errors = {tick: error for tick, error in self._ticks(name) if error}
            if new := errors.keys() - self._ticks_seen:
                outcome.failed_ticks.append(name)
                outcome.errors.append(errors[min(new)])
                self._ticks_seen |= new
        outcome.materialized.sort()
        outcome.failed = sorted(set(outcome.failed))
        outcome.failed_ticks.sort()
        self.outcomes.append(outcome)
        return outcome

    def _command(self, *command):
        with self.log.open("a") as log:
            return subprocess.Popen(command, stdout=log, stderr=log, stdin=subprocess.DEVNULL)


def _is_alive(process):
    return process.is_alive() if isinstance(process, forks.Fork) else process.poll() is None


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])
