"""Which asset checks run with a step, and when."""

import threading
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

import dagster as dg

from rivers_dagster.engines.dagster.hosted.declared import CheckGroup
from rivers_dagster.engines.dagster.hosted.jobs import DefinitionSubset, JobSettings
from rivers_dagster.host.instance import Host, Run
from rivers_dagster.host.steps.selection import chosen_checks
from rivers_dagster.host.storage.dynamic_partitions import PREFIX
from rivers_dagster.in_rivers.project import AdaptedProject

_arriving = threading.Lock()


@dataclass(frozen=True)
class RunChecks:
    project: AdaptedProject
    host: Host
    run_id: str
    run: Run
    setting: JobSettings

    def wanted(self, checks: Iterable[dg.AssetCheckKey]) -> frozenset[dg.AssetCheckKey]:
        """Those that the run's job and request leave in."""
        if (chosen := chosen_checks(self.run.tags)) is not None:
            return frozenset(check for check in checks if check.to_user_string() in chosen)
        selected = self.setting.checks
        return frozenset(check for check in checks if selected is None or check in selected)

    def around(self, keys: Collection[str]) -> tuple[list[CheckGroup], list[CheckGroup]]:
        """The checks that can run in one job with `keys`, and those that also wait for other steps."""
        groups = {id(group): group for key in keys for group in self.project.checks.get(key, ())}
        alone: list[CheckGroup] = []
        shared: list[CheckGroup] = []
        for group in (group for group in groups.values() if self.wanted(group.part.checks)):
            in_run = group.reads if len(group.reads) == 1 else self.host.in_run(self.run_id, group.reads)
            if in_run & group.targets:
                (alone if in_run.issubset(keys) else shared).append(group)
        return alone, shared

    def completed(self, groups: Iterable[CheckGroup], produced: Collection[str]) -> list[CheckGroup]:
        """Those for which `produced` were the last assets to wait for."""
        return [
            group
            for group in groups
            if self.host.ask(
                _arrive, self.run_id, group.name, group.reads, group.reads.intersection(produced)
            )
        ]

    def without_assets(self) -> list[CheckGroup]:
        """The checks that the job selects without any of their assets."""
        assets = self.host.ask(_assets_of_job, self.setting.name)
        groups = {id(group): group for each in self.project.checks.values() for group in each}
        found = [g for g in groups.values() if self.wanted(g.part.checks) and not g.targets & assets]
        return [*found, *self._inline(assets)]

    def _inline(self, assets: Collection[str]) -> Iterator[CheckGroup]:
        graph = self.project.repository.asset_graph
        for check in self.setting.checks or ():
            definition, target = graph.assets_def_for_key(check), check.asset_key.to_user_string()
            if check.asset_key in definition.keys and target not in assets:
                yield CheckGroup(
                    DefinitionSubset(definition, checks=frozenset([check])), *[frozenset([target])] * 2
                )


def _assets_of_job(host: Host, job: str) -> set[str]:
    return set(host.jobs[job].assets)


def _arrive(host: Host, run_id: str, group: str, reads: frozenset[str], arrived: frozenset[str]) -> bool:
    prefix = f"{PREFIX}/checks/{run_id}/{group}"
    with _arriving:
        for key in arrived:
            host.storage.kv_set(f"{prefix}/{key}", b"1")
        return bool(arrived) and all(host.storage.kv_get(f"{prefix}/{k}") for k in host.in_run(run_id, reads))


def joined(parts: Iterable[DefinitionSubset]) -> tuple[DefinitionSubset, ...]:
    """One part for each definition, as a job can hold an op only once."""
    found: dict[int, DefinitionSubset] = {}
    for part in parts:
        known = found.get(id(part.definition), part)
        found[id(part.definition)] = DefinitionSubset(
            part.definition, known.keys | part.keys, known.checks | part.checks
        )
    return tuple(found.values())
