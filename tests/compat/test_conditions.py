"""What ported code writes in place of Dagster's conditions."""

import subprocess
import sys

import pytest
import rivers as rs

from rivers_dagster import RiversDagsterError, compat
from rivers_dagster.host.automation.conditions import DagsterCondition, defer, deferred


def test_a_condition_travels_on_a_real_asset():
    condition = DagsterCondition.eager().ignore(object()) & ~DagsterCondition.in_progress()
    real = rs.Asset(name="a", automation_condition=defer(condition))(lambda: None)
    assert deferred(real.automation_condition) is condition


def test_none_and_rivers_own_conditions_pass_through():
    own = rs.AutomationCondition.eager()
    assert (defer(None), deferred(None), defer(own), deferred(own)) == (None, None, own, None)


def test_a_stand_in_cannot_be_combined():
    with pytest.raises(RiversDagsterError, match="whole condition"):
        deferred(defer(DagsterCondition.eager()) & rs.AutomationCondition.missing())


def test_a_selection_is_resolved_when_the_repository_is_assembled():
    condition = defer(DagsterCondition.eager().ignore(compat.Selection.groups("slow")))
    assets = [
        rs.Asset(name="a")(lambda: None),
        rs.Asset(name="c", group="slow")(lambda: None),
        rs.Asset(name="b", deps=compat.deps(["a", "c"]), automation_condition=condition)(lambda: None),
    ]
    repo = compat.repository(assets=assets)
    assert repo.assets["b"].metadata["automation_condition"] == 'eager().ignore(AssetSelection.assets("c"))'
    assert (repo.assets["b"].automation_condition, repo.assets["a"].metadata or None) == (None, None)


def test_a_condition_that_cannot_be_evaluated_stops_the_import_and_names_the_asset():
    condition = defer(DagsterCondition.asset_matches("gone", DagsterCondition.missing()))
    with pytest.raises(RiversDagsterError, match="b has a condition on 'gone', which is no asset"):
        compat.repository(
            assets=[rs.Asset(name="b", automation_condition=condition)(lambda: None)], start=["b"]
        )


def test_it_imports_no_dagster():
    code = "import sys, rivers_dagster.host.automation.plan; assert 'dagster' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
