"""The settings of a Dagster instance, and the run tags, that decide when runs start, end and are retried."""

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

    def run_queue(self) -> rs.RunQueueConfig:
        return rs.RunQueueConfig(max_concurrent_runs=self.max_concurrent_runs)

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


def priority(tags: Mapping[str, str]) -> int:
    return int(_number(tags.get("dagster/priority")) or 0)


def _number(text: str | None) -> float | None:
    """As in Dagster, a tag that is no number counts as not set."""
    try:
        number = float(text or "")
    except ValueError:
        return None
    return number if abs(number) < float("inf") else None
