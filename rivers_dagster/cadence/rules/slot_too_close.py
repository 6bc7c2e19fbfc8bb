"""A slot that comes while the upstream work for it is still running."""

from collections.abc import Iterator

from rivers_dagster.cadence import remedies
from rivers_dagster.cadence.problem import Problem, Remedy
from rivers_dagster.cadence.rescheduling import restagger
from rivers_dagster.cadence.study import SlotRun, Study
from rivers_dagster.cadence.wording import listed
from rivers_dagster.findings import Rule, Severity

RULE = Rule("slot-too-close", Severity.WARNING, "A slot comes before the upstream run has finished.")


def check(study: Study, key: str) -> Problem | None:
    pace, slot_runs = study.slotted(key), study.slot_runs(key)
    if not pace:
        return None
    worst: tuple[float, str, str, dict[SlotRun, float]] | None = None
    for ancestor, parent in study.timed_ancestors(key):
        above = study.slotted(ancestor)
        if not above or above.period < pace.period / 1.5:
            continue
        # Only a slot that closely follows one of the ancestor's is meant to pick up its work.
        following = [each for each in slot_runs if each.slot - above.latest(each.slot) <= pace.period / 2]
        clashes = {
            each: end for each in following if (end := _unfinished(study, key, ancestor, parent, each))
        }
        if 2 * len(clashes) > len(following):
            overrun = max(end - slot_run.slot for slot_run, end in clashes.items())
            if not worst or overrun > worst[0]:
                worst = overrun, ancestor, parent, clashes
    if not worst:
        return None

    overrun, ancestor, parent, clashes = worst
    through = "" if parent == ancestor else f"{parent} below it "
    what = (
        f"{key} {study.describe(key)}, but {ancestor} {study.describe(ancestor, key)} "
        f"and {through}finishes at {pace.show(list(clashes.values()))}."
    )
    starts = [study.runs(key).started[slot_run.run] for slot_run in clashes if slot_run.run is not None]
    if not starts:
        effect = "So it misses its slot."
    elif _waits(study, key, clashes):
        effect = f"So it runs at {pace.show(starts)} instead."
    else:
        effect = f"So it runs at {pace.show(starts)} on the previous data of {listed([parent])}."

    def candidates() -> Iterator[Remedy]:
        if study.is_late(ancestor):
            yield remedies.gates(study, key)
        slot = list(clashes)[-1].slot
        yield restagger(study, key, slot, slot + overrun)

    return Problem(RULE, key, (what, effect), candidates, "Move its slot later, or let it follow its parent.")


def _waits(study: Study, key: str, clashes: dict[SlotRun, float]) -> bool:
    started = study.runs(key).started
    return all(started[slot_run.run] >= end for slot_run, end in clashes.items() if slot_run.run is not None)


def _unfinished(study: Study, key: str, ancestor: str, parent: str, slot_run: SlotRun) -> float | None:
    """When the work that `ancestor` began for this slot reaches `parent`, if that is too late."""
    above, runs, own = study.paces[ancestor], study.runs(ancestor), study.runs(parent)
    assert above
    upstream_slot = above.latest(slot_run.slot)
    run = runs.first_from(upstream_slot)
    landing = None if run is None else own.first_from(runs.requested[run])
    if run is None or landing is None or own.started[landing] < runs.started[run]:
        return None
    end = own.finished[landing]
    if end <= slot_run.slot or runs.requested[run] >= slot_run.until or end > slot_run.slot + above.period:
        return None
    start = slot_run.slot if slot_run.run is None else study.runs(key).started[slot_run.run]
    if start < end and (slot_run.run is not None or not study.awaited(key)):
        return end
    # It waited. That is what a shared slot is for, and another rule reports a late ancestor.
    began_first = upstream_slot < slot_run.slot and runs.requested[run] < slot_run.slot
    return end if began_first and end - slot_run.slot > study.grace else None
