"""A condition stays with its bridged asset, and is converted if a ported asset shares it."""

import pytest

from rivers_dagster import from_dagster
from rivers_dagster.in_rivers import bridge
from tests.automation import condition_of

PROJECT = """
@dg.asset
def prices():
    record("prices")

@dg.asset
def orders():
    record("orders")

{source}

defs = dg.Definitions([prices, orders, report], executor=dg.in_process_executor)
"""
THROUGH_A_METHOD = """
NEW = dg.AutomationCondition.missing() & ~dg.AutomationCondition.in_progress()
NIGHTLY = dg.AutomationCondition.on_cron("0 2 * * *")

class Maker:
    def when(self, name):
        return None if name == "draft" else NEW

    def make(self, name):
        condition = self.when(name)

        @dg.asset(name=name, deps=["prices", "orders"], automation_condition=condition)
        def made(context):
            record(name, context.instance.get_handlers() is not None)

        return made

class Nightly(Maker):
    def when(self, name):
        return NIGHTLY

report = MAKER().make("report")
"""
WITH_NAMED_KEYS = """
SLOW = dg.AssetSelection.assets(dg.AssetKey("prices"))
WHEN = dg.AutomationCondition.any_deps_updated().ignore(SLOW)

def make(automation_condition):
    @dg.asset(deps=["prices", "orders"], automation_condition=automation_condition)
    def report(context):
        record(context.instance.get_handlers() is not None)

    return report

report = make(automation_condition=WHEN)
"""
SOURCES = {
    "a method": THROUGH_A_METHOD.replace("MAKER", "Maker"),
    "an override": THROUGH_A_METHOD.replace("MAKER", "Nightly"),
    "a method that builds it": THROUGH_A_METHOD.replace("MAKER", "Maker").replace(
        "= self.when(name)", "= self.when(name) & NEW"
    ),
    "named keys": WITH_NAMED_KEYS,
    "a selection that only the graph can resolve": WITH_NAMED_KEYS.replace(
        '"prices"))', '"prices")).upstream()'
    ),
}


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_a_bridged_asset_keeps_its_condition_unedited(pair, source):
    project = pair(PROJECT.format(source=source))
    rows = project.migration.definitions
    assert {one.status for one in rows if one.kind == "condition"} == {"bridged"}
    assert source in project.text
    defs, repo = project.before.load().defs, project.after.load().repo
    before, after = (
        one.get_assets_def("report").get_asset_spec() for one in (defs, bridge.for_dagster(repo))
    )
    assert after.automation_condition == before.automation_condition
    with from_dagster(defs, start=["default_automation_condition_sensor"]) as unported:
        assert condition_of(repo, "report") == condition_of(unported, "report")
    assert project.assert_same()[0][0]


POLICIES = [
    "P.eager(5)",
    "P.eager(None).with_rules(NIGHTLY).without_rules(R.skip_on_parent_missing())",
    "P.eager().with_rules(R.skip_on_backfill_in_progress(all_partitions=True))",
    "P({R.materialize_on_cron('0 1 * * *', 'Europe/Oslo', True), R.skip_on_backfill_in_progress(True)}, 3)",
]


@pytest.mark.parametrize("policy", POLICIES)
def test_an_asset_that_stays_gets_the_policy_that_it_had(pair, policy):
    project = pair(f"""
        from dagster import AutoMaterializePolicy as P, AutoMaterializeRule as R

        NIGHTLY = R.materialize_on_cron("0 2 * * *")

        @dg.asset(auto_materialize_policy={policy}, resource_defs={{}})
        def left(): ...

        @dg.multi_asset(outs={{"moved": dg.AssetOut(auto_materialize_policy={policy})}})
        def several(): ...

        defs = dg.Definitions([left, several])
    """)
    assert project.bridged == {"left"}
    rows = project.migration.definitions
    assert [one.status for one in rows if one.kind == "condition"] == ["bridged", "compat"]
    before, after = project.before.load(), project.after.load()
    theirs, ours = (one.left.get_asset_spec().automation_condition for one in (before, after))
    assert ours == theirs
    with from_dagster(before.defs, start=["default_automation_condition_sensor"]) as unported:
        for key in ("left", "moved"):
            assert condition_of(after.repo, key) == condition_of(unported, key)


def test_a_loader_gives_its_policy_to_both_engines_assets(pair):
    project = pair(
        {
            "assets.py": """
                @dg.asset(resource_defs={})
                def left(): ...

                @dg.asset(legacy_freshness_policy=dg.LegacyFreshnessPolicy(maximum_lag_minutes=10))
                def moved(): ...
            """,
            "definitions.py": """
                from . import assets

                policy = dg.AutoMaterializePolicy.eager(None)
                defs = dg.Definitions(dg.load_assets_from_modules([assets], auto_materialize_policy=policy))
            """,
        }
    )
    assert project.bridged == {"left"}
    assert any("started runs" in one.message for one in project.migration.findings)
    repo = project.after.load().repo
    assert repo.assets["moved"].metadata["legacy_freshness_policy"] == "at most 10 minutes behind"
    with from_dagster(project.before.load().defs, start=["default_automation_condition_sensor"]) as unported:
        for key in ("left", "moved"):
            assert condition_of(repo, key) == condition_of(unported, key)
