"""Each documented example, and each name that ported code can import, has a case."""

import ast
import inspect
import re
from importlib.util import find_spec
from pathlib import Path

from rivers_codemods.files.discovery import discover
from rivers_codemods.migration import Options
from rivers_codemods.runner import plan_files
from rivers_codemods.to_rivers.rules.catalog import HANDLERS, RULES
from rivers_dagster import compat
from rivers_dagster.engine import Engine
from tests.conformance.harness.case import CASES, cases

ROOT = Path(__file__).parents[2]


def test_each_folder_of_cases_has_a_test_file():
    folders = {path.parent.name for path in CASES.glob("*/*.py")}
    assert {name for name in folders if not CASES.with_name(f"test_{name}.py").exists()} == set()


def test_each_example_of_the_rules_has_a_case():
    assert {rule.title for rule in RULES} - {case.settings.example for case in cases()} == set()


def test_each_name_that_compat_exports_is_in_the_port_of_a_case(tmp_path):
    unused = set(compat.__all__)
    for case in cases():
        case.write(folder := tmp_path / case.name)
        for change in plan_files(discover([folder]), Engine.RIVERS, Options()).changes:
            if change.path.suffix == ".py":
                unused -= compat_names(change.after)
    # No case can show a name that `migrate` never writes, or writes only for a package that is not installed.
    # Such a name needs a test of its own.
    written = words_written(
        path.read_text() for path in (ROOT / "codemods/rivers_codemods/to_rivers").rglob("*.py")
    )
    absent = (name for name in HANDLERS if "." in name and not find_spec(name.partition(".")[0]))
    written -= words_written(inspect.getsource(HANDLERS[name]) for name in absent)
    tested = {name for path in (ROOT / "tests").rglob("*.py") for name in compat_names(path.read_bytes())}
    missing = sorted(unused & written | unused - tested)
    assert not missing, f"Add a case whose port uses: {missing}"


def compat_names(source):
    names = set()
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Attribute(value=ast.Name(id="compat")):
                names.add(node.attr)
            case ast.ImportFrom(module="rivers_dagster.compat"):
                names.update(alias.name for alias in node.names)
    return names


def words_written(sources):
    """The words in their strings, but for those that are only looked for, and those of messages."""
    words, pending = set(), list(map(ast.parse, sources))
    while pending:
        match node := pending.pop():
            case ast.Call(func=ast.Attribute(attr="endswith") | ast.Name(id="Unsupported")):
                pass
            case ast.Constant(value=str(text)) if not text.endswith("."):
                words.update(re.findall(r"\w+", text))
            case _:
                pending += ast.iter_child_nodes(node)
    return words
