"""What really ran, against each asset's slots, and how far a replay agrees with it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from statistics import median_low

from rivers_dagster.cadence.history.replay import Score, Steps, replay, tolerance
from rivers_dagster.cadence.history.steps import RealStep
from rivers_dagster.cadence.pace import pace_of
from rivers_dagster.cadence.study import Study, match_slots
from rivers_dagster.cadence.wording import count, length, listed, moment
from rivers_dagster.engines.history_records import History
from rivers_dagster.graph import Graph


@dataclass(frozen=True)
class AssetHistory:
    runs: Sequence[RealStep]
    slots: Sequence[float]
    delays: Sequence[float]
    """From each slot that had a run to that run's request."""
    missed: Sequence[float]
    """The slots that had no run before the next."""

    @property
    def usual_delay(self) -> float:
        return median_low(self.delays or [0])

    def summary(self, timezone: str, grace: float) -> str:
        failed, worst = sum(each.failed for each in self.runs), max(self.delays, default=0)
        parts = [count(len(self.runs), "run") + f", {failed:,} failed" * bool(failed) + "."] * bool(self.runs)
        if worst > grace:
            usual = f"{length(self.usual_delay)} late" if self.usual_delay > grace else "on time"
            parts.append(f"Usually {usual}, and at worst {length(worst)} late.")
        if self.missed:
            slots = count(len(self.missed) + len(self.delays), "slot")
            parts.append(
                f"Missed {len(self.missed):,} of {slots}, last at {moment(self.missed[-1], timezone)}."
            )
        return " ".join(parts)


@dataclass(frozen=True)
class HistoryReport:
    start: float
    end: float
    assets: Mapping[str, AssetHistory]
    """Those with a run or a slot."""
    scores: Mapping[str, Score]
    tolerance: float

    @property
    def requests(self) -> int:
        return sum(each.real for each in self.scores.values())

    @property
    def reproduced(self) -> int:
        return self.requests - sum(len(each.missed) for each in self.scores.values())

    @property
    def extra(self) -> int:
        return sum(len(each.extra) for each in self.scores.values())

    @property
    def heading(self) -> str:
        return f"What really ran, in {length(self.end - self.start)} from {moment(self.start)}"

    @property
    def verdict(self) -> list[str]:
        if not self.scores:
            return ["No condition requested a run in this history, so there is nothing to replay."]
        share = f" ({math.floor(1000 * self.reproduced / self.requests) / 10:g}%)" if self.requests else ""
        lines = [
            f"Given the real arrivals, the simulator reproduces {self.reproduced:,} of the "
            f"{count(self.requests, 'request')} that conditions made{share}, "
            f"each within {length(self.tolerance)}. It makes {self.extra or 'none'} that did not happen."
        ]
        differing = sorted(
            (min(each.missed[:1] + each.extra[:1]), key)
            for key, each in self.scores.items()
            if each.missed or each.extra
        )
        if differing:
            lines.append(
                f"It differs for {listed([key for _, key in differing])}, "
                f"first at {moment(differing[0][0])}. "
                "Trust a fix less there. A changed condition, a stopped sensor or an outage does this too."
            )
        return lines

    def as_json(self) -> dict[str, object]:
        def times(moments: Sequence[float]) -> list[datetime]:
            return [datetime.fromtimestamp(round(each), UTC) for each in moments]

        assets = {
            key: {
                "runs": times([run.requested for run in each.runs]),
                "failed": times([run.requested for run in each.runs if run.failed]),
                "seconds_late": list(map(round, each.delays)),
                "missed_slots": times(each.missed),
                "not_reproduced": times(self.scores[key].missed if key in self.scores else ()),
            }
            for key, each in self.assets.items()
        }
        start, end = times((self.start, self.end))
        totals = {"requests": self.requests, "reproduced": self.reproduced, "extra": self.extra}
        return {"start": start, "end": end, **totals, "assets": assets}


def compare(graph: Graph, study: Study, history: History, steps: Steps) -> HistoryReport:
    """`study` gives the slots, and the interval between evaluations."""
    assets = {key: _asset_history(study, key, history, steps.get(key, ())) for key in graph.order}
    active = {key: each for key, each in assets.items() if each.runs or each.slots}
    scores = replay(graph, history, steps, study.tick)
    return HistoryReport(history.start, history.end, active, scores, tolerance(study.tick))


def _asset_history(study: Study, key: str, history: History, steps: Sequence[RealStep]) -> AssetHistory:
    intended = study.slotted(key)
    pace = intended and pace_of(intended.driver, intended.slots, (), study.engine, history.start, history.end)
    if not pace:
        return AssetHistory(steps, (), (), ())
    slot_runs = match_slots(pace, [step.requested for step in steps], history.end)
    if steps and history.events.get(key, ()) and history.events[key][0].at >= history.start:
        # An asset that is new in this time had no slots before its first run.
        slot_runs = [each for each in slot_runs if each.until > steps[0].requested]
    delays = [each.delay for each in slot_runs if each.run is not None]
    return AssetHistory(
        steps,
        [each.slot for each in slot_runs],
        delays,
        [each.slot for each in slot_runs if each.run is None],
    )
