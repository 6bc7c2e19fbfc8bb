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
                ahead.append((lead, pacer, parent))
    if not ahead:
        return None

    lead, pacer, parent = max(ahead)
    runs, upstream = study.runs(key), study.runs(parent)
    real = pace.show([runs.requested[visit.run] for visit in served if visit.run is not None])
    what = f"{key} {study.describe(key)}, {length(lead)} before {pacer} {study.describe(pacer)}."
    if waits:
        effect = f"It waits for {parent}, and so runs at {real}."
    else:
        effect = f"So it runs at {real} on data that is {length(pace.period - lead)} old."
    earlier = next((visit.slot for visit in reversed(served) if upstream.first_from(visit.slot + lead)), slot)
    landing = upstream.first_from(earlier + lead - study.takes(pacer))
    ready = earlier + lead if landing is None else upstream.finished[landing]
    return Problem(
        RULE,
        key,
        (what, effect),
        lambda: [restagger(study, key, earlier, ready)],
        f"Give it a slot after that of {pacer}.",
    )


def lead_of(pace: Pace, above: Pace, slot: float) -> float | None:
    """How long after `slot` the upstream's own comes, if it is later in the same day or hour."""
    later = above.after(slot - 1)
    lead = later - slot
    if not above.is_like(pace) or not 0 < lead < pace.period / 2:
        return None
    return lead if pace.cycle(slot) == pace.cycle(later) else None
