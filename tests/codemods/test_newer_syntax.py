"""Syntax from Python 3.12 to 3.14 is ported on any supported Python."""

from pathlib import Path

import pytest

from rivers_codemods.migration import Options
from rivers_codemods.to_rivers import port

NEWER = [
    'print(f"{row["name"]} é {row["ü"]!r:>{row["width"]}}", dg.get_dagster_logger())',
    "print(f\"{'\\n'.join(row)}\" 'é', dg.get_dagster_logger())",
    'print(f"{\n        row\n    } {f"{row["a"]}"}", dg.get_dagster_logger())',
    'print(f"{dg.get_dagster_logger("name")}")',
    "type Rows = list[int]; dg.get_dagster_logger()",
    "type Rows[T] = list[T]; dg.get_dagster_logger()",
    "def first[T: (int, str), *U](rows: list[T]) -> T: return dg.get_dagster_logger()",
    "class Box[\n        T = int,\n    ]: log = dg.get_dagster_logger()",
    "try: ...\n    except KeyError, OSError: dg.get_dagster_logger()",
    'print(t"{row} é", dg.get_dagster_logger())',
]


def ported(body):
    source = f"import dagster as dg\n\n@dg.asset\ndef a(context):\n    row = {{}}\n    {body}\n"
    return port({Path("m.py"): source}, Options())


@pytest.mark.parametrize("body", NEWER)
def test_the_port_keeps_the_syntax_and_edits_what_is_in_and_after_it(body):
    migration = ported(body)
    assert (
        f"    {body.replace('dg.get_dagster_logger', 'compat.get_logger')}\n" in migration.texts[Path("m.py")]
    )
    assert [one.status for one in migration.definitions] == ["compat"]


def test_a_use_inside_such_a_string_is_followed():
    text = ported('name = f"{row["a"]}/{context.asset_key}"').texts[Path("m.py")]
    assert 'f"{row["a"]}/{compat.key_text(context.asset_key)}"' in text


def test_what_nothing_can_parse_names_the_python():
    (finding,) = ported("x = (").findings
    assert finding.rule == "syntax-error" and "Python that the project uses" in finding.message
