"""What `migrate` writes and reports for automation conditions."""

import pytest

from rivers_codemods.migration import Options
from rivers_dagster import RiversDagsterError
from tests.codemods.to_rivers.porting import findings, migrate, statuses
from tests.commands import invoke
from tests.trees import make_tree

PROJECT = """
import dagster as dg

AC = dg.AutomationCondition


@dg.asset(partitions_def=dg.HourlyPartitionsDefinition("2026-01-01-00:00"))
def hourly(): ...


@dg.asset(
    deps=[hourly], partitions_def=dg.DailyPartitionsDefinition("2026-01-01"), automation_condition=AC.eager()
)
def daily(): ...


@dg.asset(automation_condition=dg.AutomationCondition.on_cron("0 3 * * *"))
def nightly(): ...


@dg.asset(deps=[nightly], automation_condition=AC.eager() & AC.all_deps_blocking_checks_passed())
def checked(): ...


@dg.asset(automation_condition=AC.on_cron(CRON))
def computed(): ...


defs = dg.Definitions([hourly, daily, nightly, checked, computed])
"""


def rules(migration):
    return {each.rule for each in migration.findings if each.rule.startswith(("condition", "native"))}


def test_exact_conditions_are_all_ported_and_stay_off_as_in_dagster():
    texts, migration = migrate(PROJECT)
    assert "bridged" not in statuses(migration).values()
    assert rules(migration) == {"conditions-stopped"}
    assert "start=" not in texts["m"]


def test_the_report_says_first_that_conditions_are_off(tmp_path):
    make_tree(tmp_path, {"definitions.py": PROJECT})
    first = invoke("migrate", tmp_path).stdout.splitlines()[0]
    assert first.startswith("Conditions are off")
    assert 'start=["default_automation_condition_sensor"]' in first


def test_native_mode_can_be_chosen_asset_by_asset():
    texts, migration = migrate(PROJECT, Options(native=("night*",)))
    assert texts["m"].count("rs.AutomationCondition.on_cron(") == 1
    assert texts["m"].count("compat.defer(") == 3
    assert "conditions=" not in texts["m"]
    assert {each.asset for each in migration.findings if each.rule.startswith("native-")} == {"nightly"}


@pytest.mark.parametrize(
    ("asset", "rule"),
    [
        ("daily", "native-not-possible"),
        ("checked", "native-not-possible"),
        ("computed", "native-not-written"),
    ],
)
def test_a_chosen_condition_that_stays_exact_says_so(asset, rule):
    texts, migration = migrate(PROJECT, Options(native=(asset,)))
    assert texts["m"].count("compat.defer(") == 4
    assert len(findings(migration, rule)) == 1


def test_a_pattern_that_matches_nothing_is_an_error():
    with pytest.raises(RiversDagsterError, match="'hourly' matches no asset that has a condition"):
        migrate(PROJECT, Options(native=("hourly",)))


def test_an_asset_with_the_projects_own_condition_class_stays_bridged():
    texts, migration = migrate("""
        import dagster as dg

        class Weekdays(dg.AutomationCondition):
            def evaluate(self, context): ...

        @dg.asset
        def load(): ...

        @dg.asset(deps=[load], automation_condition=dg.AutomationCondition.eager() & Weekdays())
        def digest(): ...

        defs = dg.Definitions([load, digest])
    """)
    assert (statuses(migration)["asset", "load"], statuses(migration)["asset", "digest"]) == (
        "native",
        "bridged",
    )
    assert "condition-unsupported" not in rules(migration)
    assert "stop_unsupported" not in texts["m"]
