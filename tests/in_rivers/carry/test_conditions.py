"""Dagster's condition state and switches, after a carry."""

from datetime import UTC, datetime, timedelta

import dagster as dg
import pytest
from dagster._daemon.asset_daemon import asset_daemon_cursor_to_instigator_serialized_cursor

from rivers_dagster import from_dagster
from tests.automation import Ticker
from tests.in_rivers.carry.helpers import add_trigger, carry, report, rules
from tests.libraries import IS_DAGSTER_1_12

SENSOR = "default_automation_condition_sensor"
Condition = dg.AutomationCondition
SHOPS = dg.StaticPartitionsDefinition(["p", "q"])


def asset(name, *deps, **options):
    return dg.asset(name=name, deps=deps, **options)(lambda: None)


def evaluate(defs, instance, cursor=None, at=None):
    result = dg.evaluate_automation_conditions(defs, instance, cursor=cursor, evaluation_time=at)
    assert result.total_requested == 0
    return result.cursor


def cut_over(defs, instance, storage, cursor=None, status="RUNNING", **options):
    text = cursor and asset_daemon_cursor_to_instigator_serialized_cursor(cursor)
    add_trigger(instance, SENSOR, text, "AUTO_MATERIALIZE", status)
    repo = from_dagster(defs, **options)
    planned = carry(repo, instance, storage)
    repo.resolve(storage)
    return planned, repo, Ticker(repo)


def test_what_was_pending_runs_once_and_nothing_else_does(instance, storage):
    eager = {"automation_condition": Condition.eager()}
    defs = dg.Definitions(
        [
            *(asset(name) for name in ("early", "late", "quiet", "absent")),
            asset("shop", partitions_def=SHOPS),
            asset("waiting", "early", "absent", **eager),
            asset("unseen", "late", **eager),
            asset("by_shop", "shop", partitions_def=SHOPS, **eager),
            asset("up_to_date", "quiet", **eager),
        ]
    )
    for name in ("early", "late", "quiet", "waiting", "unseen", "up_to_date"):
        report(instance, name)
    for name in ("shop", "by_shop"):
        report(instance, name, "p"), report(instance, name, "q")
    cursor = evaluate(defs, instance)
    report(instance, "early")
    cursor = evaluate(defs, instance, cursor)  # `waiting` has a dep that is missing
    report(instance, "late"), report(instance, "shop", "q")

    _, repo, tick = cut_over(defs, instance, storage, cursor)

    assert [tick(), tick()] == [["by_shop[q]", "unseen"], []]
    carry(repo, instance, storage)
    assert tick() == []


@pytest.mark.skipif(IS_DAGSTER_1_12, reason="its evaluator requests the asset at once")
def test_a_latch_that_was_set_in_dagster_stays_set(instance, storage):
    gate = Condition.any_deps_updated().allow(dg.AssetSelection.assets("early")).since_last_handled()
    defs = dg.Definitions(
        [
            asset("early"),
            asset("absent"),
            asset("b", "early", "absent", automation_condition=gate & ~Condition.any_deps_missing()),
        ]
    )
    report(instance, "early")
    cursor = evaluate(defs, instance)
    report(instance, "early")
    _, repo, tick = cut_over(defs, instance, storage, evaluate(defs, instance, cursor))
    assert tick() == []
    repo.materialize(["absent"])
    assert [tick(), tick()] == [["b"], []]


def test_a_cron_tick_during_the_cut_over_is_made_up(instance, storage):
    defs = dg.Definitions([asset("a", automation_condition=Condition.on_cron("@daily"))])
    cursor = evaluate(defs, instance, at=datetime.now(UTC) - timedelta(days=1, hours=1))
    assert cut_over(defs, instance, storage, cursor)[2]() == ["a"]


MISSING = dg.Definitions([asset("a", automation_condition=Condition.missing())])


def test_a_sensor_that_was_switched_on_runs_with_no_edit(instance, storage):
    planned, _, tick = cut_over(MISSING, instance, storage)
    assert (rules(planned), tick()) == ([], ["a"])


def test_conditions_that_end_up_off_are_the_first_finding(instance, storage):
    running = dg.AutomationConditionSensorDefinition(
        SENSOR, target="*", default_status=dg.DefaultSensorStatus.RUNNING
    )
    defs = dg.Definitions(MISSING.assets, sensors=[running])
    planned, _, tick = cut_over(defs, instance, storage, status="STOPPED")
    assert f"start=[{SENSOR!r}]" in planned.findings[0].message
    assert tick() == [] and tick.said.startswith("Stopped")
    assert cut_over(defs, instance, storage, status="STOPPED", start=[SENSOR])[2]() == ["a"]


def test_a_condition_sees_the_check_results_from_before_the_cut_over(instance, storage):
    def checked(name, passed):
        def check():
            return dg.AssetCheckResult(passed=passed)

        return asset(name), dg.asset_check(asset=name, name="sound", blocking=True)(check)

    parents = {name: checked(name, name != "bad") for name in ("good", "bad", "rebuilt")}
    gate = {"automation_condition": Condition.eager() & Condition.all_deps_blocking_checks_passed()}
    children = [asset(f"below_{name}", name, "news", **gate) for name in parents]
    defs = dg.Definitions(
        [asset("news"), *(each for each, _ in parents.values()), *children],
        asset_checks=[check for _, check in parents.values()],
    )
    for pair in parents.values():
        dg.materialize(pair, instance=instance, raise_on_error=False)
    report(instance, "rebuilt")
    cursor = evaluate(defs, instance)

    planned, repo, tick = cut_over(defs, instance, storage, cursor)
    assert (planned.counts["check_results"], carry(repo, instance, storage).counts["check_results"]) == (2, 0)
    repo.resolve(storage)
    repo.materialize(["news"])
    report(instance, "news")
    on_dagster = dg.evaluate_automation_conditions(defs, instance, cursor=cursor)
    wanted = [each.key.to_user_string() for each in children if on_dagster.get_num_requested(each.key)]
    assert tick() == wanted == ["below_good"]


class Countdown(dg.AutomationCondition):
    """True on its third evaluation."""

    def evaluate(self, context):
        number = int(context.cursor or 0) + 1
        subset = context.candidate_subset if number == 3 else context.get_empty_subset()
        return dg.AutomationResult(context, subset, cursor=str(number))


def test_a_condition_class_of_the_projects_own_keeps_its_cursor(instance, storage):
    defs = dg.Definitions(
        [
            asset("a", automation_condition=Countdown()),
            asset(
                "b",
                "a",
                automation_condition=~Condition.in_progress() & Condition.any_deps_match(Countdown()),
            ),
        ]
    )
    tick = cut_over(defs, instance, storage, evaluate(defs, instance))[2]
    assert [tick(), tick(), tick()] == [[], ["a", "b"], []]


def test_a_new_code_version_is_seen_across_the_cut_over(instance, storage):
    def defs(version):
        changed = Condition.code_version_changed() | Condition.any_deps_match(
            Condition.code_version_changed()
        )
        return dg.Definitions(
            [asset("a", code_version=version), asset("b", "a", automation_condition=changed)]
        )

    assert cut_over(defs("2"), instance, storage, evaluate(defs("1"), instance))[2]() == ["b"]


def test_a_policy_keeps_an_update_that_waits_for_a_parent(instance, storage):
    policy = dg.AutoMaterializePolicy.eager().without_rules(dg.AutoMaterializeRule.materialize_on_missing())
    rule = dg.AutoMaterializeRule.skip_on_parent_outdated()
    assert rule in policy.rules
    below = asset("c", "b", "other", auto_materialize_policy=policy)
    defs = dg.Definitions([asset("a"), asset("b", "a"), asset("other"), below])
    for name in ("a", "b", "other", "c", "a", "other"):
        report(instance, name)
    _, repo, tick = cut_over(defs, instance, storage, evaluate(defs, instance))
    assert tick() == []
    repo.materialize(["b"])
    assert [tick(), tick()] == [["c"], []]
