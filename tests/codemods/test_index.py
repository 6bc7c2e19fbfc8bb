import ast
from pathlib import Path
from textwrap import dedent

import libcst as cst
import pytest
from libcst.metadata import MetadataWrapper, PositionProvider, QualifiedNameProvider

from rivers_codemods.index import Index


def build(**files):
    return Index(
        {Path(*name.split("__", 9)).with_suffix(".py"): dedent(text) for name, text in files.items()}
    )


def last_expression(index, name):
    return index.modules[Path(name)].tree.body[-1].value


SCOPES = """
import dagster as dg
from dagster import asset, op as task

def shadowed(asset, other=asset):
    return asset, task, [task for task in task], dg.AssetKey

class Holder:
    task = 1
    value = task
    def method(self):
        return task

def local():
    from dagster import job
    return job, lambda job: job

def declared():
    global asset
    return asset
"""


def names_read(tree):
    return [node for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)]


def test_scopes_agree_with_libcst():
    wrapper = MetadataWrapper(cst.parse_module(SCOPES))
    places = wrapper.resolve(PositionProvider)
    index = build(m=SCOPES)
    loads = {(name.lineno, name.col_offset): name for name in names_read(index.modules[Path("m.py")].tree)}
    compared = 0
    for node, names in wrapper.resolve(QualifiedNameProvider).items():
        start = places[node].start
        if isinstance(node, cst.Name) and (name := loads.get((start.line, start.column))):
            expected = [
                one.name for one in (names() if callable(names) else names) if one.name.startswith("dagster")
            ]
            assert index.qualified(name) == next(iter(expected), None), start
            compared += 1
    assert compared == len(loads)


@pytest.mark.parametrize(
    "use",
    [
        "from pkg.lib import a\na",
        "from pkg import lib\nlib.a",
        "import pkg.lib\npkg.lib.a",
        "from .lib import *\na",
        "from . import lib as other\nother.a",
    ],
)
def test_a_reexport_is_followed(use):
    index = build(src__pkg__lib="from dagster import asset as a", src__pkg__use=use)
    assert index.qualified(last_expression(index, "src/pkg/use.py")) == "dagster.asset"


def test_a_namespace_package_named_after_the_engine_does_not_hide_it():
    index = Index(
        {
            Path("ns/dagster/__init__.py"): "asset = 1",
            Path("ns/dagster/m.py"): "import dagster\ndagster.asset",
        }
    )
    assert index.qualified(last_expression(index, "ns/dagster/m.py")) == "dagster.asset"


def test_values_flow_through_parameters_branches_and_returns():
    index = build(
        lib="def pick(a, b='default'):\n    return a if a else b", m="from lib import pick\nK = 'k'\npick(K)"
    )
    assert [ast.literal_eval(one) for one in index.values(last_expression(index, "m.py"))] == ["k", "default"]


def test_a_cycle_of_imports_ends():
    index = build(a="from b import x\nx", b="from a import x")
    assert index.binding(last_expression(index, "a.py")) is None


def test_a_file_that_does_not_parse_is_set_aside():
    index = build(good="x = 1", bad="\ndef f(:")
    assert list(index.modules) == [Path("good.py")]
    assert index.broken[Path("bad.py")].lineno == 2
