"""Play a random history on rivers, and log it. For code that runs under `on_virtual_clock`.

Ticks go through the host's own path: the trigger's stored state, its outbox and its launcher. Every step of
every run waits at its start until the history lets it go.
"""

import logging
import random
import time
import uuid
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import timedelta
from queue import Empty, SimpleQueue

from rivers.testing import memory_storage

from rivers_dagster.graph import AssetKind, DynamicKeys, check_key
from rivers_dagster.host.automation import state
from rivers_dagster.host.partitions.definitions import key_texts, partition_keys, rivers_key
from rivers_dagster.host.steps.model import Output
from rivers_dagster.host.steps.records import CheckRecord, CheckStatus, StepFailure
from rivers_dagster.host.steps.selection import chosen_checks, skipped_assets
from rivers_dagster.host.triggers.live import LiveTrigger
from rivers_dagster.host.triggers.outbox import Outbox
from rivers_dagster.host.workers.definitions import SharedDefinitions
from tests.parity.harness import clock, generators
from tests.parity.harness.trace import moment
from tests.parity.live import log, project
from tests.parity.live.cases import TICKS

_ENDED = ("Success", "Failure")


def play(case):
    return _Player(case).play()


@dataclass
class _Run:
    id: str
    arrivals: SimpleQueue = field(default_factory=SimpleQueue)
    """A step puts the queue here on which it waits for its outcome."""
    outputs: int = 0


class _Body:
    definitions = SharedDefinitions(object())

    def __init__(self, player):
        self.player = player

    def execute(self, call, host):
        player, outcome = self.player, SimpleQueue()
        run = player.run(call.run_id)
        run.arrivals.put(outcome)
        rng = outcome.get()
        if rng.random() < player.failure_rate:
            raise RuntimeError("The history says that this step fails")
        for key in call.keys:
            version = "same" if rng.random() < 0.25 else uuid.uuid4().hex
            player.note(log.Produced, run.id, key, tuple(map(str, call.partitions)), version)
            run.outputs += len(call.partitions) or 1
            yield Output(key, {}, version, player.graph.assets[key].kind is AssetKind.MATERIALIZABLE)
        chosen = chosen_checks(host.run(run.id).tags)
        for key in (*call.keys, *call.checked):
            for check in player.graph.assets[key].checks:
                if chosen is None or check_key(key, check.name) in chosen:
                    yield from self.check(run, key, check, rng.random())

    def check(self, run, asset, check, roll):
        blocked = (asset,) if check.blocking else ()
        if roll < 0.06:
            yield CheckRecord(asset, check.name, CheckStatus.EXECUTION_FAILED, blocking=check.blocking)
        else:
            self.player.note(log.Checked, run.id, check_key(asset, check.name), roll > 0.3)
            status = CheckStatus.SUCCEEDED if roll > 0.3 else CheckStatus.FAILED
            yield CheckRecord(asset, check.name, status, blocking=check.blocking)
        if roll < 0.06 or (roll <= 0.3 and check.blocking):
            yield StepFailure(check.name, (asset,), "", "The check did not pass", blocked=blocked)


class _Player:
    def __init__(self, case):
        self.case, self.rng = case, random.Random(f"history {case.seed}")
        self.start = moment(generators.START)
        clock.set_time(self.start)
        self.storage = memory_storage()
        self.log, self.runs, self.held, self.repositories = [], {}, [], []
        self.version, self.failure_rate = 0, 0

    def note(self, kind, *fields):
        self.log.append(kind(time.time(), *fields))

    def run(self, run_id):
        return self.runs.setdefault(run_id, _Run(run_id))

    def play(self):
        rng = self.rng
        self.load()
        self.is_dynamic = any(isinstance(each.partitions, DynamicKeys) for each in self.graph.assets.values())
        for key in generators.KEYS[:2] if self.is_dynamic else ():
            self.change_keys(key)
        order = self.graph.order
        built = order if rng.random() < 0.4 else order[:2] if rng.random() < 0.7 else ()
        alike = defaultdict(list)
        for asset in map(self.graph.assets.get, built):
            alike[asset.partitions, asset.kind, bool(asset.deps)].append(asset.key)
        for keys in alike.values():
            for partition in self.partitions(keys[0]) or [None]:
                self.finish(self.launch(keys, partition))
        self.failure_rate = 0.12
        for number in range(1, TICKS + 1):
            before = self.start + timedelta(seconds=generators.EVERY * number)
            for at in sorted(
                rng.randrange(20, 65) for _ in range(rng.choice([0, 1, 2, 2, 3]) * (number > 1))
            ):
                self.set_time(before + timedelta(seconds=at))
                self.event()
            if rng.random() < 0.2:
                self.version = int(self.version or rng.random() < 0.5)
                self.load()
            self.set_time(before + timedelta(seconds=generators.EVERY))
            self.tick()
        return self.log

    def set_time(self, at):
        if at.timestamp() > time.time():
            clock.set_time(at)

    def load(self):
        """A new process would build a new repository. The runs that are held go on in the old one."""
        self.graph = self.case.graphs[self.version]
        self.repository, self.host = project.repository(self.graph, _Body(self), self.case.emit_backfills)
        self.repositories.append(self.repository)
        self.repository.resolve(storage=self.storage)
        self.outbox = Outbox(self.host, time.time())
        self.host.launcher = self.outbox.launcher
        self.trigger = LiveTrigger(self.host.triggers["sensor", project.SENSOR], self.outbox)
        self.note(log.Loaded, self.version)

    def tick(self):
        self.trigger._tick(logging.getLogger("parity"))
        at = state.unpack(self.outbox.store("sensor", project.SENSOR).load().state)["last_tick"]
        runs = [run for run in self.storage.get_runs(1000) if run.start_time > at * 1e9][::-1]
        self.log.append(log.Ticked(at, [(self.request(run), run.run_id) for run in runs]))
        self.held += (self.run(run.run_id) for run in runs)

    def request(self, record):
        tags, assets = (
            self.host.run(record.run_id).tags,
            [self.graph.assets[key] for key in record.node_names],
        )
        checks = chosen_checks(tags)
        if checks is None:
            checks = [check_key(asset.key, check.name) for asset in assets for check in asset.checks]
        keys = key_texts(assets[0].partitions, [record.partition_key]) if record.partition_key else ()
        return log.Request(
            tuple(sorted(set(record.node_names) - skipped_assets(tags))),
            tuple(sorted(checks)),
            tuple(sorted(map(str, keys))),
            "dagster/backfill" in tags,
        )

    def event(self):
        rng, assets, roll = self.rng, self.graph.assets, self.rng.random()
        if roll < 0.4:
            chosen = self.held if roll < 0.28 else rng.sample(self.held, min(len(self.held), 2))
            for run in list(chosen):
                (self.finish if roll < 0.35 else self.step)(run)
        elif roll < 0.48 and self.is_dynamic:
            self.change_keys(generators.KEYS[2])
        else:
            key = rng.choice(
                [rng.choice([key for key in assets if key[0] != "n"]), "a", rng.choice([*assets])]
            )
            alike = [
                child
                for child in self.graph.children[key]
                if assets[child].partitions == assets[key].partitions
                and assets[key].kind is AssetKind.MATERIALIZABLE
            ]
            keys = [key, rng.choice(alike)] if alike and rng.random() < 0.25 else [key]
            partitions = self.partitions(key) or [None]
            run = self.launch(keys, rng.choice([*partitions, partitions[-1]]), rng.choice([{}, {"k": "v"}]))
            if rng.random() < 0.75:
                self.finish(run)

    def partitions(self, key):
        partitions = self.graph.assets[key].partitions
        return partitions and partition_keys(partitions, None, self.host.get_dynamic_partitions)

    def change_keys(self, key):
        """A key is deleted only while no run is held, as rivers would fail that run.

        Nor under a policy, where every later tick of Dagster's would raise.
        """
        added = not self.host.has_dynamic_partition("keys", key)
        if added or not (self.held or self.case.has_policies):
            self.host.change_dynamic_partitions(added, "keys", [key])
            self.note(log.KeysChanged, "keys", key, added)

    def launch(self, keys, partition, tags=None):
        assets, run = self.graph.assets, self.run(str(uuid.uuid4()))
        keys = sorted(
            {*keys, *(each for key in keys if not assets[key].can_subset for each in assets[key].siblings)}
        )
        key = partition and rivers_key(assets[keys[0]].partitions, partition)
        options = {"tags": list((tags or {}).items()), "raise_on_error": False, "run_id_override": run.id}
        action = ["observe"] * (assets[keys[0]].kind is AssetKind.OBSERVABLE)
        start = self.repository.run_action if action else self.repository.materialize
        running = ThreadPoolExecutor(1).submit(start, *action, keys, key, **options)
        clock.wait_for(lambda: running.done() or not run.arrivals.empty(), "the run's first step")
        assert not running.done(), running.result().failed_assets
        self.note(log.Launched, run.id, self.request(self.storage.get_run(run.id)), tags or {})
        self.held.append(run)
        return run

    def finish(self, run):
        while run in self.held:
            self.advance(run)

    def step(self, run):
        """One step of the run ends, and its events reach the storage. A range's step may be several calls."""
        if len(self.request(self.storage.get_run(run.id)).partitions) > 1:
            return self.finish(run)
        self.advance(run)

        def is_stored():
            events = self.storage.get_events_for_run(run.id)
            return (
                sum(each.event_type in ("Materialization", "Observation") for each in events) >= run.outputs
            )

        return clock.wait_for(is_stored, "a step's events")

    def advance(self, run):
        def has_arrived():
            assert self.storage.get_run(run.id).status not in _ENDED, self.storage.get_run_logs(run.id)[
                0
            ].traceback
            return not run.arrivals.empty()

        if run.arrivals.empty():
            clock.wait_for(has_arrived, "the run's first step")
        run.arrivals.get().put(random.Random(self.rng.random()))

        def has_moved():
            try:
                run.arrivals.put(run.arrivals.get(timeout=0.004))
            except Empty:
                if self.storage.get_run(run.id).status not in _ENDED:
                    return False
                self.held.remove(run)
                events = self.storage.get_events_for_run(run.id)
                self.note(log.Ended, run.id, any(each.event_type == "StepFailure" for each in events))
            return True

        clock.wait_for(has_moved, "the next step")
