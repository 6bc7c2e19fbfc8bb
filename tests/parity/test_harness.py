import os
import random
import time

import dagster as dg
import pytest

from rivers_dagster.conditions import DagsterCondition as D
from rivers_dagster.conditions import RiversCondition as R
from rivers_dagster.graph import AssetKind, DynamicKeys, MultiKeys, StaticKeys
from tests.parity.harness import (
    asset,
    daily,
    generators,
    graph,
    on_virtual_clock,
    play,
    play_dagster,
    play_rivers,
)
from tests.parity.harness.dagster_definitions import definitions
from tests.parity.harness.forking import VirtualClockError, find_compiler
from tests.parity.harness.trace import moment, parse

BOTH = pytest.mark.parametrize(("engine", "C"), [("rivers", R), ("dagster", D)])


def test_steps_carry_their_times_and_marks():
    first, run, *_, last = parse("t; f a,b !b #p =7 k=v\n t*2; t@01:00:20", "2026-01-05T00:00", every=60)
    assert (first.at, last.at) == (moment("2026-01-05T00:01"), moment("2026-01-05T01:00:20"))
    assert (run.names, run.failing, run.partition) == (("a", "b"), {"b"}, "p")
    assert (run.version, run.tags) == ("7", (("k", "v"),))


@pytest.mark.parametrize(("trace", "message"), [("x a", "not a step"), ("t@02:00; t@01:00", "clock back")])
def test_a_bad_trace_is_refused(trace, message):
    with pytest.raises(ValueError, match=message):
        parse(trace)


@BOTH
def test_requested_runs_are_held_until_told(engine, C):
    held = graph(engine, asset("a", "", C.initial_evaluation(), {"busy": C.in_progress()}), asset("z"))
    assert str(play(held, "t; m z; t; d; t")) == "a {busy} ."
    assert str(play(held, "t; m z; t", auto=True)) == "a ."


@BOTH
def test_one_step_of_a_joint_run_can_finish(engine, C):
    probes = {"a": C.any_deps_match(C.missing()), "b": C.missing()}
    joint = graph(engine, asset("a"), asset("b", "a", None, probes))
    assert str(play(joint, "s a,b; t; n a; t; d; t")) == "{a,b} {b} ."


@BOTH
def test_a_backfill_is_held_and_can_fail(engine, C):
    probes = {"backfill": C.backfill_in_progress(), "failed": C.execution_failed()}
    static = graph(engine, asset("a", "", None, probes, partitions=StaticKeys(("p", "q", "r"))))
    assert str(play(static, "b a #p,q; t; d !a; t")) == "{backfill#p#q} {failed#p#q}"


@BOTH
def test_keys_of_two_dimensions_and_dynamic_keys(engine, C):
    keys = MultiKeys((("day", daily()), ("site", DynamicKeys("sites"))))
    pair = graph(engine, asset("a", partitions=keys), asset("b", "a", C.eager(), partitions=keys))
    assert str(play(pair, "add sites p,q; t; m a #2026-01-04|q; t")) == ". b#2026-01-04|q"


def test_a_ready_made_repository_runs_its_own_bodies(tmp_path):
    def build():
        import rivers as rs

        @rs.Asset(automation_condition=rs.AutomationCondition.on_cron("0 3 * * *"))
        def nightly():
            (tmp_path / "ran").write_text(time.strftime("%F %H:%M", time.gmtime(time.time())))

        return rs.CodeRepository(assets=[nightly], default_executor=rs.Executor.in_process())

    assert str(play_rivers(build, "t; t@02:59; t@03:00:10; t")) == ". . nightly ."
    assert (tmp_path / "ran").read_text() == "2026-01-05 03:00"


def test_ready_made_definitions():
    child = dg.AssetSpec(["p", "b"], deps=["a"], automation_condition=dg.AutomationCondition.eager())
    defs = dg.Definitions([dg.multi_asset(name="step", specs=[child])(lambda: None)])
    assert str(play_dagster(defs, "m a; t; m a; t; t")) == ". p/b ."


@pytest.mark.filterwarnings("ignore::dagster.BetaWarning")
@pytest.mark.parametrize("fails", [False, True])
@pytest.mark.parametrize("kind", [AssetKind.MATERIALIZABLE, AssetKind.OBSERVABLE])
def test_written_events_leave_what_an_executed_run_does(kind, fails):
    leaves = {"failed": D.execution_failed(), "missing": D.missing(), "updated": D.newly_updated()}
    source = graph("dagster", asset("a", "", None, leaves, kind=kind))
    defs = definitions(source)
    with dg.DagsterInstance.ephemeral() as instance:
        instance.report_runless_asset_event(dg.AssetObservation("other"))
        cursor = dg.evaluate_automation_conditions(defs, instance).cursor
        step = _failing(kind) if fails else next(iter(defs.assets))
        job = dg.Definitions([step]).resolve_implicit_global_asset_job_def()
        job.execute_in_process(instance=instance, raise_on_error=False)
        (result,) = dg.evaluate_automation_conditions(defs, instance, cursor=cursor).results
    executed = {
        each.condition.get_label()[1:]
        for each in result.child_results[2:]
        if each.child_results[0].true_subset.size
    }
    assert executed
    assert executed == set(play(source, f"t; {'f' if fails else 'm'} a; t")[-1].probes)


def _failing(kind):
    decorator = dg.multi_observable_source_asset if kind is AssetKind.OBSERVABLE else dg.multi_asset
    return decorator(name="step", specs=[dg.AssetSpec("a")])(lambda: 1 / 0)


def test_the_same_trace_plays_the_same_twice():
    rng = random.Random(1)
    source = generators.random_graph(rng, "rivers", partitions="static", observed=True)
    trace = generators.random_trace(rng, source, ticks=10)
    first, second = (play(source, trace, start=generators.START, every=generators.EVERY) for _ in range(2))
    assert any(first.requests)
    assert first == second


def test_a_job_sees_this_environment_and_reports_its_error(monkeypatch):
    monkeypatch.setenv("PARITY_PROBE", "set")
    assert on_virtual_clock(lambda: os.environ["PARITY_PROBE"]) == "set"
    with pytest.raises(VirtualClockError, match="ZeroDivisionError"):
        on_virtual_clock(lambda: 1 / 0)
    with pytest.raises(VirtualClockError, match="status '3'"):
        on_virtual_clock(os._exit, 3)


@pytest.mark.parametrize(("ci", "outcome"), [("", pytest.skip.Exception), ("true", pytest.fail.Exception)])
def test_without_a_compiler_tests_skip_but_not_in_ci(monkeypatch, ci, outcome):
    monkeypatch.setenv("CC", "no-such-compiler")
    monkeypatch.setenv("CI", ci)
    with pytest.raises(outcome, match="C compiler"):
        find_compiler()
