"""The settings of a Dagster instance, and the run tags, that decide when runs start, end and are retried."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import rivers as rs

from rivers_dagster.errors import RiversDagsterError


@dataclass(frozen=True)
class TagLimit:
    """At most `limit` runs at once with the tag `key`."""

    key: str
    limit: int
    value: str | None = None
    """Only runs with this value count."""
    per_unique_value: bool = False
    """Each value has a limit of its own."""

    def group(self, tags: Mapping[str, str]) -> str | None:
        """What the runs that count together have in common. None if the limit does not apply."""
        if self.key not in tags or self.value not in (None, tags[self.key]):
            return None
        return tags[self.key] if self.per_unique_value else ""


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    """What `dagster.yaml` says about runs."""

    max_concurrent_runs: int = 10
    """-1 for no limit."""
    tag_concurrency_limits: Sequence[TagLimit] = ()
    default_pool_limit: int | None = None
    pool_granularity: Literal["op", "run"] = "op"
    run_retries: bool = True
    """False turns off all retries of runs, also those that a `dagster/max_retries` tag asks for."""
    max_retries: int = 0
    retry_on_asset_or_op_failure: bool = True
    max_runtime_seconds: float | None = None

    def __post_init__(self) -> None:
        if self.max_concurrent_runs < -1:
            raise RiversDagsterError("`max_concurrent_runs` must be 0 or more, or -1 for no limit.")
        if self.pool_granularity not in ("op", "run"):
            raise RiversDagsterError(f"`pool_granularity` is 'op' or 'run', not {self.pool_granularity!r}.")

    def run_queue(self, on_kubernetes: bool) -> rs.RunQueueConfig:
        """rivers' queue sees none of Dagster's tags. But it can tell a backfill's runs by their priority."""
        limits = (each for each in self.tag_concurrency_limits if each.key == "dagster/backfill")
        of_all = (each.limit for each in limits if each.value is None and not each.per_unique_value)
        backfills = [rs.TagConcurrencyLimit("rivers/priority", limit, "-10") for limit in of_all]
        if on_kubernetes:
            return rs.RunQueueConfig(self.max_concurrent_runs, backfills)
        # After its timeout rivers fails a run that a dead daemon had dequeued, which the monitor is to start.
        return rs.RunQueueConfig(self.max_concurrent_runs, backfills, start_timeout="365d")

    def retries(self, tags: Mapping[str, str]) -> int:
        asked = _number(tags.get("dagster/max_retries"))
        return (self.max_retries if asked is None else int(asked)) if self.run_retries else 0

    def retries_step_failures(self, tags: Mapping[str, str]) -> bool:
        asked = tags.get("dagster/retry_on_asset_or_op_failure")
        if asked is None:
            return self.retry_on_asset_or_op_failure
        return asked.lower() not in ("false", "none", "0", "")

    def max_runtime(self, tags: Mapping[str, str]) -> float | None:
        asked = _number(tags.get("dagster/max_runtime", tags.get("dagster/max_runtime_seconds")))
        return (self.max_runtime_seconds if asked is None else asked) or None


def number_in_environment(name: str) -> int:
    """For a setting that `dagster.yaml` gives as `{env: NAME}`."""
    text = os.environ.get(name, "")
    if not text.removeprefix("-").isdecimal():
        raise RiversDagsterError(f"A run setting comes from the variable {name}. Set it to a whole number.")
    return int(text)


def pool_limits_key(location: str) -> str:
    """Holds the limits that were set on single pools in Dagster, as `carry-state` found them."""
    return f"pool-limits/{location}"


def priority(tags: Mapping[str, str]) -> int:
    return int(_number(tags.get("dagster/priority")) or 0)


def _number(text: str | None) -> float | None:
    """As in Dagster, a tag that is no number counts as not set."""
    try:
        number = float(text or "")
    except ValueError:
        return None
    return number if abs(number) < float("inf") else None
