"""The audit's rules, one to a file. Each has a `RULE`, and most have `check(study, key)`."""

from collections.abc import Iterable, Iterator

from rivers_dagster.cadence.problem import Problem
from rivers_dagster.cadence.rules import (
    clock_change,
    cold_start,
    eager_storm,
    engines_differ,
    left_stale,
    lost_update,
    never_fires,
    not_simulated,
    partition_storm,
    partition_too_early,
    redundant_run,
    run_overlap,
    slot_before_upstream,
    slot_too_close,
    slowest_parent,
    stagger_collapsed,
)
from rivers_dagster.cadence.study import Study

# Each of these explains a missed slot, so only the first that applies is reported.
_TIMING = (
    never_fires,
    partition_too_early,
    slowest_parent,
    slot_too_close,
    slot_before_upstream,
    stagger_collapsed,
)
# Each of these explains why an asset is out of date. `left_stale` reports every other cause.
_STALENESS = (lost_update, cold_start)
_OTHERS = (run_overlap, eager_storm, redundant_run, partition_storm, clock_change)

_MODULES = (*_TIMING, *_STALENESS, *_OTHERS, left_stale, engines_differ, not_simulated)
RULES = {rule.id: rule for rule in (*(module.RULE for module in _MODULES), left_stale.LATE_DATA)}
TIMING_RULES = frozenset(module.RULE.id for module in _TIMING)
RUN_LENGTH_RULES = frozenset(
    module.RULE.id
    for module in (slot_too_close, partition_too_early, run_overlap, redundant_run, lost_update, left_stale)
)


def find_problems(study: Study, keys: Iterable[str]) -> Iterator[Problem]:
    for key in keys:
        if key in study.unsimulated or not (study.condition(key) or study.slotted(key)):
            continue
        timing = next(filter(None, (module.check(study, key) for module in _TIMING)), None)
        causes = [each for each in (timing, *(module.check(study, key) for module in _STALENESS)) if each]
        yield from causes
        if all(each.minor for each in causes) and (stale := left_stale.check(study, key)):
            yield stale
        yield from filter(None, (module.check(study, key) for module in _OTHERS))
