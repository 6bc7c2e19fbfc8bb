"""A port that `migrate --to dagster` has turned back runs on Dagster as the original did."""

import os

import pytest

from tests.conformance.harness.case import cases

BY_HAND = {
    "examples/built_in_checks",
    "examples/executors",
    "examples/observable_source_assets",
    "operations/event_log_sensors",
    "partitions/definitions",
    "steps/op_job_forms",
    "triggers/check_jobs",
    "triggers/constructed_triggers",
}
"""These use something that docs/migrate.md lists as having no way back."""
WITH_DAEMONS = {
    "conditions/observations_and_checks",
    "conditions/own_class",
    "triggers/partition_requests",
    "triggers/schedule_forms",
    "triggers/sensor_forms",
}
"""Each takes seconds, so the other such cases run only with `CONFORMANCE_WAY_BACK=1`."""


def is_played(case):
    is_slow = case.uses_daemon or case.name.startswith(("integrations/", "examples/dbt"))
    is_asked_for = case.name in WITH_DAEMONS or os.environ.get("CONFORMANCE_WAY_BACK")
    return case.name not in BY_HAND and (is_asked_for or not is_slow)


@pytest.mark.parametrize("route", ["returned"])
@pytest.mark.parametrize("case", list(filter(is_played, cases())), ids=lambda case: case.name)
def test_case(suite, case, route):
    suite.check(case, route)
