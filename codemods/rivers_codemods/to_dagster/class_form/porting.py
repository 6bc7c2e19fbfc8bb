"""Porting a project with asset classes: each is rewritten in decorator form, unless it would be bridged."""

import ast
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path
from typing import TypeVar

from rivers_codemods.edits import apply
from rivers_codemods.index import Index, Module
from rivers_codemods.index.sinks import Sinks
from rivers_codemods.migration import Migration, Options
from rivers_codemods.to_dagster.class_form.asset_classes import (
    AssetClass,
    asset_name,
    hierarchies,
    member_name,
)
from rivers_codemods.to_dagster.class_form.decorator_form import DecoratorFormWriter
from rivers_codemods.to_dagster.class_form.unsupported import obstacles
from rivers_codemods.to_dagster.porter import Porter, short_name
from rivers_codemods.to_dagster.rules.bridged import BRIDGED, IN_CLASS_FORM
from rivers_dagster.findings import Definition, Finding, Severity

Port = Callable[[Index, Options], Migration]
Placed = TypeVar("Placed", Finding, Definition)


def port_with_classes(index: Index, options: Options, port: Port) -> Migration:
    """Run `port` on the decorator form, and map its findings back to the original lines."""
    found = hierarchies(Porter(index, options))
    if not found:
        return port(index, options)
    names = {each.node.name: asset_name(each.node) for hierarchy in found for each in hierarchy}
    options = replace(options, select=tuple(names.get(pattern, pattern) for pattern in options.select))
    sinks = Sinks(index)
    left = {hierarchy[0].node: why for hierarchy in found if (why := next(obstacles(hierarchy, sinks), None))}
    while True:
        texts, functions = _rewritten(index, options, left)
        draft = Index({**{path: module.text for path, module in index.modules.items()}, **texts})
        migration = port(draft, options)
        if not (more := dict(_unported(draft, migration, functions))):
            break
        left |= more
    migration.texts = texts | migration.texts
    lines = {str(path): _old_lines(index.modules[path], draft.modules[path]) for path in texts}
    for _, each, name in functions:
        module, statement = _written(draft, each, name)
        for line in range(module.first_line(statement), statement.lineno + 1):
            lines[str(module.path)][line] = each.node.lineno
    reasons: dict[object, str] = {
        each.binding.module.location(each.node): left[hierarchy[0].node]
        for hierarchy in found
        for each in hierarchy
        if hierarchy[0].node in left
    }
    migration.definitions = [_placed(each, lines) for each in migration.definitions]
    migration.findings = [_explained(_placed(each, lines), lines, reasons) for each in migration.findings]
    return migration


def _rewritten(
    index: Index, options: Options, left: Collection[ast.ClassDef]
) -> tuple[dict[Path, str], list[tuple[ast.ClassDef, AssetClass, str]]]:
    """The new sources, and for each new function its hierarchy's first class, its class and its name."""
    porter, taken = Porter(index, options), set[str]()
    functions = []
    for hierarchy in (each for each in hierarchies(porter) if each[0].node not in left):
        writer = DecoratorFormWriter(porter, hierarchy, taken)
        writer.write()
        functions += [(hierarchy[0].node, each, name) for each, name in writer.functions.items()]
    texts = {
        module.path: apply(index, module, [edits], lambda dotted: short_name(dotted) is not None)
        for module, edits in porter.modules.items()
        if edits
    }
    return texts, functions


def _written(draft: Index, each: AssetClass, name: str) -> tuple[Module, ast.stmt]:
    module = draft.modules[each.binding.module.path]
    return module, next(one for one in module.tree.body if member_name(one) == name)


def _unported(
    draft: Index, migration: Migration, functions: Sequence[tuple[ast.ClassDef, AssetClass, str]]
) -> Iterator[tuple[ast.ClassDef, str]]:
    for first, each, name in functions:
        module, statement = _written(draft, each, name)
        lines = range(module.first_line(statement), (statement.end_lineno or 0) + 1)
        here = (one for one in migration.findings if one.file == str(module.path) and one.line in lines)
        causes = [one.message for one in here if one.rule == BRIDGED.id or one.severity is Severity.ERROR]
        written = "\n".join(module.lines[lines.start - 1 : lines.stop - 1])
        if causes or written in migration.texts.get(module.path, module.text):
            yield first, f"{each.node.name}: {causes[0].splitlines()[-1]}" if causes else ""


def _old_lines(old: Module, new: Module) -> list[int]:
    """For each line of the new text, the line of the old that it came from, or that it replaces."""
    before, after = ([line.strip() for line in each.lines] for each in (old, new))
    found = [0]
    for _, first, end, start, stop in SequenceMatcher(None, before, after).get_opcodes():
        found += (max(1, min(first + step + 1, end)) for step in range(stop - start))
    return found


def _placed(item: Placed, lines: Mapping[str, Sequence[int]]) -> Placed:
    old = lines.get(item.file or "")
    return replace(item, line=old[item.line]) if old and item.line else item


def _explained(finding: Finding, lines: Mapping[str, Sequence[int]], why: Mapping[object, str]) -> Finding:
    message = finding.message
    for file, old in lines.items():
        place = rf"(?<= at {re.escape(Path(file).name)}:)\d+"
        message = re.sub(place, lambda found, old=old: str(old[min(int(found[0]), len(old) - 1)]), message)  # type: ignore[misc]
    if reason := why.get((finding.file, finding.line)):
        message = message.replace(IN_CLASS_FORM, f"{IN_CLASS_FORM} {reason}")
    return replace(finding, message=message)
