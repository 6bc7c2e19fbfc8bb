import ast
from pathlib import Path
from textwrap import dedent

from rivers_codemods.migration import Options
from rivers_codemods.to_rivers import port

HEADER = "import dagster as dg\n\n"


def migrate(source, options=None, read_only=(), **others):
    """Ports `source` as m.py beside the `others`. Returns each file's new text, and the migration."""
    texts = {Path("m.py"): source, **{Path(f"{name}.py"): text for name, text in others.items()}}
    texts = {path: dedent(text).lstrip("\n") for path, text in texts.items()}
    arguments = options or Options(), [Path(f"{name}.py") for name in read_only]
    migration = port(texts, *arguments)
    after = texts | migration.texts
    for text in migration.texts.values():
        ast.parse(text)
    assert port(after, *arguments).texts == {}, "a second run changed something"
    return {path.stem: text for path, text in after.items()}, migration


def body(source, options=None):
    """The port of some statements, without its imports and without a `repo` that was added to hold them."""
    text = migrate(HEADER + dedent(source).lstrip("\n"), options)[0]["m"].partition("\n\n")[2]
    return text if "Definitions" in source else text.partition("repo = ")[0].rstrip("\n") + "\n"


def statuses(migration):
    return {(one.kind, one.name): one.status for one in migration.definitions if one.kind != "code"}


def findings(migration, rule):
    return [(one.file, one.line) for one in migration.findings if one.rule == rule]
