"""A cron that waits for every parent, and so runs only as often as the slowest."""

from collections.abc import Iterator

from rivers_dagster.cadence import remedies
from rivers_dagster.cadence.problem import Problem, Remedy
from rivers_dagster.cadence.study import SlotRun, Study
from rivers_dagster.cadence.wording import count, length, listed
from rivers_dagster.findings import Rule, Severity

RULE = Rule("slowest-parent", Severity.ERROR, "An asset misses its slots while it waits for a slower parent.")


def check(study: Study, key: str) -> Problem | None:
    pace, awaited, slot_runs = study.slotted(key), study.awaited(key), study.slot_runs(key)
    missed = [slot_run for slot_run in slot_runs if slot_run.run is None]
    if not pace or not awaited or not missed:
        return None
    inactivity = study.inactive.get(key)
    if inactivity and not inactivity.ends:
        return None
    idle = {
        slot_run: [each for each in awaited if not study.updates_for(each, slot_run)] for slot_run in missed
    }
    held = {slot_run: parents for slot_run, parents in idle.items() if 0 < len(parents) < len(awaited)}
    # If no parent has anything new, a skipped slot loses nothing. It can still be a surprise.
    minor = not held
    if minor and (study.intent(key).watches or 2 * len(missed) <= len(slot_runs)):
        return None
    slow = sorted({parent for parents in (held or idle).values() for parent in parents})
    slow = [parent for parent in slow if _is_slow(study, parent, slot_runs)]
    if not slow or (minor and all((own := study.paces[each]) and own.is_like(pace) for each in slow)):
        return None

    runs = study.runs(key).requested
    real = f", at {pace.show(runs)}" if runs else ""
    served = f"{len(slot_runs) - len(missed):,} of {count(len(slot_runs), 'slot')}"
    what = f"{key} {study.describe(key)} but runs for {served}{real}."
    cause = f"It waits until every parent has updated, and {_rate(study, key, slow, pace.period)}."

    def candidates() -> Iterator[Remedy]:
        others = [ancestor for ancestor, parent in study.timed_ancestors(key) if parent not in slow]
        if all((own := study.paces[ancestor]) and own.slots == pace.slots for ancestor in others):
            yield remedies.change(study, key, remedies.ignoring(study, key, slow))
        yield remedies.gates(study, key)

    return Problem(RULE, key, (what, cause), tuple if minor else candidates, minor=minor)


def _is_slow(study: Study, parent: str, slot_runs: list[SlotRun]) -> bool:
    """A parent may miss the first slot while the cascade above it starts up."""
    return any(not study.updates_for(parent, slot_run) for slot_run in slot_runs[1:])


def _rate(study: Study, key: str, slow: list[str], period: float) -> str:
    days, many = length(study.end - study.start), len(slow) > 1
    most = max(len(study.runs(parent).requested) for parent in slow)
    if most:
        how = f"{'update at most' if many else 'updates'} {count(most, 'time')}"
    else:
        how = f"{'do' if many else 'does'} not update"
    source = slow[0] if most else study.inactive[slow[0]].source
    pace = study.paces[source]
    why = f" ({source} {study.describe(source, key)})" if pace and pace.period > 1.5 * period else ""
    return f"{listed(slow)} {how} in {days}{why}"
