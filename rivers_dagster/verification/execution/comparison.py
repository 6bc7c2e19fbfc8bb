"""Comparing what the two sides' assets and triggers gave."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

from rivers_dagster.findings import Finding, Location, Rule, Severity
from rivers_dagster.graph import Graph
from rivers_dagster.verification.differences import difference
from rivers_dagster.verification.execution.outcomes import NOT_LAUNCHED
from rivers_dagster.verification.execution.plan import Results
from rivers_dagster.verification.rehearsal.comparison import locations_in, without_defaults
from rivers_dagster.verification.rehearsal.model import Rehearsal, Subject
from rivers_dagster.verification.values import Folders, Key, Mismatch, first_stable, mismatches
from rivers_dagster.verification.wording import some

DIFFERS = Rule("result-differs", Severity.ERROR, "An asset or a tick gives another result when it runs.")
UNSTABLE = Rule("result-unstable", Severity.INFO, "A result differs between two runs of the original.")
NOT_COMPARED = Rule("result-not-compared", Severity.WARNING, "An asset or a tick ran on neither side.")

_PARTS = ("failure", "materialized", "value", "stored value", "metadata", "checks")
"""In the order in which a difference is looked for."""
_ENGINES_OWN_ERRORS = ("Dagster", "Failure", "CheckError", NOT_LAUNCHED)
Outcome = Mapping[str, object]


class ResultComparison:
    def __init__(
        self,
        sides: tuple[Results, Results],
        rehearsals: tuple[Rehearsal, Rehearsal],
        graph: Graph,
        folders: Folders,
        again: Callable[[], Results],
    ) -> None:
        """`graph` is the original's. `again` executes the original a second time."""
        (self._before, self._after), self._rehearsals = sides, rehearsals
        self._graph, self._folders, self._execute_again = graph, folders, again
        self._locations: Mapping[Subject, Location | None] = locations_in(graph)
        self.compared: list[Subject] = []

    @cached_property
    def _again(self) -> Results:
        return self._execute_again()

    def findings(self) -> Iterator[Finding]:
        effects: dict[str, list[str]] = {}
        """For each asset that differs, those below it that do too."""
        causes: dict[str, str] = {}
        found: list[tuple[Subject, Mismatch]] = []
        for subject, reason in self._before.not_run.items():
            yield self._finding(NOT_COMPARED, subject, f"{subject.name} was not run. {reason}")
        for subject in self._before.outcomes:
            mismatch, notes = self._compare(subject)
            yield from notes
            parents = self._graph.parents[subject.name] if subject.kind == "asset" else ()
            if mismatch and (cause := next((causes[each] for each in parents if each in causes), None)):
                causes[subject.name] = cause
                effects[cause].append(subject.name)
            elif mismatch:
                found.append((subject, mismatch))
                if subject.kind == "asset":
                    causes[subject.name], effects[subject.name] = subject.name, []
        for subject, mismatch in found:
            below = effects.get(subject.name) if subject.kind == "asset" else None
            lines = [
                _describe(subject, mismatch),
                *([f"Below it, {some(below)} differ too."] if below else ()),
            ]
            advice = "Compare the port's function, and its resources, with the original's."
            yield self._finding(DIFFERS, subject, "\n".join([*lines, advice]))

    def _compare(self, subject: Subject) -> tuple[Mismatch | None, list[Finding]]:
        old = self._before.outcomes[subject]
        if next(self._mismatches(subject, self._after, 1), None) is None:
            if old.get("failure") or old.get("materialized") is False:
                return None, [self._finding(NOT_COMPARED, subject, _no_result(subject, old))]
            self.compared.append(subject)
            return None, []
        self.compared.append(subject)
        unstable = {each.area: each for each in self._mismatches(subject, self._again, 0)}
        places = [_where(each._replace(place=each.area)) for each in unstable.values()]
        message = (
            f"Two runs of the original differ in {subject.name}, so this was not compared: {some(places)}."
        )
        notes = [self._finding(UNSTABLE, subject, message)] if unstable else []
        return first_stable(self._mismatches(subject, self._after, 1), unstable.keys()), notes

    def _mismatches(self, subject: Subject, results: Results, side: int) -> Iterator[Mismatch]:
        old, new = (
            self._before.outcomes[subject],
            results.outcomes.get(subject, {"failure": "It was not run."}),
        )
        failures = [str(each.get("failure") or "") for each in (old, new)]
        if all(failures) and any(each.startswith(_ENGINES_OWN_ERRORS) for each in failures):
            return  # each engine words its own errors
        is_refused = any(each.startswith(NOT_LAUNCHED) for each in failures)
        if is_refused and not (old.get("materialized") or new.get("materialized")):
            return  # rivers refuses a run in its first step, and so skips the later ones
        for part in dict.fromkeys([*_PARTS, *old, *new]):
            was, now = old.get(part), new.get(part)
            if part == "requests":
                was, now = (
                    without_defaults(was, self._rehearsals[0]),
                    without_defaults(now, self._rehearsals[side]),
                )
            if part == "stored value" and (part not in old or part not in new):
                continue
            yield from mismatches(was, now, self._folders, (Key(part),))
            if part == "failure" and any(failures):
                return

    def _finding(self, rule: Rule, subject: Subject, message: str) -> Finding:
        asset = subject.name if subject.kind == "asset" else None
        return difference(rule, subject.name, message, self._locations.get(subject), asset)


def _no_result(subject: Subject, outcome: Outcome) -> str:
    if failure := outcome.get("failure"):
        return (
            f"{subject.name} fails on both sides, so it has no result to compare. {failure}\n"
            "If it loads an asset that the default IO manager stores, select that asset too."
        )
    return f"{subject.name} is skipped on both sides, so it has no result to compare."


def _where(mismatch: Mismatch) -> str:
    part, inside = mismatch.place[0], mismatch._replace(place=mismatch.place[1:])
    assert isinstance(part, Key)
    return f"{part.key} at {inside.where}" if inside.place else str(part.key)


def _describe(subject: Subject, mismatch: Mismatch) -> str:
    if mismatch.place == (Key("failure"),):
        was, now = (f"fails with {each}" if each else "does not fail" for each in mismatch[1:])
        return f"{subject.capitalized} ends otherwise.\nBefore: it {was}\nAfterwards: it {now}"
    was, now = mismatch.shown()
    return f"{subject.capitalized} differs in its {_where(mismatch)}.\nBefore: {was}\nAfterwards: {now}"
