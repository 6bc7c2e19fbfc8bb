"""Automation conditions that are set in YAML, for dbt models and Components."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from rivers_codemods.files.source import UnreadableSource, read_source
from rivers_dagster.findings import Definition, Finding, Location, Rule, Severity, Status

CONDITION_IN_YAML = Rule(
    "condition-in-yaml", Severity.INFO, "A condition is set in YAML, which Dagster code goes on reading."
)

# These files are often templates that no YAML parser accepts, so keys are found by their spelling.
_KEY = re.compile(
    r"""^(?:[ \t-]*|[^#\n]*[{,][ \t]*)["']?\+?(automation_condition|auto_materialize_policy)["']?[ \t]*:""",
    re.MULTILINE,
)
_MESSAGE = (
    "This condition is set in YAML and was left as it is. The Dagster code that reads it is bridged, and the "
    "condition is translated when the repository loads. It runs only if its sensor is started."
)


def yaml_conditions(paths: Iterable[Path]) -> Iterator[tuple[Definition, Finding]]:
    for path in paths:
        try:
            text = read_source(path, "utf-8-sig").text
        except UnreadableSource:
            continue  # Neither dbt nor Dagster reads such a file as configuration.
        if "automation_condition" not in text and "auto_materialize_policy" not in text:
            continue
        for match in _KEY.finditer(text):
            at = Location(str(path), text.count("\n", 0, match.start()) + 1)
            yield (
                Definition(match[1], "condition", *at, Status.BRIDGED),
                CONDITION_IN_YAML.finding(_MESSAGE, at),
            )
