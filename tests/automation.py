"""What an assembled repository does with its conditions."""

import logging
import time

from rivers_dagster.engines.rivers.assembled import host_of
from rivers_dagster.engines.rivers.repository import describe
from rivers_dagster.host.partitions.definitions import key_texts
from rivers_dagster.host.triggers.live import LiveTrigger
from rivers_dagster.host.triggers.outbox import Outbox


def condition_of(repo, key):
    """The tree that a sensor evaluates for the asset while it runs."""
    tree = host_of(describe(repo)).conditions.shared.graph.assets[key].condition
    assert tree
    return tree


def evaluated(repo):
    """The assets and checks whose conditions its sensors evaluate, unless a stored switch says otherwise."""
    return sorted(key for each in host_of(describe(repo)).conditions.sensors for key in each.evaluated())


class Ticker:
    """Ticks one sensor of a resolved repository, as a daemon that has just started would."""

    def __init__(self, repo, name="default_automation_condition_sensor"):
        self.host = host_of(describe(repo))
        self.outbox = Outbox(self.host, time.time())
        self.host.launcher = self.outbox.launcher
        self.trigger = LiveTrigger(self.host.triggers["sensor", name], self.outbox)
        self.said = ""

    def __call__(self):
        """What the tick's runs are to materialize, each as `asset` or `asset[partition]`."""
        storage = self.host.storage
        before = {run.run_id for run in storage.get_runs(10_000)}
        self.said = self.trigger._tick(logging.getLogger("tests"))
        runs = [run for run in storage.get_runs(10_000) if run.run_id not in before]
        return sorted(name for run in runs for key in run.node_names for name in self._named(key, run))

    def _named(self, key, run):
        partitions = self.host.catalog.nodes[key].partitions
        return (
            [f"{key}[{each}]" for each in key_texts(partitions, [run.partition_key])] if partitions else [key]
        )
