"""Problems from public bug reports, each rebuilt as a small graph, beside a healthy variant of it.

The names are the reports' places on GitHub.
"""

from datetime import timedelta
from typing import NamedTuple

import pytest

from rivers_dagster import audit
from rivers_dagster.conditions import DagsterCondition as D
from rivers_dagster.graph import Graph, StaticKeys
from tests.cadence.support import asset, at, found, graph, scenario, scheduled
from tests.parity.harness import daily

DAYS, TERMS = daily("2025-12-01"), StaticKeys(("fall", "winter", "spring"))
WEDNESDAY = "2026-01-07T00:00Z"


class Report(NamedTuple):
    target: Graph
    scenario: dict
    findings: list[tuple[str, str]]
    cause: str
    healthy: tuple[Graph, dict]


def dagster(*assets):
    return graph("dagster", *assets)


def old_partition_of_both_parents():
    def project(condition):
        parents = (asset(key, partitions=DAYS) for key in "ab")
        return dagster(*parents, asset("c", "a b", condition, partitions=DAYS))

    runs = [{"at": "2026-01-07T10:00Z", "assets": ["a", "b"], "partitions": "2025-12-20"}]
    given = scenario({"a": at(1), "b": at(1)}, runs=runs)
    month = D.eager().replace(D.in_latest_time_window(), D.in_latest_time_window(timedelta(days=30)))
    cause = "`in_latest_time_window()` has moved past it"
    return Report(project(D.eager()), given, [("late-data-ignored", "c")], cause, (project(month), given))


def parent_repaired_after_the_slot():
    target = dagster(asset("raw", "", D.on_cron(at(4))), asset("export", "raw", D.on_cron(at(4))))

    def repairing(*keys):
        return scenario({"raw": {"fails": WEDNESDAY}}, runs=[{"at": "2026-01-07T09:00Z", "assets": keys}])

    healthy = target, repairing("raw", "export")
    return Report(
        target, repairing("raw"), [("lost-update", "export")], "as having handled the slot", healthy
    )


def one_failed_partition_blocks_a_summary():
    target = dagster(
        asset("events", "", D.on_cron(at(2)), partitions=DAYS), asset("summary", "events", D.eager())
    )
    given = scenario({"events": {"fails": WEDNESDAY}})
    rerun = given | {"runs": [{"at": "2026-01-07T09:00Z", "assets": "events"}]}
    findings = [("left-stale", "events"), ("left-stale", "summary")]
    return Report(target, given, findings, "holds it back for 2026-01-06 of events", (target, rerun))


def sources_observed_minutes_apart():
    target = dagster(asset("x"), asset("y"), asset("joined", "x y", D.eager()))
    apart, together = (scenario({"x": "0 * * * *", "y": f"{minute} * * * *"}) for minute in (3, 0))
    return Report(
        target, apart, [("redundant-run", "joined")], "update one after another", (target, together)
    )


def eager_inherited_from_far_below():
    def project(*last):
        middle = asset("middle", "root", D.any_downstream_conditions())
        plain = dagster(asset("root"), middle, asset("final", "middle", D.on_cron(at(6))), *last)
        return scheduled(plain, hourly=("0 * * * *", "root"))

    target, cause = project(asset("last", "final", D.eager())), "to the condition of last"
    return Report(target, scenario(), [("eager-storm", "middle")], cause, (project(), scenario()))


def updates_that_keep_their_version():
    target = dagster(asset("source"), asset("copy", "source", D.eager()))
    given = scenario({"source": {"arrives": "30 * * * *", "unchanged": "30 1-23 * * *"}})
    healthy = target, scenario({"source": "30 * * * *"})
    return Report(target, given, [("redundant-run", "copy")], "keep the data version", healthy)


def failed_run_uses_up_the_trigger():
    condition = D.any_deps_match(D.data_version_changed()) & ~D.in_progress()
    target = dagster(asset("course"), asset("archive", "course", condition))
    once, nightly = (
        scenario({"course": arrives, "archive": {"fails": WEDNESDAY}})
        for arrives in ("2026-01-07T10:00Z", at(10))
    )
    return Report(target, once, [("left-stale", "archive")], "Nothing asks again", (target, nightly))


def partition_that_never_comes():
    target = dagster(asset("scores", partitions=TERMS), asset("staged", "scores", D.eager()))

    def delivering(*terms):
        runs = [{"at": WEDNESDAY, "assets": "scores", "partitions": terms}]
        return scenario({"scores": {"history": "cold", "arrives": "never"}}, runs=runs)

    cause, healthy = "holds it back for spring of scores", (target, delivering(*TERMS.keys))
    return Report(target, delivering("fall", "winter"), [("left-stale", "staged")], cause, healthy)


def guard_on_a_code_change_that_is_never_applied():
    pending = D.any_deps_match(D.code_version_changed().since(D.newly_updated()))
    target = dagster(
        asset("regional", code_version="1"),
        asset("other"),
        asset("staging", "regional other", D.eager() & ~pending),
    )
    never, nightly = (
        scenario({"other": at(3), "regional": {"arrives": arrives, "code_changes": WEDNESDAY}})
        for arrives in ("never", at(1))
    )
    return Report(
        target, never, [("left-stale", "staging")], "is false, because of regional", (target, nightly)
    )


def runs_slower_than_their_cron():
    target = dagster(asset("refresh", "", D.on_cron("*/15 * * * *")))
    healthy = target, scenario(takes="10m")
    return Report(
        target, scenario(takes="20m"), [("run-overlap", "refresh")], "Nothing holds a run back", healthy
    )


REPORTS = {
    "dagster-io/dagster/issues/24474": old_partition_of_both_parents,
    "dagster-io/dagster/issues/34067": parent_repaired_after_the_slot,
    "dagster-io/dagster/issues/18904": one_failed_partition_blocks_a_summary,
    "dagster-io/dagster/issues/16555": sources_observed_minutes_apart,
    "dagster-io/dagster/issues/29051": eager_inherited_from_far_below,
    "dagster-io/dagster/issues/22850": updates_that_keep_their_version,
    "dagster-io/dagster/issues/17699": runs_slower_than_their_cron,
    "mitodl/ol-data-platform/pull/2517": failed_run_uses_up_the_trigger,
    "TEAMSchools/teamster/issues/5358": partition_that_never_comes,
    "TEAMSchools/teamster/issues/4003": guard_on_a_code_change_that_is_never_applied,
}


@pytest.mark.parametrize("name", REPORTS)
def test_a_report_is_explained_and_its_healthy_variant_is_not_reported(name):
    report = REPORTS[name]()

    findings = audit(report.target, report.scenario)

    assert found(findings) == report.findings
    assert any(report.cause in finding.message for finding in findings)
    assert audit(*report.healthy) == []
