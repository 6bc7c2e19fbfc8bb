"""A problem as it is reported: its text, and the steps of its checked fix."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rivers_dagster.cadence.fixes import Fix
from rivers_dagster.cadence.origins import SourceEdit, SourceEdits
from rivers_dagster.cadence.problem import Problem, Remedy
from rivers_dagster.cadence.rules import clock_change
from rivers_dagster.cadence.source_conditions import dialect
from rivers_dagster.cadence.trials import TrialResults
from rivers_dagster.cadence.wording import DAY, count
from rivers_dagster.conditions.spelling import describe, source
from rivers_dagster.engine import Engine
from rivers_dagster.findings import Finding, Location, Severity
from rivers_dagster.graph import Graph

_CHANGES_SHOWN = 6
_ALIASES = {Engine.DAGSTER: "dg", Engine.RIVERS: "rs"}
CHECKED = "Fix, checked by simulation. `--diff` prints it as a patch, and `--fix` writes it."
_BY_HAND = "Fix, checked by simulation. `--diff` says why `--fix` cannot write all of it."


class Code(NamedTuple):
    """A line of a message that is source code, and must keep its indentation."""

    text: str
    edit: SourceEdit | None = None


Line = str | Code


@dataclass(frozen=True)
class Diagnosis:
    rule: str
    severity: Severity
    asset: str
    location: Location | None
    engines: tuple[Engine, ...]
    """Those on which it was found. Empty if it compares them."""
    lines: tuple[str, ...]
    remedy: Remedy
    closing: tuple[str, ...]
    """What the fix achieves, or advice if there is none."""

    def message(self, graph: Graph, edits: SourceEdits | None) -> list[Line]:
        """With `edits` the fix is code to paste. Without, it is a short description."""
        if not self.remedy:
            return [*self.lines, *self.closing]
        fix = (
            _described(graph, self.asset, self.remedy) if edits is None else _steps(graph, self.remedy, edits)
        )
        return [*self.lines, *fix, *self.closing]

    def finding(self, graph: Graph, edits: SourceEdits | None = None) -> Finding:
        lines = (line if isinstance(line, str) else line.text for line in self.message(graph, edits))
        file, line = self.location or (None, None)
        return Finding(self.rule, self.severity, "\n".join(lines), self.asset, file, line)


def diagnose(
    graph: Graph,
    problems: Sequence[tuple[Engine | None, Problem]],
    results: Mapping[Engine, TrialResults],
    fix: Fix,
) -> list[Diagnosis]:
    """In the order of the source. A problem that both engines have alike is given once."""
    alike: dict[object, list[tuple[Engine | None, Problem]]] = defaultdict(list)
    for engine, problem in problems:
        alike[problem.key, problem.rule is clock_change.RULE or problem.lines].append((engine, problem))
    found = [
        _diagnosis(graph, each[0][1], tuple(engine for engine, _ in each if engine), results, fix)
        for each in alike.values()
    ]
    return sorted(
        found, key=lambda each: (each.location or ("", 0), each.asset, list(Severity).index(each.severity))
    )


def _diagnosis(
    graph: Graph,
    problem: Problem,
    engines: tuple[Engine, ...],
    results: Mapping[Engine, TrialResults],
    fix: Fix,
) -> Diagnosis:
    lines, severity = [*problem.lines, *problem.details()], problem.severity
    if engines and list(results) != [graph.engine]:
        lines[0] = f"On {'both engines' if len(engines) > 1 else engines[0].display}, {lines[0]}"
    longer = results[engines[0]].longer.get(problem.asset) if engines else None
    if longer and problem.rule is not clock_change.RULE:
        lines.append(
            f"This is from a longer simulation, of {count(round((longer.end - longer.start) / DAY), 'day')}."
        )
    remedy = fix.by_problem.get(problem.key) if graph.engine in engines else None
    closing = [problem.advice] if problem.advice else []
    if remedy is not None:
        closing = list(_outcome(problem.asset, remedy, fix))
    elif len(results) > 1 and engines == (graph.engine.other,):
        # The source runs on its own engine, and `migrate` keeps that behaviour.
        severity = Severity.WARNING if severity is Severity.ERROR else severity
        closing = ["Only a port by hand has this. `rivers-dagster migrate` and the adapters do not."]
    location = _relative(graph.assets[problem.asset].location)
    return Diagnosis(
        problem.rule.id,
        severity,
        problem.asset,
        location,
        engines,
        tuple(lines),
        remedy or Remedy(),
        tuple(closing),
    )


def _relative(location: Location | None) -> Location | None:
    if location and Path(location.file).is_relative_to(Path.cwd()):
        return location._replace(file=os.path.relpath(location.file))
    return location


def _outcome(key: str, remedy: Remedy, fix: Fix) -> Iterator[str]:
    assert fix.after
    if not remedy:
        yield "The fix for another finding, checked by simulation, removes this one too."
    study = fix.after.longer.get(key, fix.after.trials[0].study)
    if study.slotted(key) and (requested := study.runs(key).requested):
        yield f"{key} then runs at {study.times(key, requested)}."
    if revealed := fix.revealed.get(key):
        yield f"That leaves {revealed.rule.id}: {revealed.lines[0]}"


def _described(graph: Graph, key: str, remedy: Remedy) -> list[str]:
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
        return [f"Fix, checked by simulation: {own}", *["Together with:"] * bool(others), *others]
    return ["Fix, checked by simulation:", *others]


def _steps(graph: Graph, remedy: Remedy, edits: SourceEdits) -> list[Line]:
    steps: dict[object, list[Line]] = {}
    for key in remedy.conditions:
        edit = edits.conditions.get(key)
        steps.setdefault(edit or key, _replacement(key, edit) if edit else _by_hand(graph, key, remedy))
    for name, cron in remedy.schedules.items():
        edit = edits.schedules.get(name)
        by_hand: list[Line] = [f"Give the schedule {name} this cron:", Code(f'"{cron}"')]
        steps.setdefault(edit or (name,), _replacement(f"the schedule {name}", edit) if edit else by_hand)
    lines: list[Line] = [CHECKED if all(isinstance(each, SourceEdit) for each in steps) else _BY_HAND]
    lines += (line for step in list(steps.values())[:_CHANGES_SHOWN] for line in step)
    if len(steps) > _CHANGES_SHOWN:
        lines.append(f"`--diff` shows {count(len(steps) - _CHANGES_SHOWN, 'more change')}.")
    return lines


def _replacement(name: str, edit: SourceEdit) -> list[Line]:
    place = (
        f"line {edit.first_line}"
        if edit.first_line == edit.last_line
        else f"lines {edit.first_line}-{edit.last_line}"
    )
    imports: list[Line] = ["and add to that file's imports:", Code(edit.imports)] if edit.imports else []
    name += f" and {count(edit.assets - 1, 'other asset')}" * (edit.assets > 1)
    return [f"For {name}, replace {place} of {edit.path} with:", Code(edit.code, edit), *imports]


def _by_hand(graph: Graph, key: str, remedy: Remedy) -> list[Line]:
    engine = dialect(graph, key)
    code = source(remedy.conditions[key], engine, f"{_ALIASES[engine]}.AutomationCondition")
    imports = ["from datetime import timedelta"] * ("timedelta(" in code) + [
        f"import {engine} as {_ALIASES[engine]}"
    ]
    return [f"Give {key} this condition:", Code(code), "with these imports:", Code("\n".join(imports))]
