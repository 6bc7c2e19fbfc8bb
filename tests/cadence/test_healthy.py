"""Ordinary graphs, which must give no finding."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rivers_dagster import audit
from rivers_dagster.conditions import DagsterCondition as D
from rivers_dagster.conditions import RiversCondition as R
from rivers_dagster.graph import AssetKind, StaticKeys
from tests.cadence.support import HALF_PAST, asset, at, cascade, gate, graph, scenario, scheduled
from tests.parity.harness import daily, hourly

EXTERNAL = AssetKind.EXTERNAL


def either_engine(C):
    eager, cron = C.eager(), C.on_cron
    return {
        "no automation": [asset("a"), asset("b", "a")],
        "eager chain": [asset("a"), asset("b", "a", eager), asset("c", "b", eager)],
        "eager below an external": [asset("a", kind=EXTERNAL), asset("b", "a", eager)],
        "eager diamond": [
            asset("a", "", cron(at(2))),
            asset("b", "a", eager),
            asset("c", "a", eager),
            asset("d", "a b c", eager),
        ],
        "eager below two paces": [
            asset("a", "", cron("@hourly")),
            asset("b", "", cron(at(2))),
            asset("c", "a b", eager),
        ],
        "one slot throughout": [
            asset("a", "", cron(at(6))),
            asset("b", "a", cron(at(6))),
            asset("c", "a b", cron(at(6))),
        ],
        "one slot around an eager asset": [
            asset("a", "", cron(at(6))),
            asset("b", "a", eager),
            asset("c", "b", cron(at(6))),
        ],
        "daily below hourly": [asset("a", "", cron("@hourly")), asset("b", "a", cron(at(3)))],
        "daily below half past": [asset("a", "", cron(HALF_PAST)), asset("b", "a", cron(at(3)))],
        "weekly below daily": [asset("a", "", cron("@daily")), asset("b", "a", cron("@weekly"))],
        "monthly below daily": [asset("a", "", cron(at(1))), asset("b", "a", cron("0 1 1 * *"))],
        "weekly reader of a daily eager asset": [
            asset("a", "", cron(at(1))),
            asset("b", "a", eager),
            asset("c", "b", gate("0 6 * * 1", C)),
        ],
        "working days": [asset("a", "", cron("0 7 * * 1-5")), asset("b", "a", cron("0 7 * * 1-5"))],
        "gate below a weekly parent": [asset("a", "", cron("0 1 * * 3")), asset("b", "a", gate(at(4), C))],
        "gate after midnight": [asset("a", "", cron(at(22))), asset("b", "a", gate(at(2), C))],
        "gate below an external": [asset("a", kind=EXTERNAL), asset("b", "a", gate(at(4), C))],
        "cron below a source": [asset("a"), asset("b", "a", cron(at(3)))],
        "eager or a cron": [asset("a"), asset("b", "a", eager | cron(at(3)))],
        "two slots": [asset("a", "", cron(at(3)) | cron(at(15)))],
        "every five minutes": [asset("a", "", cron("*/5 * * * *")), asset("b", "a", eager)],
        "local time": [asset("a", "", cron(at(6), "America/New_York"))],
        "two in the morning": [asset("a", "", cron(at(2), "America/New_York"))],
        "yearly": [asset("a", "", cron("@yearly")), asset("b", "a", cron("@yearly"))],
        "on_missing": [asset("a"), asset("b", "a", C.on_missing())],
        "static partitions": [asset("a", "", cron(at(3)), partitions=StaticKeys(tuple("uvwxyz")))],
        "a busy asset with a reader at no set time": [
            asset("a", "", cron("@hourly")),
            asset("b", "a", eager),
            asset("c", "b", cron(at(3))),
            asset("d", "b", eager),
        ],
    }


DAGSTER_ONLY = {
    "@daily waits for a parent": [asset("a", "", D.on_cron(at(4))), asset("b", "a", D.on_cron("@daily"))],
    "daily partitions": [
        asset("a", "", D.on_cron(at(2)), partitions=daily("2024-01-01")),
        asset("b", "a", D.eager(), partitions=daily("2024-01-01")),
        asset("c", "b", D.eager()),
    ],
    "hourly partitions rolled up": [
        asset("a", "", D.on_cron("@hourly"), partitions=hourly("2025-12-01T00:00")),
        asset("b", "a", D.eager(), partitions=hourly("2025-12-01T00:00")),
        asset("c", "b", D.on_cron("@daily"), partitions=daily("2025-12-01")),
    ],
    "hourly in local time": [asset("a", "", D.on_cron("@hourly", "Europe/London"))],
    "opening hours": [
        asset("a", "", D.on_cron("@hourly")),
        asset("b", "a", D.eager() & D.cron_tick_passed(at(9)).since(D.cron_tick_passed(at(17)))),
    ],
}

GRAPHS = {
    **{
        f"dagster: {name}": graph("dagster", *assets)
        for name, assets in (either_engine(D) | DAGSTER_ONLY).items()
    },
    **{f"rivers: {name}": graph("rivers", *assets) for name, assets in either_engine(R).items()},
    "dagster: gates": cascade(gate),
    "rivers: gates": cascade(gate, "rivers"),
    "rivers: waiting gates": cascade(engine="rivers"),
    "one job": scheduled(graph("dagster", asset("a"), asset("b", "a")), night=(at(2), "a b")),
    "staggered jobs": scheduled(
        graph("dagster", asset("a"), asset("b", "a")), x=(at(2), "a"), y=(at(3), "b")
    ),
    "hourly and nightly jobs": scheduled(
        graph("dagster", asset("a"), asset("b", "a")), x=("0 * * * *", "a"), y=(at(3), "b")
    ),
    "eager below a job": scheduled(graph("dagster", asset("a"), asset("b", "a", D.eager())), x=(at(2), "a")),
    "on_cron in a job's slot": scheduled(
        graph("dagster", asset("a"), asset("b", "a", D.on_cron(at(2)))), x=(at(2), "a")
    ),
    "an eager root with a job": scheduled(graph("dagster", asset("a", "", D.eager())), x=(at(2), "a")),
}


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize(
    "given", [None, scenario(), scenario(days=14, takes="2m")], ids=["bare", "start", "longer"]
)
def test_an_ordinary_graph_is_healthy(name, given):
    assert audit(GRAPHS[name], given) == []


@pytest.mark.parametrize("name", ["eager chain", "eager diamond", "one slot throughout", "two slots"])
def test_engines_that_agree_give_no_finding(name):
    assert audit(GRAPHS[f"dagster: {name}"], engine="both") == []


@pytest.mark.parametrize("arrives", [at(3, 10), at(4), HALF_PAST, "*/10 * * * *"])
def test_on_cron_may_wait_a_little_for_outside_data(arrives):
    assert (
        audit(graph("dagster", asset("a"), asset("b", "a", D.on_cron(at(3)))), scenario({"a": arrives})) == []
    )


def test_a_cold_start_of_an_eager_chain_is_healthy():
    assert audit(GRAPHS["dagster: eager chain"], scenario({"a": HALF_PAST}, history="cold")) == []


@pytest.mark.parametrize("C", [D, R], ids=["dagster", "rivers"])
@settings(max_examples=25)
@given(data=st.data())
def test_any_graph_of_eager_assets_and_well_spaced_gates_is_healthy(C, data):
    assets, hours = [], {}
    for number in range(data.draw(st.integers(2, 12))):
        parents = data.draw(st.sets(st.sampled_from(sorted(hours)), max_size=3)) if hours else set()
        key, hour = f"n{number}", max((hours[parent] for parent in parents), default=0)
        if not parents:
            hour = data.draw(st.integers(0, 3))
            condition = C.on_cron(at(hour))
        elif data.draw(st.booleans()):
            hour += 1
            condition = gate(at(hour), C)
        else:
            condition = C.eager()
        hours[key] = hour
        assets.append(asset(key, " ".join(sorted(parents)), condition))

    assert audit(graph("dagster" if C is D else "rivers", *assets)) == []
