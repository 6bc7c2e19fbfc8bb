"""A slot that is earlier than the slot of the work that it depends on."""

from rivers_dagster.cadence.pace import Driver, Pace
from rivers_dagster.cadence.problem import Problem
from rivers_dagster.cadence.rescheduling import restagger
from rivers_dagster.cadence.study import Study
from rivers_dagster.cadence.wording import length
from rivers_dagster.findings import Rule, Severity

RULE = Rule("slot-before-upstream", Severity.WARNING, "An asset's slot is earlier than its upstream's slot.")


def check(study: Study, key: str) -> Problem | None:
    pace = study.slotted(key)
    served = [slot_run for slot_run in study.slot_runs(key) if slot_run.run is not None]
    if not pace or not served:
        return None
    waits, slot = study.is_late(key), served[-1].slot
    if waits and pace.marks_periods():
        return None
    ahead = []
    for ancestor, parent in study.timed_ancestors(key):
        above = study.paces[ancestor]
        if above and (lead := lead_of(pace, above, slot)):
            # Outside data comes when it comes. Only a near miss, or a long wait, is worth a word.
            is_long = lead > pace.period / 8
            if above.driver is not Driver.ARRIVAL or is_long == waits:
                ahead.append((lead, len(study.runs(ancestor).requested), ancestor, parent))
    if not ahead:
        return None

    lead, _, ancestor, parent = max(ahead)
    runs, upstream = study.runs(key), study.runs(parent)
    real = pace.show([runs.requested[slot_run.run] for slot_run in served if slot_run.run is not None])
    what = f"{key} {study.describe(key)}, {length(lead)} before {ancestor} {study.describe(ancestor, key)}."
    if waits:
        effect = f"It waits for {parent}, and so runs at {real}."
    else:
        effect = f"So it runs at {real} on data of {parent} that is {length(pace.period - lead)} old."
    if followed := _followed(study, key, pace, slot):
        advice = (
            f"Its slot seems chosen to follow {followed}. Move it after that of {ancestor} if it needs both."
        )
        return Problem(RULE, key, (what, effect), advice=advice)
    earlier = served[len(served) // 2 - 1].slot
    landing = upstream.first_from(earlier + lead)
    ready = earlier + lead if landing is None else upstream.finished[landing]
    advice = f"Give it a slot after that of {ancestor}."
    return Problem(RULE, key, (what, effect), lambda: [restagger(study, key, earlier, ready)], advice)


def _followed(study: Study, key: str, pace: Pace, slot: float) -> str | None:
    """An upstream asset whose slot is shortly before this one, which makes this one part of a timetable."""
    gaps = [
        (slot - above.latest(slot), ancestor)
        for ancestor, _ in study.timed_ancestors(key)
        if (above := study.slotted(ancestor)) and above.is_like(pace)
    ]
    return next((ancestor for gap, ancestor in sorted(gaps) if gap <= pace.period / 8), None)


def lead_of(pace: Pace, above: Pace, slot: float) -> float | None:
    """How long after `slot` the upstream's own comes, if it is later in the same day or hour."""
    later = above.after(slot - 1)
    lead = later - slot
    if not above.is_like(pace) or not 0 < lead < pace.period / 2:
        return None
    return lead if pace.cycle(slot) == pace.cycle(later) else None
