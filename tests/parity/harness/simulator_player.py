"""Play a trace on the simulator's model of an engine."""

from collections import defaultdict
from itertools import count

from rivers_dagster.engine import Engine
from rivers_dagster.partitions.catalog import Catalog
from rivers_dagster.partitions.spaces import positions
from rivers_dagster.simulation.support import simulable
from rivers_dagster.simulation.world import new_daemon
from tests.parity.harness.graphs import probe_name
from tests.parity.harness.playing import Held, Tick, request


class SimulatorPlayer:
    def __init__(self, engine, steps, start, busy):
        dynamic = defaultdict(dict)
        for step in steps:
            if step.verb == "add":
                dynamic[step.names[0]] |= dict.fromkeys(step.partitions)
        keys = {name: list(each) for name, each in dynamic.items()}
        self.daemon = new_daemon(engine, Catalog(engine, start.timestamp(), steps[-1].at.timestamp(), keys))
        self.busy = busy
        self.runs = []
        self.backfills = {}
        """Each run of a backfill, with all its partitions and the runs that are still to start."""
        self.batches = count()

    def load(self, graph):
        self.graph = graph
        loadable, unsimulated = simulable(graph, self.daemon.catalog)
        assert not unsimulated, unsimulated
        trees = {key: each.condition for key, each in graph.assets.items() if each.condition}
        self.probed = [
            key for key, tree in trees.items() if any(probe_name(each.label) for each in tree.walk())
        ]
        self.daemon.load(loadable, self.probed)

    def restart(self):
        self.daemon.restart()

    def set_time(self, at):
        self.now = at.timestamp()

    def tick(self, at):
        """As in a simulation, a tick is passed over if the daemon says that it can do nothing."""
        daemon = self.daemon
        if self.busy:
            daemon.changed = True
        if daemon.due > self.now and not self.probed:
            return Tick(at)
        requests = daemon.tick(self.now)
        batch = next(self.batches)
        for parts, is_backfill in daemon.launches(requests):
            self.launch_each(parts, (), batch, is_backfill, requested=not is_backfill)
        wanted = [
            (each.key, key) for each, bits in requests.items() for key in each.space.keys(bits) or [None]
        ]
        noted = [daemon.notes[key] for key in self.probed if daemon.evaluated(daemon.records[key])]
        probes = dict(found for each in noted for found in _probes(each))
        return Tick(at, frozenset(request(*each) for each in wanted), probes=probes)

    def start(self, names, partition, tags):
        return self.launch(self.parts(names, [partition]), tags, next(self.batches))

    def backfill(self, names, partitions, tags):
        self.launch_each(self.parts(names, partitions), tags, next(self.batches), is_backfill=True)

    def observe(self, name, partition, version):
        self.finish(self.start([name], partition, ()), {name: True}, version, ends=True)

    def parts(self, names, partitions):
        records = [self.daemon.records[name] for name in names]
        return {each: each.space.bits(partitions) if each.space.partitioned else 1 for each in records}

    def launch_each(self, parts, tags, batch, is_backfill, requested=False):
        """Traces finish one partition at a time, so each gets a run of its own."""
        columns = [[(each, 1 << position) for position in positions(bits)] for each, bits in parts.items()]
        runs = sorted(map(dict, zip(*columns, strict=True)), key=_partition, reverse=True)
        backfill = (parts, runs, tags)
        if is_backfill:
            self.daemon.set_backfill(parts, active=True)
        while runs:
            held = self.launch(runs.pop(), tags, batch, requested)
            if is_backfill:
                self.backfills[held.run] = backfill
                if self.daemon.engine is Engine.RIVERS:
                    break

    def launch(self, parts, tags, batch, requested=False):
        flight = self.daemon.start(parts, tags, requested=requested)
        self.runs.append(Held(flight, batch, tuple(each.key for each in parts), _partition(parts) or None))
        return self.runs[-1]

    def held(self):
        return self.runs

    def finish(self, held, outcomes, version, ends):
        landed = [self.daemon.records[key] for key, succeeds in outcomes.items() if succeeds]
        self.daemon.land(held.run, landed, self.now, version)
        if not ends:
            return
        self.daemon.end(held.run, self.now)
        self.runs.remove(held)
        if backfill := self.backfills.pop(held.run, None):
            parts, waiting, tags = backfill
            if waiting:
                self.backfills[self.launch(waiting.pop(), tags, held.batch).run] = backfill
            elif all(other is not backfill for other in self.backfills.values()):
                self.daemon.set_backfill(parts, active=False)

    def add_keys(self, name, keys):
        self.daemon.catalog.set_keys(name, keys, exist=True)

    def drop_keys(self, name, keys):
        self.daemon.catalog.set_keys(name, keys, exist=False)


def _partition(parts):
    return max("".join(each.space.keys(bits)) for each, bits in parts.items())


def _probes(noted):
    if name := probe_name(noted.condition.label):
        (value,) = noted.children
        if value.bits:
            yield name, tuple(sorted(noted.asset.space.keys(value.bits)))
    else:
        for child in noted.children:
            yield from _probes(child)
