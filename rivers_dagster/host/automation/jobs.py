"""Conditions on jobs. The evaluator sees such a job as an asset without deps, whose request runs the job."""

from dataclasses import replace

from rivers_dagster.conditions import Condition, Op
from rivers_dagster.conditions.dagster_builder import ALL_JOB_ROOTS, ANY_JOB_ROOTS
from rivers_dagster.graph import Asset, Graph

_PREFIX = "{job}/"


def job_key(name: str) -> str:
    return _PREFIX + name


def job_name(key: str) -> str | None:
    """None for the key of a real asset or check."""
    return key.removeprefix(_PREFIX) if key.startswith(_PREFIX) else None


def with_job_conditions(graph: Graph) -> Graph:
    added = {}
    for job in graph.jobs:
        if job.condition:
            members = set(job.assets)
            roots = [
                key for key in job.assets if members.isdisjoint(dep.key for dep in graph.assets[key].deps)
            ]
            key = job_key(job.name)
            added[key] = Asset(key, partitions=job.partitions, condition=_on_roots(job.condition, roots))
    return replace(graph, assets={**graph.assets, **added}) if added else graph


def _on_roots(node: Condition, roots: list[str]) -> Condition:
    if node.name not in (ANY_JOB_ROOTS, ALL_JOB_ROOTS) or node.user_code:
        return node.with_children(_on_roots(child, roots) for child in node.children)
    each = tuple(Condition(Op.ON_ASSETS, node.children, keys=(key,)) for key in roots)
    return Condition(Op.OR if node.name == ANY_JOB_ROOTS else Op.AND, each, node.label)
