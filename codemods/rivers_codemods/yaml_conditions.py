"""Automation conditions that are set in YAML, for dbt models and Components."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from rivers_codemods.files.change import Change
from rivers_codemods.files.source import Source, UnreadableSource, read_source
from rivers_dagster.findings import Definition, Finding, Location, Rule, Severity, Status

CONDITION_IN_YAML = Rule(
    "condition-in-yaml", Severity.INFO, "A condition is set in YAML, which Dagster code goes on reading."
)

# These files are often templates that no YAML parser accepts, so keys are found by their spelling.
_KEY = re.compile(
    r"""^(?:[ \t-]*|[^#\n]*[{,][ \t]*)["']?\+?(automation_condition|auto_materialize_policy)["']?[ \t]*:""",
    re.MULTILINE,
)
_IMPORTS_DBT = re.compile(rb"(from|import) dagster_dbt")
_MESSAGE = (
    "This condition is set in YAML and was left as it is. The Dagster code that reads it is bridged, and the "
    "condition is translated when the repository loads. It runs only if its sensor is started."
)


def yaml_conditions(
    paths: Iterable[Path],
    sources: Mapping[Path, Source],
    changes: Iterable[Change],
    known: Iterable[Definition],
) -> tuple[list[Definition], list[Finding]]:
    """Those of a dbt project or a component are ported with it, as the port reads them too."""
    ported = {change.path: change.after for change in changes}
    texts = [ported.get(path, source.raw) or b"" for path, source in sources.items()]
    has_ported_dbt = any(b"compat.integrations.dbt" in text for text in texts) and not any(
        map(_IMPORTS_DBT.search, texts)
    )
    components = {one.file for one in known if one.kind == "component" and one.status is Status.COMPAT}
    definitions, findings = [], []
    for name, at in _conditions(path for path in paths if path not in ported):
        is_ported = at.file in components or (
            has_ported_dbt and Path(at.file).stem not in ("defs", "component")
        )
        definitions.append(Definition(name, "condition", *at, Status.COMPAT if is_ported else Status.BRIDGED))
        findings += [] if is_ported else [CONDITION_IN_YAML.finding(_MESSAGE, at)]
    return definitions, findings


def _conditions(paths: Iterable[Path]) -> Iterator[tuple[str, Location]]:
    for path in paths:
        try:
            text = read_source(path, "utf-8-sig").text
        except UnreadableSource:
            continue  # Neither dbt nor Dagster reads such a file as configuration.
        if "automation_condition" in text or "auto_materialize_policy" in text:
            for match in _KEY.finditer(text):
                yield match[1], Location(str(path), text.count("\n", 0, match.start()) + 1)
