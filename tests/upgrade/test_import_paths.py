"""Every name that the docs of 0.1.0 show, or that its `migrate` could write, can still be imported."""

import ast
import pkgutil
import re

import pytest

DOTTED = re.compile(r"(?<![\w./])rivers_(?:dagster|codemods)(?:\.\w+)+")
IMPORT = re.compile(r"^from (rivers_(?:dagster|codemods)[\w.]*) import ([\w, ]+)$", re.MULTILINE)


def missing(names):
    def exists(name):
        try:
            pkgutil.resolve_name(name)
        except (ImportError, AttributeError):
            return False
        return True

    return sorted(name for name in names if not exists(name))


def test_the_paths_that_the_docs_show(first_release):
    text = "\n".join(page.read_text(encoding="utf-8") for page in first_release.rglob("*.md"))
    names = set(DOTTED.findall(text))
    names |= {f"{module}.{name.strip()}" for module, some in IMPORT.findall(text) for name in some.split(",")}
    assert len(names) > 25
    assert missing(names) == []


@pytest.mark.parametrize("package", ["", ".compat", ".dagster_compat", ".cron", ".launch", ".simulation"])
def test_the_names_that_a_package_exported(first_release, package):
    source = first_release.joinpath("rivers_dagster", package.lstrip("."), "__init__.py").read_text()
    (exported,) = re.findall(r"^__all__ = (\[.*?\])", source, re.MULTILINE | re.DOTALL)
    assert missing(f"rivers_dagster{package}.{name}" for name in ast.literal_eval(exported)) == []


def test_the_integrations_that_a_port_imported(first_release):
    table = (first_release / "codemods/rivers_codemods/integrations.py").read_text()
    names = {
        f"rivers_dagster.compat.integrations.{module.stem}.{node.name}"
        for module in (first_release / "rivers_dagster/compat/integrations").glob("*.py")
        if module.stem != "pyspark"  # the tests do not install it
        for node in ast.parse(module.read_text()).body
        if isinstance(node, ast.ClassDef | ast.FunctionDef) and f'"{node.name}"' in table
    }
    assert len(names) > 15
    assert missing(names) == []
