"""Play a trace on the real rivers daemon. For code that runs under `on_virtual_clock`."""

import asyncio
import threading
import uuid
from concurrent.futures import Future
from dataclasses import replace
from itertools import count

import rivers as rs

from rivers_dagster.conditions import Condition
from rivers_dagster.graph import Graph
from tests.parity.harness import clock
from tests.parity.harness.graphs import probe_name
from tests.parity.harness.playing import Held, play
from tests.parity.harness.rivers_daemon import Daemon, key_text, stored_key
from tests.parity.harness.rivers_definitions import repository

_ENDED = ("Success", "Failure")


def play_here(definitions, steps, start, auto, busy):
    clock.set_time(start)
    player = GraphPlayer if isinstance(definitions[0], Graph) else RepositoryPlayer
    return play(player(busy), steps, definitions, auto)


class RepositoryPlayer:
    """Plays on any repository. Its bodies are its own, so runs cannot be held or made to fail."""

    graph = None
    set_time = staticmethod(clock.set_time)

    def __init__(self, busy):
        self.daemon = Daemon()
        self.busy = busy

    def load(self, build):
        self.daemon.load(build())

    def restart(self):
        self.daemon.stop()

    def tick(self, at):
        tick = self.evaluate(at)
        self.daemon.wait_for_runs()
        return tick

    def evaluate(self, at):
        if self.busy:
            self.daemon.disturb()
        return self.daemon.tick(at)

    def start(self, names, partition, tags, run_id=None):
        key = partition and self.key(names[0], partition)
        self.daemon.repo.materialize(
            list(names), key, list(tags), raise_on_error=False, run_id_override=run_id
        )

    def backfill(self, names, partitions, tags):
        keys = [self.key(names[0], partition) for partition in partitions]
        self.daemon.repo.backfill(list(names), keys, tags=list(tags))

    def observe(self, name, partition, version):
        self.daemon.repo.observe([name])

    def add_keys(self, name, keys):
        self.daemon.storage.add_dynamic_partitions(name, list(keys))

    def drop_keys(self, name, keys):
        for key in keys:
            self.daemon.storage.delete_dynamic_partition(name, key)

    def held(self):
        return []

    def key(self, name, text):
        if "|" not in text:
            return rs.PartitionKey.single(text)
        return rs.PartitionKey.multi(dict(zip(self.dimensions(name), text.split("|"), strict=True)))

    def dimensions(self, name):
        asset = self.daemon.repo.assets[name]
        outputs = [each for each in getattr(asset, "output_defs", ()) if each.name == name]
        definition = (outputs and outputs[0].partitions_def) or asset.partitions_def
        return sorted(dimension for dimension, _ in definition.dimensions)


class GraphPlayer(RepositoryPlayer):
    """Plays on a neutral graph, whose every step waits to be told how it ends."""

    def __init__(self, busy):
        super().__init__(busy)
        self.gates = {}
        self.runs = {}
        self.batches = {}
        self.counter = count()
        self.observing = None
        self.errors = []

    def load(self, graph):
        self.restart()
        self.graph = graph
        self.daemon.load(repository(graph, self.step))

    def restart(self):
        if any(self.daemon.storage.get_run(run).launched_by.kind != "manual" for run in self.runs):
            raise ValueError("rivers' daemon cannot stop while runs that it launched are held; put `d` first")
        super().restart()

    async def step(self, run_id, key):
        return self.observing or await asyncio.wrap_future(self.gate(run_id, key))

    def gate(self, run_id, key):
        return self.gates.setdefault((run_id, key), Future())

    def tick(self, at):
        tick = self.evaluate(at)
        if tick.requests:
            self.find_runs({each.partition("#")[0] for each in tick.requests})
        return replace(tick, probes=self.probes(at))

    def start(self, names, partition, tags):
        run_id = str(uuid.uuid4())
        self.in_thread(super().start, names, partition, tags, run_id)
        self.find_runs(names)
        return self.runs[run_id]

    def backfill(self, names, partitions, tags):
        self.in_thread(super().backfill, names, partitions, tags)
        self.find_runs(names)

    def observe(self, name, partition, version):
        self.observing = version or uuid.uuid4().hex
        super().observe(name, partition, version)
        self.observing = None

    def in_thread(self, function, *args):
        def call():
            try:
                function(*args)
            except Exception as error:
                self.errors.append(error)

        threading.Thread(target=call, daemon=True).start()

    def find_runs(self, expected):
        """Take note of the runs that have just started, which between them hold the `expected` assets."""
        batch = next(self.counter)
        missing = set(expected)

        def found_all():
            clock.settle()
            if self.errors:
                raise self.errors[0]
            missing.difference_update(key for held in self.new_runs(batch) for key in held.assets)
            if missing:
                self.daemon.do_chores()
            return not missing

        clock.wait_for(found_all, f"runs of {sorted(expected)}")

    def new_runs(self, batch):
        found = []
        for run in self.daemon.storage.get_runs(1000, "Started"):
            if run.run_id not in self.runs:
                batch_of_run = self.batches.setdefault(run.launched_by.backfill_id or run.run_id, batch)
                found.append(
                    Held(run.run_id, batch_of_run, tuple(run.node_names), key_text(run.partition_key))
                )
        self.runs.update((held.run, held) for held in found)
        return found

    def held(self):
        return list(self.runs.values())

    def finish(self, held, outcomes, version, ends):
        for key, succeeds in outcomes.items():
            clock.settle()
            if succeeds:
                self.gate(held.run, key).set_result(version or uuid.uuid4().hex)
            else:
                self.gate(held.run, key).set_exception(RuntimeError("The trace says that this step fails"))
        clock.settle()
        if ends:
            run = clock.wait_for(lambda: self.ended(held.run), f"the end of {held}")
            del self.runs[held.run]
            if run.launched_by.backfill_id:
                clock.settle()
                self.new_runs(held.batch)

    def ended(self, run_id):
        run = self.daemon.storage.get_run(run_id)
        return run if run.status in _ENDED else None

    def probes(self, at):
        """rivers numbers the nodes of a tree parents first, as `walk` does."""
        trees = {key: each.condition for key, each in self.graph.assets.items()}
        places = [
            (name, key, str(index))
            for key, tree in trees.items()
            if isinstance(tree, Condition)
            for index, node in enumerate(tree.walk())
            if (name := probe_name(node.label))
        ]
        states = self.daemon.evaluated(at) if places else {}
        values = {name: _probed(states[key], index) for name, key, index in places if key in states}
        return {name: keys for name, keys in values.items() if keys is not None}


def _probed(state, index):
    if "partition_state" not in state:
        return () if state["previous_results"].get(index) else None
    match state["partition_state"]["previous_selections"].get(index):
        case "All":
            return ("*",)
        case {"Keys": keys}:
            return tuple(sorted(map(stored_key, keys)))
    return None
