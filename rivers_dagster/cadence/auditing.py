"""The audit: simulate, apply the rules, check fixes, and word the findings."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from rivers_dagster.cadence.fixes import Fix, find_fix
from rivers_dagster.cadence.problem import Problem, Remedy
from rivers_dagster.cadence.rules import engines_differ
from rivers_dagster.cadence.study import Study
from rivers_dagster.cadence.suppression import Suppressions
from rivers_dagster.cadence.survey import Survey, survey
from rivers_dagster.cadence.wording import listed
from rivers_dagster.cadence.written import dialect
from rivers_dagster.conditions.spelling import describe
from rivers_dagster.engine import Engine
from rivers_dagster.engines.read import read_graph
from rivers_dagster.engines.targets import Target
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.findings import Finding, Location, Severity
from rivers_dagster.graph import Graph
from rivers_dagster.simulation import ScenarioSource, read_scenario

if TYPE_CHECKING:
    from dagster import DagsterInstance

_CHANGES_SHOWN = 6


@dataclass(frozen=True)
class Audit:
    graph: Graph
    findings: list[Finding]
    assumptions: list[str]
    doubts: list[str]
    """Problems that are real only if a guess is right."""
    suppressed: int
    studies: Mapping[Engine, Study]
    fix: Fix


def audit(
    target: Target,
    scenario: ScenarioSource = None,
    engine: Engine | str | None = None,
    *,
    ignore: Iterable[str] = (),
    history: "DagsterInstance | str | Path | None" = None,
) -> list[Finding]:
    """What is wrong with when the target's assets run. A healthy graph gives an empty list.

    `engine` is `"dagster"`, `"rivers"` or `"both"`, and by default the target's own. Each of `ignore` is
    `rule` or `rule:asset`. `history` is a Dagster instance, or its folder, to learn the scenario from.
    """
    return examine(target, scenario, engine, ignore=ignore, history=history).findings


def examine(
    target: Target,
    scenario: ScenarioSource = None,
    engine: Engine | str | None = None,
    *,
    ignore: Iterable[str] = (),
    history: "DagsterInstance | str | Path | None" = None,
) -> Audit:
    """As `audit`, with the assumptions, the simulated runs and the fix."""
    given = read_scenario(scenario)
    graph = read_graph(target)
    engines, suppressions = _engines(engine, graph), Suppressions(ignore, graph)
    learned: list[str] = []
    if history is not None:
        from rivers_dagster.cadence.learning import learn

        given, learned = learn(graph, given, history)
    surveys = {each: survey(graph, given, each) for each in engines}

    def resurvey(changed: Graph) -> Survey:
        after = survey(changed, given, graph.engine, surveys[graph.engine])
        remaining = after.remaining_from(surveys[graph.engine])
        return replace(after, problems=[each for each in remaining if not suppressions.covers(each)])

    found = [(each, problem) for each, result in surveys.items() for problem in result.problems]
    problems = [(each, problem) for each, problem in found if not suppressions.covers(problem)]
    differences = _differences(list(surveys.values()))
    shown = [problem for problem in differences if not suppressions.covers(problem)]
    fix = find_fix(graph, [problem for each, problem in problems if each is graph.engine], resurvey)
    findings = [
        *_findings(graph, problems, fix, engines),
        *(_finding(graph, each, each.advice) for each in shown),
    ]
    notes = [note for each in surveys.values() for note in (*each.study.timeline.assumptions, *each.notes)]
    return Audit(
        graph,
        sorted(findings, key=_reading_order),
        list(dict.fromkeys([*learned, *notes])),
        _doubts(surveys, suppressions),
        len(found) - len(problems) + len(differences) - len(shown),
        {each: result.study for each, result in surveys.items()},
        fix,
    )


def _engines(name: Engine | str | None, graph: Graph) -> list[Engine]:
    choices = {"both": [graph.engine, graph.engine.other], **{each.value: [each] for each in Engine}}
    if name is not None and str(name).lower() not in choices:
        raise RiversDagsterError(f"The engine must be 'dagster', 'rivers' or 'both', not {name!r}.")
    return choices[str(name or graph.engine).lower()]


def _differences(surveys: Sequence[Survey]) -> list[Problem]:
    """What differs between the engines in the shown simulation, and under each other guess."""
    if len(surveys) < 2:
        return []
    pairs = zip(surveys[0].trials, surveys[1].trials, strict=True)
    found = [
        {each.key: each for each in engines_differ.compare(one.study, other.study)} for one, other in pairs
    ]
    return [problem for key, problem in found[0].items() if all(key in each for each in found)]


def _findings(
    graph: Graph, problems: Sequence[tuple[Engine, Problem]], fix: Fix, engines: Sequence[Engine]
) -> Iterator[Finding]:
    alike: dict[object, list[tuple[Engine, Problem]]] = defaultdict(list)
    for engine, problem in problems:
        alike[problem.key, problem.rule.id == "clock-change" or problem.lines].append((engine, problem))
    for (engine, problem), *others in alike.values():
        remedy = fix.by_problem.get(problem.key) if engine is graph.engine else None
        closing = problem.advice if remedy is None else _fix_text(graph, problem, remedy, fix)
        if engines != [graph.engine]:
            where = "both engines" if others else engine.display
            problem = replace(problem, lines=(f"On {where}, {problem.lines[0]}", *problem.lines[1:]))
        yield _finding(graph, problem, closing)


def _finding(graph: Graph, problem: Problem, closing: str | None) -> Finding:
    file, line = _relative(graph.assets[problem.asset].location) or (None, None)
    message = "\n".join(filter(None, (*problem.lines, *problem.details(), closing)))
    return Finding(problem.rule.id, problem.severity, message, problem.asset, file, line)


def _relative(location: Location | None) -> Location | None:
    if location and Path(location.file).is_relative_to(Path.cwd()):
        return location._replace(file=os.path.relpath(location.file))
    return location


def _fix_text(graph: Graph, problem: Problem, remedy: Remedy, fix: Fix) -> str:
    key = problem.asset
    changes = {name: describe(tree, dialect(graph, name)) for name, tree in remedy.conditions.items()}
    own = changes.pop(key, None)
    others = [
        *(f"  {name}: {text}" for name, text in changes.items()),
        *(f'  schedule {name}: "{cron}"' for name, cron in remedy.schedules.items()),
    ]
    if len(others) > _CHANGES_SHOWN:
        others[_CHANGES_SHOWN - 1 :] = [
            f"  and {len(others) - _CHANGES_SHOWN + 1:,} more, which --diff shows"
        ]
    if own:
        lines = [f"Fix, checked by simulation: {own}", *["Together with:"] * bool(others), *others]
    elif others:
        lines = ["Fix, checked by simulation:", *others]
    else:
        lines = ["The fix for another finding, checked by simulation, removes this one too."]
    assert fix.after
    study = fix.after.longer.get(key, fix.after.trials[0].study)
    requested, pace = study.runs(key).requested, study.slotted(key)
    if pace and requested:
        lines.append(f"{key} then runs at {pace.show(requested)}.")
    if revealed := fix.revealed.get(key):
        lines.append(f"That leaves {revealed.rule.id}: {revealed.lines[0]}")
    return "\n".join(lines)


def _doubts(surveys: Mapping[Engine, Survey], suppressions: Suppressions) -> list[str]:
    assets: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for engine, result in surveys.items():
        where = f" on {engine.display}" if len(surveys) > 1 else ""
        for problem, condition in result.doubts:
            if not suppressions.covers(problem):
                assets[condition, f"{problem.rule.id}{where}"][problem.asset] = None
    return [
        f"If {condition}: {rule}, for {listed(list(keys))}." for (condition, rule), keys in assets.items()
    ]


def _reading_order(finding: Finding) -> tuple[object, ...]:
    return finding.file or "", finding.line or 0, finding.asset, list(Severity).index(finding.severity)
