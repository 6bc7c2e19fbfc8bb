"""A slot that is earlier than the slot of the work that it depends on."""

from rivers_dagster.cadence.pace import Driver, Pace
from rivers_dagster.cadence.problem import Problem
from rivers_dagster.cadence.study import Study
from rivers_dagster.cadence.timetabling import restagger
from rivers_dagster.cadence.wording import length
from rivers_dagster.findings import Rule, Severity

RULE = Rule("slot-before-upstream", Severity.WARNING, "An asset's slot is earlier than its upstream's slot.")


def check(study: Study, key: str) -> Problem | None:
    pace = study.slotted(key)
    served = [visit for visit in study.visits(key) if visit.run is not None]
    if not pace or not served:
        return None
    waits, slot = study.is_late(key), served[-1].slot
    if waits and pace.marks_periods():
        return None
    ahead = []
    for pacer, parent in study.pacers(key):
        above = study.paces[pacer]
        if above and (lead := lead_of(pace, above, slot)):
            # Outside data comes when it comes. Only a near miss, or a long wait, is worth a word.
            is_long = lead > pace.period / 8
            if above.driver is not Driver.ARRIVAL or is_long == waits:
                ahead.append((lead, len(study.runs(pacer).requested), pacer, parent))
    if not ahead:
        return None

    lead, _, pacer, parent = max(ahead)
    runs, upstream = study.runs(key), study.runs(parent)
    real = pace.show([runs.requested[visit.run] for visit in served if visit.run is not None])
    what = f"{key} {study.describe(key)}, {length(lead)} before {pacer} {study.describe(pacer, key)}."
    if waits:
        effect = f"It waits for {parent}, and so runs at {real}."
    else:
        effect = f"So it runs at {real} on data of {parent} that is {length(pace.period - lead)} old."
    if followed := _followed(study, key, pace, slot):
        advice = (
            f"Its slot seems chosen to follow {followed}. Move it after that of {pacer} if it needs both."
        )
        return Problem(RULE, key, (what, effect), advice=advice)
    earlier = served[len(served) // 2 - 1].slot
    landing = upstream.first_from(earlier + lead)
    ready = earlier + lead if landing is None else upstream.finished[landing]
    advice = f"Give it a slot after that of {pacer}."
    return Problem(RULE, key, (what, effect), lambda: [restagger(study, key, earlier, ready)], advice)


def _followed(study: Study, key: str, pace: Pace, slot: float) -> str | None:
    """An upstream asset whose slot is shortly before this one, which makes this one part of a timetable."""
    gaps = [
        (slot - above.latest(slot), pacer)
        for pacer, _ in study.pacers(key)
        if (above := study.slotted(pacer)) and above.is_like(pace)
    ]
    return next((pacer for gap, pacer in sorted(gaps) if gap <= pace.period / 8), None)


def lead_of(pace: Pace, above: Pace, slot: float) -> float | None:
    """How long after `slot` the upstream's own comes, if it is later in the same day or hour."""
    later = above.after(slot - 1)
    lead = later - slot
    if not above.is_like(pace) or not 0 < lead < pace.period / 2:
        return None
    return lead if pace.cycle(slot) == pace.cycle(later) else None
