"""A slot that comes while the upstream work for it is still running."""

from collections.abc import Iterator

from rivers_dagster.cadence import remedies
from rivers_dagster.cadence.problem import Problem, Remedy
from rivers_dagster.cadence.study import Study, Visit
from rivers_dagster.cadence.timetabling import restagger
from rivers_dagster.cadence.wording import listed
from rivers_dagster.findings import Rule, Severity

RULE = Rule("slot-too-close", Severity.WARNING, "A slot comes before the upstream run has finished.")


def check(study: Study, key: str) -> Problem | None:
    pace, visits = study.slotted(key), study.visits(key)
    if not pace:
        return None
    worst: tuple[float, str, str, dict[Visit, float]] | None = None
    for pacer, parent in study.pacers(key):
        above = study.slotted(pacer)
        if not above or above.period < pace.period / 1.5:
            continue
        # Only a slot that closely follows one of the pacer's is meant to pick up its work.
        following = [each for each in visits if each.slot - above.latest(each.slot) <= pace.period / 2]
        clashes = {each: end for each in following if (end := _unfinished(study, key, pacer, parent, each))}
        if 2 * len(clashes) > len(following):
            overrun = max(end - visit.slot for visit, end in clashes.items())
            if not worst or overrun > worst[0]:
                worst = overrun, pacer, parent, clashes
    if not worst:
        return None

    overrun, pacer, parent, clashes = worst
    through = "" if parent == pacer else f"{parent} below it "
    what = (
        f"{key} {study.describe(key)}, but {pacer} {study.describe(pacer, key)} "
        f"and {through}finishes at {pace.show(list(clashes.values()))}."
    )
    starts = [study.runs(key).started[visit.run] for visit in clashes if visit.run is not None]
    if not starts:
        effect = "So it misses its slot."
    elif _waits(study, key, clashes):
        effect = f"So it runs at {pace.show(starts)} instead."
    else:
        effect = f"So it runs at {pace.show(starts)} on the previous data of {listed([parent])}."

    def candidates() -> Iterator[Remedy]:
        if study.is_late(pacer):
            yield remedies.gates(study, key)
        slot = list(clashes)[-1].slot
        yield restagger(study, key, slot, slot + overrun)

    return Problem(RULE, key, (what, effect), candidates, "Move its slot later, or let it follow its parent.")


def _waits(study: Study, key: str, clashes: dict[Visit, float]) -> bool:
    started = study.runs(key).started
    return all(started[visit.run] >= end for visit, end in clashes.items() if visit.run is not None)


def _unfinished(study: Study, key: str, pacer: str, parent: str, visit: Visit) -> float | None:
    """When the work that `pacer` began for this slot reaches `parent`, if that is too late."""
    above, runs, own = study.paces[pacer], study.runs(pacer), study.runs(parent)
    assert above
    upstream_slot = above.latest(visit.slot)
    run = runs.first_from(upstream_slot)
    landing = None if run is None else own.first_from(runs.requested[run])
    if run is None or landing is None or own.started[landing] < runs.started[run]:
        return None
    end = own.finished[landing]
    if end <= visit.slot or runs.requested[run] >= visit.until or end > visit.slot + above.period:
        return None
    start = visit.slot if visit.run is None else study.runs(key).started[visit.run]
    if start < end and (visit.run is not None or not study.awaited(key)):
        return end
    # It waited. That is what a shared slot is for, and a pacer that starts late is another rule's matter.
    began_first = upstream_slot < visit.slot and runs.requested[run] < visit.slot
    return end if began_first and end - visit.slot > study.grace else None
