"""The audit as text: a day's timeline for each asset, and what was assumed."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime

from rich.cells import cell_len, set_cell_size

from rivers_dagster.cadence.auditing import Audit
from rivers_dagster.cadence.origins import SourceEdit
from rivers_dagster.cadence.reasons import reason
from rivers_dagster.cadence.rows import Clock, first_study, in_reading_order
from rivers_dagster.cadence.study import Study
from rivers_dagster.cadence.wording import DAY, WEEK, count, length, listed, moment
from rivers_dagster.cron import zone as zone_named
from rivers_dagster.findings import Severity
from rivers_dagster.findings.formats import printable

_ROWS = 40
_CELLS = 48
_NAME_WIDTH = 40
_RARE = {1: " weekly", 4: " monthly"}
"""By the number of weeks from slot to slot."""


def timeline(audit: Audit, selected: Collection[str] | None = None) -> str:
    """A row for each of `selected`, or for as many assets as fit, those with findings first."""
    study = first_study(audit)
    clock, flagged = Clock(audit), {finding.asset for finding in audit.findings if finding.asset}
    shown = selected or _worth_showing(study, flagged)
    both = len(audit.studies) > 1
    scale = "".join(f"{hour:02}".ljust(_CELLS // 8) for hour in range(0, 24, 3))
    rows = [["", "asset", *["engine"] * both, "intended", "simulated", "runs", scale]]
    reasons = []
    for key in (key for key in in_reading_order(study) if key in shown):
        by_engine = {engine.display: _row(each, key, clock) for engine, each in audit.studies.items()}
        first, *others = by_engine.values()
        name = ["!" * (key in flagged), _shortened(printable(key))]
        for engine, cells in ({"both": first} if others == [first] else by_engine).items():
            rows.append([*name, *[engine] * both, *cells])
            name = ["", ""]
        if text := reason(study, key, audit.longer[study.engine].get(key)):
            reasons.append(f"{key}: {text}")
    engines = listed([engine.display for engine in audit.studies])
    span = f"{length(study.end - study.start)} from {moment(study.start)}"
    lines = [
        f"{span}, on {engines}, with the strips by time of day in {clock.name}",
        "",
        *_table(rows),
        "",
        "| slot   o run   @ run in its slot   ! has a finding",
    ]
    if hidden := len(study.graph.assets) - len(shown):
        lines.append(
            f"Not shown: {count(hidden, 'asset')}. Choose with --select, or see them all with --html."
        )
    if reasons:
        lines += ["", *_section(f"Off their slots or without a run on {study.engine.display}:", reasons)][:-1]
    return "\n".join(lines) + "\n"


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(set_cell_size, row, widths)).rstrip() for row in rows]


def history(audit: Audit, selected: Collection[str] | None = None) -> str:
    """What really ran, for each of `selected` or else for the assets that kept their slots worst."""
    if not (report := audit.history):
        return ""
    study = first_study(audit)
    worst = sorted(
        report.assets, key=lambda key: (-len(report.assets[key].missed), -report.assets[key].usual_delay)
    )
    shown = selected or set(worst[:_ROWS])
    rows = [["", "asset", "intended", "real", "runs", "failed", "usually late", "at worst", "missed slots"]]
    for key in (key for key in in_reading_order(study) if key in shown and key in report.assets):
        real, zone, pace = report.assets[key], study.zones[key], study.slotted(key)
        delays = (real.usual_delay, max(real.delays, default=0))
        rows.append(
            [
                "",
                _shortened(printable(key)),
                _brief(pace.sample, zone) if pace else "",
                _brief([each.requested for each in real.runs], zone) or "none",
                f"{len(real.runs):>4,}",
                f"{sum(each.failed for each in real.runs) or '':>6}",
                *(length(each) if each > study.grace else "" for each in delays),
                f"{len(real.missed):,} of {len(real.missed) + len(real.delays):,}" if real.slots else "",
            ]
        )
    return "\n".join([report.heading, "", *_table(rows), "", *map(printable, report.verdict), "", ""])


def findings(audit: Audit) -> str:
    """Code is not indented, so that it can be pasted."""
    blocks: list[str] = []
    shown: set[SourceEdit] = set()
    for each in audit.diagnoses:
        place = f"{each.location.file}:{each.location.line}" if each.location else each.asset
        lines = [printable(f"{place}  {each.severity}  {each.rule}")]
        for line in each.message(audit.graph, audit.edits):
            if isinstance(line, str):
                lines.append(f"  {printable(line)}")
            elif line.edit in shown:
                lines[-1] = f"{lines[-1].removesuffix(' with:')}, as shown above."
            else:
                shown.update(filter(None, [line.edit]))
                code = ("\t".join(map(printable, part.split("\t"))) for part in line.text.split("\n"))
                lines += ["", *code, ""]
        blocks.append("\n".join(lines).rstrip("\n") + "\n\n")
    return "".join(blocks)


def _worth_showing(study: Study, flagged: set[str]) -> set[str]:
    near = {parent for key in flagged for parent in study.graph.parents[key]}
    ranked = sorted(
        in_reading_order(study), key=lambda key: (key not in flagged, key not in near, not study.slotted(key))
    )
    return set(ranked[:_ROWS])


def _shortened(name: str) -> str:
    return name if len(name) <= _NAME_WIDTH else f"...{name[3 - _NAME_WIDTH :]}"


def _row(study: Study, key: str, clock: Clock) -> list[str]:
    if key in study.unsimulated:
        return ["", "?", "", "not simulated"]
    pace, requested, zone = study.slotted(key), study.runs(key).requested, study.zones[key]
    slots = (pace.ticks or pace.upcoming[:1]) if pace else []
    slot_cells, run_cells = (
        {each % DAY * _CELLS // DAY for each in clock.wall(marks)} for marks in (slots, requested)
    )
    strip = "".join(".|o@"[(cell in slot_cells) + 2 * (cell in run_cells)] for cell in range(_CELLS))
    intended = "follows" if study.follows(key) and study.watched_parents(key) else ""
    if pace:
        intended = _brief(slots, zone) + _RARE.get(round(pace.period / WEEK), "")
    return [intended, _brief(requested, zone) or "none", f"{len(requested):>4,}", strip]


def _brief(moments: Sequence[float], timezone: str) -> str:
    clocks = {f"{datetime.fromtimestamp(each, zone_named(timezone)):%H:%M}" for each in moments}
    if len(clocks) <= 2:
        return " ".join([*sorted(clocks), timezone]) if clocks else ""
    if len(clocks) == 24 and len({clock[2:] for clock in clocks}) == 1:
        return f"hourly {min(clocks)[2:]} {timezone}"
    return f"{min(clocks)} to {max(clocks)} {timezone}"


def notes(audit: Audit) -> str:
    """The assumptions, and the problems that depend on them."""
    sections = {"Assumed:": audit.assumptions, "Possible, so worth settling with --scenario:": audit.doubts}
    return "".join(
        f"{line}\n" for title, items in sections.items() if items for line in _section(title, items)
    )


def _section(title: str, items: Sequence[str]) -> Iterator[str]:
    yield title
    yield from (f"  {printable(item)}" for item in items)
    yield ""


def summary(audit: Audit) -> str:
    severities = Counter(finding.severity for finding in audit.findings)
    nouns = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.INFO: "remark"}
    found = listed([count(severities[each], noun) for each, noun in nouns.items() if severities[each]])
    suppressed = f" ({audit.suppressed:,} suppressed)" if audit.suppressed else ""
    return f"{found or 'No findings'} in {count(len(audit.graph.assets), 'asset')}{suppressed}."
