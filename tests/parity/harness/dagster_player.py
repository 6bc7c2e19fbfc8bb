"""Play a trace on Dagster's real evaluator.

The evaluator launches nothing, so the player writes the rows and events that each run would leave behind.
"""

import uuid
import warnings
from collections import defaultdict
from datetime import timedelta
from itertools import count

import dagster as dg
from dagster._core.events import (
    AssetMaterializationPlannedData,
    AssetObservationData,
    StepMaterializationData,
)
from dagster._core.execution.backfill import BulkActionStatus, PartitionBackfill
from dagster._core.test_utils import freeze_time

from rivers_dagster.engines.read import read_graph
from rivers_dagster.graph import AssetKind, Graph
from tests.parity.harness.dagster_definitions import definitions
from tests.parity.harness.graphs import probe_name
from tests.parity.harness.playing import Held, Tick, request

_key = dg.AssetKey.from_user_string


class DagsterPlayer:
    def __init__(self, instance, start):
        self.instance = instance
        self.now = start
        self.cursor = None
        self.runs = []
        self.backfills = {}
        self.batches = count()
        # The tag conditions take an empty log for a missing cursor.
        instance.report_runless_asset_event(dg.AssetObservation("_unrelated"))

    def load(self, source):
        self.graph = source if isinstance(source, Graph) else read_graph(source)
        self.defs = definitions(source) if isinstance(source, Graph) else source

    def restart(self):
        """All that the evaluator knows is in its cursor, which the daemon stores."""

    def set_time(self, at):
        self.now = max(self.now, at)

    def tick(self, at):
        with freeze_time(at), warnings.catch_warnings(action="ignore"):
            result = dg.evaluate_automation_conditions(
                self.defs, self.instance, evaluation_time=at, cursor=self.cursor
            )
            wanted = [
                (key, each)
                for key in self.graph.assets
                for each in result.get_requested_partitions(_key(key))
            ]
            probes = dict(found for each in result.results for found in _probes(each))
        self.cursor = result.cursor
        groups = defaultdict(list)
        for key, partition in wanted:
            groups[self.graph.assets[key].partitions, partition].append(key)
        batch = next(self.batches)
        for (_, partition), keys in groups.items():
            self.launch(keys, partition, (), batch)
        return Tick(at, frozenset(request(*each) for each in wanted), probes=probes)

    def start(self, names, partition, tags):
        return self.launch(names, partition, tags, next(self.batches))

    def backfill(self, names, partitions, tags):
        batch = next(self.batches)
        with freeze_time(self.now), warnings.catch_warnings(action="ignore"):
            self.backfills[batch] = PartitionBackfill.from_asset_partitions(
                backfill_id=uuid.uuid4().hex[:8],
                asset_graph=self.defs.resolve_asset_graph(),
                partition_names=list(partitions),
                asset_selection=[_key(name) for name in names],
                backfill_timestamp=self.now.timestamp(),
                tags=dict(tags),
                dynamic_partitions_store=self.instance,
                all_partitions=False,
                title=None,
                description=None,
                run_config=None,
            )
        self.instance.add_backfill(self.backfills[batch])
        for partition in partitions:
            self.launch(names, partition, tags, batch)

    def launch(self, names, partition, tags, batch):
        held = Held(str(uuid.uuid4()), batch, tuple(names), partition and str(partition))
        tags = dict(tags) | ({"dagster/partition": held.partition} if partition else {})
        selection = frozenset(map(_key, names))
        status = dg.DagsterRunStatus.STARTED
        self.instance.add_run(
            dg.DagsterRun("job", held.run, asset_selection=selection, tags=tags, status=status)
        )
        for name in names:
            if self.graph.assets[name].kind is not AssetKind.EXTERNAL:
                planned = AssetMaterializationPlannedData(_key(name), partition=self.partition_of(name, held))
                self.write(held.run, "ASSET_MATERIALIZATION_PLANNED", planned, name)
        self.runs.append(held)
        return held

    def held(self):
        return self.runs

    def finish(self, held, outcomes, version, ends):
        for name, succeeds in outcomes.items():
            if succeeds:
                self.update(held.run, name, self.partition_of(name, held), version)
        if ends:
            self.write(held.run, "PIPELINE_FAILURE" if held.failed else "PIPELINE_SUCCESS")
            self.runs.remove(held)
            if held.batch in self.backfills and all(other.batch != held.batch for other in self.runs):
                self.instance.update_backfill(
                    self.backfills[held.batch].with_status(BulkActionStatus.COMPLETED)
                )

    def observe(self, name, partition, version):
        self.update("", name, partition, version, observed=True)

    def update(self, run_id, name, partition, version, observed=False):
        asset = self.graph.assets[name]
        tags = {"dagster/data_version": version or uuid.uuid4().hex}
        if observed or asset.kind is AssetKind.OBSERVABLE:
            observation = dg.AssetObservation(_key(name), partition=partition, tags=tags)
            self.write(run_id, "ASSET_OBSERVATION", AssetObservationData(observation), name)
        else:
            tags |= {"dagster/code_version": asset.code_version} if asset.code_version else {}
            materialization = dg.AssetMaterialization(_key(name), partition=partition, tags=tags)
            self.write(run_id, "ASSET_MATERIALIZATION", StepMaterializationData(materialization), name)

    def add_keys(self, name, keys):
        self.instance.add_dynamic_partitions(name, keys)

    def drop_keys(self, name, keys):
        for key in keys:
            self.instance.delete_dynamic_partition(name, key)

    def partition_of(self, name, held):
        return held.partition if self.graph.assets[name].partitions else None

    def write(self, run_id, kind, data=None, step=None):
        self.now += timedelta(milliseconds=1)
        event = dg.DagsterEvent(kind, "job", step_key=step, event_specific_data=data)
        entry = dg.EventLogEntry(None, "INFO", "", run_id, self.now.timestamp(), step, "job", event)
        with freeze_time(self.now):
            self.instance.handle_new_event(entry)


def _probes(result):
    if name := probe_name(result.condition.get_label()):
        subset = result.child_results[0].true_subset
        if not subset.is_empty:
            yield (
                name,
                tuple(sorted(subset.expensively_compute_partition_keys())) if subset.is_partitioned else (),
            )
    else:
        for child in result.child_results:
            yield from _probes(child)
