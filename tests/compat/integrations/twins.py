"""A project that uses a real `dagster_*` package, and its port, with what each sends to the SDK."""

import json
import re
from difflib import unified_diff
from textwrap import dedent

import dagster as dg
import rivers as rs

from rivers_dagster.host.partitions.definitions import rivers_key
from tests.codemods.to_rivers.engines import Pair, _plain
from tests.libraries import IS_DAGSTER_1_12
from tests.names import dagster_key, rivers_name

SECRET = "hunter2-hunter2"
STAYS = "context.instance.get_handlers()"
"""Keeps an asset bridged."""
_RUN_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Twins:
    def __init__(self, root, source, bridged):
        source = dedent(source).replace("SERIAL", "executor=dg.in_process_executor").replace("STAYS", STAYS)
        self.pair = Pair(root, source)
        print(self.pair.text, *(one.message for one in self.pair.migration.findings), sep="\n")
        assert self.pair.bridged == set(bridged), self.pair.bridged
        assert bridged or not re.search(r"(from|import) dagster", self.pair.text)

    def on_dagster(self, *runs):
        """A run is its assets, or those and partition keys. Each gives its success, metadata and records."""
        job = self.pair.before.load().defs.resolve_job_def("__ASSET_JOB")
        outcomes = []
        for assets, key in map(_parsed, runs or [""]):
            selection = assets and [dg.AssetKey.from_user_string(each) for each in assets]
            ends = {"start": key[0], "end": key[-1]} if isinstance(key, list) else {}
            result = job.execute_in_process(
                asset_selection=selection,
                partition_key=None if ends else key,
                tags={f"dagster/asset_partition_range_{end}": text for end, text in ends.items()},
                raise_on_error=False,
            )
            made = {
                event.asset_key.to_user_string(): {
                    name: _columns(value.value) for name, value in event.materialization.metadata.items()
                }
                for event in result.get_asset_materialization_events()
            }
            outcomes.append((result.success, made, self.pair.before.records()))
        return outcomes

    def on_rivers(self, *runs):
        outcomes = []
        with self.pair.after.load().repo as repo:
            repo.resolve()
            for assets, key in map(_parsed, runs or [""]):
                names = assets and list(map(rivers_name, assets))
                partition = key and _rivers_key(repo.assets[names[0]].partitions_def, key)
                result = repo.materialize(names, partition, raise_on_error=False)
                events = repo.storage.get_events_for_run(result.run_id)
                print(*(one.metadata for one in events if one.event_type == "StepFailure"))
                made = {
                    dagster_key(event.asset_key): {
                        name: _columns(value) for name, value in map(_plain, event.metadata)
                    }
                    for event in events
                    if event.event_type == "Materialization"
                }
                outcomes.append((result.success, made, self.pair.after.records()))
        return outcomes

    def same(self, world, *runs):
        """`world.take()` says what reached the SDK, and starts afresh. Returns that, and the outcomes."""
        expected = self.on_dagster(*runs), world.take()
        actual = self.on_rivers(*runs), world.take()
        ours, theirs = (json.dumps(comparable(one), indent=1, sort_keys=True) for one in (actual, expected))
        difference = "\n".join(unified_diff(theirs.split("\n"), ours.split("\n"), "Dagster", "rivers"))
        assert not difference, difference
        return expected[1], expected[0]


class Calls(list):
    def take(self):
        taken, self[:] = list(self), []
        return taken


def _parsed(run):
    assets, key = (run, None) if isinstance(run, str) else run
    return assets.split() or None, key


def _rivers_key(partitions, key):
    if isinstance(key, list):
        return rs.PartitionKey.single([rivers_key(partitions, each).key[0] for each in key])
    return rivers_key(partitions, key)


def _columns(value):
    if isinstance(value, dg.TableSchema):
        return [[column.name, column.type] for column in value.columns]
    if isinstance(value, dict) and "columns" in value:
        return [[column["name"], column["type"]] for column in value["columns"]]
    return value


def comparable(results):
    outcomes, calls = json.loads(_RUN_ID.sub("RUN", json.dumps(results, default=repr)))
    for _, made, _ in outcomes:
        for metadata in made.values():
            metadata.pop("rivers-dagster/typed", None)  # the bridge's second copy of some entries
            if IS_DAGSTER_1_12:  # later versions note it
                metadata.pop("dagster/storage_kind", None)
    return outcomes, calls


def assert_hidden(resource):
    schema = resource.model_json_schema()
    assert SECRET not in f"{resource} {resource!r} {json.dumps(schema)}"
    holders = [name for name, value in vars(resource).items() if SECRET in repr(value)]
    assert [name for name in holders if not schema["properties"][name].get("writeOnly")] == []
