"""Run the rules on several simulations, and keep what holds in all of them.

What the definitions and the scenario leave open is tried in more than one way. A problem that shows in only
some of those trials rests on a guess, so it is mentioned as a doubt and is no finding.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import NamedTuple

from rivers_dagster.cadence.problem import Problem
from rivers_dagster.cadence.rules import (
    RUN_LENGTH_RULES,
    TIMING_RULES,
    clock_change,
    find_problems,
    never_fires,
    not_simulated,
    slot_before_upstream,
)
from rivers_dagster.cadence.study import Study
from rivers_dagster.cadence.time_partitions import time_dimension_of
from rivers_dagster.cadence.wording import DAY, count, listed
from rivers_dagster.conditions.spelling import preset_of
from rivers_dagster.engine import Engine
from rivers_dagster.graph import Graph
from rivers_dagster.simulation import Scenario
from rivers_dagster.simulation.parts import upstream_of, without_others

# The daily ones are at odd minutes, so that they meet no one's slot.
ARRIVALS = {
    "30 * * * *": "every hour",
    "17 1 * * *": "once a day at 01:17 UTC",
    "43 13 * * *": "once a day at 13:43 UTC",
}
_SHORT_RUN = timedelta(seconds=5)
_LONGEST_PERIOD = 31 * DAY


class PossibleProblem(NamedTuple):
    problem: Problem
    condition: str
    """What must be so for the problem to be real, to follow "if"."""


class Trial(NamedTuple):
    study: Study
    guess: str


@dataclass
class TrialResults:
    study: Study
    """The simulation that is shown."""
    trials: Sequence[Trial]
    problems: list[Problem] = field(default_factory=list)
    doubts: list[PossibleProblem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    slow: dict[str, float] = field(default_factory=dict)
    """The assets that the shown time is too short to judge, with the period that makes it so."""
    longer: dict[str, Study] = field(default_factory=dict)
    """For each of those, the simulation that judged it."""
    anywhere: dict[tuple[str, str], Problem] = field(default_factory=dict)
    """The problems that show under any guess."""

    def remaining_from(self, before: "TrialResults") -> list[Problem]:
        """The problems that a fix leaves or causes. For it, one guess that shows a problem is enough."""
        found = {each.key: each for each in self.problems}
        reported = {each.key for each in before.problems}
        families = set(map(_family, before.problems))
        for key, problem in self.anywhere.items():
            # Any slot is just before some guessed arrival.
            is_harm = problem.rule is not slot_before_upstream.RULE and (
                key not in before.anywhere or _family(problem) in families
            )
            if key in reported or is_harm:
                found.setdefault(key, problem)
        return list(found.values())


def run_trials(
    graph: Graph, scenario: Scenario, engine: Engine, before: TrialResults | None = None
) -> TrialResults:
    """`before` is the result without a fix. What got a longer simulation there gets one again."""
    result = _try_arrivals(graph, scenario, engine)
    shown = result.study
    slow = result.slow = _too_slow_to_judge(shown) | (before.slow if before else {})
    result.problems += not_simulated.report(shown)
    may_extend = "days" not in scenario.model_fields_set
    further = {key: period for key, period in slow.items() if may_extend and period <= _LONGEST_PERIOD}
    _judge(result, [key for key in graph.order if key not in further], is_fix=before is not None)
    if further:
        _look_further(result, graph, scenario, further, is_fix=before is not None)
    if unjudged := [key for key in slow if key not in further and len(shown.slot_runs(key)) < 2]:
        result.notes.append(
            f"The time is too short to judge the slots or partitions of {listed(unjudged)} (start, days)."
        )
    return result


def _try_arrivals(graph: Graph, scenario: Scenario, engine: Engine) -> TrialResults:
    shown = Study(graph, scenario, engine)
    unknown = shown.unknown
    if not unknown:
        return TrialResults(shown, [Trial(shown, "")])
    trials: list[Trial] = []
    for cron, guess in ARRIVALS.items():
        if all(assumed == cron for assumed in unknown.values()):
            trials.insert(0, Trial(shown, guess))
        else:
            tried = with_arrivals(shown.scenario, dict.fromkeys(unknown, cron))
            trials.append(Trial(Study(graph, scenario, engine, tried), guess))
    if all(trial.study is not shown for trial in trials) and all(unknown.values()):
        trials.insert(0, Trial(shown, "as assumed"))
    names, guesses = listed(sorted(unknown)), listed(list(ARRIVALS.values()))
    note = f"Updates of {names} were tried {guesses}. Only what holds in every case is a finding."
    return TrialResults(shown, trials, notes=[note])


def with_arrivals(scenario: Scenario, crons: Mapping[str, str]) -> Scenario:
    guessed = {key: scenario.of(key).model_copy(update={"arrives": (cron,)}) for key, cron in crons.items()}
    return scenario.model_copy(update={"assets": {**scenario.assets, **guessed}})


def _family(problem: Problem) -> tuple[str, str]:
    return "timing" if problem.rule.id in TIMING_RULES else problem.rule.id, problem.asset


def _judge(result: TrialResults, keys: Sequence[str], *, is_fix: bool) -> None:
    found = [{_family(each): each for each in find_problems(trial.study, keys)} for trial in result.trials]
    certain = [problem for family, problem in found[0].items() if all(family in each for each in found)]
    seen = set(map(_family, certain))
    for trial, problems in zip(result.trials, found, strict=True):
        fresh = [problem for family, problem in problems.items() if family not in seen and not problem.minor]
        result.doubts += [
            PossibleProblem(problem, f"unknown sources update {trial.guess}") for problem in fresh
        ]
        seen.update(map(_family, fresh))
        result.anywhere |= {each.key: each for each in problems.values() if not each.minor}
    if all(trial.study is not result.study for trial in result.trials):
        # The shown simulation keeps unobserved external assets silent, which no trial does.
        reported = {problem.key for problem in certain}
        silent = (never_fires.check(result.study, key) for key in keys if key not in result.study.unsimulated)
        certain += [problem for problem in silent if problem and problem.key not in reported]
    for key in keys:
        stubs = [each for each in result.study.awaited(key) if _may_be_dead(result.study, each)]
        if stubs:
            result.doubts.append(
                PossibleProblem(Problem(never_fires.RULE, key, ()), f"nothing updates {listed(stubs)}")
            )
    result.problems += _with_short_runs(result, certain, keys, is_fix)


def _may_be_dead(study: Study, key: str) -> bool:
    return study.graph.assets[key].defined_elsewhere and study.is_guessed(key)


def _with_short_runs(
    result: TrialResults, problems: list[Problem], keys: Sequence[str], is_fix: bool
) -> list[Problem]:
    """Unless the scenario gives `takes`, try runs that end before the next tick. Returns what still holds."""
    study = result.trials[0].study
    if "takes" in study.given.model_fields_set:
        return problems
    # Without a finding or a fix to weigh, only hand-written latches are worth another simulation.
    tried = keys if problems or is_fix else [key for key in keys if _has_own_latch(study, key)]
    if not tried:
        return problems
    part = study.source if problems or is_fix else upstream_of(study.source, tried)
    scenario = without_others(study.scenario, study.source, part).model_copy(update={"takes": _SHORT_RUN})
    found = {
        each.key: each for each in find_problems(Study(part, study.given, study.engine, scenario), tried)
    }
    known = set(map(_family, (*problems, *result.anywhere.values())))
    fresh = [each for each in found.values() if not each.minor and _family(each) not in known]
    result.doubts += [PossibleProblem(each, "runs take only seconds") for each in fresh]
    result.anywhere |= {key: each for key, each in found.items() if not each.minor}
    if study.given.model_fields_set:
        return problems
    gone = {each.key for each in problems if each.rule.id in RUN_LENGTH_RULES and each.key not in found}
    result.doubts += [
        PossibleProblem(each, "runs take about a minute") for each in problems if each.key in gone
    ]
    return [each for each in problems if each.key not in gone]


def _has_own_latch(study: Study, key: str) -> bool:
    condition = study.condition(key)
    return bool(condition and study.follows(key) and not preset_of(condition, study.dialect(key)))


def _too_slow_to_judge(study: Study) -> dict[str, float]:
    """The slotted assets whose own pace, or an awaited one, ticks under three times, with that period."""
    slowest: dict[str, float] = {}
    slow = {}
    for key in study.graph.order:
        pace = study.paces[key]
        own = pace.period if pace and pace.slots else 0
        above = study.watched_parents(key) if study.awaited(key) or not pace else ()
        slowest[key] = max([own, *(slowest[parent] for parent in above)])
        if study.slotted(key) and 3 * slowest[key] > study.end - study.start and study.graph.parents[key]:
            slow[key] = slowest[key]
        if 3 * (width := _window_width(study, key)) > study.end - study.start:
            slow[key] = max(width, slow.get(key, 0))
    return slow


def _window_width(study: Study, key: str) -> float:
    """For an asset whose time windows differ from a parent's, the longest of them. Otherwise 0."""
    own = time_dimension_of(study, key) if key not in study.unsimulated else None
    if not own or not (study.condition(key) or study.slotted(key)):
        return 0
    above = filter(None, (time_dimension_of(study, parent) for parent in study.graph.parents[key]))
    unlike = (
        each for each in above if (each.windows.grain, each.end_offset) != (own.windows.grain, own.end_offset)
    )
    return max((max(own.width, each.width) for each in unlike), default=0)


def _look_further(
    result: TrialResults, graph: Graph, scenario: Scenario, slow: Mapping[str, float], *, is_fix: bool
) -> None:
    # Two months in a row can end with a week, as February and January may. Three cannot.
    periods = 3 if any(graph.assets[key].partitions for key in slow) else 2.3
    days = math.ceil(periods * max(slow.values()) / DAY) + 7
    part = upstream_of(graph, slow)
    extended = without_others(scenario, graph, part).model_copy(update={"days": days})
    longer = _try_arrivals(part, extended, result.study.engine)
    _judge(longer, list(slow), is_fix=is_fix)
    # Which clock changes are of interest goes by the scenario's own dates.
    result.problems += [problem for problem in longer.problems if problem.rule is not clock_change.RULE]
    result.problems += filter(None, (clock_change.check(result.study, key) for key in slow))
    result.doubts += longer.doubts
    result.anywhere |= {
        key: each for key, each in longer.anywhere.items() if each.rule is not clock_change.RULE
    }
    result.longer = dict.fromkeys(slow, longer.trials[0].study)
    result.notes.append(
        f"{count(days, 'day')} were simulated to cover the slow crons or long partitions "
        f"of {listed(list(slow))}."
    )
