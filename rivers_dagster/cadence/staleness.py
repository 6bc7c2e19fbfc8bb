"""What is out of date when a simulation ends, and stays so when it is continued."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from operator import attrgetter, itemgetter
from typing import NamedTuple
from weakref import WeakKeyDictionary

from rivers_dagster.cadence.study import Study
from rivers_dagster.cadence.time_partitions import TimeDimension, time_dimension_of
from rivers_dagster.cadence.wording import DAY
from rivers_dagster.conditions.tree import TAG_OPS
from rivers_dagster.cron.ticks import timetable
from rivers_dagster.evaluation.compiler import holds
from rivers_dagster.graph import Dep
from rivers_dagster.partitions.links import union
from rivers_dagster.partitions.spaces import positions
from rivers_dagster.simulation import Scenario
from rivers_dagster.simulation.parts import upstream_of, without_others
from rivers_dagster.simulation.plan import MAX_TICKS
from rivers_dagster.simulation.scenario import MAX_DAYS

_LONGEST_PERIOD = 31 * DAY


class Stale(NamedTuple):
    """Partitions that have needed a run since some moment. An unpartitioned asset has the one bit."""

    since: float
    bits: int
    parent: str | None = None
    """Whose update they lack, or the asset itself for a code change. None if new, or if their run failed."""
    parent_bits: int = 0


class StaleAsset(NamedTuple):
    study: Study
    """The continued simulation, in whose terms the bits are."""
    stale: list[Stale]
    """Oldest first."""


_found: WeakKeyDictionary[Study, Mapping[str, StaleAsset]] = WeakKeyDictionary()


def stale_assets(study: Study) -> Mapping[str, StaleAsset]:
    """The assets that are out of date at the end, and still are after more days without failures."""
    if study not in _found:
        suspects = [
            key for key in _automated(study) if any(_is_overdue(study, key, e) for e in _stale(study, key))
        ]
        longer = _continued(study, suspects) if suspects else study
        left = {key: _before(longer, key, study.end) for key in suspects}
        _found[study] = {key: StaleAsset(longer, stale) for key, stale in left.items() if stale}
    return _found[study]


def _automated(study: Study) -> Iterator[str]:
    """The assets whose triggers are all known. A sensor's or a schedule's function could ask for anything."""
    sensed = {key for each in study.graph.sensors if not each.evaluates_conditions for key in each.assets}
    for key, asset in study.graph.assets.items():
        schedules = study.schedules.get(key, ())
        is_known = not (asset.partitions and any(each.has_function for each in schedules))
        if (
            (study.condition(key) or schedules)
            and is_known
            and key not in sensed
            and key not in study.unsimulated
        ):
            yield key


def _followed(study: Study, key: str) -> list[Dep]:
    """The deps whose updates the asset is meant to take in."""
    intent, condition, asset = study.intent(key), study.condition(key), study.graph.assets[key]
    watches = bool(intent.watches or intent.awaits)
    if intent.builds_once or not (watches or study.slotted(key)):
        return []
    if watches and condition and holds(condition, TAG_OPS):
        return []  # It chooses among its parents' updates.
    watched = set(study.watched_parents(key)) - asset.siblings
    deps = [dep for dep in study.deps(key) if dep.key in watched]
    if not asset.partitions:
        return deps
    # Nobody means all of history to be rebuilt after each update of a lookup table.
    takes_coarse = watches and not time_dimension_of(study, key)
    return [
        dep
        for dep in deps
        if (takes_coarse or not study.link(key, dep).coarse)
        and (study.follows(key) or not study.is_guessed(dep.key))
    ]


def _stale(study: Study, key: str) -> Iterator[Stale]:
    log = study.timeline.log(key)
    if log.space.partitioned:
        yield from _stale_partitions(study, key)
        return
    if log.always_updates:
        built = max(study.runs(key).started, default=0)
    else:
        built = max((each.started for each in study.executions(key) if not each.failed), default=0)
        yield from (Stale(each.started, 1) for each in study.executions(key) if each.started > built)
    if study.intent(key).follows_code:
        changes = study.timeline.plan.moments(key, study.scenario.of(key).code_changes)
        yield from (Stale(at, 1, key) for at in changes if at > built)
    for dep in _followed(study, key):
        updates = study.updates(dep.key)
        if updates and updates[-1] > built:
            yield Stale(updates[bisect_right(updates, built)], 1, dep.key)


def _stale_partitions(study: Study, key: str) -> Iterator[Stale]:
    space, own = study.space(key), study.executions(key)
    needs = [Stale(each.started, each.bits) for each in own if each.failed]
    for dep in _followed(study, key):
        down = study.link(key, dep).down
        updates = (each for each in study.executions(dep.key) if each.changed)
        needs += (Stale(each.finished, down(each.bits), dep.key, each.bits) for each in updates)
    successes, rebuilt = [each for each in own if not each.failed], 0
    for need in sorted(needs, key=itemgetter(0), reverse=True):
        while successes and successes[-1].started >= need.since:
            rebuilt |= successes.pop().bits
        if bits := need.bits & space.listed & ~rebuilt:
            yield need._replace(bits=bits)
    if dimension := time_dimension_of(study, key):
        yield from _never_requested(study, key, dimension)


def _never_requested(study: Study, key: str, dimension: TimeDimension) -> Iterator[Stale]:
    """The new windows that have all their parents' partitions and were never asked for."""
    space, intent = dimension.space, study.intent(key)
    if not (intent.fills_missing or study.slotted(key)):
        return
    new = space.listed & ~space.built(study.start) & ~union(each.bits for each in study.executions(key))
    for dep in study.deps(key) if new else ():
        new &= ~lacking(study, key, dep, new)[0]
    for position in positions(new):
        if (since := dimension.exists_from(1 << position)) > study.start:
            yield Stale(since, 1 << position)


def lacking(study: Study, key: str, dep: Dep, bits: int) -> tuple[int, int]:
    """Those of `bits` that read a partition which `dep` never built, and those partitions of `dep`."""
    link, log = study.link(key, dep), study.timeline.log(dep.key)
    built = log.initial | union(each.bits for each in study.executions(dep.key) if not each.failed)
    missing = link.up(bits) & log.space.listed & ~built
    return bits & link.down(missing), missing


def _is_overdue(study: Study, key: str, stale: Stale) -> bool:
    """Whether the asset may have let its chance pass. This only spares healthy graphs a second simulation."""
    pace, space = study.slotted(key), study.space(key)
    if stale.since >= study.end:
        return False
    has_failed = not study.timeline.log(key).always_updates
    if space.partitioned and (has_failed or stale.bits & ~space.latest()):
        return True
    return pace.after(pace.after(stale.since)) <= study.end if pace else stale.since < study.end - study.grace


def _before(longer: Study, key: str, end: float) -> list[Stale]:
    """Empty if a cron that may yet release the asset has not ticked since `end`."""
    condition = longer.condition(key)
    crons = {(node.cron, node.timezone) for node in condition.walk() if node.cron} if condition else set()
    if not all(timetable(*each, longer.dialect(key)).between(end, longer.end) for each in crons):
        return []
    if any(
        (pace := longer.paces[each]) and pace.slots and pace.after(end) > longer.end
        for each in _sources(longer, key)
    ):
        return []
    return sorted((each for each in _stale(longer, key) if each.since < end), key=attrgetter("since"))


def _sources(study: Study, key: str) -> list[str]:
    return [key, *(ancestor for ancestor, _ in study.timed_ancestors(key))]


def _continued(study: Study, keys: list[str]) -> Study:
    part = upstream_of(study.source, keys)
    periods = [pace.period for key in part.assets if (pace := study.paces[key]) and pace.slots]
    periods += (each.width for key in part.assets if (each := time_dimension_of(study, key)))
    further = 2 * min(max([DAY, *periods]), _LONGEST_PERIOD) / DAY + 1
    days = min(study.scenario.days + further, MAX_DAYS, MAX_TICKS * study.tick / DAY)
    tried = without_others(_ending_failures(study), study.source, part).model_copy(update={"days": days})
    return Study(part, study.given, study.engine, tried)


def _ending_failures(study: Study) -> Scenario:
    """The scenario, with the failures that its crons give only up to its end."""

    def ended(key: str, entries: tuple[str | datetime, ...]) -> tuple[datetime, ...]:
        return tuple(datetime.fromtimestamp(each, UTC) for each in study.timeline.plan.moments(key, entries))

    assets = {
        key: own.model_copy(
            update={
                "fails": ended(key, own.fails),
                "check_fails": {name: ended(key, times) for name, times in own.check_fails.items()},
            }
        )
        for key, own in study.scenario.assets.items()
    }
    return study.scenario.model_copy(update={"assets": assets})
