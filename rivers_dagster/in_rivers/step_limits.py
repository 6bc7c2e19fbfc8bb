"""Finding the steps that an executor's `tag_concurrency_limits` apply to."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from rivers_dagster.engines.dagster.hosted.declared import DeclaredJob
from rivers_dagster.engines.dagster.hosted.executors import ExecutorSettings
from rivers_dagster.host.assets.builder import StepDefinition
from rivers_dagster.in_rivers.project import AdaptedProject


def with_limits(
    steps: Sequence[StepDefinition],
    project: AdaptedProject,
    default: ExecutorSettings,
    jobs: Sequence[DeclaredJob],
) -> Iterator[StepDefinition]:
    by_job: dict[str | None, ExecutorSettings] = {job.name: job.execution for job in jobs if job.execution}
    by_job[None] = default
    is_limited = any(execution.tag_limits for execution in by_job.values())
    for step in steps:
        if not is_limited or step.is_job:  # the ops of a job run one after another
            yield step
            continue
        ops = _op_tags(step, project)
        limits = {
            name: {
                f"{number}/{group}": limit.limit
                for number, limit in enumerate(execution.tag_limits)
                for group in map(limit.group, ops)
                if group is not None
            }
            for name, execution in by_job.items()
        }
        yield replace(step, limits=limits)


def _op_tags(step: StepDefinition, project: AdaptedProject) -> list[Mapping[str, str]]:
    node = step.nodes[0]
    if isinstance(ported := node.metadata.get("op_tags"), Mapping):
        return [ported]
    definition = project.node(node.key).assets_def if node.key in project.keys else None
    return (
        [op.tags for op in definition.node_def.iterate_op_defs()]
        if definition and definition.is_executable
        else []
    )
