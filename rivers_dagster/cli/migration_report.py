"""The text report of `migrate`: the verdict, the errors, each cause once, and the warnings."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from rivers_codemods.runner import Plan
from rivers_dagster.cli.inventory import counted, listing, totals
from rivers_dagster.engine import Engine
from rivers_dagster.findings import Cause, Definition, Finding, Report, Severity, Status
from rivers_dagster.findings.formats import Format, printable, render

_ERROR_LINES, _CAUSE_LINES, _WARNING_LINES = 16, 24, 26
"""What each section may take. With the verdict and the headings, a report has at most 80 lines."""
_STOPPED = "conditions-stopped"
"""Said first, as nothing that has a condition would run."""
_SUMMED_UP_AS_CAUSES = ("bridged", "not-ported")
_PLACES_SHOWN = 3


def text_report(
    plan: Plan, to: Engine, findings: Sequence[Finding], outcome: Sequence[str], verbose: bool
) -> str:
    """`outcome` says what was verified and written, and what to do next."""
    stopped = dict.fromkeys(f"{each.message} ({_place(each)})" for each in findings if each.rule == _STOPPED)
    verdict = _text([*islice(stopped, 1), *verdict_lines(plan, to), *outcome])
    if verbose:
        causes = _text(line for cause in plan.causes for line in _cause(cause))
        details = render(Report(findings), Format.TEXT)
        tables = totals(plan.definitions), listing(plan.definitions)
        return "\n".join(filter(None, (verdict, *tables, causes, details)))
    errors = [each for each in findings if each.severity is Severity.ERROR]
    warnings = [
        each
        for each in findings
        if each.severity is Severity.WARNING
        and each.rule not in _SUMMED_UP_AS_CAUSES
        and (each.rule != _STOPPED or len(stopped) > 1)
    ]
    sections = {
        "Errors": _findings(errors, _ERROR_LINES),
        "What needs Dagster": _fit([_cause(each) for each in plan.causes], _CAUSE_LINES, "causes"),
        "Warnings": _findings(warnings, _WARNING_LINES),
    }
    parts = (verdict, *(_text([title, *lines]) for title, lines in sections.items() if lines))
    notes = sum(each.severity is Severity.INFO for each in findings)
    hidden = f" and {counted(notes, 'notes')}" if notes else ""
    return "\n".join([*parts, *[f"--verbose lists every definition{hidden}.\n"] * bool(plan.definitions)])


def verdict_lines(plan: Plan, to: Engine) -> Iterator[str]:
    source = Engine.DAGSTER if to is Engine.RIVERS else Engine.RIVERS
    left = [each for each in plan.definitions if not _is_ported(each)]
    assets = [each for each in plan.definitions if each.kind == "asset"]
    others = [each for each in plan.definitions if each.kind != "asset"]
    if left and len(left) == len(plan.definitions):
        yield f"Nothing {'more ' * plan.has_earlier_port}can be ported to {to.display}."
    elif plan.definitions:
        shares = (_share(rows, noun) for rows, noun in ((assets, "assets"), (others, "other definitions")))
        yield f"Ported to {to.display}: {' and '.join(filter(None, shares))}."
    if left:
        yield f"{source.display} is still needed, for {counted(len(left), 'definitions')}."
    elif files := plan.still_importing:
        yield f"{source.display} is still imported by {_places(list(map(str, files)))}."
    elif plan.definitions and to is Engine.DAGSTER:
        yield "No definition needs rivers."
    elif plan.is_vendored:
        yield "Dagster is no longer needed. With the helpers vendored, nor is rivers-dagster."
    elif plan.definitions:
        yield "No code imports Dagster. rivers-dagster keeps it installed; --vendor ends that."


def _is_ported(definition: Definition) -> bool:
    return definition.status in (Status.NATIVE, Status.COMPAT)


def _share(rows: Sequence[Definition], plural: str) -> str:
    return f"{sum(map(_is_ported, rows)):,} of {counted(len(rows), plural)}" if rows else ""


def _cause(cause: Cause) -> list[str]:
    held = counted(cause.definitions, "definitions")
    return [f"  {held}: {cause.reason} ({cause.file}:{cause.line})", f"    {cause.advice}"]


def _findings(findings: Sequence[Finding], room: int) -> list[str]:
    """Each message once, with its places. While those are too many, a rule shows only its first message."""
    by_rule = _grouped(findings, lambda each: each.rule)
    blocks = [list(map(_block, _grouped(group, lambda each: each.message))) for group in by_rule]
    for number in sorted(range(len(blocks)), key=lambda number: -len(blocks[number])):
        if sum(len(block) for rule in blocks for block in rule) > room:
            blocks[number] = [_block(by_rule[number])]
    return _fit([block for rule in blocks for block in rule], room, "kinds")


def _grouped(findings: Iterable[Finding], key: Callable[[Finding], str]) -> list[list[Finding]]:
    groups = defaultdict(list)
    for finding in findings:
        groups[key(finding)].append(finding)
    return list(groups.values())


def _block(group: Sequence[Finding]) -> list[str]:
    first, others = group[0], len({each.message for each in group}) - 1
    places = _places([_place(each) for each in group if each.message == first.message])
    more = f" (--verbose has {counted(others, 'similar messages')})" if others else ""
    return [
        f"  {first.rule}  {places}{more}".rstrip(),
        *(f"    {line}" for line in first.message.split("\n")),
    ]


def _place(finding: Finding) -> str:
    return ":".join(str(part) for part in (finding.file, finding.line) if part) or finding.asset or ""


def _places(places: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(places))
    more = len(distinct) - _PLACES_SHOWN
    return ", ".join(distinct[:_PLACES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def _fit(blocks: Sequence[list[str]], room: int, plural: str) -> list[str]:
    lines: list[str] = []
    for shown, block in enumerate(blocks):
        if lines and len(lines) + len(block) > room:
            return [*lines, f"  {counted(len(blocks) - shown, f'more {plural}')}: see --verbose."]
        lines += block
    return lines


def _text(lines: Iterable[str]) -> str:
    return "".join(f"{printable(line)}\n" for line in lines if line)
