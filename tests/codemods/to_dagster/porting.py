"""Porting one file's text."""

from pathlib import Path
from textwrap import dedent

from rivers_codemods.migration import Options
from rivers_codemods.to_dagster import port

PATH = Path("pipeline.py")
HEAD = "from datetime import datetime\n\nimport rivers as rs\n"


def ported(source, head=HEAD, **options):
    migration = port({PATH: head + dedent(source)}, Options(**options))
    text = migration.texts.get(PATH, head + dedent(source))
    assert not port({PATH: text}, Options(**options)).texts
    return text, migration


def reported(migration, severity):
    return " ".join(each.message for each in migration.findings if each.severity == severity)
