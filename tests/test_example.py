"""The OmicIDX example, on Dagster, through `from_dagster`, and as the command line ports it."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import dagster as dg
import pytest
import rivers as rs

from rivers_dagster.engines.read import read_graph
from rivers_dagster.engines.targets import load
from tests.in_rivers.support import EXECUTORS, on_rivers
from tests.parity.harness import on_virtual_clock
from tests.trees import read_tree

EXAMPLES = Path(__file__).parents[1] / "examples"
ORIGINAL = EXAMPLES / "omicidx"
PARTITIONS = {
    "ebi_biosample_raw": ["2026-01-01", "2026-01-02"],
    "geo_raw": ["2026-01-01"],
    "pubmed_raw": ["pubmed26n0001", "pubmed26n0002"],
    "sra_raw": ["study", "sample", "experiment", "run"],
}


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example") / "port"
    command = [sys.executable, "-m", "rivers_dagster", "migrate", ORIGINAL, "--out", folder, "--verify"]
    subprocess.run(command, check=True, cwd=folder.parent)
    return folder


def contents(folder):
    files = read_tree(folder)
    for path in folder.glob("*.sqlite"):
        with closing(sqlite3.connect(path)) as database:
            files[path.name] = list(database.iterdump())
    return files


def test_the_graph_has_the_size_of_the_real_one():
    graph = read_graph(ORIGINAL)
    assert (len(graph.assets), sum(map(len, graph.parents.values()))) == (35, 42)


@pytest.fixture(scope="module")
def written_by_dagster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dagster")
    defs = load(ORIGINAL).value
    steps = [defs.resolve_assets_def(key) for key in read_graph(defs).order]
    job = defs.resolve_implicit_global_asset_job_def()
    with pytest.MonkeyPatch.context() as patch, dg.DagsterInstance.ephemeral() as instance:
        patch.setenv("OMICIDX_DATA", str(folder))
        instance.add_dynamic_partitions("pubmed_files", PARTITIONS["pubmed_raw"])
        for step in {step.op.name: step for step in steps if step.is_executable}.values():
            for key in PARTITIONS.get(step.op.name, [None]):
                job.execute_in_process(instance=instance, asset_selection=list(step.keys), partition_key=key)
    assert len(contents(folder)) == 30
    return contents(folder)


@pytest.mark.parametrize("executor", EXECUTORS)
def test_from_dagster_writes_what_dagster_writes(written_by_dagster, executor, tmp_path, monkeypatch):
    monkeypatch.setenv("OMICIDX_DATA", str(tmp_path / "rivers"))
    monkeypatch.setenv("RIVERS_DAGSTER_STORAGE", str(tmp_path / "values"))
    repo, graph = on_rivers(ORIGINAL, executor), read_graph(ORIGINAL)
    repo.storage.add_dynamic_partitions("pubmed_files", PARTITIONS["pubmed_raw"])
    derived = [name for name in graph.assets if name.endswith(("_parquet", "_postgres", "_duckdb"))]

    repo.materialize(["bioproject_raw", "biosample_raw", "geo_rna_seq_counts", "sra_mirror_listing"])
    for step, keys in PARTITIONS.items():
        names = ["geo_gpl_raw", "geo_gse_raw", "geo_gsm_raw"] if step == "geo_raw" else [step]
        for key in keys:
            repo.materialize(names, partition_key=rs.PartitionKey.single(key))
    repo.materialize(derived)

    assert sum(bool(repo.storage.get_latest_materialization(name)) for name in graph.assets) == 34
    assert contents(tmp_path / "rivers") == written_by_dagster


def test_the_port_writes_what_the_original_writes(written_by_dagster, port, tmp_path):
    result = subprocess.run(
        [sys.executable, EXAMPLES / "run_on_rivers.py", port],
        env={**os.environ, "OMICIDX_DATA": str(tmp_path / "rivers")},
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )

    assert "materialized 34 assets" in result.stdout
    assert "Dagster was imported: False" in result.stdout
    assert contents(tmp_path / "rivers") == written_by_dagster


def test_an_update_cascades_on_the_rivers_daemon(port, tmp_path, monkeypatch):
    monkeypatch.setenv("OMICIDX_DATA", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)

    def play():
        from tests.parity.harness import clock
        from tests.parity.harness.rivers_daemon import Daemon

        start = datetime(2026, 1, 5, 12, 0, 10, tzinfo=UTC)
        clock.set_time(start)
        daemon = Daemon(load(port).value)

        def ticks(*minutes):
            for minute in minutes:
                daemon.tick(start + timedelta(minutes=minute))
                daemon.wait_for_runs()
            return {name for name in daemon.repo.assets if daemon.storage.get_latest_materialization(name)}

        before = ticks(0, 2, 4)
        daemon.repo.materialize(["bioproject_raw"])
        return ticks(6, 8, 10) - before

    assert on_virtual_clock(play) == {"bioproject_raw", "bioproject_parquet", "bioproject_postgres"}
    assert any("PRJNA000" in line for line in contents(tmp_path / "data")["postgres.sqlite"])
