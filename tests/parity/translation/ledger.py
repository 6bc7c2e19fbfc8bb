"""What happened between the ticks of a trace: the evidence from which a named situation is detected."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import count

from tests.parity.harness import playing
from tests.parity.harness.trace import EVERY, START, parse


@dataclass(frozen=True)
class Update:
    asset: str
    partition: str | None
    version: str | None
    run: tuple[str, ...]
    """The assets of the run that made it."""
    tagged: bool


@dataclass
class Gap:
    """One tick, and all that happened since the tick before it."""

    after: datetime | None = None
    at: datetime | None = None
    updates: list = field(default_factory=list)
    held: list = field(default_factory=list)
    """The runs that are going on at the tick."""
    requested: set = field(default_factory=set)
    """By the tick before."""
    requests: set = field(default_factory=set)
    """Each (asset, partition) that this tick requests."""
    failures: set = field(default_factory=set)
    """Each (asset, partition) that failed."""
    overlapped: set = field(default_factory=set)
    backfilled: set = field(default_factory=set)
    changed: bool = False
    restarted: bool = False
    edited: set = field(default_factory=set)
    new_code: set = field(default_factory=set)
    new_keys: bool = False
    keys: tuple = ()
    """The dynamic partitions at the tick."""

    @property
    def failed(self):
        return {key for key, _ in self.failures}


class Ledger(list):
    def until(self, tick):
        return Ledger(self[: tick + 1])


def record(graph, trace, played, *, reloads=(), busy=False, auto=False, start=START, every=EVERY):
    """Go through the trace again with the requests that the source engine made."""
    keeper = _Keeper(iter(played), busy)
    playing.play(keeper, parse(trace, start, every), [graph, *reloads], auto)
    return keeper.ledger


class _Keeper:
    """A player that only takes notes."""

    def __init__(self, ticks, busy):
        self.ticks, self.busy = ticks, busy
        self.graph, self.runs, self.batches = None, [], count()
        self.ledger, self.gap, self.keys = Ledger(), Gap(), ()

    def load(self, graph):
        for key, asset in self.graph.assets.items() if self.graph else ():
            self.restart()
            if asset.condition != graph.assets[key].condition:
                self.gap.edited.add(key)
            if asset.code_version != graph.assets[key].code_version:
                self.gap.new_code.add(key)
        self.graph = graph

    def set_time(self, at):
        pass

    def restart(self):
        self.gap.restarted = True

    def tick(self, at):
        held = [replace(run, done=set(run.done), failed=set(run.failed)) for run in self.runs]
        changed = self.gap.changed or self.busy
        self.ledger.append(replace(self.gap, at=at, held=held, changed=changed, keys=self.keys))
        self.gap, tick = Gap(after=at), next(self.ticks)
        groups = {}
        for request in sorted(tick.requests):
            key, _, partition = request.partition("#")
            self.ledger[-1].requests.add((key, partition or None))
            self.gap.requested.add(key)
            if any(key in keys for keys in groups.values()):
                self.gap.backfilled.add(key)
            groups.setdefault(partition or None, []).append(key)
        for partition, keys in groups.items():
            self.start(keys, partition, ())
        self.gap.changed = False  # The daemon already knows of the runs that it starts.
        return tick

    def start(self, names, partition, tags):
        for run in self.runs:
            if run.partition == partition:
                self.gap.overlapped |= set(names) & set(run.assets)
        self.runs.append(playing.Held(bool(tags), next(self.batches), tuple(names), partition))
        self.gap.changed = True
        return self.runs[-1]

    def backfill(self, names, partitions, tags):
        self.gap.backfilled.update(names)
        for partition in partitions:
            self.start(names, partition, tags)

    def held(self):
        return self.runs

    def finish(self, held, outcomes, version, ends):
        self.gap.changed = True
        made = [key for key, succeeds in outcomes.items() if succeeds]
        self.gap.updates += [Update(key, held.partition, version, held.assets, held.run) for key in made]
        self.gap.failures |= {(key, held.partition) for key in outcomes.keys() - made}
        if ends:
            self.runs = [run for run in self.runs if run is not held]

    def observe(self, name, partition, version):
        self.gap.changed = True
        self.gap.updates.append(Update(name, partition, version, (), False))

    def add_keys(self, name, keys):
        self.gap.changed = self.gap.new_keys = True
        self.keys = tuple(dict.fromkeys((*self.keys, *keys)))

    def drop_keys(self, name, keys):
        self.gap.changed = self.gap.new_keys = True
        self.keys = tuple(key for key in self.keys if key not in keys)
