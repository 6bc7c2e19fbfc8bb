"""For a row of the timeline: why the asset misses its slot or has no run, and what it waits for."""

from bisect import bisect_right
from collections import Counter
from statistics import median_low

from rivers_dagster.cadence.study import Study
from rivers_dagster.cadence.wording import count, length, listed
from rivers_dagster.graph import AssetKind

_SAMPLE = 5


def reason(study: Study, key: str, longer: Study | None = None) -> str:
    """Empty if the asset runs, and in its slots. `longer` is the simulation that judged a slow asset."""
    for each in study.timeline.unsimulated if key in study.unsimulated else ():
        if key == each.asset:
            return f"It {each.reason.rstrip('.')}."
        if key in each.dependants:
            return f"It depends on {each.asset}, which cannot be simulated."
    if not study.runs(key).requested:
        text = _why_idle(study, key)
        if longer and (requested := longer.runs(key).requested):
            days = length(longer.end - longer.start)
            return f"{text} In a simulation of {days}, it first runs at {longer.moment(key, requested[0])}."
        return text
    return " ".join(filter(None, (_why_late(study, key), _why_missed(study, key))))


def _why_idle(study: Study, key: str) -> str:
    pace, span = study.paces[key], f"in these {length(study.end - study.start)}"
    if pace and not pace.ticks:
        kind = "slot" if study.slotted(key) else "arrival"
        return f"Its next {kind}, at {study.moment(key, pace.upcoming[0])}, is not {span}."
    if not study.condition(key):
        if study.given.of(key).arrives is not None:
            return "The scenario gives it no update."
        sensors = [
            each.name for each in study.graph.sensors if key in each.assets and not each.evaluates_conditions
        ]
        if sensors:
            return f"The sensor {sensors[0]} may run it, and sensors are not simulated."
        is_external = study.graph.assets[key].kind is AssetKind.EXTERNAL
        return (
            "It is external, and nothing here reports it."
            if is_external
            else "No condition or schedule runs it."
        )
    idle = [each for each in study.awaited(key) or study.watched_parents(key) if each in study.inactive]
    if idle and (study.awaited(key) or len(idle) == len(study.watched_parents(key))):
        return f"It waits for {listed(idle)}, with no update {span}."
    if study.intent(key).builds_once:
        return f"It builds only what is missing, and nothing new is ready {span}."
    return f"Its condition is never true {span}. `rivers-dagster explain` shows which part is false."


def _why_late(study: Study, key: str) -> str:
    late = [each for each in study.slot_runs(key) if each.run is not None and each.delay > study.grace]
    if not late:
        return ""
    typical = sorted(late, key=lambda each: each.delay)[len(late) // 2]
    assert typical.run is not None
    requested = study.runs(key).requested[typical.run]
    share = "" if study.is_late(key) else f" for {count(len(late), 'slot')}"
    released = study.released_by(key, requested)
    why = (
        f"it waits for {released[0]} to update"
        if released
        else "another part of its condition is false until then"
    )
    return f"It runs {length(typical.delay)} after its slot{share}, as {why}."


def _why_missed(study: Study, key: str) -> str:
    slot_runs = study.slot_runs(key)
    missed = [each for each in slot_runs if each.run is None]
    if not missed:
        return ""
    slot_run, runs = missed[-1], study.runs(key)
    before = bisect_right(runs.requested, slot_run.slot)
    idle = [each for each in study.awaited(key) if not study.updates_for(each, slot_run)]
    if before and runs.finished[before - 1] > slot_run.slot:
        why = "its previous run is still going"
    elif idle:
        why = f"it waits for an update of {listed(idle)} that does not come before the next"
    elif study.intent(key).watches:
        why = "no parent has updated in time"
    else:
        why = "another part of its condition is false"
    return f"It misses {len(missed):,} of {count(len(slot_runs), 'slot')}, as {why}."


def wait(study: Study, key: str) -> str:
    """How long the asset usually starts after the last of its parents has updated, and how long it takes."""
    runs = study.runs(key)
    if not runs.started:
        return ""
    waits = [found for started in runs.started[-_SAMPLE:] if (found := _last_update(study, key, started))]
    takes = runs.finished[-1] - runs.started[-1]
    lasts = f"takes {length(takes)}" if takes else "arrives from outside"
    if not waits:
        return f"{lasts.capitalize()}."
    parent = Counter(parent for _, parent in waits).most_common(1)[0][0]
    gap = median_low(seconds for seconds, each in waits if each == parent)
    return f"Starts {f'{length(gap)} after' if gap >= 1 else 'right after'} {parent}, and {lasts}."


def _last_update(study: Study, key: str, started: float) -> tuple[float, str] | None:
    found = []
    for parent in study.graph.parents[key]:
        finished = study.runs(parent).finished
        if index := bisect_right(finished, started):
            found.append((started - finished[index - 1], parent))
    return min(found, default=None)
