"""rivers source to Dagster source."""

import ast
import tokenize
from collections import defaultdict
from collections.abc import Collection, Mapping
from io import StringIO
from pathlib import Path

from rivers_codemods import comments
from rivers_codemods.edits import Edits, apply
from rivers_codemods.index import Module
from rivers_codemods.migration import Migration, Options, syntax_errors
from rivers_codemods.to_dagster.inventory import inventory
from rivers_codemods.to_dagster.porter import OPTION_DROPPED, Porter, short_name
from rivers_codemods.to_dagster.rules import REWRITES
from rivers_codemods.to_dagster.rules.repository import gather_facts
from rivers_dagster.findings import Finding, Severity


def port(texts: Mapping[Path, str], options: Options, read_only: Collection[Path] = ()) -> Migration:
    porter = Porter(texts, options, read_only)
    migration = Migration(findings=syntax_errors(porter.index.broken, read_only), renamed=porter.renamed)
    for module in porter.modules:
        _settle_skipped(porter, module)
    gather_facts(porter)
    for rewrite in REWRITES:
        rewrite.run(porter)
    migration.findings += _report(porter)
    migration.definitions = inventory(porter)
    for module, edits in porter.modules.items():
        if edits and (text := _render(porter, edits)) != module.text:
            migration.texts[module.path] = text
    return migration


def _render(porter: Porter, edits: Edits) -> str:
    """A comment inside code that was rewritten whole moves above its statement."""
    module = edits.module
    text = apply(porter.index, module, [edits], _is_source_engine)
    lost = [
        line
        for line, each in enumerate(module.lines, 1)
        if "#" in each and each[each.index("#") :] not in text
    ]
    if not lost:
        return text
    statements = [node for node in ast.walk(module.tree) if isinstance(node, ast.stmt)]
    for token in tokenize.generate_tokens(StringIO(module.text).readline):
        if token.type == tokenize.COMMENT and token.start[0] in lost and token.string not in text:
            around = [
                each
                for each in statements
                if module.first_line(each) <= token.start[0] <= (each.end_lineno or 0)
            ]
            edits.insert_before(around[-1], token.string)
    return apply(porter.index, module, [edits], _is_source_engine)


def _is_source_engine(dotted: str) -> bool:
    return short_name(dotted) is not None or dotted in ("rivers_dagster", "rivers_dagster.in_rivers")


def _settle_skipped(porter: Porter, module: Module) -> None:
    if "rivers-dagster:" in module.text:
        for node in ast.walk(module.tree):
            if isinstance(node, ast.stmt) and comments.skips(module, node):
                porter.settle(node)


def _report(porter: Porter) -> list[Finding]:
    """The findings that no comment silences. One that asks for work, or for removed code, is marked too."""
    kept = []
    marked: dict[ast.stmt, list[Finding]] = defaultdict(list)
    for finding, node in porter.findings.items():
        module = porter.index.module_of(node)
        if module in porter.modules and not comments.ignores(module, finding):
            kept.append(finding)
            if finding.severity is Severity.ERROR or finding.rule == OPTION_DROPPED.id:
                marked[porter.statement_of(node)].append(finding)
    for statement, findings in marked.items():
        for finding in findings if findings[0].rule == OPTION_DROPPED.id else findings[:1]:
            comments.mark(porter.edits(statement), statement, [finding])
    return kept
