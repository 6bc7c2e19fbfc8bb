from dataclasses import replace

import dagster as dg
import pytest

from rivers_dagster import RiversDagsterError, simulate
from rivers_dagster.conditions import DagsterCondition as D
from rivers_dagster.conditions import RiversCondition as R
from rivers_dagster.graph import DynamicKeys, MappingKind, PartitionMapping
from tests.parity.harness import asset, daily, graph, hourly
from tests.simulation.projects import scenario


class Weekdays(dg.AutomationCondition):
    def evaluate(self, context):
        raise AssertionError


def test_a_subclass_is_named_with_its_dependants():
    eager = dg.AutomationCondition.eager()
    specs = [
        dg.AssetSpec("custom", automation_condition=Weekdays() & eager),
        dg.AssetSpec("child", deps=["custom"], automation_condition=eager),
        dg.AssetSpec("grandchild", deps=["child"], automation_condition=eager),
        dg.AssetSpec("manual", deps=["custom"]),
        dg.AssetSpec("apart", automation_condition=dg.AutomationCondition.on_cron("@daily")),
    ]
    timeline = simulate(
        dg.Definitions([dg.multi_asset(name=each.key.path[0], specs=[each])(lambda: 1) for each in specs])
    )
    ((name, reason, dependants),) = timeline.unsimulated
    assert (name, dependants) == ("custom", ("child", "grandchild"))
    assert "Weekdays" in reason
    assert "custom" not in timeline.requests
    assert timeline.times("apart") == ["00:00"]
    with pytest.raises(RiversDagsterError, match="custom cannot be simulated"):
        timeline.times("custom")


@pytest.mark.parametrize(
    ("faulty", "reason"),
    [
        (asset("b", "a", D.asset_matches("gone", D.missing())), "'gone', which is no asset"),
        (asset("b", "a", D.on_cron("@daily", "Mars/Olympus")), "Mars/Olympus"),
        (
            asset("b", {"a": PartitionMapping(MappingKind.OPAQUE)}, D.eager(), partitions=daily()),
            "mapping of its own",
        ),
        (
            asset("b", "", D.eager(), partitions=replace(hourly("2000-01-01"), cron="* * * * *")),
            "2,000,000 partitions",
        ),
    ],
)
def test_other_things_that_cannot_be_simulated(faulty, reason):
    project = graph("dagster", asset("a", partitions=daily()), faulty, asset("c", "b", D.eager()))
    (found,) = simulate(project, scenario()).unsimulated
    assert (found.asset, found.dependants) == ("b", ("c",))
    assert reason in found.reason


def test_a_cron_with_seconds_has_no_spelling_in_dagster():
    project = graph("rivers", asset("a", "", R.on_cron("30 0 3 * * *")))
    assert simulate(project, scenario(1)).times("a") == ["03:00"]
    assert [each.asset for each in simulate(project, scenario(1), "dagster").unsimulated] == ["a"]


@pytest.mark.parametrize("partitions", [DynamicKeys("files"), replace(hourly(), cron="* * * * *")])
def test_too_many_new_partitions(partitions):
    project = graph("dagster", asset("a", partitions=partitions), asset("b", "a", D.on_cron("@yearly")))
    (found,) = simulate(project, scenario(70, a={"arrives": "* * * * *"})).unsimulated
    assert found == ("a", "gains more than 100,000 partitions in the simulated days", ("b",))
