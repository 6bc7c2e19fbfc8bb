"""A gate that holds an asset until its parent's next update, long after the slot."""

from collections import Counter

from rivers_dagster.cadence import remedies
from rivers_dagster.cadence.pace import Driver, Pace
from rivers_dagster.cadence.problem import Problem
from rivers_dagster.cadence.rules.slot_before_upstream import lead_of
from rivers_dagster.cadence.study import SlotRun, Study
from rivers_dagster.cadence.wording import DAY, HOUR, count, length
from rivers_dagster.findings import Rule, Severity

RULE = Rule("stagger-collapsed", Severity.ERROR, "An asset runs when its parent does, far from its own slot.")


def check(study: Study, key: str) -> Problem | None:
    pace = study.slotted(key)
    if not pace or not study.is_late(key):
        return None
    late = [
        slot_run
        for slot_run in study.slot_runs(key)
        if slot_run.run is not None and slot_run.delay > study.grace
    ]
    requested = [study.runs(key).requested[slot_run.run] for slot_run in late if slot_run.run is not None]
    releases = Counter(study.released_by(key, moment) for moment in requested[-7:])
    release = releases.most_common(1)[0][0]
    if release is None:
        return None
    parent, together = release
    typical = sorted(late, key=lambda slot_run: slot_run.delay)[len(late) // 2]
    paces = [study.paces[ancestor] for ancestor, through in study.timed_ancestors(key) if through == parent]
    if any(above and _is_expected(pace, above, typical) for above in paces):
        return None

    slots = count(len(pace.ticks), "day" if pace.period == DAY else "slot")
    what = (
        f"{key} {study.describe(key)} but runs at {pace.show(requested)}, "
        f"{'together with' if together else 'right after'} {parent} ({len(late):,} of {slots})."
    )
    delay = length(typical.delay)
    cause = f"Its condition waits for an update after the slot, and the next one comes {delay} later."
    return Problem(RULE, key, (what, cause), lambda: [remedies.gates(study, key)])


def _is_expected(pace: Pace, above: Pace, slot_run: SlotRun) -> bool:
    """Whether this wait is what an author who knows `on_cron` would want of it."""
    if above.driver is not Driver.ARRIVAL and above.latest(slot_run.slot) == slot_run.slot:
        return True  # A shared slot means "together". If the parent is late, that is reported there.
    if pace.marks_periods():
        return slot_run.delay <= 0.75 * (slot_run.until - slot_run.slot)
    if above.period < pace.period / 1.5:
        return slot_run.delay <= min(pace.period / 4, 3 * HOUR)
    return above.driver is Driver.ARRIVAL and lead_of(pace, above, slot_run.slot) is not None
