"""The state of an asset's freshness policy. Times are POSIX seconds."""

from math import inf
from typing import Literal

from rivers_dagster.cron.ticks import timetable
from rivers_dagster.engine import Engine
from rivers_dagster.graph import Freshness

State = Literal["PASS", "WARN", "FAIL", "UNKNOWN"]


def state_at(policy: Freshness, materialized: float | None, now: float) -> State:
    if materialized is None:
        return "UNKNOWN"
    window = policy.window.total_seconds()
    if policy.cron:
        deadline = timetable(policy.cron, policy.timezone, Engine.DAGSTER).latest(now)
        return "PASS" if deadline is None or materialized >= deadline - window else "FAIL"
    if now >= materialized + window:
        return "FAIL"
    return (
        "WARN" if policy.warn_window and now >= materialized + policy.warn_window.total_seconds() else "PASS"
    )


def next_change(policy: Freshness, materialized: float | None, now: float) -> float:
    """The first time after `now` at which the state may change, if the asset is not materialized again."""
    if materialized is None:
        return inf
    if policy.cron:
        return timetable(policy.cron, policy.timezone, Engine.DAGSTER).after(now) or inf
    ends = (materialized + window.total_seconds() for window in (policy.warn_window, policy.window) if window)
    return min((end for end in ends if end > now), default=inf)
