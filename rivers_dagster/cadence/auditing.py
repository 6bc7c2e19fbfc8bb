"""The audit's entry points: simulate, apply the rules, check fixes and collect the findings."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from rivers_dagster.cadence.diagnoses import Diagnosis, diagnose
from rivers_dagster.cadence.fixes import Fix, find_fix
from rivers_dagster.cadence.history.learning import learn
from rivers_dagster.cadence.history.report import HistoryReport, compare
from rivers_dagster.cadence.history.steps import real_steps
from rivers_dagster.cadence.origins import SourceEdits
from rivers_dagster.cadence.problem import Problem
from rivers_dagster.cadence.rules import engines_differ
from rivers_dagster.cadence.study import Study
from rivers_dagster.cadence.suppression import Suppressions
from rivers_dagster.cadence.trials import TrialResults, run_trials
from rivers_dagster.cadence.wording import listed
from rivers_dagster.conditions import Condition
from rivers_dagster.engine import Engine
from rivers_dagster.engines.history import HistorySource, read_history
from rivers_dagster.engines.read import read_graph
from rivers_dagster.engines.targets import Target
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.findings import Finding
from rivers_dagster.graph import Graph
from rivers_dagster.simulation import ScenarioSource, read_scenario


@dataclass(frozen=True)
class Audit:
    graph: Graph
    diagnoses: list[Diagnosis]
    assumptions: list[str]
    doubts: list[str]
    """Problems that are real only if a guess is right."""
    suppressed: int
    studies: Mapping[Engine, Study]
    longer: Mapping[Engine, Mapping[str, Study]]
    """For each asset that `studies` are too short to judge, the simulation that judged it."""
    fix: Fix
    history: HistoryReport | None = None
    edits: SourceEdits | None = None
    """Where the fix goes in the source. The command line fills this in."""

    @cached_property
    def findings(self) -> list[Finding]:
        return [each.finding(self.graph, self.edits) for each in self.diagnoses]


def audit(
    target: Target,
    scenario: ScenarioSource = None,
    engine: Engine | str | None = None,
    *,
    ignore: Iterable[str] = (),
    history: HistorySource | None = None,
) -> list[Finding]:
    """What is wrong with when the target's assets run. A healthy graph gives an empty list.

    `engine` is `"dagster"`, `"rivers"` or `"both"`, and by default the target's own. Each of `ignore` is
    `rule` or `rule:asset`. `history` is a Dagster instance or a rivers storage, or the folder of one,
    to learn the scenario from.
    """
    return examine(target, scenario, engine, ignore=ignore, history=history).findings


def examine(
    target: Target,
    scenario: ScenarioSource = None,
    engine: Engine | str | None = None,
    *,
    ignore: Iterable[str] = (),
    history: HistorySource | None = None,
) -> Audit:
    """As `audit`, with the assumptions, the simulated runs and the fix."""
    given = read_scenario(scenario)
    graph = _with_shared_conditions(read_graph(target))
    engines, suppressions = _engines(engine, graph), Suppressions(ignore, graph)
    learned: list[str] = []
    past = None if history is None else read_history(history, graph)
    if past:
        steps = real_steps(past, graph)
        given, learned = learn(graph, given, past, steps)
    results = {each: run_trials(graph, given, each) for each in engines}

    def run_again(changed: Graph) -> TrialResults:
        after = run_trials(changed, given, graph.engine, results[graph.engine])
        remaining = after.remaining_from(results[graph.engine])
        return replace(after, problems=[each for each in remaining if not suppressions.covers(each)])

    found = [(each, problem) for each, result in results.items() for problem in result.problems]
    problems = [(each, problem) for each, problem in found if not suppressions.covers(problem)]
    differences = _differences(list(results.values()))
    shown = [problem for problem in differences if not suppressions.covers(problem)]
    fix = find_fix(graph, [problem for each, problem in problems if each is graph.engine], run_again)
    notes = [note for each in results.values() for note in (*each.study.timeline.assumptions, *each.notes)]
    return Audit(
        graph,
        diagnose(graph, [*problems, *((None, each) for each in shown)], results, fix),
        list(dict.fromkeys([*learned, *notes])),
        _doubts(results, suppressions),
        len(found) - len(problems) + len(differences) - len(shown),
        {each: result.study for each, result in results.items()},
        {each: result.longer for each, result in results.items()},
        fix,
        compare(graph, results[engines[0]].study, past, steps) if past else None,
    )


def _with_shared_conditions(graph: Graph) -> Graph:
    """Equal conditions become one object, which caches find without comparing them node by node."""
    trees: dict[Condition | None, Condition | None] = {}
    assets = {
        key: replace(asset, condition=trees.setdefault(asset.condition, asset.condition))
        for key, asset in graph.assets.items()
    }
    return replace(graph, assets=assets)


def _engines(name: Engine | str | None, graph: Graph) -> list[Engine]:
    choices = {"both": [graph.engine, graph.engine.other], **{each.value: [each] for each in Engine}}
    if name is not None and str(name).lower() not in choices:
        raise RiversDagsterError(f"The engine must be 'dagster', 'rivers' or 'both', not {name!r}.")
    return choices[str(name or graph.engine).lower()]


def _differences(results: Sequence[TrialResults]) -> list[Problem]:
    """What differs between the engines in the shown simulation, and under each other guess."""
    if len(results) < 2:
        return []
    pairs = zip(results[0].trials, results[1].trials, strict=True)
    found = [
        {each.key: each for each in engines_differ.compare(one.study, other.study)} for one, other in pairs
    ]
    return [problem for key, problem in found[0].items() if all(key in each for each in found)]


def _doubts(results: Mapping[Engine, TrialResults], suppressions: Suppressions) -> list[str]:
    assets: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for engine, result in results.items():
        where = f" on {engine.display}" if len(results) > 1 else ""
        for problem, condition in result.doubts:
            if not suppressions.covers(problem):
                assets[condition, f"{problem.rule.id}{where}"][problem.asset] = None
    return [
        f"If {condition}: {rule}, for {listed(list(keys))}." for (condition, rule), keys in assets.items()
    ]
