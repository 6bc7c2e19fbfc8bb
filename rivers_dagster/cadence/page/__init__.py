"""The audit as one HTML file that needs no network."""

from collections.abc import Sequence
from itertools import groupby, pairwise

from jinja2 import Environment, PackageLoader

from rivers_dagster.cadence.auditing import Audit
from rivers_dagster.cadence.diagnoses import Diagnosis
from rivers_dagster.cadence.history.report import HistoryReport
from rivers_dagster.cadence.origins import SourceEdits
from rivers_dagster.cadence.reasons import reason, wait
from rivers_dagster.cadence.rows import Clock, first_study, in_reading_order
from rivers_dagster.cadence.study import Study
from rivers_dagster.cadence.terminal import summary
from rivers_dagster.cadence.wording import length, moment, times
from rivers_dagster.conditions.spelling import describe

_REAL = "Real"


def page(audit: Audit, title: str) -> str:
    environment = Environment(loader=PackageLoader(__name__, "."), autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    template = environment.get_template("page.html")
    return template.render(title=title, summary=summary(audit), data=_PageData(audit).document())


class _PageData:
    """What the page's script draws. Rows refer to their marks and texts by number, as most are shared."""

    def __init__(self, audit: Audit) -> None:
        self.audit = audit
        self.study = first_study(audit)
        self.clock = Clock(audit)
        self.series: dict[tuple[int, ...], int] = {}
        self.texts: dict[str, int] = {"": 0}
        self.drawn: dict[tuple[tuple[float, ...], tuple[float, ...]], int] = {}
        self.conditions: dict[object, int] = {}
        self.fixed = audit.fix.after.study if audit.fix.after else None

    def document(self) -> dict[str, object]:
        audit, rows = self.audit, [self.row(key) for key in in_reading_order(self.study)]
        columns = [
            self.column(engine.display, each.start, each.end) for engine, each in audit.studies.items()
        ]
        notes = {"Possible, depending on a guess": audit.doubts, "Assumed": audit.assumptions}
        if audit.history:
            columns.append(self.column(_REAL, audit.history.start, audit.history.end))
        return {
            "zone": self.clock.name,
            "columns": columns,
            "findings": list(map(self.finding, audit.diagnoses)),
            "replay": audit.history.verdict if audit.history else [],
            "notes": [each for each in notes.items() if each[1]],
            "rows": rows,
            "series": list(self.series),
            "texts": list(self.texts),
        }

    def column(self, name: str, start: float, end: float) -> dict[str, object]:
        period = "simulated, " * (self.audit.history is not None and name != _REAL)
        period += f"{length(end - start)} from {moment(start, self.clock.name)}"
        return {"name": name, "span": self.clock.wall((start, end)), "period": period}

    def finding(self, found: Diagnosis) -> dict[str, object]:
        lines = found.message(self.audit.graph, self.audit.edits or SourceEdits())
        return {
            "rule": found.rule,
            "severity": found.severity,
            "asset": found.asset,
            "place": f"{found.location.file}:{found.location.line}" if found.location else "",
            "columns": [engine.display for engine in found.engines],
            "lines": [line if isinstance(line, str) else {"code": line.text} for line in lines],
        }

    def row(self, key: str) -> dict[str, object]:
        pace, tracks = (
            self.study.slotted(key),
            [self.track(each, key) for each in self.audit.studies.values()],
        )
        return {
            "name": key,
            "group": self.text(self.study.graph.assets[key].group or ""),
            "parents": self.study.graph.parents[key],
            "condition": self.condition(key),
            "intended": self.times(key, pace.sample) if pace else 0,
            "tracks": [*tracks, self.real_track(self.audit.history, key)] if self.audit.history else tracks,
        }

    def condition(self, key: str) -> int:
        written = tree, dialect = self.study.condition(key), self.study.dialect(key)
        if written not in self.conditions:
            self.conditions[written] = self.text(describe(tree, dialect) if tree else "")
        return self.conditions[written]

    def track(self, study: Study, key: str) -> dict[str, int]:
        longer = self.audit.longer[study.engine].get(key)
        track = {"reason": self.text(reason(study, key, longer))}
        if key in study.unsimulated:
            return track | {"times": self.text("not simulated")}
        runs = study.runs(key)
        track["runs"], track["times"] = (
            self.marks(runs.started, runs.finished),
            self.times(key, runs.requested),
        )
        track["wait"] = self.text(wait(study if runs.started or not longer else longer, key))
        if pace := study.slotted(key):
            track["slots"] = self.marks(pace.ticks, pace.ticks)
        if self.fixed and study.engine is self.fixed.engine:
            after = self.fixed.runs(key)
            if (marks := self.marks(after.started, after.finished)) != track["runs"]:
                track["fixed"], track["after"] = marks, self.times(key, after.requested)
        return track

    def real_track(self, report: HistoryReport, key: str) -> dict[str, int]:
        if not (real := report.assets.get(key)):
            return {"times": self.times(key, ()), "reason": self.text("The history has no run of it.")}
        runs = sorted(real.runs, key=lambda each: each.started)
        return {
            "runs": self.marks([each.started for each in runs], [each.finished for each in runs]),
            "slots": self.marks(real.slots, real.slots),
            "missed": self.marks(real.missed, real.missed),
            "times": self.times(key, [each.requested for each in runs]),
            "reason": self.text(real.summary(self.study.zones[key], self.study.grace)),
        }

    def times(self, key: str, moments: Sequence[float]) -> int:
        """In the zone of the asset's findings."""
        pace = self.study.paces[key]
        return self.text(
            times(moments, self.study.zones[key], pace.period if pace else 0) if moments else "no runs"
        )

    def marks(self, starts: Sequence[float], ends: Sequence[float]) -> int:
        """A series is held as stretches of (gap, length, repeats)."""
        spans = tuple(starts), tuple(ends)
        if spans not in self.drawn:
            gaps = (later - earlier for earlier, later in pairwise([0, *self.clock.wall(starts)]))
            lengths = (round(end - start) for start, end in zip(starts, ends, strict=True))
            steps = groupby(zip(gaps, lengths, strict=True))
            packed = tuple(number for step, same in steps for number in (*step, sum(1 for _ in same)))
            self.drawn[spans] = self.series.setdefault(packed, len(self.series))
        return self.drawn[spans]

    def text(self, text: str) -> int:
        return self.texts.setdefault(text, len(self.texts))
