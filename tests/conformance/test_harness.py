"""The harness fails a case that it should."""

import pytest

from tests.conformance.harness.case import read

PROJECT = """
import sys

import dagster as dg
from probe import record


@dg.asset
def orders() -> int:{marker}
    record({recorded})
    return {returned}


@dg.asset
def stock() -> None: ...


defs = dg.Definitions(assets=[orders, stock])


def scenario(engine):
    {scenario}
"""
ON_RIVERS = '"rivers" in sys.modules'


@pytest.fixture
def written(tmp_path):
    def write(marker="", recorded="1", returned="1", scenario="assert engine.materialize().runs == 1"):
        path = tmp_path / "case.py"
        path.write_text(
            PROJECT.format(marker=marker, recorded=recorded, returned=returned, scenario=scenario)
        )
        return read(path)

    return write


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"recorded": ON_RIVERS}, "records:"),
        ({"returned": f"1 + ({ON_RIVERS})"}, "values:"),
        ({"returned": f"1 // (not {ON_RIVERS})"}, "failed:"),
        ({"marker": "  # rivers-dagster: skip"}, r"Not ported: \['orders'\]"),
        ({"scenario": "assert not engine.materialize().records"}, "fails on Dagster"),
    ],
)
def test_a_port_that_differs_fails(shared_suite, written, changes, message):
    with pytest.raises(pytest.fail.Exception, match=message):
        shared_suite.check(written(**changes), "ported")


def test_a_scenario_must_assert_something(written):
    with pytest.raises(AssertionError, match="asserts nothing"):
        written(scenario="engine.materialize()")
