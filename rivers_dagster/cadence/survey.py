"""Run the rules on several simulations, and keep what holds in all of them.

What the definitions and the scenario leave open is tried in more than one way. A problem that shows in only
some of those trials rests on a guess, so it is mentioned as a doubt and is no finding.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import NamedTuple

from rivers_dagster.cadence.parts import upstream_of, without_others
from rivers_dagster.cadence.problem import Problem
from rivers_dagster.cadence.rules import (
    RUN_LENGTH_RULES,
    TIMING_RULES,
    clock_change,
    find_problems,
    never_fires,
    not_simulated,
)
from rivers_dagster.cadence.study import Study
from rivers_dagster.cadence.wording import DAY, count, listed
from rivers_dagster.engine import Engine
from rivers_dagster.graph import Graph
from rivers_dagster.simulation import Scenario

# The daily ones are at odd minutes, so that they meet no one's slot.
ARRIVALS = {
    "30 * * * *": "every hour",
    "17 1 * * *": "once a day at 01:17",
    "43 13 * * *": "once a day at 13:43",
}
_BRISK = timedelta(seconds=5)
_LONGEST_PERIOD = 31 * DAY


class Doubt(NamedTuple):
    problem: Problem
    condition: str
    """What must be so for the problem to be real, to follow "if"."""


class Trial(NamedTuple):
    study: Study
    guess: str


@dataclass
class Survey:
    study: Study
    """The simulation that is shown."""
    trials: Sequence[Trial]
    problems: list[Problem] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    slow: dict[str, float] = field(default_factory=dict)
    """The assets that the shown time is too short to judge, with the period that makes it so."""
    longer: dict[str, Study] = field(default_factory=dict)
    """For each of those, the simulation that judged it."""


def survey(graph: Graph, scenario: Scenario, engine: Engine, before: Survey | None = None) -> Survey:
    """`before` is the survey of the graph without a fix. What it took a longer look at gets one again."""
    result = _try_arrivals(graph, scenario, engine)
    shown = result.study
    slow = result.slow = _too_slow_to_judge(shown) | (before.slow if before else {})
    result.problems += not_simulated.report(shown)
    may_extend = "days" not in scenario.model_fields_set
    further = {key: period for key, period in slow.items() if may_extend and period <= _LONGEST_PERIOD}
    _judge(result, [key for key in graph.order if key not in further])
    if further:
        _look_further(result, graph, scenario, further)
    if unjudged := [key for key in slow if key not in further and len(shown.visits(key)) < 2]:
        result.notes.append(f"The time is too short to judge the slots of {listed(unjudged)} (start, days).")
    return result


def _try_arrivals(graph: Graph, scenario: Scenario, engine: Engine) -> Survey:
    shown = Study(graph, scenario, engine)
    unknown = shown.unknown
    if not unknown:
        return Survey(shown, [Trial(shown, "")])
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
    return Survey(shown, trials, notes=[note])


def with_arrivals(scenario: Scenario, crons: Mapping[str, str]) -> Scenario:
    guessed = {key: scenario.of(key).model_copy(update={"arrives": (cron,)}) for key, cron in crons.items()}
    return scenario.model_copy(update={"assets": {**scenario.assets, **guessed}})


def _family(problem: Problem) -> tuple[str, str]:
    return "timing" if problem.rule.id in TIMING_RULES else problem.rule.id, problem.asset


def _judge(result: Survey, keys: Sequence[str]) -> None:
    found = [{_family(each): each for each in find_problems(trial.study, keys)} for trial in result.trials]
    certain = [problem for family, problem in found[0].items() if all(family in each for each in found)]
    seen = set(map(_family, certain))
    for trial, problems in zip(result.trials, found, strict=True):
        fresh = [problem for family, problem in problems.items() if family not in seen and not problem.minor]
        result.doubts += [Doubt(problem, f"unknown sources update {trial.guess}") for problem in fresh]
        seen.update(map(_family, fresh))
    if all(trial.study is not result.study for trial in result.trials):
        # The shown simulation keeps unobserved external assets silent, which no trial does.
        reported = {problem.key for problem in certain}
        silent = (never_fires.check(result.study, key) for key in keys if key not in result.study.unsimulated)
        certain += [problem for problem in silent if problem and problem.key not in reported]
    result.problems += _whatever_the_run_length(result, certain)


def _whatever_the_run_length(result: Survey, problems: list[Problem]) -> Iterator[Problem]:
    """With no scenario the run length is a guess too, so what depends on it must hold for quick runs."""
    study = result.trials[0].study
    keys = [problem.asset for problem in problems if problem.rule.id in RUN_LENGTH_RULES]
    if study.given.model_fields_set or not keys:
        yield from problems
        return
    brisk = Study(
        study.source, study.given, study.engine, study.scenario.model_copy(update={"takes": _BRISK})
    )
    remaining = {problem.key for problem in find_problems(brisk, keys)}
    for problem in problems:
        if problem.rule.id not in RUN_LENGTH_RULES or problem.key in remaining:
            yield problem
        else:
            result.doubts.append(Doubt(problem, "runs take about a minute"))


def _too_slow_to_judge(study: Study) -> dict[str, float]:
    """The slotted assets whose own pace, or an awaited one, beats under three times. With that period."""
    slowest: dict[str, float] = {}
    slow = {}
    for key in study.graph.order:
        pace = study.paces[key]
        own = pace.period if pace and pace.slots else 0
        above = study.heeded(key) if study.awaited(key) or not pace else ()
        slowest[key] = max([own, *(slowest[parent] for parent in above)])
        if study.slotted(key) and 3 * slowest[key] > study.end - study.start and study.graph.parents[key]:
            slow[key] = slowest[key]
    return slow


def _look_further(result: Survey, graph: Graph, scenario: Scenario, slow: Mapping[str, float]) -> None:
    days = math.ceil(2.3 * max(slow.values()) / DAY) + 7
    part = upstream_of(graph, slow)
    extended = without_others(scenario, graph, part).model_copy(update={"days": days})
    longer = _try_arrivals(part, extended, result.study.engine)
    _judge(longer, list(slow))
    # Which clock changes are of interest goes by the scenario's own dates.
    result.problems += [problem for problem in longer.problems if problem.rule is not clock_change.RULE]
    result.problems += filter(None, (clock_change.check(result.study, key) for key in slow))
    result.doubts += longer.doubts
    result.longer = dict.fromkeys(slow, longer.trials[0].study)
    result.notes.append(
        f"{count(days, 'day')} were simulated for what has or awaits a slow cron: {listed(list(slow))}."
    )
