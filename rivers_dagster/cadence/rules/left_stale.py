"""An asset or partition that ends the simulation out of date, with nothing left to trigger it."""

import math
from collections.abc import Iterator
from functools import reduce
from operator import and_, or_

from rivers_dagster.cadence import remedies
from rivers_dagster.cadence.explanation import false_parts
from rivers_dagster.cadence.intent import operands
from rivers_dagster.cadence.problem import Problem, Remedy
from rivers_dagster.cadence.staleness import Stale, lacking, stale_assets
from rivers_dagster.cadence.study import Study
from rivers_dagster.cadence.time_partitions import TimeDimension, named, oldest, time_dimension_of
from rivers_dagster.cadence.wording import DAY, length
from rivers_dagster.conditions import Condition, Op
from rivers_dagster.engine import Engine
from rivers_dagster.evaluation.compiler import holds
from rivers_dagster.findings import Rule, Severity
from rivers_dagster.partitions.links import union

RULE = Rule("left-stale", Severity.ERROR, "An asset ends out of date, with nothing left to trigger it.")
LATE_DATA = Rule("late-data-ignored", Severity.ERROR, "A partition is not rebuilt after late data.")

_MISSING = frozenset({Op.MISSING})


def check(shown: Study, key: str) -> Problem | None:
    if key not in stale_assets(shown):
        return None
    study, stale = stale_assets(shown)[key]
    return (
        _after_failure(study, key, stale)
        or _blocked_by_missing_parent(study, key, stale)
        or _outside_window(study, key, stale)
        or _unexplained(study, key, stale)
    )


def _headline(study: Study, key: str, stale: list[Stale]) -> str:
    space, log = study.space(key), study.timeline.log(key)
    bits, first = union(each.bits for each in stale), stale[0]
    built = log.initial | union(each.bits for each in study.executions(key) if not each.failed)
    if not bits & built:
        return f"{key} never builds {named(space, bits)}." if space.partitioned else f"{key} is never built."
    what = f"{key} never rebuilds {named(space, bits)}" if space.partitioned else f"{key} stays out of date"
    if not first.parent:
        return f"{what}."
    if first.parent == key:
        return f"{what} after its code changes at {study.moment(key, first.since)}."
    which = (
        f" {keys}"
        if first.parent_bits and (keys := named(study.space(first.parent), first.parent_bits))
        else ""
    )
    return f"{what} after {first.parent} updates{which} at {study.moment(key, first.since)}."


def _after_failure(study: Study, key: str, stale: list[Stale]) -> Problem | None:
    failures = [each for each in stale if each.parent is None and _attempted(study, key, each)]
    if not failures:
        return None
    failed = union(each.bits for each in failures)
    run = next(each for each in study.executions(key) if each.failed and each.started == failures[0].since)
    how = "is skipped, as a parent in the same run fails" if run.started == run.finished else "fails"
    why = (
        "its request counts as having handled the trigger"
        if study.condition(key)
        else "its schedule moves on"
    )
    lines = (
        _headline(study, key, [each for each in stale if each.bits & failed]),
        f"Its run at {study.moment(key, run.started)} {how}. Nothing asks again, as {why}.",
    )
    return Problem(
        RULE, key, lines, lambda: [remedies.retry(study, key)], "Give it a retry policy, or a failure sensor."
    )


def _attempted(study: Study, key: str, stale: Stale) -> bool:
    return any(each.failed and each.started == stale.since for each in study.executions(key))


def _blocked_by_missing_parent(study: Study, key: str, stale: list[Stale]) -> Problem | None:
    condition = study.condition(key)
    looks = condition and any(each.op is Op.ANY_DEPS and holds(each, _MISSING) for each in condition.walk())
    for dep in study.deps(key) if looks else ():
        blocked, missing = lacking(study, key, dep, union(each.bits for each in stale))
        if blocked and missing:
            space = study.space(dep.key)
            what = f"{named(space, missing)} of {dep.key}" if space.partitioned else dep.key
            reads = " It reads every partition of that parent." * (
                space.partitioned and study.link(key, dep).coarse
            )
            lines = (
                _headline(
                    study, key, [each._replace(bits=left) for each in stale if (left := each.bits & blocked)]
                ),
                f"`~any_deps_missing()` holds it back for {what}, which nothing materializes.{reads}",
            )
            advice = f"Backfill {dep.key}. If {key} can do without that data, remove the guard for that dep."
            return Problem(RULE, key, lines, advice=advice)
    return None


def _outside_window(study: Study, key: str, stale: list[Stale]) -> Problem | None:
    dimension, condition = time_dimension_of(study, key), study.condition(key)
    if not dimension or (
        condition and not any(each.op is Op.IN_LATEST_TIME_WINDOW for each in condition.walk())
    ):
        return None
    lookbacks = (
        [each.lookback.total_seconds() for each in condition.walk() if each.lookback] if condition else []
    )
    reach = max([dimension.width, *lookbacks])
    ages = {each: _age_at_next_chance(study, key, dimension, each) for each in stale}
    outside = [each for each in stale if reach * 0.98 <= ages[each] < math.inf]
    if not outside:
        return None
    built = study.timeline.log(key).initial | union(each.bits for each in study.executions(key))
    late = [each for each in outside if each.parent and (each.bits & built or not study.slotted(key))]
    limit = (
        "`in_latest_time_window()` has moved past it" if condition else "its schedule asks for a newer one"
    )
    chance = f"By its next slot ({key} {study.describe(key)})" if study.slotted(key) else "By then"
    age = max(ages[each] for each in outside)
    lines = (
        _headline(study, key, late or outside),
        f"{chance}, a partition is up to {length(age)} old, and {limit}.",
    )
    unit = DAY if age >= DAY or dimension.width >= DAY else dimension.width
    lookback = math.ceil(((age // dimension.width + 1) * dimension.width) / unit) * unit
    advice = "Backfill such partitions, or give the asset a condition that looks further back."
    return Problem(LATE_DATA if late else RULE, key, lines, lambda: _lookbacks(study, key, lookback), advice)


def _age_at_next_chance(study: Study, key: str, dimension: TimeDimension, stale: Stale) -> float:
    """How long the oldest of the partitions has existed when the asset can next be requested."""
    exists, pace = dimension.exists_from(oldest(stale.bits)), study.slotted(key)
    since = max(stale.since, exists)
    return (pace.after(since - 1) if pace else since) - exists


def _lookbacks(study: Study, key: str, seconds: float) -> Iterator[Remedy]:
    old, builder = study.condition(key), remedies.builder_for(study.dialect(key))
    if not old:
        return
    if not (slots := study.intent(key).slots):
        excluded = [each for each in operands(old) if each.op is Op.IN_LATEST_TIME_WINDOW]
        if excluded or old.op is Op.OR:
            yield remedies.change(study, key, remedies.with_window(old, remedies.window(seconds)))
        return
    # A wider window around the cron itself would rebuild every partition in it at each slot.
    needs = [Condition(Op.MISSING)]
    if study.graph.parents[key] and not study.intent(key).builds_once:
        updated = builder.any_deps_updated()
        needs.append((updated.since_last_handled() if study.dialect(key) is Engine.DAGSTER else updated).tree)
    terms = [
        remedies.window(seconds),
        ~remedies.window(),
        reduce(or_, (remedies.cron_tick(study, key, slot) for slot in slots)),
        reduce(or_, needs),
        *remedies.parents_exist(study, key),
        remedies.not_running(study.dialect(key)),
    ]
    yield remedies.change(study, key, old | reduce(and_, terms))


def _unexplained(study: Study, key: str, stale: list[Stale]) -> Problem:
    pace, since = study.slotted(key), stale[0].since
    at = pace.after(since - 1) if pace else since

    def details() -> Iterator[str]:
        if study.condition(key) and at < study.end:
            yield f"At {study.moment(key, at)}: {' '.join(false_parts(study, key, at))}"

    advice = "`rivers-dagster explain` shows the value of each part of the condition."
    return Problem(RULE, key, (_headline(study, key, stale),), advice=advice, details=details)
