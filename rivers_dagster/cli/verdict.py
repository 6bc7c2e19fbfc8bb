"""Saying what `verify` checked, what it did not, and what came of it."""

from collections.abc import Iterator, Mapping, Sequence

from rivers_dagster.cli.inventory import counted
from rivers_dagster.findings import Severity
from rivers_dagster.verification import Verification
from rivers_dagster.verification.differences import TABLE, Difference
from rivers_dagster.verification.rehearsal.model import FUNCTIONS_BOUND, JOBS_LAUNCHED, TICKS

_CONDITIONS = ("unchanged conditions", "simulated requests")


def verdict(verification: Verification) -> list[str]:
    """The last line is the result."""
    if not verification.compared:
        return [f"{verification.name} is not verified: its port does not load."]
    return [*_checked(verification), *_not_checked(verification), *_result(verification)]


def _checked(verification: Verification) -> Iterator[str]:
    done, jobs = verification.rehearsed, verification.compared["jobs"]
    launched = f"{done[JOBS_LAUNCHED]:,} of " * (done[JOBS_LAUNCHED] < jobs) + counted(jobs, "jobs")
    parts = {
        f"launched {launched}": done[JOBS_LAUNCHED],
        f"made {counted(done[TICKS], 'ticks')}": done[TICKS],
        f"bound the parameters of {counted(done[FUNCTIONS_BOUND], 'functions')}": done[FUNCTIONS_BOUND],
    }
    if rehearsed := [text for text, count in parts.items() if count]:
        yield f"Rehearsed with stand-ins: {_listed(rehearsed)}."
    if verification.settings:
        settings = (f"{name} ({count:,})" for name, count in verification.settings.items())
        yield f"Compared: {', '.join(settings)}."
    if verification.executed:
        yield f"Ran on both sides, and compared: {_listed(_counts(verification.executed))}."


def _not_checked(verification: Verification) -> Iterator[str]:
    compared = verification.compared
    empty = [name for name, count in compared.items() if not count and name not in _CONDITIONS]
    empty += [] if any(map(compared.get, _CONDITIONS)) else ["requests of conditions"]
    if empty:
        yield f"Nothing to compare: {', '.join(empty)}."
    if compared["jobs"] and not verification.rehearsed[JOBS_LAUNCHED]:
        yield "Not checked: no job was launched."
    if verification.executed:
        yield "Not checked: what the functions compute, other than those that ran."
    else:
        yield "Not checked: what the functions compute. To compare that, select some with --run."


def _result(verification: Verification) -> Iterator[str]:
    name, findings = verification.name, verification.findings
    things = _counts(verification.compared)
    if errors := sum(each.severity is Severity.ERROR for each in findings):
        yield f"To accept a difference, give its name and a reason under [{TABLE}] in pyproject.toml."
        yield f"{name} is not verified: {counted(errors, 'differences')} in {_listed(things)}."
        return
    exceptions = {
        "warnings": sum(each.severity is Severity.WARNING for each in findings),
        "accepted differences": sum(isinstance(each, Difference) and each.accepted for each in findings),
    }
    ending = f", but for {_listed(_counts(exceptions))}" if any(exceptions.values()) else ""
    verb = "is" if sum(verification.compared.values()) == 1 else "are"
    yield f"Verified {name}: {_listed(things)} {verb} the same{ending}."


def _counts(numbers: Mapping[str, int]) -> list[str]:
    return [counted(number, plural) for plural, number in numbers.items() if number]


def _listed(parts: Sequence[str]) -> str:
    *most, last = parts or ["nothing"]
    return f"{', '.join(most)} and {last}" if most else last
