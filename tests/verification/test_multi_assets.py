"""rivers reads a partition mapping only from the deps of a whole multi-asset."""

import dagster as dg
import pytest

from rivers_dagster import from_dagster
from rivers_dagster.engines.targets import load
from rivers_dagster.verification import compare
from rivers_dagster.verification.loader import snapshot_of
from tests.codemods.to_rivers.engines import Pair
from tests.in_rivers.support import ON

SOURCE = """
    @dg.asset(partitions_def=dg.{upstream})
    def sales(): ...

    specs = [dg.AssetSpec("totals", deps=[sales]), dg.AssetSpec("shops")]

    @dg.multi_asset(specs=specs, partitions_def={own}, can_subset={can_subset})
    def tables(): ...

    defs = dg.Definitions([sales, tables])
"""
DAYS = "DailyPartitionsDefinition('2026-06-01')"


@pytest.mark.parametrize("can_subset", [False, True])
@pytest.mark.parametrize(
    ("upstream", "own", "is_mapped"),
    [
        (DAYS, None, True),
        (DAYS, "dg.MonthlyPartitionsDefinition('2026-06-01')", True),
        (DAYS, f"dg.{DAYS}", False),
        (DAYS, "dg.DailyPartitionsDefinition('2026-07-01')", False),
        ("StaticPartitionsDefinition(['a', 'b'])", "dg.StaticPartitionsDefinition(['a'])", False),
    ],
    ids=["none", "months", "the same", "a later start", "fewer keys"],
)
def test_one_output_may_have_a_partitioned_dep(tmp_path, upstream, own, is_mapped, can_subset):
    project = Pair(tmp_path, SOURCE.format(upstream=upstream, own=own, can_subset=can_subset))
    defs = project.before.load().defs
    assert not project.bridged
    for repo, is_split in (from_dagster(defs), can_subset), (project.after.load().repo, False):
        findings, _ = compare(snapshot_of(load(defs)), snapshot_of(load(repo)))
        assert [each.message for each in findings if each.severity == "error"] == []
        shared = [each.rule for each in findings if each.asset == "shops" and "edge" in each.rule]
        assert shared == ["edge-widened"] * (is_mapped and not is_split)


def test_outputs_whose_condition_tells_their_deps_apart_are_split():
    raw = [dg.asset(name=name)(lambda: None) for name in ("orders", "stock")]
    above = dg.AutomationCondition.any_deps_updated()
    condition = (above | dg.AutomationCondition.any_deps_match(above)).since_last_handled()
    deps = {"daily": ["orders"], "weekly": ["daily"], "levels": ["stock", "rates"]}
    specs = [dg.AssetSpec(key, deps=some, automation_condition=condition) for key, some in deps.items()]
    models = dg.multi_asset(name="models", specs=specs, can_subset=True)(lambda: None)
    sensor = dg.AutomationConditionSensorDefinition("all", target="*", default_status=ON)
    defs = dg.Definitions([*raw, models], sensors=[sensor])
    findings, compared = compare(snapshot_of(load(defs)), snapshot_of(load(from_dagster(defs))))
    assert [each.message for each in findings if each.severity == "error"] == []
    assert compared["unchanged conditions"] == 3
