"""An asset that follows its parents many times over between two reads of it."""

import math
from collections.abc import Iterator
from weakref import WeakKeyDictionary

from rivers_dagster.cadence import remedies
from rivers_dagster.cadence.pace import Driver
from rivers_dagster.cadence.problem import Problem, Remedy
from rivers_dagster.cadence.rescheduling import moved, round_step
from rivers_dagster.cadence.study import Study
from rivers_dagster.cadence.wording import DAY, listed
from rivers_dagster.conditions import Op
from rivers_dagster.evaluation.compiler import holds
from rivers_dagster.findings import Rule, Severity

RULE = Rule("eager-storm", Severity.WARNING, "An asset runs far more often than anything reads it.")

_RUNS_PER_READ = 6
_RUNS_PER_DAY = 6
_ANY_DOWNSTREAM = frozenset({Op.ANY_DOWNSTREAM})

# For each asset that only slotted assets read: the most frequent reader, and the work on the way to it.
_readers: WeakKeyDictionary[Study, dict[str, tuple[str, float]]] = WeakKeyDictionary()


def check(study: Study, key: str) -> Problem | None:
    if not _storms(study, key) or any(_storms(study, parent) for parent in study.watched_parents(key)):
        return None
    reader, work = _readers_in(study)[key]
    pace = study.paces[reader]
    assert pace
    busiest = sorted(study.watched_parents(key), key=lambda parent: -len(study.runs(parent).requested))
    lines = (
        f"{key} runs {_daily_runs(study, key):,.0f} times a day, but its most frequent reader, {reader}, "
        f"{study.describe(reader, key)}.",
        f"It follows every update of {listed(busiest)}." + _inherited(study, key),
    )

    def candidates() -> Iterator[Remedy]:
        if _inherits(study, key) and pace.driver is Driver.GATE:
            yield remedies.change(study, key, study.condition(reader))
        if pace.driver is Driver.GATE:
            yield remedies.change(study, key, remedies.gate(study, key, pace.slots))
        step, slot = round_step(pace), pace.upcoming[0]
        earlier = moved(
            pace.slots[0], study.engine, slot, slot - math.ceil((work + study.grace) / step) * step
        )
        if earlier and len(pace.slots) == 1:
            yield remedies.change(study, key, remedies.gate(study, key, [earlier]))

    return Problem(RULE, key, lines, candidates, f"Gate it with a cron shortly before {reader} runs.")


def _inherits(study: Study, key: str) -> bool:
    condition = study.condition(key)
    return condition is not None and holds(condition, _ANY_DOWNSTREAM)


def _inherited(study: Study, key: str) -> str:
    below: set[str] = set()
    pending = [key] if _inherits(study, key) else []
    while pending:
        pending += (children := set(study.graph.children[pending.pop()]) - below)
        below |= children
    if followers := sorted(filter(study.follows, below)):
        return f" `any_downstream_conditions()` reaches down to the condition of {listed(followers)}."
    return ""


def _follows(study: Study, key: str) -> bool:
    return study.follows(key) or _inherits(study, key)


def _daily_runs(study: Study, key: str) -> float:
    return len(study.runs(key).requested) * DAY / (study.end - study.start)


def _storms(study: Study, key: str) -> bool:
    # Each run of a partitioned asset may well build another partition.
    if not _follows(study, key) or study.graph.assets[key].partitions or key not in _readers_in(study):
        return False
    pace, daily = study.paces[_readers_in(study)[key][0]], _daily_runs(study, key)
    return pace is not None and daily >= _RUNS_PER_DAY and daily * pace.period / DAY >= _RUNS_PER_READ


def _readers_in(study: Study) -> dict[str, tuple[str, float]]:
    if study not in _readers:
        found = _readers[study] = {}
        for key in reversed(study.graph.order):
            below = [
                (each, 0.0) if study.slotted(each) else found.get(each) for each in study.graph.children[key]
            ]
            known = [each for each in below if each]
            if known and len(known) == len(below) and _follows(study, key):
                reader = min((each for each, _ in known), key=lambda each: _period(study, each))
                found[key] = reader, max(work for _, work in known) + study.takes(key) + study.tick
    return _readers[study]


def _period(study: Study, key: str) -> float:
    pace = study.paces[key]
    return pace.period if pace else math.inf
