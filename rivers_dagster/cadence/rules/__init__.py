"""The audit's rules, one to a file. Each has a `RULE`, and most have `check(study, key)`."""

from collections.abc import Iterable, Iterator

from rivers_dagster.cadence.problem import Problem
from rivers_dagster.cadence.rules import (
    clock_change,
    cold_start,
    eager_storm,
    engines_differ,
    lost_update,
    never_fires,
    not_simulated,
    partition_storm,
    run_overlap,
    slot_before_upstream,
    slot_too_close,
    slowest_parent,
    stagger_collapsed,
)
from rivers_dagster.cadence.study import Study

# Each of these explains a missed slot, so only the first that applies is reported.
_TIMING = (never_fires, slowest_parent, slot_too_close, slot_before_upstream, stagger_collapsed)
_OTHERS = (run_overlap, eager_storm, lost_update, cold_start, partition_storm, clock_change)

RULES = {module.RULE.id: module.RULE for module in (*_TIMING, *_OTHERS, engines_differ, not_simulated)}
TIMING_RULES = frozenset(module.RULE.id for module in _TIMING)
RUN_LENGTH_RULES = frozenset(module.RULE.id for module in (slot_too_close, run_overlap, lost_update))


def find_problems(study: Study, keys: Iterable[str]) -> Iterator[Problem]:
    for key in keys:
        if key in study.unsimulated or not (study.condition(key) or study.slotted(key)):
            continue
        if timing := next(filter(None, (module.check(study, key) for module in _TIMING)), None):
            yield timing
        yield from filter(None, (module.check(study, key) for module in _OTHERS))
