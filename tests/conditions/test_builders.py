"""The builders against the real engines' own trees."""

import inspect
import pickle
import subprocess
import sys
from datetime import timedelta

import dagster as dg
import pytest
import rivers as rs

from rivers_dagster.conditions import Condition, ConditionError, DagsterCondition, Op, RiversCondition
from rivers_dagster.conditions.edit import resolve_selections, unlabelled
from rivers_dagster.conditions.names import dagster_name
from rivers_dagster.conditions.spelling import describe, source
from rivers_dagster.engine import Engine
from rivers_dagster.engines.dagster import conditions as dagster_conditions
from rivers_dagster.rivers_internals import conditions as rivers_conditions

pytestmark = pytest.mark.filterwarnings("ignore")

SHARED = [
    "C.eager()",
    "C.on_missing()",
    "C.on_cron('0 3 * * *')",
    "C.on_cron('0 3 * * *', 'Europe/London') & C.any_deps_updated()",
    "C.all_deps_updated_since_cron('@daily') | C.any_deps_missing() | C.any_deps_in_progress()",
    "(C.missing() | C.in_progress()) | (C.execution_failed() | C.newly_requested())",
    "(C.missing() & C.newly_updated()).with_label('mine') & C.will_be_requested()",
    "(~C.initial_evaluation()).newly_true().since(C.backfill_in_progress()).since_last_handled()",
    "C.any_deps_match(C.all_deps_match(C.code_version_changed() | C.data_version_changed()))",
    "C.eager().without(~C.any_deps_missing())",
    "C.eager().replace('any_deps_updated', C.newly_updated())",
    "C.eager().replace(C.missing(), C.execution_failed())",
    "C.eager().replace('missing', C.execution_failed())",
    "C.eager().replace('no such node', C.missing())",
    "C.in_latest_time_window().with_label('now')",
]
DAGSTER = [
    *SHARED,
    "C.newly_missing() & C.run_in_progress() & C.executed_with_root_target()",
    "C.in_latest_time_window(timedelta(days=2))",
    "C.asset_matches(['a', 'b'], C.missing()) | C.asset_matches('c', C.missing())",
    "C.any_downstream_conditions()",
    "C.executed_with_tags(tag_keys={'b', 'a'}, tag_values={'k': 'v'})",
    "C.any_new_update_has_run_tags(tag_keys={'a'}) & C.all_new_updates_have_run_tags(tag_values={'k': 'v'})",
    "C.eager().allow(keys('a', 'x/y')).allow(keys('b')).ignore(keys('c'))",
    "(C.any_deps_updated().newly_true() | C.any_deps_missing()).ignore(keys('a'))",
    "C.on_cron('0 3 * * *').replace('handled', C.newly_requested())",
    "C.eager().replace('in_latest_time_window', C.in_latest_time_window(timedelta(hours=5)))",
]
OPAQUE = [
    "C.eager() & C.all_deps_blocking_checks_passed()",
    "C.any_checks_match(C.check_failed()) | C.all_checks_match(C.check_passed(), blocking_only=True)",
    "C.check_passed() | C.check_failed()",
    "C.freshness_passed() | C.freshness_warned() | C.freshness_failed()",
    "C.any_job_root_assets_match(C.eager()) | C.all_job_root_assets_match(C.missing())",
    "C.eager().resolve_through_virtual()",
]
RIVERS = [
    *SHARED,
    "C.in_flight() | C.last_run_includes_target()",
    "C.in_latest_time_window(90.5) & C.in_latest_time_window(60)",
    "C.missing().on_selected('a/b') & C.missing().on_selected(['b', 'a'])",
    "C.last_executed_with_tags(tag_keys=['a', 'b'], tag_values=[('k', 'v')])",
    "C.has_run_with_tags(tag_keys=['a']) & C.all_runs_have_tags(tag_values=[('k', 'v')])",
    "C.eager().without('~any_deps_missing')",
    "C.eager().without('any_deps_missing')",
    "C.eager().without('~(in_progress | backfill_in_progress)')",
    "C.on_cron('0 3 * * *').replace(\"cron_tick_passed('0 3 * * *')\", C.missing())",
]


def build(expression, cls, keys=lambda *names: list(names)):
    return eval(expression, {"C": cls, "timedelta": timedelta, "keys": keys, "dg": dg, "rs": rs})


def real_dagster(expression):
    try:
        return build(expression, dg.AutomationCondition, dg.AssetSelection.assets)
    except AttributeError as error:
        pytest.skip(f"this Dagster is older: {error}")


@pytest.mark.parametrize("expression", DAGSTER + OPAQUE)
def test_dagster_builder_makes_dagsters_tree(expression):
    assert build(expression, DagsterCondition).tree == dagster_conditions.read(real_dagster(expression))


@pytest.mark.parametrize("expression", RIVERS)
def test_rivers_builder_makes_rivers_tree(expression):
    built, real = build(expression, RiversCondition), build(expression, rs.AutomationCondition)
    assert built.tree == rivers_conditions.read(real)
    assert built.description == real.description


@pytest.mark.parametrize("expression", DAGSTER)
def test_dagster_tree_is_written_and_spelled_back(expression):
    real = real_dagster(expression)
    tree = dagster_conditions.read(real)
    assert dagster_conditions.read(dagster_conditions.write(tree)) == tree
    if "keys(" not in expression:
        assert dagster_conditions.write(tree) == real
        assert [dagster_name(child) for child in tree.children] == [child.name for child in real.children]
    spelled = source(tree, Engine.DAGSTER, "dg.AutomationCondition")
    assert (
        source(dagster_conditions.read(build(spelled, None)), Engine.DAGSTER, "dg.AutomationCondition")
        == spelled
    )
    assert leaves(dagster_conditions.read(build(spelled, None))) == leaves(tree)


@pytest.mark.parametrize("expression", RIVERS)
def test_rivers_tree_is_written_and_spelled_back(expression):
    real = build(expression, rs.AutomationCondition)
    tree = rivers_conditions.read(real)
    assert rivers_conditions.write(tree).description == real.description
    spelled = source(tree, Engine.RIVERS, "rs.AutomationCondition")
    assert leaves(rivers_conditions.read(build(spelled, None))) == leaves(tree)


def leaves(tree):
    """All but the grouping of & and |, which source text does not keep."""
    return [node.with_children(()) for node in unlabelled(tree).walk() if node.op not in (Op.AND, Op.OR)]


def test_presets_are_folded_back():
    gate = DagsterCondition.on_cron("0 3 * * *").ignore(["a"]) & ~DagsterCondition.in_progress()
    assert describe(gate.tree, Engine.DAGSTER) == (
        'on_cron("0 3 * * *").ignore(AssetSelection.assets("a")) & ~in_progress()'
    )


@pytest.mark.parametrize("limit", [1, None])
def test_legacy_policies_match_their_builders(limit):
    policy = dg.AutoMaterializePolicy
    assert dagster_conditions.read(policy.eager(limit)) == DagsterCondition.legacy_eager(limit).tree
    assert dagster_conditions.read(policy.lazy(limit)) == DagsterCondition.legacy_lazy(limit).tree


def test_every_legacy_rule_is_read_under_its_name():
    names = [name for name in dir(dg.AutoMaterializeRule) if name.startswith(("materialize_", "skip_"))]
    assert len(names) > 10
    for name in names:
        make = getattr(dg.AutoMaterializeRule, name)
        rule = make("0 3 * * *") if "cron_schedule" in inspect.signature(make).parameters else make()
        assert dagster_conditions.read(rule.to_asset_condition()).name == name


def test_a_selection_waits_for_a_graph():
    group = dg.AssetSelection.groups("raw")
    tree = dagster_conditions.read(dg.AutomationCondition.eager().ignore(group))
    assert tree == DagsterCondition.eager().ignore(group).tree
    assert resolve_selections(tree, lambda _: ["a"]) == DagsterCondition.eager().ignore("a").tree


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: DagsterCondition.eager().without(DagsterCondition.missing()),
        lambda: DagsterCondition.missing().allow(["a"]),
        lambda: DagsterCondition.eager() & RiversCondition.eager(),
        lambda: DagsterCondition.eager() | rs.AutomationCondition.eager(),
        lambda: RiversCondition.missing().on_selected([]),
        lambda: RiversCondition.has_run_with_tags(),
        lambda: RiversCondition.in_latest_time_window(-1),
    ],
)
def test_mistakes_are_refused(mistake):
    with pytest.raises(ConditionError):
        mistake()


@pytest.mark.parametrize(
    ("cls", "read"),
    [(dg.AutomationCondition, dagster_conditions.read), (rs.AutomationCondition, rivers_conditions.read)],
)
@pytest.mark.parametrize("depth", [101, 1500])
def test_deep_nesting_is_refused(cls, read, depth):
    condition = cls.missing()
    for _ in range(depth):
        condition = ~condition
    with pytest.raises(ConditionError, match="100 levels"):
        read(condition)


def test_a_tree_that_doubles_is_refused():
    condition = dg.AutomationCondition.missing()
    for _ in range(60):
        condition = condition.since(condition)
    with pytest.raises(ConditionError, match="nodes"):
        dagster_conditions.read(condition)


def test_a_pickled_tree_hashes_alike_in_another_process():
    code = (
        "import pickle, sys; from rivers_dagster.conditions import DagsterCondition as D;"
        "assert pickle.load(sys.stdin.buffer) in {D.eager().tree};"
        "assert not {'dagster', 'rivers'} & set(sys.modules)"
    )
    subprocess.run(
        [sys.executable, "-c", code], input=pickle.dumps(DagsterCondition.eager().tree), check=True
    )
    assert pickle.loads(pickle.dumps(Condition(Op.MISSING))).depth == 1
