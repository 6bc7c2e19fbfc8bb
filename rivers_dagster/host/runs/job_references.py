"""The jobs that schedules and sensors name.

A rivers trigger keeps only the text of its `job_name`, but Dagster's brings its job into the repository.
So each job is given a text of its own, from which it is found again: two jobs may have the same name.
"""

from collections import defaultdict
from typing import Protocol


class NamedJob(Protocol):
    @property
    def name(self) -> str: ...


_referenced: dict[str, list[NamedJob]] = defaultdict(list)


def job_name(job: NamedJob) -> str:
    """The `job_name` of a trigger. The repository takes the job in with the trigger, as Dagster does."""
    namesakes = _referenced[job.name]
    if not any(each is job for each in namesakes):
        namesakes.append(job)
    number = next(index for index, each in enumerate(namesakes) if each is job)
    return f"{job.name}#{number}" if number else job.name


def plain_name(reference: str) -> str:
    name, _, number = reference.rpartition("#")
    return name if name in _referenced and number.isdecimal() else reference


def referenced_job(reference: str) -> NamedJob | None:
    name = plain_name(reference)
    number, namesakes = int(reference[len(name) + 1 :] or 0), _referenced.get(name, [])
    return namesakes[number] if number < len(namesakes) else None
