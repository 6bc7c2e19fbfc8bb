import pickle
import sys

import dagster as dg
import pytest

from rivers_dagster.engine import Engine
from rivers_dagster.engines import versions
from rivers_dagster.engines.targets import load
from rivers_dagster.errors import RiversDagsterError

ASSET = "import dagster as dg\n\n@dg.asset\ndef {}(): ...\n"
DAGSTER = ASSET + "\ndefs = dg.Definitions(assets=dg.load_assets_from_current_module())\n"
RIVERS = "import rivers as rs\n\n@rs.Asset\ndef a(): ...\n\nrepo = rs.CodeRepository(assets=[a])\n"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(name, text="", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding)
        return path

    return write


def keys(target):
    return sorted(key.to_user_string() for key in load(target).value.resolve_all_asset_keys())


@pytest.mark.parametrize(
    "target", ["shop.defs", "shop.defs:defs", "src/shop/defs.py", "src/shop/defs.py:defs"]
)
def test_a_module_or_file(write, target):
    write("src/shop/__init__.py")
    write("src/shop/defs.py", DAGSTER.format("orders"))
    assert keys(target) == ["orders"]
    assert keys(pickle.loads(pickle.dumps(load(target).reference))) == ["orders"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", '[tool.dagster]\r\nmodule_name = "shop.definitions"'),
        ("pyproject.toml", '[tool.dagster]\nmodules = [{type = "module", name = "shop.definitions"}]'),
        ("pyproject.toml", '[tool.dg.project]\nroot_module = "shop"'),
        ("dg.toml", '[project]\nroot_module = "shop"'),
        ("workspace.yaml", "load_from:\n  - python_module: shop.definitions"),
        (
            "workspace.yaml",
            "load_from:\n  - python_file: {relative_path: shop/definitions.py, attribute: defs}",
        ),
    ],
)
def test_a_project_folder(write, name, text, encoding):
    write("project/shop/__init__.py")
    write("project/shop/definitions.py", DAGSTER.format("orders"))
    write(f"project/{name}", text, encoding)
    assert keys("project") == ["orders"]


def test_a_rivers_project_folder(write):
    write("project/pipe.py", RIVERS.replace("repo", "main"))
    write("project/rivers.toml", '[module]\npath = "pipe"\nrepo_var = "main"')
    assert load("project").engine is Engine.RIVERS


def test_a_namespace_package_with_a_folder_named_dagster(write):
    write("src/acme/dagster/__init__.py")
    write("src/acme/dagster/assets.py", ASSET.format("orders"))
    path = write("src/acme/dagster/definitions.py", "from acme.dagster.assets import orders\nimport dagster")
    assert load(path).reference.module == "acme.dagster.definitions"
    assert keys(path) == ["orders"]


@pytest.mark.parametrize(
    "root",
    [
        "@dg.definitions\ndef lazy():\n    return dg.Definitions(assets=[orders])",
        "@dg.repository\ndef legacy():\n    return [orders]",
        "",
    ],
)
def test_each_form_of_code_location(write, root):
    assert keys(write("forms.py", ASSET.format("orders") + root)) == ["orders"]


def test_projects_with_the_same_module_names_do_not_mix(write):
    for name in ("before", "after"):
        write(f"{name}/helper.py", ASSET.format(name))
        write(f"{name}/main.py", f"from helper import {name}")
    assert [keys(f"{name}/main.py") for name in ("before", "after", "before")] == [
        ["before"],
        ["after"],
        ["before"],
    ]


def test_an_edit_is_seen(write):
    assert keys(write("edited.py", DAGSTER.format("old"))) == ["old"]
    assert keys(write("edited.py", DAGSTER.format("newer"))) == ["newer"]


@pytest.mark.parametrize(
    ("name", "text", "target", "message"),
    [
        ("x.txt", "", "gone.py", "'gone.py' does not exist"),
        ("x.txt", "", "x.txt", "is not a Python file"),
        ("x.txt", "", "no.such", "No module named 'no'"),
        ("p/x.txt", "", "p", "has no pyproject.toml"),
        ("bad.py", "x = 1\nraise KeyError('K')", "bad.py", r"failed at .*bad.py:2\nKeyError: 'K'"),
        ("bad.py", "raise SystemExit(3)", "bad.py", r"bad.py:1\nSystemExit: 3"),
        ("bad.py", "x = 1\ndef (", "bad.py", r"bad.py:2 does not parse"),
        ("bad.py", "x = 1", "bad.py", "holds no Dagster Definitions or rivers CodeRepository"),
        ("bad.py", "x = 1", "bad.py:x", "bad:x is a int, not a"),
        ("bad.py", RIVERS, "bad.py:rep", "Did you mean 'repo'"),
        (
            "bad.py",
            "import dagster\na, b = dagster.Definitions(), dagster.Definitions()",
            "bad.py",
            "holds a, b",
        ),
        ("types.py", RIVERS, "types.py", "standard module"),
        ("dagster.py", RIVERS, "dagster.py", "hides the installed package"),
        ("p/pyproject.toml", "[tool", "p", "cannot be read"),
        ("p/workspace.yaml", "- 1", "p", "unknown form"),
        (
            "p/workspace.yaml",
            "load_from: [python_module: a, python_module: b]",
            "p",
            "several code locations",
        ),
    ],
)
def test_bad_targets(write, name, text, target, message):
    write(name, text)
    with pytest.raises(RiversDagsterError, match=message):
        load(target)


def test_a_failed_settings_class_does_not_print_its_inputs(write):
    source = (
        "import pydantic\nclass S(pydantic.BaseModel):\n    token: str\n    port: int\nS(token='hunter2')"
    )
    with pytest.raises(RiversDagsterError, match="port: Field required") as error:
        load(write("settings.py", source))
    assert "hunter2" not in str(error.value)


def test_the_wrong_engine():
    with pytest.raises(RiversDagsterError, match="is a Dagster Definitions, and this needs a rivers"):
        load(dg.Definitions(), expect=Engine.RIVERS)


def test_an_unsupported_engine_version(monkeypatch):
    monkeypatch.setattr(versions, "version", lambda name: "0.7.0")
    with pytest.raises(RiversDagsterError, match=r"rivers 0\.7\.0 is installed.*pip install"):
        versions.require_supported.__wrapped__(Engine.RIVERS)
