import pytest

from rivers_dagster.engines.references import resolve
from tests.commands import migrate
from tests.trees import make_tree, read_tree

DAGSTER = "import dagster as dg\n\ndefs = dg.Definitions()\n"
RIVERS = "import rivers as rs\n\nrepo = rs.CodeRepository(assets=[])\n"
WORKSPACE = (
    b"load_from:\r\n  - python_file:\r\n      relative_path: a.py  # defs\r\n      attribute: 'defs'\r\n"
)


@pytest.mark.parametrize("bom", [b"", b"\xef\xbb\xbf"])
def test_a_workspace_names_the_new_variable(tmp_path, bom):
    migrate(make_tree(tmp_path, {"a.py": DAGSTER, "workspace.yaml": bom + WORKSPACE}), "--write")
    assert (tmp_path / "workspace.yaml").read_bytes() == bom + WORKSPACE.replace(b"'defs'", b"'repo'")
    migrate(tmp_path, "--write", "--to", "dagster")
    assert (tmp_path / "workspace.yaml").read_bytes() == bom + WORKSPACE


def test_another_locations_variable_is_left_alone(tmp_path):
    workspace = WORKSPACE + b"  - python_module: {module_name: installed, attribute: defs}\r\n"
    migrate(make_tree(tmp_path, {"a.py": DAGSTER, "workspace.yaml": workspace}), "--write")
    assert (tmp_path / "workspace.yaml").read_bytes() == workspace.replace(b"'defs'", b"'repo'")


def test_a_workspace_outside_the_paths_is_reported_and_left_alone(tmp_path):
    report = migrate(make_tree(tmp_path, {"a.py": DAGSTER, "workspace.yaml": WORKSPACE}) / "a.py", "--write")
    assert "project-file-stale" in [each["rule"] for each in report["findings"]]
    assert (tmp_path / "workspace.yaml").read_bytes() == WORKSPACE


@pytest.mark.parametrize(
    "pyproject",
    [
        b'[tool.dagster]\nmodule_name = "a"\n',
        b'\xef\xbb\xbf[tool.dagster]\r\nmodule_name = "a"  # ours',
        b'[tool.dg.project]\nroot_module = "x"\ncode_location_target_module = "a"\n',
    ],
)
def test_a_pyproject_tells_rivers_the_module_and_is_restored_on_the_way_back(tmp_path, pyproject):
    migrate(make_tree(tmp_path, {"a.py": DAGSTER, "pyproject.toml": pyproject}), "--write")
    ported = (tmp_path / "pyproject.toml").read_bytes()
    assert ported.startswith(pyproject) and ported.split()[-4:] == [
        b"[tool.rivers.module]",
        b"path",
        b"=",
        b'"a"',
    ]
    migrate(tmp_path, "--write", "--to", "dagster")
    assert (tmp_path / "pyproject.toml").read_bytes() == pyproject


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": '[tool.rivers.module]\npath = "a"\nrepo_var = "repo"\n\n[tool.x]\ny = 1\n'},
        {"pyproject.toml": '[tool.rivers]\nmodule = { path = "a", repo_var = "repo" }\n'},
        {"rivers.toml": '[module]\npath = "a"\nrepo_var = "repo"\n\n[server]\nport = 3000\n'},
    ],
)
def test_a_rivers_project_still_names_its_definitions_on_dagster(tmp_path, files):
    migrate(make_tree(tmp_path, {"a.py": RIVERS, **files}), "--write", "--to", "dagster")
    reference = resolve(tmp_path)
    assert (reference.file, reference.attribute or "defs") == (tmp_path / "a.py", "defs")
    assert any(b"module_name" in raw for raw in read_tree(tmp_path).values())


def test_a_project_file_that_does_not_parse_is_left_alone(tmp_path):
    files = {"a.py": DAGSTER, "pyproject.toml": "[tool", "workspace.yaml": "load_from: [", "dg.toml": b"\xff"}
    assert migrate(make_tree(tmp_path, files))["changed"] == [str(tmp_path / "a.py")]
