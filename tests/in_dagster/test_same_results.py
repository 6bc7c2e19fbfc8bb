"""The same runs under rivers and under each of Dagster's executors."""

import json
import sys
from pathlib import Path

import dagster as dg
import pytest
import rivers as rs

from rivers_codemods.migration import Options
from rivers_codemods.to_dagster import port
from rivers_dagster import to_dagster
from rivers_dagster.engines.targets import load
from tests.in_dagster.support import reconstructable

TARGET = Path(__file__).with_name("everything.py")

# The job in rivers and in Dagster, then the partition in each.
RUNS = [
    ("whole", "whole", None, None),
    ("watch", "watch", None, None),
    ("refresh all", "refresh_all", None, None),
    ("days", "days", "2024-01-02", "2024-01-02"),
    ("lagged", "lagged", "2024-01-03", "2024-01-03"),
    ("regions", "regions", {"day": "2024-01-02", "region": "us[1]"}, "2024-01-02|us%5B1%5D"),
    ("billing", "billing", "acme", "acme"),
]
# Written by the handlers, and different each time.
VOLATILE = {"write_duration_s", "size_bytes", "delta/table_uri", "delta/write_duration_s", "rivers/schema"}


def rivers_key(key):
    if key is None:
        return None
    return rs.PartitionKey.multi(key) if isinstance(key, dict) else rs.PartitionKey.single(key)


def comparable(value):
    return value.to_pydict() if hasattr(value, "to_pydict") else value


def own_version(version):
    return version if version and (version.startswith("v-") or version == "e1") else None


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("EVERYTHING", str(tmp_path / "data"))
    monkeypatch.delitem(sys.modules, "tests.in_dagster.everything", raising=False)
    monkeypatch.delitem(sys.modules, "everything", raising=False)
    return tmp_path / "data"


@pytest.fixture(scope="module")
def in_rivers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rivers")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EVERYTHING", str(folder))
        patch.delitem(sys.modules, "everything", raising=False)
        repo = load(TARGET).value
    repo.storage.add_dynamic_partitions("customers", ["acme"])
    events, values = [], {}
    for job, _, key, dagster_key in RUNS:
        run = repo.get_job(job).execute(rivers_key(key))
        for event in repo.storage.get_events_for_run(run.run_id):
            name = event.asset_key
            if event.event_type in ("Materialization", "Observation") and not name.startswith(
                "sum_of_squares/"
            ):
                metadata = {k: next(iter(json.loads(v).values())).get("value") for k, v in event.metadata}
                steady = {k: v for k, v in metadata.items() if k not in VOLATILE}
                events.append(
                    (job, event.event_type, name, dagster_key, steady, own_version(event.data_version))
                )
                if name not in ("pushed", "table"):
                    values[name, dagster_key] = repo.load_node(name, partition_key=rivers_key(key))
    repo.shutdown()
    return sorted(events, key=str), values, sorted((folder / "journal").read_text().splitlines())


def dagster_events(job, result):
    for event in result.all_events:
        if event.is_step_materialization or event.is_asset_observation:
            data = event.event_specific_data
            found = data.materialization if event.is_step_materialization else data.asset_observation
            yield (
                job,
                "Materialization" if event.is_step_materialization else "Observation",
                found.asset_key.to_user_string(),
                found.partition,
                {name: value.value for name, value in found.metadata.items() if name not in VOLATILE},
                own_version(found.tags.get("dagster/data_version")),
            )


def check_same(expected, instance, data, execute):
    defs = to_dagster(TARGET)
    instance.add_dynamic_partitions("customers", ["acme"])
    events = []
    for job, dagster_job, _, key in RUNS:
        with execute(dagster_job, {"dagster/partition": key} if key else {}) as result:
            assert result.success, [event.event_specific_data for event in result.get_step_failure_events()]
            events += dagster_events(job, result)
    values = {
        (name, key): defs.load_asset_value(dg.AssetKey(name.split("/")), partition_key=key, instance=instance)
        for name, key in expected[1]
    }
    assert sorted(events, key=str) == expected[0]
    assert values == expected[1]
    assert sorted((data / "journal").read_text().splitlines()) == expected[2]


def test_the_repository_exercises_what_it_claims(in_rivers):
    events, values, journal = in_rivers
    assert len(events) == 18
    assert values["report", None] == "HELLO 1512"
    assert values["sales/converted total", None] == 115
    assert values["yesterday", "2024-01-03"] == "yesterday's events of 02 January"
    assert len(journal) == 3


@pytest.mark.parametrize(
    "execution",
    [
        {"in_process": {}},
        # Each step still has a process of its own, without paying to import Dagster again.
        {
            "multiprocess": {
                "start_method": {"forkserver": {"preload_modules": ["rivers_dagster.in_dagster.definitions"]}}
            }
        },
    ],
    ids=lambda execution: next(iter(execution)),
)
def test_same_values_and_events(in_rivers, data, instance, execution):
    def execute(job, tags):
        run_config = {"execution": {"config": execution}}
        return dg.execute_job(reconstructable(TARGET, job), instance, run_config=run_config, tags=tags)

    check_same(in_rivers, instance, data, execute)


@pytest.mark.filterwarnings("ignore::dagster.BetaWarning")
def test_the_port_to_dagster_computes_the_same_values(in_rivers, data, instance, tmp_path):
    (tmp_path / "ported_everything.py").write_text(
        port({TARGET: TARGET.read_text()}, Options()).texts[TARGET]
    )
    defs = load(tmp_path / "ported_everything.py").value
    instance.add_dynamic_partitions("customers", ["acme"])
    for _, job, _, key in RUNS:
        tags = {"dagster/partition": key} if key else {}
        assert defs.resolve_job_def(job).execute_in_process(instance=instance, tags=tags).success
    assert in_rivers[1] == {
        (name, key): defs.load_asset_value(dg.AssetKey(name.split("/")), partition_key=key, instance=instance)
        for name, key in in_rivers[1]
    }
    assert sorted((data / "journal").read_text().splitlines()) == in_rivers[2]
