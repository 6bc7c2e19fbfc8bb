"""A partition that is built before a partition that it reads exists, is materialized, or is complete."""

from collections.abc import Iterator
from enum import Enum, auto
from functools import reduce
from operator import and_, attrgetter
from typing import NamedTuple

from rivers_dagster.cadence import remedies
from rivers_dagster.cadence.intent import Slot, operands
from rivers_dagster.cadence.problem import Problem, Remedy
from rivers_dagster.cadence.rescheduling import moved
from rivers_dagster.cadence.rules import partition_storm, slot_before_upstream, slot_too_close
from rivers_dagster.cadence.study import Study
from rivers_dagster.cadence.time_partitions import named, newest, oldest, time_dimension_of
from rivers_dagster.cadence.wording import DAY, HOUR, count, length
from rivers_dagster.conditions import Condition, Op
from rivers_dagster.conditions.edit import unlabelled
from rivers_dagster.engine import Engine
from rivers_dagster.findings import Rule, Severity
from rivers_dagster.graph import Dep
from rivers_dagster.simulation.timeline import Cause, Execution

RULE = Rule("partition-too-early", Severity.ERROR, "A partition is built before one that it reads is there.")


class _Lack(Enum):
    NONEXISTENT = auto()
    INCOMPLETE = auto()
    """Materialized, but its time window is still open."""
    UNBUILT = auto()


class _EarlyRead(NamedTuple):
    run: Execution
    dep: Dep
    absent: int
    """The dep's partitions that were not there."""
    lack: _Lack
    due: float
    """When they all exist, or are complete."""


def check(study: Study, key: str) -> Problem | None:
    if not study.space(key).partitioned:
        return None
    reads = [read for dep in study.deps(key) for read in _early_reads(study, key, dep)]
    if not reads or partition_storm.check(study, key):
        return None
    read = min(reads, key=lambda each: (each.lack.value, each.run.started))
    run, parent = read.run, read.dep.key
    affected = run.bits & study.link(key, read.dep).down(read.absent) or run.bits
    state = "has completed" if read.lack is _Lack.INCOMPLETE else "has"
    share = f"{len({each.run for each in reads}):,} of {count(len(study.executions(key)), 'run')}"
    lines: tuple[str, ...] = (
        f"{key} builds {named(study.space(key), affected)} at {study.moment(key, run.started)}, before "
        f"{parent} {state} {named(study.space(parent), read.absent)}, which it reads ({share}).",
        _cause(study, key, read),
        _aftermath(study, key, read, affected),
    )
    is_backfill = study.engine is Engine.DAGSTER and run.cause is Cause.CONDITION and run.bits.bit_count() > 1
    if is_backfill and read.lack is _Lack.NONEXISTENT:
        lines += ("Where such a request is a backfill, Dagster fails it, with every asset that is in it.",)
    advice = f"Run it after {parent} has built the partitions that it reads, or change its partition mapping."
    return Problem(RULE, key, lines, lambda: _candidates(study, key, reads, read), advice)


def _early_reads(study: Study, key: str, dep: Dep) -> Iterator[_EarlyRead]:
    link, space = study.link(key, dep), study.space(dep.key)
    if link.coarse or not space.partitioned or dep.key in study.graph.assets[key].siblings:
        return
    own, theirs = time_dimension_of(study, key), time_dimension_of(study, dep.key)
    defined, available = theirs.defined if theirs else space.listed, study.timeline.log(dep.key).initial
    landings = [each for each in study.executions(dep.key) if not each.failed]
    landings.sort(key=attrgetter("finished"), reverse=True)
    for run in _automated_runs(study, key):
        while landings and landings[-1].finished <= run.started:
            available |= landings.pop().bits
        needed = link.up(run.bits) & defined & ~(run.bits if dep.key == key else 0)
        absent = needed & ~available
        is_closed = own is not None and own.span(run.bits)[1] <= run.started
        if own and not is_closed and needed & available:
            continue  # A window that is still open is meant to be built from what there is so far.
        if own and not is_closed and absent:
            absent = oldest(absent)
        if absent and theirs and (exists := theirs.exists_from(absent)) > run.started:
            if not (dep.mapping and dep.mapping.allow_absent):
                yield _EarlyRead(run, dep, absent, _Lack.NONEXISTENT, exists)
        elif absent and not study.is_guessed(dep.key):
            yield _EarlyRead(run, dep, absent, _Lack.UNBUILT, run.started)
        elif needed and theirs and is_closed and (ends := theirs.span(needed)[1]) > run.started:
            yield _EarlyRead(run, dep, newest(needed), _Lack.INCOMPLETE, ends)


def _automated_runs(study: Study, key: str) -> Iterator[Execution]:
    """A schedule's function may choose any partition, and a step below a failed one reads nothing."""
    is_known = not any(each.has_function for each in study.schedules.get(key, ()))
    for run in study.executions(key):
        is_automated = run.cause is Cause.CONDITION or (run.cause is Cause.SCHEDULE and is_known)
        if is_automated and run.started < study.end and not (run.failed and run.started == run.finished):
            yield run


def _cause(study: Study, key: str, read: _EarlyRead) -> str:
    parent, due = read.dep.key, study.moment(key, read.due)
    if read.lack is _Lack.INCOMPLETE:
        return f"That window of {parent} is open until {due}, so it holds only part of its data."
    if read.lack is _Lack.UNBUILT:
        later = [each for each in study.executions(parent) if each.bits & read.absent and not each.failed]
        when = f"only at {study.moment(key, later[-1].finished)}" if later else "at no time in the simulation"
        waiter = "its condition" if read.run.cause is Cause.CONDITION else "a schedule"
        return f"{parent} has that {when}, and {waiter} does not wait for it."
    theirs = time_dimension_of(study, parent)
    assert theirs
    why = (
        f"as {parent} has end_offset={theirs.end_offset}" if theirs.end_offset < 0 else "when its window ends"
    )
    why = why if theirs.end_offset <= 0 else "as its window has not begun"
    return f"That does not exist until {due}, {why}. `any_deps_missing()` sees only partitions that exist."


def _aftermath(study: Study, key: str, read: _EarlyRead, affected: int) -> str:
    again = (
        each for each in study.executions(key) if each.started > read.run.started and each.bits & affected
    )
    if rerun := next(again, None):
        return f"It is built again {length(rerun.started - read.run.started)} later."
    return "It is not built again in the simulated time."


def _candidates(study: Study, key: str, reads: list[_EarlyRead], read: _EarlyRead) -> Iterator[Remedy]:
    old = study.condition(key)
    if read.lack is not _Lack.UNBUILT:
        for terms in _delays(study, key, old, reads, read) if old else ():
            yield remedies.change(study, key, _guarded(study, key, terms))
        return
    for rule in (slot_too_close, slot_before_upstream):
        if timing := rule.check(study, key):
            yield from timing.remedies()
    if old:
        yield remedies.change(study, key, _guarded(study, key, [old]))
    if old and study.dialect(key) is Engine.DAGSTER:
        latch = remedies.builder_for(Engine.DAGSTER)
        terms = [latch(each).since_last_handled().tree if each.cron else each for each in operands(old)]
        yield remedies.change(study, key, _guarded(study, key, terms))


def _guarded(study: Study, key: str, terms: list[Condition]) -> Condition:
    present = {unlabelled(each) for term in terms for each in operands(term)}
    guards = remedies.parents_exist(study, key)
    if any(dep.mapping and dep.mapping.end_offset for dep in study.deps(key)):
        # `any_deps_missing()` passes a parent that this tick requests, even in another partition's run.
        guards = [~Condition(Op.ANY_DEPS, (Condition(Op.MISSING),))]
    guards = [each for each in guards if unlabelled(each) not in present]
    return reduce(and_, [*terms, *guards])


def _delays(
    study: Study, key: str, old: Condition, reads: list[_EarlyRead], read: _EarlyRead
) -> Iterator[list[Condition]]:
    """Hold a new partition back for whole windows by its age, and for the rest until a cron ticks."""
    own, theirs = time_dimension_of(study, key), time_dimension_of(study, read.dep.key)
    if not own or not theirs or not own.definition.cron:
        return
    lag = max(each.due - own.exists_from(each.run.bits) for each in reads if each.lack is not _Lack.UNBUILT)
    # A lookback is a fixed length, and a local day may be an hour longer or shorter.
    slack = HOUR if own.definition.timezone != "UTC" and own.width >= DAY else 0
    windows = int((lag + slack) // own.width)
    if windows:
        recent, too_recent = (remedies.window(each * own.width + slack) for each in (windows + 1, windows))
        old = remedies.with_window(old, recent, ~too_recent)
    if (rest := lag - windows * own.width) <= slack and windows:
        yield [old]
    listed = own.exists_from(read.run.bits)
    shifted = moved(Slot(own.definition.cron, own.definition.timezone), study.engine, listed, listed + rest)
    for slot in (
        theirs.definition.cron and Slot(theirs.definition.cron, theirs.definition.timezone),
        shifted,
    ):
        if slot and not windows:
            yield [old, remedies.cron_tick(study, key, slot).since(Condition(Op.INITIAL_EVALUATION))]
    if windows and rest > slack:
        recent, too_recent = (
            remedies.window(each * own.width + slack) for each in (windows + 2, windows + 1)
        )
        yield [remedies.with_window(remedies.condition_of(study, key), recent, ~too_recent)]
