"""Refusing a run that lacks config or an environment variable before its first step, as Dagster does.

Otherwise a step could empty a table that a later one then cannot fill.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache

from rivers_dagster.host.config import InvalidRunConfig
from rivers_dagster.host.instance import Host
from rivers_dagster.host.steps.model import ConfigQuery, StepBody
from rivers_dagster.host.steps.selection import skipped_assets


class Preflight:
    def __init__(self, host: Host, bodies: Mapping[str, StepBody]) -> None:
        """`bodies` holds the body that computes each asset."""
        self._host, self._bodies = host, bodies
        self.refusal = lru_cache(maxsize=256)(self._refusal)

    def _refusal(self, run_id: str) -> str | None:
        """Why no step of the run may start."""
        try:
            problems = list(dict.fromkeys(self._problems(run_id)))
        except Exception:  # from a job's own config function, whose error the step reports
            return None
        return str(InvalidRunConfig(*problems)) if problems else None

    def _problems(self, run_id: str) -> Iterator[str]:
        host, run = self._host, self._host.run(run_id)
        skipped = skipped_assets(run.tags)
        assets = [key for key in run.assets if key in self._bodies and key not in skipped]
        if (record := host.storage.get_run(run.id)) is None:
            return
        launch = record.config or {}
        resources = launch.get("resources") or {}
        if len(assets) < 2 and not resources:
            return  # a lone step finds out by itself
        if run.job_name and record.partition_key and "dagster/partition" not in run.tags:
            return  # the job may give each of the run's partitions its own config
        configured = set(map(host.names.key, launch.get("assets") or ()))
        by_route = defaultdict(list)
        for key in assets:
            by_route[type(self._bodies[key])].append(key)
        for keys in by_route.values():
            nodes = host.catalog.nodes
            steps = [key for key in keys if configured.isdisjoint(nodes[key].siblings or [key])]
            query = ConfigQuery(run_id, steps, keys, resources)
            yield from self._bodies[keys[0]].missing_config(query, host)
