"""A run that is still going when the next one is due."""

from rivers_dagster.cadence import remedies
from rivers_dagster.cadence.problem import Problem
from rivers_dagster.cadence.study import Study
from rivers_dagster.cadence.wording import count, length
from rivers_dagster.findings import Rule, Severity

RULE = Rule("run-overlap", Severity.WARNING, "A run is still going when the asset's next run is due.")

_ADVICE = "Run it less often, or make it quicker."


def check(study: Study, key: str) -> Problem | None:
    return _overlapping(study, key) or _skipping(study, key)


def _overlapping(study: Study, key: str) -> Problem | None:
    runs, asset = study.runs(key), study.graph.assets[key]
    pairs = enumerate(zip(runs.finished, runs.started[1:], strict=False), 1)
    clashes = [later for later, (end, start) in pairs if start < end]
    if clashes and asset.partitions:
        whole = study.timeline.runs(key)
        # The newest partition stands for the rest: runs of different partitions do not clash.
        clashes = [each for each in clashes if whole[each].partitions[-1:] == whole[each - 1].partitions[-1:]]
    if not clashes:
        return None
    first, pace = clashes[0], study.slotted(key)
    early = runs.finished[first - 1] - runs.started[first]
    due = f" and {study.describe(key)}" if pace else ""
    lines = (
        f"{key} takes {length(study.takes(key))}{due}, so {len(clashes):,} of its "
        f"{count(len(runs.started), 'run')} start before the previous one has finished.",
        f"The first starts at {study.moment(key, runs.started[first])}, {length(early)} too soon. "
        "Nothing holds a run back while another is in progress.",
    )
    condition = study.condition(key)
    guarded = condition and condition & remedies.not_running(study.dialect(key))
    return Problem(RULE, key, lines, lambda: [remedies.change(study, key, guarded)], _ADVICE)


def _skipping(study: Study, key: str) -> Problem | None:
    pace, slot_runs = study.slotted(key), study.slot_runs(key)
    missed = sum(slot_run.run is None for slot_run in slot_runs)
    if not pace or not missed or study.takes(key) <= pace.period or missed == len(slot_runs):
        return None
    lines = (
        f"{key} {study.describe(key)} but takes {length(study.takes(key))}, "
        f"so it skips {missed:,} of {count(len(slot_runs), 'slot')}.",
        "Its condition holds a run back while another is in progress.",
    )
    return Problem(RULE, key, lines, advice=_ADVICE, minor=True)
