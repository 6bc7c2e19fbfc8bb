"""The public functions that translate one condition."""

import pickle
import subprocess
import sys
from datetime import datetime

import dagster as dg
import pytest
import rivers as rs

from rivers_dagster import RiversDagsterError, condition_to_dagster, condition_to_rivers
from rivers_dagster.cron import rewrite
from rivers_dagster.engine import Engine
from rivers_dagster.engines.dagster.conditions import read as read_dagster
from rivers_dagster.engines.translate import TranslationWarning, translate_condition
from rivers_dagster.graph import AssetKind
from rivers_dagster.rivers_internals.conditions import read as read_rivers
from tests.conditions.test_builders import DAGSTER, RIVERS, build, real_dagster
from tests.parity.harness import asset, daily, graph, play_dagster, play_rivers

pytestmark = pytest.mark.filterwarnings("ignore")

D, R = dg.AutomationCondition, rs.AutomationCondition
DAILY = dg.DailyPartitionsDefinition("2026-01-02")


class Weekdays(dg.AutomationCondition):
    def evaluate(self, context):
        return dg.AutomationResult(context, context.candidate_subset)


@pytest.mark.parametrize(
    ("preset", "arguments", "trace"),
    [
        ("eager", [], "m a; o x =1; t; d; t; m a; t; d; t; o x =1; t; o x =2; t; d !b; t; o x =3; t"),
        ("eager", [], "m a; o x =1; t; d; t; s a; o x =2; t; m b; t; d !a; t; o x =3; t"),
        ("on_cron", ["0 * * * *"], "m a; o x =1; t; o x =2; t; t@01:00:20; t; o x =3; t; m a; t; d; t"),
    ],
)
def test_with_no_facts_a_preset_behaves_as_on_its_own_engine(preset, arguments, trace):
    def assets(condition):
        return graph(
            "dagster", asset("a"), asset("x", kind=AssetKind.OBSERVABLE), asset("b", "a x", condition)
        )

    source = getattr(D, preset)(*arguments)
    expected = play_dagster(assets(source), trace).requests
    assert any(expected)
    assert play_rivers(assets(condition_to_rivers(source)), trace).requests == expected
    source = getattr(R, preset)(*arguments)
    expected = play_rivers(assets(source), trace, busy=True).requests
    assert play_dagster(assets(condition_to_dagster(source)), trace).requests == expected


@pytest.mark.parametrize("mode", ["exact", "native"])
@pytest.mark.parametrize("partitions", [DAILY, rs.PartitionsDefinition.daily(datetime(2026, 1, 2))])
def test_with_partitions_only_the_last_closed_day_is_requested(monkeypatch, partitions, mode):
    monkeypatch.setenv("TZ", "UTC")
    condition = condition_to_rivers(D.on_cron("0 * * * *"), partitions=partitions, deps=[], mode=mode)
    assert str(
        play_rivers(graph("rivers", asset("a", "", condition, partitions=daily())), "t; t@01:00:20")
    ) == (". a#2026-01-04")


def test_what_needs_attention_is_warned_of():
    with pytest.warns(TranslationWarning, match="assumed-unpartitioned"):
        condition_to_rivers(D.eager())
    with pytest.warns(TranslationWarning, match="automation_sensors"):
        condition_to_dagster(R.eager())


@pytest.mark.filterwarnings("error")
def test_with_the_facts_there_is_no_warning():
    assert condition_to_rivers(D.eager(), partitions=None).label == "eager"


def test_native_mode_gives_the_plain_presets():
    assert condition_to_rivers(D.eager(), mode="native").description == R.eager().description
    native = condition_to_dagster(R.on_cron("0 5 * * *", "Asia/Kolkata") & ~R.in_flight(), mode="native")
    assert read_dagster(native) == read_dagster(D.on_cron("0 5 * * *", "Asia/Kolkata") & ~D.in_progress())


def test_native_mode_rewrites_a_presets_cron_once():
    native = read_rivers(condition_to_rivers(D.on_cron("0 0 * * L5"), mode="native")).children[0]
    assert {node.cron for node in native.walk()} == {
        None,
        rewrite("0 0 * * L5", Engine.DAGSTER, Engine.RIVERS),
    }


@pytest.mark.parametrize("mode", ["exact", "native"])
@pytest.mark.parametrize("expression", [each for each in DAGSTER if "downstream" not in each])
def test_a_dagster_condition_comes_back(expression, mode):
    source = real_dagster(expression)
    there = pickle.loads(
        pickle.dumps(condition_to_rivers(source, deps=["a", "b", "c"], partitions=DAILY, mode=mode))
    )
    assert read_dagster(condition_to_dagster(there, mode=mode)) == read_dagster(source)


@pytest.mark.parametrize("mode", ["exact", "native"])
@pytest.mark.parametrize("expression", RIVERS)
def test_a_rivers_condition_comes_back(expression, mode):
    source = build(expression, R)
    there = pickle.loads(pickle.dumps(condition_to_dagster(source, mode=mode)))
    back = condition_to_rivers(there, mode=mode)
    assert back.description.replace(", tz='UTC'", "") == source.description
    assert mode == "native" or read_rivers(back) == read_rivers(source)


def test_a_translation_comes_back_from_inside_a_larger_condition():
    larger = condition_to_rivers(D.eager()) & ~R.missing()
    assert read_dagster(condition_to_dagster(larger)).children[0].children[0] == read_dagster(D.eager())


def test_an_edited_translation_is_not_taken_for_its_source():
    edited = condition_to_rivers(D.missing() & D.newly_requested()).replace(
        R.missing(), R.backfill_in_progress()
    )
    body = read_dagster(condition_to_dagster(edited)).children[0]
    assert body == read_dagster(D.backfill_in_progress() & D.newly_requested())


def test_labels_reach_each_ui():
    assert "any_deps_updated" in condition_to_rivers(D.eager()).description
    assert condition_to_rivers(D.missing().with_label("mine")).label == "mine"
    labels = {node.label for node in read_dagster(condition_to_dagster(R.eager() & R.missing())).walk()}
    assert {"eager()", "any_deps_updated", "in_flight()"} <= labels


@pytest.mark.parametrize(
    ("condition", "name"),
    [
        (D.eager() & D.all_deps_blocking_checks_passed(), "all_deps_blocking_checks_passed"),
        (D.eager() & ~D.any_checks_match(D.check_failed()), "ANY_CHECKS_MATCH"),
        (D.eager() & Weekdays(), "Weekdays"),
    ],
)
def test_an_unsupported_node_is_named_and_can_be_replaced(condition, name):
    with pytest.raises(RiversDagsterError, match=f"replacements={{'{name}'"):
        condition_to_rivers(condition)
    report = translate_condition(condition)
    assert (report.condition, report.fidelity, report.findings[0].severity) == (None, "unsupported", "error")
    replaced = condition_to_rivers(condition, replacements={name: R.cron_tick_passed("0 9 * * 1-5")})
    assert "0 9 * * 1-5" in replaced.description


def test_definitions_give_every_fact():
    raw = dg.asset(name="raw", group_name="landing", partitions_def=DAILY)(lambda: None)
    other = dg.asset(name="other", key_prefix="x")(lambda: None)
    condition = D.eager().ignore(dg.AssetSelection.groups("landing"))
    end = dg.asset(name="end", deps=[raw, other], automation_condition=condition)(lambda: None)
    report = translate_condition(condition, end, definitions=dg.Definitions([raw, other, end]))
    assert {key for node in read_rivers(report.condition).walk() for key in node.keys} == {"x/other"}
    assert (report.fidelity, report.findings[0].asset) == ("exact_except", "end")
    assert "condition-whole-asset" not in report.situations


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: condition_to_rivers(D.eager().allow(dg.AssetSelection.assets("a"))), "Pass deps="),
        (
            lambda: condition_to_rivers(D.eager().allow(dg.AssetSelection.groups("g")), deps=["a"]),
            "definitions=",
        ),
        (lambda: condition_to_rivers(D.any_downstream_conditions()), "whole graph"),
        (lambda: condition_to_rivers(D.eager(), definitions=dg.Definitions()), "pass asset="),
        (lambda: condition_to_rivers(D.eager(), "b", definitions=dg.Definitions()), "no asset 'b'"),
        (lambda: condition_to_rivers(D.eager(), partitions="daily"), "PartitionsDefinition"),
        (lambda: condition_to_rivers(D.eager(), deps=[1]), "by its key"),
        (lambda: condition_to_rivers(D.eager(), mode="strict"), "'exact' or 'native'"),
        (lambda: condition_to_rivers(D.eager), "Call it"),
        (lambda: condition_to_rivers(R.eager()), "already rivers"),
        (lambda: condition_to_dagster(None), "not NoneType"),
        (lambda: condition_to_rivers(D.eager(), replacements={"eagre": R.eager()}), "Did you mean 'eager'"),
        (
            lambda: condition_to_rivers(D.eager(), replacements={"eager": D.missing()}),
            "replacement for 'eager'",
        ),
        (lambda: condition_to_rivers(D.on_cron("0 3 * * *", "Mars/Olympus")), "Mars/Olympus"),
        (lambda: condition_to_dagster(R.on_cron("30 0 3 * * *"), mode="native"), "second"),
        (lambda: condition_to_rivers(dg.AutoMaterializePolicy.lazy()), "freshness"),
    ],
)
def test_bad_input_and_absent_facts_get_a_clear_error(call, message):
    with pytest.raises(RiversDagsterError, match=message):
        call()


def test_translating_a_builder_imports_only_the_target_engine():
    code = (
        "import sys; from rivers_dagster import condition_to_dagster;"
        "from rivers_dagster.conditions import RiversCondition as R;"
        "condition_to_dagster(R.eager()); assert 'rivers' not in sys.modules"
    )
    subprocess.run([sys.executable, "-W", "ignore", "-c", code], check=True)
