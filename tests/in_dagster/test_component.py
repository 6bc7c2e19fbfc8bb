import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import dagster as dg
import pytest

from rivers_dagster.in_dagster.component import RiversComponent
from tests.in_dagster.support import materialize, materialized, spec_of

PIPELINE = """
import rivers as rs

@rs.Asset(group="raw", tags=["pii"])
def people():
    return ["Ada"]

@rs.Asset
def count(people: list):
    return len(people)

repo = rs.CodeRepository([people, count], jobs=[rs.Job("everything", [people, count])])
"""

DEFS = """
type: {type}
attributes:
  target: legacy/pipeline.py:repo
  translation:
    key: "rivers/{{{{ asset.name }}}}"
    group_name: "old_{{{{ asset.group or 'misc' }}}}"
"""


class Owned(RiversComponent):
    def get_asset_spec(self, asset):
        spec = super().get_asset_spec(asset)
        return spec.merge_attributes(owners=["team:privacy"]) if "pii" in asset.tags else spec


@pytest.fixture
def project(tmp_path, monkeypatch):
    files = {
        "pyproject.toml": """
            [project]
            name = "site"
            [tool.dg]
            directory_type = "project"
            [tool.dg.project]
            root_module = "warehouse"
        """,
        "legacy/pipeline.py": PIPELINE,
        "warehouse/__init__.py": "",
        "warehouse/defs/__init__.py": "",
        "warehouse/defs/old/defs.yaml": DEFS.format(
            type="rivers_dagster.in_dagster.component.RiversComponent"
        ),
        "warehouse/defs/new.py": """
            import dagster as dg

            @dg.asset(ins={"count": dg.AssetIn(["rivers", "count"])})
            def doubled(count: int):
                return 2 * count
        """,
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(dedent(text))
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    for name in [name for name in sys.modules if name.startswith("warehouse")]:
        del sys.modules[name]


def test_defs_yaml_with_a_translation_and_a_hook(project):
    (project / "warehouse/defs/old/defs.yaml").write_text(DEFS.format(type=f"{__name__}.Owned"))
    defs = dg.load_from_defs_folder(path_within_project=project)
    people = spec_of(defs, "rivers/people")
    assert (people.group_name, people.owners) == ("old_raw", ["team:privacy"])
    assert spec_of(defs, "rivers/count").group_name == "old_misc"
    result = materialize(defs)
    assert [name for name, _ in materialized(result)] == ["rivers/people", "rivers/count", "doubled"]
    assert result.output_for_node("doubled") == 2
    assert defs.resolve_job_def("everything").execute_in_process().success


def test_dg_finds_the_component(project):
    command = [Path(sys.executable).with_name("dg"), "list", "components", "--json"]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "rivers_dagster.in_dagster.component.RiversComponent" in done.stdout


def test_dg_does_not_import_rivers_into_other_projects():
    code = f"import sys, {RiversComponent.__module__}; sys.exit('rivers' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
