import ast
from pathlib import Path
from textwrap import dedent

import pytest

from rivers_codemods.edits import Edits, Imported, apply
from rivers_codemods.index import Index
from rivers_codemods.index.module import check_syntax

RS = Imported("rivers", alias="rs")


def edit(source, change):
    index = Index({Path("m.py"): dedent(source)})
    module = index.modules[Path("m.py")]
    edits = Edits(module)
    change(index, module, edits)
    text = apply(index, module, [edits], prune=lambda dotted: dotted.partition(".")[0] == "dagster")
    ast.parse(text)
    return text


def swap_assets(index, module, edits):
    for node, target in index.references(module):
        if target == "dagster.asset":
            edits.replace(node, RS, ".Asset")


def first_call(module):
    return next(node for node in ast.walk(module.tree) if isinstance(node, ast.Call))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("f(a=1, x=2, b=3)\n", "f(a=1, b=3)\n"),
        ("f(x=2, b=3)\n", "f(b=3)\n"),
        ("f(a=1, x=2)\n", "f(a=1)\n"),
        ("f(x=2)\n", "f()\n"),
        ("f((a), x=(2))\n", "f((a))\n"),
        ("f(\n    a=1,\n    x=2,\n)\n", "f(\n    a=1,\n)\n"),
        (
            "f(\n\ta=1,  # one\n\t# two\n\tx=2,  # three\n\tb=3\n)\n",
            "f(\n\ta=1,  # one\n\t# two\n\t# three\n\tb=3\n)\n",
        ),
        ("f(a='é😀', x=2, b=3)\n", "f(a='é😀', b=3)\n"),
    ],
)
def test_dropping_an_argument_keeps_comments_and_layout(before, after):
    def drop(index, module, edits):
        call = first_call(module)
        edits.arguments(call, remove=[keyword for keyword in call.keywords if keyword.arg == "x"])

    assert edit(before, drop) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("f()\n", "f(y=0)\n"),
        ("f(a)\n", "f(a, y=0)\n"),
        ("f(a for a in b)\n", "f((a for a in b), y=0)\n"),
        ("f(\n    a=1,  # one\n)\n", "f(\n    a=1,  # one\n    y=0,\n)\n"),
        ("f(\n    a=1, b=2\n)\n", "f(\n    a=1, b=2, y=0\n)\n"),
    ],
)
def test_adding_an_argument_follows_the_layout(before, after):
    assert (
        edit(before, lambda index, module, edits: edits.arguments(first_call(module), add=["y=0"])) == after
    )


def test_edits_to_one_node_nest_in_whatever_order_they_were_made():
    def change(index, module, edits):
        call = first_call(module)
        edits.wrap(call, ["outer("])
        edits.arguments(call, add=["y=0"])
        edits.replace(call.args[0], "[", call.args[0], "]")
        edits.replace(call.func, "g")

    assert edit("f(a)\n", change) == "outer(g([a], y=0))\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("import dagster as dg  # why\n\ndg.asset\n", "import rivers as rs  # why\n\nrs.Asset\n"),
        ("# why\nfrom dagster import asset as a\na\n", "# why\nimport rivers as rs\nrs.Asset\n"),
        (
            "from dagster import asset, op\nasset, op\n",
            "from dagster import op\nimport rivers as rs\nrs.Asset, op\n",
        ),
        (
            "from dagster import op, asset\nasset, op\n",
            "from dagster import op\nimport rivers as rs\nrs.Asset, op\n",
        ),
        (
            "from dagster import (\n    asset,  # why\n    op,\n)\nasset, op\n",
            "from dagster import (\n    # why\n    op,\n)\nimport rivers as rs\nrs.Asset, op\n",
        ),
        (
            "from dagster import (op,\n    job, asset)\nasset, op\n",
            "from dagster import (op)\nimport rivers as rs\nrs.Asset, op\n",
        ),
        (
            "from dagster import op, \\\n    asset\nasset, op\n",
            "from dagster import op\nimport rivers as rs\nrs.Asset, op\n",
        ),
        (
            "from dagster import (op,  # why\n    job, asset)\nasset, op\n",
            "from dagster import (op,  # why\n    )\nimport rivers as rs\nrs.Asset, op\n",
        ),
        ("from dagster import asset\nrs = asset\n", "import rivers\nrs = rivers.Asset\n"),
        ("from dagster import *\nasset\n", "import rivers as rs\nrs.Asset\n"),
        (
            "from __future__ import annotations\ndef f():\n    import dagster\n    dagster.asset\n",
            "from __future__ import annotations\ndef f():\n    import rivers as rs\n    rs.Asset\n",
        ),
        (
            "try:\n    from dagster import asset\nexcept ImportError:\n    asset = None\nasset\n",
            "try:\n    import rivers as rs\nexcept ImportError:\n    asset = None\nrs.Asset\n",
        ),
        (
            "from dagster import asset\nasset\nfor asset in []:\n    asset\n",
            "import rivers as rs\nrs.Asset\nfor asset in []:\n    asset\n",
        ),
        (
            "from typing import TYPE_CHECKING, Any\nimport dagster\n\n"
            "if TYPE_CHECKING:\n    from dagster import asset\n"
            "x: 'asset' = dagster.asset, Any\n",
            "from typing import Any\nimport rivers as rs\nx: 'rs.Asset' = rs.Asset, Any\n",
        ),
        (
            "import sys\n\nif sys.version_info >= (3, 10):\n    from dagster import asset\n"
            "else:\n    from dagster import asset\n\nasset\n",
            "import rivers as rs\n\nrs.Asset\n",
        ),
        (
            "try:\n    from dagster import asset\nexcept OSError:\n    from dagster import asset\nasset\n",
            "import rivers as rs\nrs.Asset\n",
        ),
        (
            "import dagster\ntry:\n    from dagster import op  # why\nexcept ImportError:\n    pass\n"
            "dagster.asset\n",
            "import rivers as rs\n# why\nrs.Asset\n",
        ),
        (
            "import os\nif os.name:\n    from dagster import asset\n    x = 1\n"
            "else:\n    from dagster import asset\nasset\n",
            "import os\n\nimport rivers as rs\nif os.name:\n    x = 1\nelse:\n    pass\nrs.Asset\n",
        ),
        (
            "def f(old):\n    if old:\n        from dagster import asset\n    else:\n"
            "        from dagster import asset\n    return asset\n",
            "import rivers as rs\n\ndef f(old):\n    return rs.Asset\n",
        ),
        ("import dagster as dg\nx: 'dg.asset'\n", "import rivers as rs\nx: 'rs.Asset'\n"),
    ],
)
def test_imports_follow_their_uses(before, after):
    assert edit(before, swap_assets) == after


def test_the_quick_check_of_syntax_takes_and_refuses_what_the_parser_does():
    check_syntax("def f[T](a, a): ...\n")
    with pytest.raises(SyntaxError):
        check_syntax("def f(:\n")
