"""Why two timelines may differ although the port is faithful."""

from collections.abc import Iterator
from datetime import timedelta

from rivers_dagster.findings import Rule, Severity
from rivers_dagster.graph import Graph
from rivers_dagster.graph.partitions import time_dimension
from rivers_dagster.lowering import lower_graph
from rivers_dagster.simulation import Cause, Scenario
from rivers_dagster.simulation.plan import default_start
from rivers_dagster.verification.trial import USUAL_TICK, Trial

WAITS_FOR_RUN = Rule(
    "timeline-shifts",
    Severity.WARNING,
    "Requests differ only while a backfill, or a run of several steps, goes on.",
)
STARTS_APART = Rule(
    "timeline-starts-apart",
    Severity.WARNING,
    "Requests differ only if the daemon first starts at some times.",
)
_INSTANT = timedelta(milliseconds=1)
_MID_RUN = (
    "Dagster sees an asset as done when its step ends, and rivers when its whole run or backfill does. "
    "With runs that end between two evaluations, every request is the same."
)
_BETWEEN_ZONES = (
    "Started between midnight on its own clock and midnight in the partitions' time zone, rivers takes the "
    "wrong window for the latest until both have passed. Started 12 hours later, every request is the same."
)


def _is_mid_run(trial: Trial) -> bool:
    """Whether the first difference falls between the end of a dep's step and the end of that step's run."""
    first, graph = trial.differences[0], trial.old.graph
    for timeline in (trial.old, trial.new):
        tick = timeline.scenario.tick or USUAL_TICK
        steps = (
            run
            for key in (first.asset, *graph.parents[first.asset])
            if key in timeline.graph.assets
            for run in timeline.runs(key)
        )
        done = {
            run.requested: run.finished
            for run in steps
            if run.finished <= first.at and run.cause is not Cause.ARRIVAL
        }
        for key in timeline.graph.assets:
            if any(
                done.get(run.requested, run.finished) < run.finished > first.at - tick
                for run in timeline.runs(key)
            ):
                return True
    return False


def _runs_end_apart(trial: Trial) -> bool:
    """Whether the same request, for the asset or a dep, has ended on only one side at the first difference.

    rivers makes a backfill of a request for several partitions, and may group outputs into other steps.
    """
    first, tick = trial.differences[0], trial.old.scenario.tick or USUAL_TICK
    for key in {first.asset, *trial.old.graph.parents[first.asset]} & trial.new.graph.assets.keys():
        old, new = (
            {run.requested: run.finished for run in side.runs(key)} for side in (trial.old, trial.new)
        )
        ends = (sorted((old[requested], new[requested])) for requested in old.keys() & new.keys())
        if any(early < late and early <= first.at < late + tick for early, late in ends):
            return True
    return False


def _instant(scenario: Scenario, graph: Graph) -> Scenario:
    """Runs so short that no evaluation falls inside one."""
    assets = {key: each.model_copy(update={"takes": None}) for key, each in scenario.assets.items()}
    return scenario.model_copy(update={"takes": _INSTANT, "assets": assets})


def _starts_between_zones(trial: Trial) -> bool:
    """Whether the first difference is on the first day, in windows that follow another zone than UTC."""
    first = trial.differences[0]
    windows = time_dimension(trial.old.graph.assets[first.asset].partitions)
    return bool(windows and windows.timezone != "UTC" and first.at - trial.old.start < timedelta(days=1))


def _half_a_day_later(scenario: Scenario, graph: Graph) -> Scenario:
    return scenario.model_copy(update={"start": (scenario.start or default_start()) + timedelta(hours=12)})


KNOWN_CAUSES = (
    (STARTS_APART, _starts_between_zones, _half_a_day_later, _BETWEEN_ZONES),
    (WAITS_FOR_RUN, _is_mid_run, _instant, _MID_RUN),
    (WAITS_FOR_RUN, _runs_end_apart, _instant, _MID_RUN),
)
"""Each with its test, and the scenario that avoids it. It explains a difference only if that has none."""


def known_differences(trial: Trial) -> Iterator[str]:
    """What the translation of the first asset that differs warns of."""
    for rule in _situations(trial) if trial.old.graph.engine is not trial.new.graph.engine else ():
        if rule.severity is Severity.WARNING:
            yield f"A possible cause is {rule.id}: {rule.summary}"


def _situations(trial: Trial) -> tuple[Rule, ...]:
    graph, key = trial.old.graph, trial.differences[0].asset
    lowered = lower_graph(graph).get(key)
    return lowered.situations if lowered else ()
