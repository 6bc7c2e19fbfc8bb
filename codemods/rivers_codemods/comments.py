"""The comments by which people steer a port, and those by which it asks them to act."""

import ast
import re
from collections.abc import Iterable

from rivers_codemods.edits import Edits
from rivers_codemods.index import Module
from rivers_dagster.findings import Finding
from rivers_dagster.findings.formats import printable
from rivers_dagster.findings.ignoring import is_ignored

MARKER = "# TODO(rivers-dagster)"

_SKIP_FILE = re.compile(r"^[ \t]*#\s*rivers-dagster:\s*skip-file\b", re.MULTILINE)
_SKIP = re.compile(r"#\s*rivers-dagster:\s*skip(?![\w-])")


def skips_file(module: Module) -> bool:
    return module.mentions("skip-file") and _SKIP_FILE.search(module.text) is not None


def skips(module: Module, statement: ast.stmt) -> bool:
    """Whether `# rivers-dagster: skip` is above a statement, or beside it before its body starts."""
    if not module.mentions("rivers-dagster:"):
        return False
    body = getattr(statement, "body", None)
    last = max(statement.lineno, body[0].lineno - 1) if body else statement.end_lineno or 0
    return any(map(_SKIP.search, _with_comments_above(module, module.first_line(statement), last)))


def ignores(module: Module, finding: Finding) -> bool:
    """Whether `# rivers-dagster: ignore[rule]` is beside or above the finding's line."""
    if not finding.line or not module.mentions("rivers-dagster:"):
        return False
    return is_ignored(finding.rule, _with_comments_above(module, finding.line, finding.line))


def mark(edits: Edits, statement: ast.stmt, findings: Iterable[Finding]) -> None:
    """Put a marker above a statement for each rule that asks a person to act, unless it is there."""
    first = edits.module.first_line(statement)
    above = "\n".join(_with_comments_above(edits.module, first, first - 1))
    for rule, finding in {finding.rule: finding for finding in findings}.items():
        if f"{MARKER} {rule}:" not in above:
            edits.insert_line(first, f"{MARKER} {rule}: {printable(finding.message.splitlines()[0])}")


def _with_comments_above(module: Module, first: int, last: int) -> list[str]:
    while first > 1 and module.lines[first - 2].lstrip().startswith("#"):
        first -= 1
    return module.lines[first - 1 : last]
