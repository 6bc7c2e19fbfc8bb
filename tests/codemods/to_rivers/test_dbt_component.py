"""When a `DbtProjectComponent` is ported, and when it is left to Dagster."""

import pytest

from rivers_codemods.files.discovery import discover
from rivers_codemods.migration import Options
from rivers_codemods.runner import plan_files
from rivers_dagster.engine import Engine

COMPONENT = "type: dagster_dbt.DbtProjectComponent\nattributes:\n  project: '{{ project_root }}/dbt'\n"
ASSET = "import dagster as dg\n\n@dg.asset\ndef {}(): ...{}\n"
DEFINITIONS = "import dagster as dg\n\ndefs = dg.load_from_defs_folder(path_within_project=__file__)\n"


def write(root, component, more):
    files = {
        "__init__.py": "",
        "definitions.py": DEFINITIONS,
        "defs/report.py": ASSET.format("report", ""),
        "defs/models/defs.yaml": component,
        **more,
    }
    for name, text in files.items():
        (path := root / "shop" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def migrate(root, to):
    plan = plan_files(discover([root]), to, Options())
    for change in plan.changes:
        change.path.write_bytes(change.after)
    return plan, (root / "shop/definitions.py").read_text()


def test_the_port_and_its_way_back_keep_the_yaml(tmp_path):
    write(tmp_path, COMPONENT, {})
    plan, text = migrate(tmp_path, Engine.RIVERS)
    assert [str(one.status) for one in plan.definitions if one.kind == "component"] == ["compat"]
    assert "load_component=load_component" in text
    assert not plan.still_importing
    _, text = migrate(tmp_path, Engine.DAGSTER)
    assert "dg.load_from_defs_folder(" in text
    assert "rivers" not in text
    assert (tmp_path / "shop/defs/models/defs.yaml").read_text() == COMPONENT


@pytest.mark.parametrize(
    ("component", "more", "reason"),
    [
        (f"{COMPONENT}post_processing: {{}}\n", {}, "`post_processing`"),
        (f"{COMPONENT}  translation: {{partitions_def: daily}}\n", {}, "`partitions_def`"),
        (f"{COMPONENT}  translation: '{{{{ spec }}}}'\n", {}, "a template for all of `translation`"),
        (f"{COMPONENT}  select: '{{{{ own() }}}}'\n", {}, "`own` in a template"),
        (f"{COMPONENT}  select: '{{{{ context.build_defs() }}}}'\n", {}, "`context.build_defs`"),
        (f"{COMPONENT}  select: '{{{{'\n", {}, "does not parse"),
        (f"{COMPONENT}  select: [\n", {}, "does not parse"),
        (f"{COMPONENT}---\ntype: shop.Own\n", {}, "another type"),
        ("type: dagster_dbt.DbtProjectComponent\n", {}, "no `project`"),
        (COMPONENT, {"defs/own/defs.yaml": "type: shop.Own\n"}, "still loads other definitions"),
        (COMPONENT, {"defs/kept.py": ASSET.format("kept", "  # rivers-dagster: skip")}, "still loads other"),
    ],
)
def test_what_leaves_it_to_dagster(component, more, reason, tmp_path):
    write(tmp_path, component, more)
    plan, text = migrate(tmp_path, Engine.RIVERS)
    assert {str(one.status) for one in plan.definitions if one.kind == "component"} == {"bridged"}
    assert any(reason in one.message for one in plan.findings)
    assert "load_component" not in text
