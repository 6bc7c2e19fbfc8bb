"""Which runs a run-status sensor watches."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self


class JobSelector(NamedTuple):
    """`location_name` is the location's `RIVERS_CODE_LOCATION_ID`. A rivers location has one repository."""

    location_name: str
    repository_name: str | None = None
    job_name: str | None = None


class RepositorySelector(NamedTuple):
    location_name: str
    repository_name: str


class CodeLocationSelector(NamedTuple):
    location_name: str


@dataclass(frozen=True)
class WatchedRuns:
    status: str
    selectors: Sequence[tuple[str | None, str | None]]
    """Each is a location, or None for the sensor's own, and a job, or None for any."""
    is_everywhere: bool = False

    @classmethod
    def of(cls, status: str, monitored_jobs: Iterable[object] | None, is_everywhere: bool) -> Self:
        """`monitored_jobs` are jobs, their names, or selectors, be they Dagster's or this package's."""
        return cls(status, list(map(_selector, monitored_jobs or ())) or [(None, None)], is_everywhere)

    @property
    def locations(self) -> set[str]:
        """Those that are named."""
        return {location for location, _ in self.selectors if location}

    @property
    def described(self) -> list[str]:
        names = (f"{job or 'any job'} in {at}" if at else job for at, job in self.selectors)
        return ["any job in any code location"] if self.is_everywhere else sorted(filter(None, names))

    def selects(self, names: Iterable[str | None], job: str) -> bool:
        """`names` are all that stand for the run's location."""
        return self.is_everywhere or any((at, each) in self.selectors for at in names for each in (job, None))


def _selector(given: object) -> tuple[str | None, str | None]:
    if location := getattr(given, "location_name", None):
        return location, getattr(given, "job_name", None)
    return None, str(getattr(given, "name", given))
