"""Reading a rivers repository. These fail if rivers changes the private parts that the reader relies on."""

import json
import subprocess
import sys
from datetime import datetime, timedelta
from textwrap import dedent

import pytest
import rivers as rs

from rivers_dagster.engines.read import read_graph
from rivers_dagster.engines.rivers.repository import describe
from rivers_dagster.engines.targets import load
from rivers_dagster.graph import AssetKind, MappingKind, StaticKeys, TimeWindows
from rivers_dagster.rivers_internals.durations import parse_duration
from tests.in_dagster.support import ROOT


@pytest.fixture
def everything(tmp_path, monkeypatch):
    monkeypatch.setenv("EVERYTHING", str(tmp_path))
    monkeypatch.delitem(sys.modules, "everything", raising=False)
    return load(ROOT / "tests/in_dagster/everything.py").value


def test_the_edges_are_those_that_rivers_resolves(everything):
    graph = read_graph(everything)
    topology = json.loads(everything.storage.kv_get("graph_topology:default"))
    owner = {node["name"]: node.get("parent_graph") or node["name"] for node in topology["nodes"]}
    edges = {(owner.get(child), owner.get(parent)) for child, parent in topology["edges"]}
    expected = {
        (child, parent)
        for child, parent in edges
        if child != parent and {child, parent} <= graph.assets.keys()
    }
    assert {(key, dep.key) for key, asset in graph.assets.items() for dep in asset.deps} == expected
    assert ("sum_of_squares", "evens") in expected


def test_the_graph_of_every_kind(everything):
    graph = read_graph(everything)
    assets = graph.assets
    assert (assets["feed"].kind, assets["unobserved"].kind) == (AssetKind.OBSERVABLE, AssetKind.EXTERNAL)
    assert assets["evens"].siblings == {"evens", "odd-ones", "odd_ones"}
    assert {dep.key: dep.loads for dep in assets["odd-ones"].deps} == {
        "numbers": True,
        "sales/converted total": False,
    }
    days = TimeWindows(datetime(2024, 1, 1), "%Y-%m-%d", "0 0 * * *", end=datetime(2024, 1, 5), end_offset=1)
    assert assets["events"].partitions == days
    (dep,) = assets["yesterday"].deps
    assert (dep.mapping.kind, dep.mapping.start_offset) == (MappingKind.TIME_WINDOW, -1)
    assert {job.name: job.assets for job in graph.jobs}["days"] == ("events",)
    lines = (ROOT / "tests/in_dagster/everything.py").read_text().splitlines()
    assert lines[assets["numbers"].location.line].startswith("def numbers(")
    assert lines[assets["unobserved"].location.line - 1].startswith("unobserved = ")


def test_what_rivers_hides(everything):
    repository = describe(everything)
    assert repository.resources.keys() == {"rates", "pickles", "feeds"}
    assert repository.nodes["report"].io_handler is repository.resources["pickles"]
    assert repository.nodes["odd-ones"].io_handler is repository.resources["pickles"]
    assert repository.nodes["report"].actions["refresh"].resources == {"rates"}
    assert repository.step_of("sum_of_squares").resources == {"rates"}
    assert list(repository.step_of("sum_of_squares").tasks) == [
        f"sum_of_squares/{name}" for name in ("spread", "square", "total")
    ]
    assert (repository.pool_limits, list(repository.retries)) == ({"api": 1}, ["twice"])


def test_reading_sets_nothing_up_and_leaves_the_repository_unresolved():
    calls = []

    class Database(rs.Resource):
        def setup(self):
            calls.append("setup")

    letters = rs.PartitionsDefinition.static_(["a"])
    assets = [rs.Asset(name="a", partitions_def="letters")(lambda db: 1)]
    repo = rs.CodeRepository(assets, resources={"db": Database()}, partition_defs={"letters": letters})
    assets.append(rs.Asset(name="too late")(lambda: 1))
    assert {key: asset.partitions for key, asset in read_graph(repo).assets.items()} == {
        "a": StaticKeys(("a",))
    }
    assert calls == []
    storage = rs.Storage.memory()
    repo.resolve(storage)
    assert storage.get_asset_record("a") is not None


def run(folder, script, **modules):
    for name, source in modules.items():
        (folder / f"{name}.py").write_text(dedent(source))
    return subprocess.run([sys.executable, "-c", dedent(script)], cwd=folder, capture_output=True, text=True)


def test_a_module_imported_earlier_keeps_its_own_objects(tmp_path):
    done = run(
        tmp_path,
        """
        import sys
        import parts, pipeline
        from rivers_dagster.engines.rivers.repository import describe
        from rivers_dagster.engines.targets import load

        repository = describe(load(pipeline).value)
        assert sys.modules["pipeline"] is pipeline and sys.modules["parts"] is parts
        assert repository.resources["db"] is parts.db
        assert [step.definition for step in repository.steps] == [*parts.assets, parts.summary]
        assert repository.nodes["a1"].io_handler is repository.resources["memory"]
        assert [edge.name for edge in repository.nodes["summary"].deps] == ["a0"]
        assert repository.jobs["nightly"].retry.max_retries == 4
        """,
        parts="""
        import rivers as rs

        db = rs.Resource()
        assets = [rs.Asset(name=f"a{n}", io_handler="memory")(lambda: 1) for n in range(2)]
        count = rs.Task(lambda a0: 1, name="count")
        summary = rs.Asset.from_graph(lambda: count(), name="summary")
        """,
        pipeline="""
        import rivers as rs
        from parts import assets, count, db, summary

        repo = rs.CodeRepository(
            [*assets, summary],
            [count],
            [rs.Job("nightly", assets, retry=rs.RetryPolicy(4))],
            resources={"db": db, "memory": rs.InMemoryIOHandler()},
        )
        """,
    )
    assert done.returncode == 0, done.stderr
    assert "its side effects happen twice" in done.stderr


def test_the_module_that_passes_the_repository_on_runs_once(tmp_path):
    done = run(
        tmp_path,
        "import definitions",
        pipeline="""
        import rivers as rs
        repo = rs.CodeRepository([rs.Asset(name="a")(lambda: 1)])
        """,
        definitions="""
        from pipeline import repo
        from rivers_dagster.engines.read import read_graph
        print(*read_graph(repo).assets)
        """,
    )
    assert done.stdout == "a\n", done.stderr


def test_the_recorder_waits_for_rivers_to_be_imported(tmp_path):
    script = """
        import sys
        import rivers_dagster
        assert "rivers" not in sys.modules
        import rivers as rs
        repo = rs.CodeRepository([rs.Asset(name="a")(lambda: 1)])
        from rivers_dagster.engines.read import read_graph
        print(*read_graph(repo).assets)
    """
    assert run(tmp_path, script).stdout == "a\n"


def test_an_object_that_cannot_be_caught_up_with_is_refused_with_the_fix(tmp_path):
    script = """
        import rivers as rs
        repo = rs.CodeRepository([rs.Asset(name="a")(lambda: 1)])
        from rivers_dagster.engines.read import read_graph
        read_graph(repo)
    """
    assert "Put `import rivers_dagster` above the code that builds it" in run(tmp_path, script).stderr


@pytest.mark.parametrize(
    "text", ["30s", "1h 30m", "2days", "1.5h", "250ms", "1M", "30", "soon", "", "5 parsecs"]
)
def test_durations_are_read_when_rivers_reads_them(text):
    storage = rs.Storage.memory()
    try:
        storage.set_pool_limit("pool", 1, text)
        expected = timedelta(seconds=storage.get_pool_limits()[0].lease_duration_secs)
    except Exception:
        expected = None
    parsed = parse_duration(text)
    assert expected == (parsed and timedelta(seconds=int(parsed.total_seconds())))
