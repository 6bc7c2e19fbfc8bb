"""Every public method of both engines has an entry, and the manual says what the table does."""

import dagster as dg
import pytest
import rivers as rs

from rivers_dagster.conditions import Op
from rivers_dagster.engine import Engine
from rivers_dagster.engines.dagster import conditions as dagster_conditions
from rivers_dagster.lowering import Fidelity, Mode, lower_graph
from rivers_dagster.lowering.table import TABLE
from rivers_dagster.rivers_internals import conditions as rivers_conditions
from tests.lowering import manual
from tests.parity.harness.graphs import asset, daily, graph

# What Dagster's evaluator and UI call on a condition. None of it builds one.
DAGSTER_MACHINERY = {
    *("as_auto_materialize_policy", "base_name", "count", "evaluate", "has_rule_condition", "index"),
    *("is_serializable", "name", "operator_type", "requires_cursor", "operand", "operands"),
    *("allow_selection", "ignore_selection", "resolves_virtual_deps", "reset_condition", "trigger_condition"),
}
UNSUPPORTED = ("check", "freshness", "job_root", "virtual", "legacy_lazy")


def public_methods(engine):
    if engine is Engine.RIVERS:
        names = set(dir(rs.AutomationCondition))
    else:
        C = dg.AutomationCondition
        operators = (
            C.eager(),
            C.in_progress(),
            ~C.missing(),
            C.any_deps_updated(),
            C.missing().since_last_handled(),
        )
        names = {name for each in operators for name in dir(type(each))} - DAGSTER_MACHINERY
    return {name for name in names if not name.startswith(("_", "get_"))} - manual.NOT_CONDITIONS


@pytest.mark.parametrize("engine", Engine)
def test_every_public_method_has_an_entry(engine):
    assert len(public_methods(engine)) > 30
    assert public_methods(engine) - set(manual.methods(engine)) == set()


def test_every_node_has_a_row():
    assert TABLE.keys() == set(Op)


@pytest.mark.parametrize("mode", Mode)
@pytest.mark.parametrize("partitioned", [False, True])
@pytest.mark.parametrize("engine", Engine)
def test_every_entry_becomes_a_real_condition_or_a_named_error(engine, partitioned, mode):
    write = rivers_conditions.write if engine is Engine.DAGSTER else dagster_conditions.write
    days = daily(end_offset=int(engine is Engine.RIVERS)) if partitioned else None
    for method in manual.methods(engine):
        below = asset("b", "a", manual.sample(engine, method), partitions=days)
        result = lower_graph(graph(engine, asset("a", partitions=days), below), mode)["b"]
        assert (result.fidelity is Fidelity.UNSUPPORTED) == any(word in method for word in UNSUPPORTED), (
            method
        )
        assert result.errors or isinstance(
            write(result.tree), rs.AutomationCondition | dg.AutomationCondition
        )


def test_the_manual_is_up_to_date():
    text = manual.PAGE.read_text(encoding="utf-8")
    assert manual.generated(text) == text, "run: python -m tests.lowering.manual"
