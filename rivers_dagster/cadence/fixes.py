"""Find one set of changes that, in simulation, removes as many problems as it can and causes none."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from rivers_dagster.cadence.problem import Problem, Remedy, merged
from rivers_dagster.cadence.rules import TIMING_RULES, slot_before_upstream
from rivers_dagster.cadence.study import Study
from rivers_dagster.cadence.trials import TrialResults
from rivers_dagster.conditions import Condition
from rivers_dagster.cron.ticks import timetable
from rivers_dagster.graph import Graph

_ROUNDS = 5
_PASSES = 20

Key = tuple[str, str]


@dataclass(frozen=True)
class Fix:
    remedy: Remedy = field(default_factory=Remedy)
    """All the changes, which were simulated together."""
    by_problem: dict[Key, Remedy] = field(default_factory=dict)
    """For each problem that goes away, the changes that concern it."""
    after: TrialResults | None = None
    revealed: dict[str, Problem] = field(default_factory=dict)
    """By asset, a lesser problem that the one now gone had hidden."""


def find_fix(graph: Graph, problems: Sequence[Problem], run_again: Callable[[Graph], TrialResults]) -> Fix:
    """A change can make way for another, so the search goes on from its own result until it finds none."""
    fix, before = Fix(), {problem.key: problem for problem in problems}
    for _ in range(_PASSES):
        further = _Search(fix.remedy.apply(graph), problems, run_again).run()
        if not (further.after and further.by_problem):
            break
        fix, problems = _joined(fix, further, before), further.after.problems
    return fix


def _joined(first: Fix, second: Fix, before: Mapping[Key, Problem]) -> Fix:
    """`second` was found with `first` in place. The result speaks only of the problems `before` both."""
    assert second.after
    whole, remaining = merged([first.remedy, second.remedy]), _unsolved(second.after, before)
    left = {problem.key for problem in remaining}
    own = first.by_problem | second.by_problem
    revealed = {key[1]: remedy for key, remedy in second.by_problem.items() if key not in before}
    solved = {
        key: _concerning(key[1], merged([own.get(key, Remedy()), revealed.get(key[1], Remedy())]), whole)
        for key in before
        if key not in left
    }
    return Fix(
        whole, solved, second.after, {each.asset: each for each in remaining if each.key not in before}
    )


def _unsolved(after: TrialResults, before: Mapping[Key, Problem]) -> list[Problem]:
    """A problem that has shrunk to a remark counts as gone."""
    was_serious = {key for key, problem in before.items() if not problem.minor}
    return [each for each in after.problems if not (each.minor and each.key in was_serious)]


def _concerning(asset: str, own: Remedy, whole: Remedy) -> Remedy:
    names = dict.fromkeys(name for name in (asset, *own.conditions) if name in whole.conditions)
    return Remedy(
        {name: whole.conditions[name] for name in names},
        {name: whole.schedules[name] for name in own.schedules},
    )


class _Search:
    """All proposals of a round are simulated at once, so the cost does not grow with their number."""

    def __init__(
        self, graph: Graph, problems: Sequence[Problem], run_again: Callable[[Graph], TrialResults]
    ) -> None:
        self.graph = graph
        self.run_again = run_again
        self.before = {problem.key: problem for problem in problems}
        self.untried: dict[Key, Iterator[Remedy]] = {}
        self.chosen: dict[Key, Remedy] = {}

    def run(self) -> Fix:
        remaining, after = list(self.before.values()), None
        for _ in range(_ROUNDS):
            if not self.propose(remaining):
                break
            after, remaining = self.simulate()
        while after and self.withdraw(after, remaining):
            after, remaining = self.simulate()
        if not after or not self.chosen:
            return Fix()
        left = {problem.key for problem in remaining}
        solved = {key: self.chosen.get(key, Remedy()) for key in self.before if key not in left}
        return Fix(merged(self.chosen.values()), solved, after)

    def simulate(self) -> tuple[TrialResults | None, list[Problem]]:
        if not self.chosen:
            return None, list(self.before.values())
        after = self.run_again(merged(self.chosen.values()).apply(self.graph))
        return after, _unsolved(after, self.before)

    def propose(self, problems: Iterable[Problem]) -> bool:
        """Move each problem on to its next remedy. One that a remedy caused gets a remedy of its own."""
        changed = False
        edits: dict[str, Condition] = {}
        for problem in problems:
            untried = self.untried.setdefault(problem.key, filter(None, problem.remedies()))
            changed |= self.chosen.pop(problem.key, None) is not None
            remedy = next(untried, Remedy())
            if any(edits.get(key, new) != new for key, new in remedy.conditions.items()):
                # It can start afresh next round, from the condition that the other remedy leaves.
                del self.untried[problem.key]
            elif remedy:
                self.chosen[problem.key] = remedy
                edits.update(remedy.conditions)
                changed = True
        return changed

    def withdraw(self, after: TrialResults, remaining: Sequence[Problem]) -> bool:
        """Drop the remedies that did not help, and those at or above an asset that is now worse off."""
        worse = {problem.asset for problem in remaining if self.is_new(problem)}
        whole = merged(self.chosen.values())
        worse.update(key for key in whole.conditions if _is_wasteful(after.trials[0].study, key))
        suspects = self.reach(worse)
        failed = {problem.key for problem in remaining}
        dropped = [
            key
            for key, remedy in self.chosen.items()
            if key in failed or not suspects.isdisjoint(self.touched(remedy))
        ]
        # A remedy for a problem that another remedy caused has no point alone.
        if dropped or worse:
            dropped += [key for key in self.chosen if key not in self.before]
        for key in dropped or (list(self.chosen) if worse else []):
            self.chosen.pop(key, None)
        return bool(dropped or worse)

    def is_new(self, problem: Problem) -> bool:
        """Two slots in the wrong order were so all along, if a worse problem of timing hid that."""
        was_hidden = problem.rule is slot_before_upstream.RULE and any(
            (rule, problem.asset) in self.before for rule in TIMING_RULES
        )
        return problem.key not in self.before and not was_hidden

    def reach(self, keys: set[str]) -> set[str]:
        """`keys`, the assets above them, and their readers."""
        found = set(keys)
        for key in reversed(self.graph.order):
            if key in found:
                found.update(self.graph.parents[key])
        return found | {child for key in keys for child in self.graph.children[key]}

    def touched(self, remedy: Remedy) -> Iterator[str]:
        yield from remedy.conditions
        for schedule in self.graph.schedules if remedy.schedules else ():
            if schedule.name in remedy.schedules:
                yield from schedule.assets


def _is_wasteful(study: Study, key: str) -> bool:
    """Whether the asset runs more often than it has reasons to: its crons' ticks, or its parents' updates."""
    condition, asset = study.condition(key), study.graph.assets[key]
    if not condition or asset.partitions or study.schedules.get(key):
        return False
    crons = {(node.cron, node.timezone) for node in condition.walk() if node.cron}
    reasons = sum(len(timetable(*each, study.dialect(key)).between(study.start, study.end)) for each in crons)
    if not study.slotted(key):
        reasons += sum(len(study.runs(parent).requested) for parent in study.graph.parents[key])
    return len(study.runs(key).requested) > reasons + 1
