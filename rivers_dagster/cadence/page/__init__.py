"""The audit as one HTML file that needs no network."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby, pairwise

from jinja2 import Environment, PackageLoader

from rivers_dagster.cadence.auditing import Audit
from rivers_dagster.cadence.lanes import Clock, first_study, in_reading_order
from rivers_dagster.cadence.study import Study
from rivers_dagster.cadence.terminal import summary
from rivers_dagster.cadence.wording import times
from rivers_dagster.conditions.spelling import describe


def page(audit: Audit, title: str) -> str:
    environment = Environment(loader=PackageLoader(__name__, "."), autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    template = environment.get_template("page.html")
    return template.render(title=title, summary=summary(audit), audit=audit, data=_Data(audit).document())


class _Data:
    """Lanes refer to their marks and texts by number, as most of them are shared."""

    def __init__(self, audit: Audit) -> None:
        self.audit = audit
        self.study = first_study(audit)
        self.clock = Clock(self.study)
        self.series: dict[tuple[int, ...], int] = {}
        self.texts: dict[str, int] = {}
        self.drawn: dict[tuple[tuple[float, ...], tuple[float, ...]], int] = {}
        self.worded: dict[tuple[float, ...], int] = {}
        self.conditions: dict[object, int] = {}
        after = audit.fix.after
        self.fixed = after.study if after else None

    def document(self) -> dict[str, object]:
        lanes = [self.lane(key) for key in in_reading_order(self.study)]
        start, end = self.clock.wall((self.study.start, self.study.end))
        return {
            "start": start,
            "end": end,
            "zone": self.clock.name,
            "engines": [engine.display for engine in self.audit.studies],
            "findings": [asdict(finding) for finding in self.audit.findings],
            "lanes": lanes,
            "series": list(self.series),
            "texts": list(self.texts),
        }

    def lane(self, key: str) -> dict[str, object]:
        return {
            "name": key,
            "group": self.text(self.study.graph.assets[key].group or ""),
            "parents": self.study.graph.parents[key],
            "condition": self.condition(key),
            "tracks": [self.track(study, key) for study in self.audit.studies.values()],
        }

    def condition(self, key: str) -> int:
        written = tree, dialect = self.study.condition(key), self.study.dialect(key)
        if written not in self.conditions:
            self.conditions[written] = self.text(describe(tree, dialect) if tree else "")
        return self.conditions[written]

    def track(self, study: Study, key: str) -> dict[str, int]:
        if key in study.unsimulated:
            return {"real": self.text("not simulated")}
        track = {}
        track["runs"], track["real"] = self.runs(study, key)
        if pace := study.slotted(key):
            track["slots"], track["intended"] = (
                self.marks(pace.beats, pace.beats),
                self.text(pace.intended),
            )
        if (
            self.fixed
            and study.engine is self.fixed.engine
            and self.runs(self.fixed, key)[0] != track["runs"]
        ):
            track["fixed"], track["after"] = self.runs(self.fixed, key)
        return track

    def runs(self, study: Study, key: str) -> tuple[int, int]:
        """The numbers of the asset's marks, and of the words for when it is requested."""
        runs = study.runs(key)
        requested = tuple(runs.requested)
        if requested not in self.worded:
            self.worded[requested] = self.text(times(requested, self.clock.name) if requested else "no runs")
        return self.marks(runs.started, runs.finished), self.worded[requested]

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
