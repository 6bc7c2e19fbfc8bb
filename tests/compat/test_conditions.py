"""What ported code writes in place of Dagster's conditions."""

import subprocess
import sys

import pytest
import rivers as rs

from rivers_dagster import RiversDagsterError
from rivers_dagster.host.automation.conditions import DagsterCondition, defer, deferred, rivers_conditions
from tests.parity.harness import asset, graph, play_rivers

DEPS = {"a": "", "c": "", "b": "a c"}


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


def test_a_selection_is_resolved_when_the_graph_is_lowered():
    def assets(conditions):
        return graph("dagster", *(asset(key, deps, conditions.get(key)) for key, deps in DEPS.items()))

    lowered = rivers_conditions(assets({"b": DagsterCondition.eager().ignore(len)}), lambda chosen: ["c"])
    assert str(play_rivers(assets(lowered.by_asset), "m a,b; t; m c; t; m a; t")) == ". . b"


def test_an_unsupported_node_stops_the_import_and_names_the_asset():
    with pytest.raises(RiversDagsterError, match="b: freshness_failed"):
        rivers_conditions(graph("dagster", asset("b", "", DagsterCondition.freshness_failed())))


def test_it_imports_no_dagster():
    code = "import sys, rivers_dagster.host.automation.conditions; assert 'dagster' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
