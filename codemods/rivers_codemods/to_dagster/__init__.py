"""rivers source to Dagster source."""

import ast
import tokenize
from collections import defaultdict
from collections.abc import Collection, Mapping
from io import StringIO
from itertools import takewhile
from pathlib import Path

from rivers_codemods import comments
from rivers_codemods.edits import Edits, Imported, apply
from rivers_codemods.index import Index
from rivers_codemods.migration import Migration, Options, syntax_errors
from rivers_codemods.to_dagster.bridging import BridgedCode
from rivers_codemods.to_dagster.class_form.porting import port_with_classes
from rivers_codemods.to_dagster.exclusions import skipped
from rivers_codemods.to_dagster.inventory import inventory
from rivers_codemods.to_dagster.porter import OPTION_DROPPED, Porter, short_name
from rivers_codemods.to_dagster.repository_facts import gather_facts
from rivers_codemods.to_dagster.rules import REWRITES
from rivers_dagster.findings import Finding, Severity

_RECORDER = "import rivers_dagster  # noqa: F401 (lets the bridge read the rivers definitions below)\n"


def port(texts: Mapping[Path, str], options: Options, read_only: Collection[Path] = ()) -> Migration:
    # The whole project is ported, so that each file comes out the same by itself.
    index = Index(texts)
    whole = port_with_classes(index, options, _port)
    held = set(map(str, read_only))
    return Migration(
        {path: text for path, text in whole.texts.items() if str(path) not in held},
        [
            *syntax_errors(index.broken, read_only),
            *(each for each in whole.findings if each.file not in held),
        ],
        [each for each in whole.definitions if each.file not in held],
        {path: name for path, name in whole.renamed.items() if str(path) not in held},
    )


def _port(index: Index, options: Options) -> Migration:
    porter = _attempt(Porter(index, options))
    if kept := _decide(porter):
        porter = _attempt(Porter(index, options, kept.nodes))
        kept.declare(porter)
    migration = Migration(renamed=porter.renamed)
    migration.findings += _report(porter)
    migration.definitions = inventory(porter)
    hosts = {index.module_of(node) for _, _, node in porter.definitions if node in porter.kept}
    for module, edits in porter.modules.items():
        if module in hosts:
            _record(edits)
        if edits and (text := _render(porter, edits)) != module.text:
            migration.texts[module.path] = text
    return migration


def _attempt(porter: Porter) -> Porter:
    for module in porter.modules:
        for statement in skipped(module):
            porter.mark_handled(statement)
    gather_facts(porter)
    for rewrite in REWRITES:
        rewrite.run(porter)
    return porter


def _decide(trial: Porter) -> BridgedCode | None:
    """Work out which definitions are bridged. None if all can be ported.

    It repeats until nothing changes, as bridging one definition can block another.
    """
    has_errors = any(finding.severity is Severity.ERROR for finding in trial.findings)
    is_held_back = trial.options.select or any(any(skipped(each)) for each in trial.index.modules.values())
    if trial.is_round_trip or not (has_errors or is_held_back or trial.references("adapter.definitions")):
        return None
    kept = BridgedCode(trial)
    kept.add_unported(trial)
    while kept.is_bridged and kept.add_unported(_attempt(Porter(trial.index, trial.options, kept.nodes))):
        pass
    return kept if kept.is_bridged else None


def _record(edits: Edits) -> None:
    """Import this package first in a module with bridged definitions, so their arguments are recorded."""
    module = edits.module
    pieces = (piece for splice in edits.splices for piece in splice.pieces if isinstance(piece, Imported))
    if module.mentions("rivers_dagster") or any(each.module.startswith("rivers_dagster") for each in pieces):
        return
    imports = takewhile(
        lambda each: isinstance(each, ast.Import | ast.ImportFrom | ast.Expr), module.tree.body
    )
    if last := [each for each in imports if not isinstance(each, ast.Expr)][-1:]:
        start = module.offset((last[0].end_lineno or 0) + 1)
        edits.replace_span((start, start), _RECORDER)


def _render(porter: Porter, edits: Edits) -> str:
    """Apply the edits. A comment inside a rewritten expression moves above its statement."""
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


def _report(porter: Porter) -> list[Finding]:
    """Report the findings that no comment silences, and mark errors and removed code in the source."""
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
