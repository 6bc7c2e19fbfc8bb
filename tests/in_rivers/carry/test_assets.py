import json
from datetime import datetime

import dagster as dg
import pytest
import rivers as rs
from dagster._core.asset_graph_view.asset_graph_view import AssetGraphView
from dagster._core.definitions.data_version import CachingStaleStatusResolver

from rivers_dagster import from_dagster
from rivers_dagster.compat.partitions.constructors import (
    daily_partitions,
    multi_partitions,
    static_partitions,
)
from rivers_dagster.in_rivers.carry import writes
from tests.in_rivers.carry.helpers import carry, held, node, report, repository, rules, statuses

ALL = rs.PartitionMapping.all_partitions()


def versioned(name, versions, *parents, **options):
    @dg.asset(name=name, deps=parents, **options)
    def body():
        return dg.MaterializeResult(data_version=dg.DataVersion(versions[name]))

    return body


def dagster_statuses(assets, instance):
    defs = dg.Definitions(assets)
    graph = defs.resolve_asset_graph()
    resolver = CachingStaleStatusResolver(instance, graph, AssetGraphView.for_test(defs, instance))
    names = {"FRESH": "UpToDate", "STALE": "Stale", "MISSING": "Missing"}
    return {key.to_user_string(): names[resolver.get_status(key).value] for key in graph.get_all_asset_keys()}


def test_the_same_assets_are_stale_on_both_engines(instance, storage):
    versions = dict.fromkeys(["changed", "same", "behind", "level", "recoded", "never", "relinked"], "1")

    def define(code, *extra):
        return [
            versioned("changed", versions),
            versioned("same", versions),
            versioned("behind", versions, "changed", "same"),
            versioned("level", versions, "same"),
            versioned("recoded", versions, code_version=code),
            versioned("relinked", versions, *extra),
            versioned("never", versions, "level"),
        ]

    dg.materialize(define("old")[:-1], instance=instance)
    versions["changed"] = "2"
    dg.materialize(define("old")[:2], instance=instance)
    repo = repository(
        *(node("changed"), node("same"), node("behind", "changed", "same"), node("level", "same")),
        *(node("recoded", code_version="new"), node("relinked", "same"), node("never", "level")),
    )

    planned = carry(repo, instance, storage)

    expected = dagster_statuses(define("new", "same"), instance)
    assert {name for name in expected if expected[name] == "Stale"} == {"behind", "recoded", "relinked"}
    assert statuses(storage) == expected
    repo.resolve(storage)
    assert statuses(storage) == expected
    assert storage.get_asset_record("changed").last_data_version == "2"
    assert "behind, recoded, relinked" in planned.findings[0].message
    repo.materialize(["behind"])
    assert statuses(storage)["behind"] == "UpToDate"


def test_without_provenance_the_order_of_events_decides(instance, storage):
    for name in ("early", "p/a", "late"):
        report(instance, name)
    carry(repository(node("p/a"), node("early", "p/a"), node("late", "p/a")), instance, storage)
    assert statuses(storage) == {"p/a": "UpToDate", "early": "Stale", "late": "UpToDate"}
    times = {record.asset_key: record.last_timestamp for record in storage.get_asset_records()}
    assert times["early"] > times["p/a"]


@pytest.mark.parametrize(("version", "status"), [("1", "UpToDate"), ("2", "Stale")])
def test_a_summary_is_stale_if_a_partition_has_changed(instance, storage, version, status):
    report(instance, "parts", "x", "1")
    report(instance, "summary")
    report(instance, "parts", "x", version)
    parts = node("parts", partitions_def=static_partitions(["x", "y"]))
    carry(repository(parts, node("summary", ("parts", ALL))), instance, storage)
    assert statuses(storage)["summary"] == status


def test_each_kind_of_partition_arrives_exactly(instance, storage):
    days, sites = daily_partitions("2024-01-01"), static_partitions(["a,b", "c"])
    instance.add_dynamic_partitions("files", ["z", "a,1", "m"])
    for name, keys in {
        "daily": ["2024-01-05", "2024-01-02"],
        "static": ["a,b"],
        "dynamic": ["z", "a,1"],
        "grid": ["2024-01-01|c", "2024-01-02|a,b", "2024-01-03|c"],
    }.items():
        for key in keys:
            report(instance, name, key)
    repo = repository(
        node("daily", partitions_def=days),
        node("static", partitions_def=sites),
        node("dynamic", partitions_def=rs.PartitionsDefinition.dynamic("files")),
        node("grid", partitions_def=multi_partitions({"day": days, "site": sites})),
    )

    planned = carry(repo, instance, storage)

    assert held(storage, "daily") == ["2024-01-02", "2024-01-05"]
    assert held(storage, "static") == ["a%2Cb"]
    assert held(storage, "dynamic") == ["a%2C1", "z"]
    assert held(storage, "grid") == [
        "day=2024-01-01|site=c",
        "day=2024-01-02|site=a%2Cb",
        "day=2024-01-03|site=c",
    ]
    assert storage.get_dynamic_partitions("files") == ["a%2C1", "m", "z"]
    assert planned.counts["materialized_partitions"] == 8
    assert planned.findings == []


def failed_in(storage, name):
    events = storage.get_events_for_asset(name, 1000)
    last = {}
    for event in reversed(events):
        if event.event_type in ("Materialization", "StepFailure"):
            last[event.partition_key and str(event.partition_key)] = event.event_type
    return {key for key, kind in last.items() if kind == "StepFailure"}


def test_failures_are_those_of_the_last_attempt(instance, storage):
    broken = set()

    @dg.asset(partitions_def=dg.StaticPartitionsDefinition(["good", "bad", "mended", "spoiled"]))
    def parts(context):
        assert context.partition_key not in broken

    @dg.asset
    def whole():
        assert "whole" not in broken

    for key, works in [("good", 1), ("bad", 0), ("mended", 0), ("mended", 1), ("spoiled", 1), ("spoiled", 0)]:
        broken = set() if works else {key}
        dg.materialize([parts], instance=instance, partition_key=key, raise_on_error=False)
    for broken in (set(), {"whole"}):  # noqa: B007 - the body reads it
        dg.materialize([whole], instance=instance, raise_on_error=False)
    keys = static_partitions(parts.partitions_def.get_partition_keys())

    carry(repository(node("parts", partitions_def=keys), node("whole")), instance, storage)

    assert held(storage, "parts") == ["good", "mended", "spoiled"]
    assert failed_in(storage, "parts") == {"bad", "spoiled"}
    assert failed_in(storage, "whole") == {None}
    assert statuses(storage)["whole"] == "UpToDate"


def test_an_observed_version_counts_and_a_wiped_asset_does_not(instance, storage):
    @dg.observable_source_asset
    def feed():
        return dg.DataVersion("etag")

    job = dg.Definitions([feed], jobs=[dg.define_asset_job("look", [feed])]).resolve_job_def("look")
    job.execute_in_process(instance=instance)
    report(instance, "wiped")
    instance.wipe_assets([dg.AssetKey("wiped")])
    carry(repository(node("feed"), node("wiped")), instance, storage)
    assert storage.get_asset_record("feed").last_data_version == "etag"
    assert statuses(storage)["wiped"] == "Missing"


def test_each_partition_keeps_its_version_unless_there_are_too_many(instance, storage, monkeypatch):
    for key in "cab":
        report(instance, "parts", key, f"v-{key}")
    repo = repository(node("parts", partitions_def=static_partitions("abc")))

    def versions():
        return [storage.get_latest_materialization("parts", key).data_version for key in "abc"]

    with monkeypatch.context() as patch:
        patch.setattr(writes, "MOST_VERSION_RUNS", 1)
        assert rules(carry(repo, instance, storage)) == ["carry-shared-data-version"]
        assert versions() == [writes.OLDER_VERSION, "v-b", writes.OLDER_VERSION]
        carry(repo, instance, storage, every_version=True)
    assert versions() == ["v-a", "v-b", "v-c"]
    assert storage.get_asset_record("parts").last_data_version == "v-b"


def test_undefined_partitions_are_reported_and_carried_once_they_are_defined(instance, storage):
    report(instance, "hours", "2024-01-01-05:00")
    for key in ("gone", "kept"):
        report(instance, "sites", key)
    report(instance, "elsewhere")

    def define(fmt, keys):
        hours = rs.PartitionsDefinition.hourly(datetime(2024, 1, 1), fmt=fmt)
        return repository(
            node("hours", partitions_def=hours), node("sites", partitions_def=static_partitions(keys))
        )

    planned = carry(define(None, ["kept"]), instance, storage)
    assert rules(planned) == ["carry-not-defined", "carry-no-partition-fits", "carry-no-such-partition"]
    carry(define("%Y-%m-%d-%H:%M", ["gone", "kept"]), instance, storage)
    assert (held(storage, "hours"), held(storage, "sites")) == (["2024-01-01-05:00"], ["gone", "kept"])


def test_a_target_with_none_of_the_assets_is_an_error(instance, storage):
    report(instance, "theirs")
    assert rules(carry(repository(node("ours")), instance, storage)) == ["carry-nothing-matches"]


def test_a_second_carry_writes_only_what_is_new(instance, storage):
    keys = static_partitions("abc")
    repo = repository(node("parts", partitions_def=keys), node("total", ("parts", ALL)), node("other"))
    for name, key in [("parts", "a"), ("parts", "b"), ("total", None), ("other", None)]:
        report(instance, name, key)
    carry(repo, instance, storage)
    runs = len(storage.get_runs())

    assert carry(repo, instance, storage).size == 0
    assert len(storage.get_runs()) == runs

    report(instance, "parts", "c")
    counts = carry(repo, instance, storage).counts
    assert (counts["assets"], counts["materialized_partitions"]) == (2, 1)
    assert statuses(storage) == {"parts": "UpToDate", "total": "Stale", "other": "UpToDate"}


def test_what_rivers_has_built_since_is_never_rolled_back(instance, storage):
    repo = repository(node("parts", partitions_def=static_partitions("ab")), node("whole"))
    for name, key in [("parts", "a"), ("parts", "b"), ("whole", None)]:
        report(instance, name, key, "dagster")
    repo.resolve(storage)
    repo.materialize(["parts"], rs.PartitionKey.single("a"))
    repo.materialize(["whole"])
    before = {record.asset_key: record.last_data_version for record in storage.get_asset_records()}

    assert rules(carry(repo, instance, storage)) == ["carry-rivers-is-ahead"] * 2

    assert {record.asset_key: record.last_data_version for record in storage.get_asset_records()} == before
    assert held(storage, "parts") == ["a", "b"]
    assert carry(repo, instance, storage).size == 0


def test_a_long_chain_through_partitioned_assets_is_written_parents_first(instance, storage):
    keys = static_partitions("a")
    assets = []
    for index in range(12):
        is_parts = index % 4 == 2
        parents = [(f"n{index - 1}", ALL if index % 4 == 3 else None)] if index else []
        assets.append(node(f"n{index}", *parents, partitions_def=keys if is_parts else None))
        report(instance, f"n{index}", "a" if is_parts else None)
    carry(repository(*assets), instance, storage)
    assert set(statuses(storage).values()) == {"UpToDate"}
    times = [storage.get_asset_record(f"n{index}").last_timestamp for index in range(12)]
    assert times == sorted(times)


def test_under_from_dagster_an_asset_reads_what_it_recorded_in_dagster(instance, storage):
    @dg.asset
    def incremental(context):
        last = context.instance.get_latest_materialization_event(context.asset_key)
        seen = last.asset_materialization.metadata["watermark"].value if last else 0
        return dg.MaterializeResult(metadata={"watermark": seen + 1})

    dg.materialize([incremental], instance=instance)
    defs = dg.Definitions([incremental])
    carry(defs, instance, storage)
    with from_dagster(defs) as repo:
        repo.resolve(storage)
        repo.materialize()
    stored = dict(storage.get_latest_materialization("incremental").metadata)
    assert json.loads(stored["watermark"]) == {"Int": {"value": 2}}
