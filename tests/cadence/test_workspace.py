"""Several code locations as one graph, and one of them alone."""

import json
from textwrap import dedent

import pytest
from click.testing import CliRunner

from rivers_dagster import RiversDagsterError, simulate
from rivers_dagster.cadence import examine
from rivers_dagster.cli.app import app
from rivers_dagster.engines.read import read_graph
from tests.cadence.support import found, scenario

HEAD = """
import dagster as dg
C, DAYS = dg.AutomationCondition, dg.DailyPartitionsDefinition("2025-12-01")
"""
TAIL = """
defs = dg.Definitions(
    assets=dg.load_assets_from_current_module(include_specs=True),
    sensors=[dg.AutomationConditionSensorDefinition("auto", target="*")],
)
"""
ORDERS = """
@dg.asset(automation_condition=C.on_cron("0 2 * * *"))
def orders(): ...
"""
REPORT = """
@dg.asset(deps=["orders"], automation_condition=C.on_cron("0 {} * * *"))
def report(): ...
"""


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """Each location is a `definitions.py` in a folder of its own."""
    monkeypatch.chdir(tmp_path)

    def make(more="", **locations):
        for name, body in locations.items():
            (tmp_path / name).mkdir()
            (tmp_path / name / "definitions.py").write_text(HEAD + dedent(body) + TAIL)
        entry = "  - python_file: {{relative_path: {0}/definitions.py, location_name: {0}}}\n"
        (tmp_path / "workspace.yaml").write_text(f"load_from:\n{''.join(map(entry.format, locations))}{more}")
        return tmp_path

    return make


def test_an_asset_waits_for_its_parent_in_another_location(workspace):
    result = examine(workspace(shop=ORDERS, finance=REPORT.format(2)), scenario())

    assert result.findings == []
    # One location's sensor cannot join the run that another's requests.
    assert result.studies["dagster"].timeline.times("report") == ["02:01"]


def test_a_finding_across_locations_is_fixed_in_its_own_file(workspace):
    folder = workspace(shop=ORDERS, finance=REPORT.format(4))
    assert found(examine("workspace.yaml").findings) == [("stagger-collapsed", "report")]

    result = CliRunner().invoke(app, ["audit", ".", "--fix", "--format", "json"], catch_exceptions=False)

    assert (json.loads(result.stdout)["fixed"], result.exit_code) == (["report"], 0)
    assert simulate(folder).times("report") == ["04:00"]
    assert '    C.cron_tick_passed("0 4 * * *")\n' in (folder / "finance/definitions.py").read_text()


@pytest.mark.parametrize("declared", ["", 'orders = dg.AssetSpec("orders")'], ids=["named", "declared"])
def test_alone_a_dep_from_elsewhere_arrives_at_an_unknown_time(workspace, declared):
    workspace(shop=ORDERS, finance=REPORT.format(2) + declared)

    result = examine("finance/definitions.py")

    assert (result.findings, bool(result.fix.remedy)) == ([], False)
    assert any(line.startswith("Updates of orders were tried") for line in result.assumptions)
    assert "If nothing updates orders: never-fires, for report." in result.doubts


@pytest.mark.parametrize(
    ("more", "expected"),
    [("", [("never-fires", "report")]), ("  - grpc_server: {port: 4266}", [])],
    ids=["whole workspace", "a server that is not loaded"],
)
def test_a_dep_that_no_location_defines_never_updates(workspace, more, expected):
    assert found(examine(workspace(more, finance=REPORT.format(2))).findings) == expected


def test_a_mapping_to_another_locations_partitions_is_kept(workspace):
    folder = workspace(
        shop="""
            @dg.asset(partitions_def=DAYS)
            def orders(): ...
        """,
        finance="""
            week = dg.AssetDep("orders", partition_mapping=dg.TimeWindowPartitionMapping(start_offset=-6))

            @dg.asset(partitions_def=DAYS, deps=[week])
            def rolling(): ...

            @dg.asset(partitions_def=DAYS, deps=["orders"])
            def daily(): ...
        """,
    )

    mappings = {key: asset.deps[0].mapping for key, asset in read_graph(folder).assets.items() if asset.deps}

    assert {key: (each.kind, each.start_offset) for key, each in mappings.items()} == {
        "rolling": ("time_window", -6),
        "daily": ("time_window", 0),
    }


def test_a_dg_workspace_lists_its_projects(workspace):
    folder = workspace(shop=ORDERS, finance=REPORT.format(2))
    (folder / "workspace.yaml").unlink()
    projects = "".join(f'[[workspace.projects]]\npath = "{name}"\n' for name in ("shop", "finance"))
    (folder / "dg.toml").write_text(f'directory_type = "workspace"\n{projects}')
    for name in ("shop", "finance"):
        (folder / name / "pyproject.toml").write_text('[tool.dagster]\nmodule_name = "definitions"')

    assert simulate(folder).times("report") == ["02:01"]


def test_a_cycle_across_locations_is_refused(workspace):
    folder = workspace(shop='@dg.asset(deps=["report"])\ndef orders(): ...', finance=REPORT.format(2))

    with pytest.raises(RiversDagsterError, match="cycle"):
        read_graph(folder)
