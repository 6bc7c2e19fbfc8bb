"""Dagster's assets are not just those listed: a target is taken in, and a repeated spec is dropped."""

import dagster as dg
import pytest

SKIP = "  # rivers-dagster: skip"


@pytest.mark.parametrize(("on_asset", "on_trigger"), [("", ""), (SKIP, ""), ("", SKIP), (SKIP, SKIP)])
@pytest.mark.parametrize(
    ("trigger", "listed"),
    [
        ('it = dg.ScheduleDefinition("it", cron_schedule="0 3 * * *", target=users){}', "schedules"),
        ("@dg.sensor(target=[orders, users]){}\ndef it(): ...", "sensors"),
    ],
    ids=["schedule", "sensor"],
)
def test_a_target_need_not_be_listed(pair, trigger, listed, on_asset, on_trigger):
    lines = [
        "@dg.asset\ndef orders():\n    record('orders')",
        f"@dg.asset{on_asset}\ndef users():\n    record('users')",
        trigger.format(on_trigger),
        f"defs = dg.Definitions([orders], {listed}=[it])",
    ]
    assert pair("\n".join(lines)).assert_same({"assets": ["users"]})[1] == [["users"]]


@pytest.mark.parametrize("comment", ["", SKIP])
def test_an_external_asset_may_be_declared_twice(pair, comment):
    project = pair(f"""
        first = dg.AssetSpec("events", group_name="raw"){comment}
        second = dg.AssetSpec("events", group_name="raw")
        defs = dg.Definitions([first, second])
    """)
    dg.Definitions.validate_loadable(project.before.load().defs)
    with project.after.load().repo as repo:
        assert repo.assets["events"].group == "raw"


@pytest.mark.parametrize("comment", ["", SKIP])
def test_a_multi_asset_may_have_no_outputs(pair, comment):
    project = pair(f"""
        VIEWS = []

        @dg.multi_asset(specs=[dg.AssetSpec(name) for name in VIEWS], can_subset=True){comment}
        def views():
            yield from (dg.MaterializeResult(asset_key=name) for name in VIEWS)

        @dg.asset
        def orders(): ...

        defs = dg.Definitions([views, orders])
    """)
    assert project.assert_same()[0] == (True, {"orders": {}})
