"""The audit as text: a day's timeline for each asset, and what was assumed."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from rich.cells import cell_len, set_cell_size

from rivers_dagster.cadence.auditing import Audit
from rivers_dagster.cadence.lanes import Clock, first_study, in_reading_order
from rivers_dagster.cadence.study import Study
from rivers_dagster.cadence.wording import DAY, HOUR, WEEK, count, length, listed, moment
from rivers_dagster.findings import Severity
from rivers_dagster.findings.formats import printable

_LANES = 40
_CELLS = 48
_NAME_WIDTH = 40
_RARE = {1: " weekly", 4: " monthly"}
"""By the number of weeks from slot to slot."""


def timeline(audit: Audit, selected: Collection[str] | None = None) -> str:
    """A row for each of `selected`, or for as many assets as fit, those with findings first."""
    study = first_study(audit)
    clock, flagged = Clock(study), {finding.asset for finding in audit.findings if finding.asset}
    shown = selected or _worth_showing(study, flagged)
    both = len(audit.studies) > 1
    scale = "".join(f"{hour:02}".ljust(_CELLS // 8) for hour in range(0, 24, 3))
    rows = [["", "asset", *["engine"] * both, "intended", "real", "runs", scale]]
    for key in (key for key in in_reading_order(study) if key in shown):
        lanes = {engine.display: _lane(each, key, clock) for engine, each in audit.studies.items()}
        first, *others = lanes.values()
        name = ["!" * (key in flagged), _shortened(printable(key))]
        for engine, lane in ({"both": first} if others == [first] else lanes).items():
            rows.append([*name, *[engine] * both, *lane])
            name = ["", ""]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    engines = listed([engine.display for engine in audit.studies])
    span = f"{length(study.end - study.start)} from {moment(study.start)}"
    lines = [
        f"{span}, on {engines}, by time of day in {clock.name}",
        "",
        *("  ".join(map(set_cell_size, row, widths)).rstrip() for row in rows),
        "",
        "| slot   o run   @ run in its slot   ! has a finding",
    ]
    if hidden := len(study.graph.assets) - len(shown):
        lines.append(
            f"Not shown: {count(hidden, 'asset')}. Choose with --select, or see them all with --html."
        )
    return "\n".join(lines) + "\n"


def _worth_showing(study: Study, flagged: set[str]) -> set[str]:
    near = {parent for key in flagged for parent in study.graph.parents[key]}
    ranked = sorted(
        in_reading_order(study), key=lambda key: (key not in flagged, key not in near, not study.slotted(key))
    )
    return set(ranked[:_LANES])


def _shortened(name: str) -> str:
    return name if len(name) <= _NAME_WIDTH else f"...{name[3 - _NAME_WIDTH :]}"


def _lane(study: Study, key: str, clock: Clock) -> list[str]:
    if key in study.unsimulated:
        return ["", "?", "", "not simulated"]
    pace, runs = study.slotted(key), clock.wall(study.runs(key).requested)
    slots = clock.wall(pace.beats or pace.upcoming[:1]) if pace else []
    slot_cells, run_cells = ({each % DAY * _CELLS // DAY for each in marks} for marks in (slots, runs))
    strip = "".join(".|o@"[(cell in slot_cells) + 2 * (cell in run_cells)] for cell in range(_CELLS))
    intended = (
        _brief(slots) + _RARE.get(round(pace.period / WEEK), "")
        if pace
        else "follows"
        if study.follows(key)
        else ""
    )
    return [intended, _brief(runs) or "none", f"{len(runs):>4,}", strip]


def _brief(walls: Sequence[int]) -> str:
    clocks = Counter(f"{each % DAY // HOUR:02}:{each % HOUR // 60:02}" for each in walls)
    if len(clocks) <= 2:
        return " ".join(sorted(clocks))
    if len(clocks) == 24 and len({clock[2:] for clock in clocks}) == 1:
        return f"hourly {min(clocks)[2:]}"
    return f"{len(clocks):,} times"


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
