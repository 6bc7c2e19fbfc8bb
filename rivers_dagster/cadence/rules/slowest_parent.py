"""A cron that waits for every parent, and so runs only as often as the slowest."""

from collections.abc import Iterator

from rivers_dagster.cadence import remedies
from rivers_dagster.cadence.problem import Problem, Remedy
from rivers_dagster.cadence.study import Study, Visit
from rivers_dagster.cadence.wording import count, length, listed
from rivers_dagster.findings import Rule, Severity

RULE = Rule("slowest-parent", Severity.ERROR, "An asset misses its slots while it waits for a slower parent.")


def check(study: Study, key: str) -> Problem | None:
    pace, awaited, visits = study.slotted(key), study.awaited(key), study.visits(key)
    missed = [visit for visit in visits if visit.run is None]
    if not pace or not awaited or not missed:
        return None
    silence = study.silences.get(key)
    if silence and not silence.ends:
        return None
    idle = {visit: [each for each in awaited if not study.updates_for(each, visit)] for visit in missed}
    held = {visit: parents for visit, parents in idle.items() if 0 < len(parents) < len(awaited)}
    # If no parent has anything new, a skipped slot loses nothing. It can still be a surprise.
    minor = not held
    if minor and (study.intent(key).watches or 2 * len(missed) <= len(visits)):
        return None
    slow = sorted({parent for parents in (held or idle).values() for parent in parents})
    slow = [parent for parent in slow if _is_slow(study, parent, visits)]
    if not slow or (minor and all((own := study.paces[each]) and own.is_like(pace) for each in slow)):
        return None

    runs = study.runs(key).requested
    real = f", at {pace.show(runs)}" if runs else ""
    served = f"{len(visits) - len(missed):,} of {count(len(visits), 'slot')}"
    what = f"{key} {study.describe(key)} but runs for {served}{real}."
    cause = f"It waits until every parent has updated, and {_rate(study, key, slow, pace.period)}."

    def candidates() -> Iterator[Remedy]:
        others = [pacer for pacer, parent in study.pacers(key) if parent not in slow]
        if all((own := study.paces[pacer]) and own.slots == pace.slots for pacer in others):
            yield remedies.change(study, key, remedies.ignoring(study, key, slow))
        yield remedies.gates(study, key)

    return Problem(RULE, key, (what, cause), tuple if minor else candidates, minor=minor)


def _is_slow(study: Study, parent: str, visits: list[Visit]) -> bool:
    """A parent may miss the first slot while the cascade above it starts up."""
    return any(not study.updates_for(parent, visit) for visit in visits[1:])


def _rate(study: Study, key: str, slow: list[str], period: float) -> str:
    days, many = length(study.end - study.start), len(slow) > 1
    most = max(len(study.runs(parent).requested) for parent in slow)
    if most:
        how = f"{'update at most' if many else 'updates'} {count(most, 'time')}"
    else:
        how = f"{'do' if many else 'does'} not update"
    source = slow[0] if most else study.silences[slow[0]].source
    pace = study.paces[source]
    why = f" ({source} {study.describe(source, key)})" if pace and pace.period > 1.5 * period else ""
    return f"{listed(slow)} {how} in {days}{why}"
