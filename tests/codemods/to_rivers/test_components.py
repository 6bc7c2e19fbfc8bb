"""When a component is ported, and when it is left to Dagster."""

import inspect
from importlib import import_module

import pytest

from rivers_codemods.files.discovery import discover
from rivers_codemods.integrations import components
from rivers_codemods.migration import Options
from rivers_codemods.runner import plan_files
from rivers_dagster.engine import Engine

COMPONENT = "type: dagster_dbt.DbtProjectComponent\nattributes:\n  project: '{{ project_root }}/dbt'\n"
ASSET = "import dagster as dg\n\n@dg.asset\ndef {}(): ...{}\n"
DEFINITIONS = "import dagster as dg\n\ndefs = dg.load_from_defs_folder(path_within_project=__file__)\n"
OWN = """import dagster as dg

class Own(dg.Component, dg.Model, dg.Resolvable):
    specs: list[dg.ResolvedAssetSpec]

    def build_defs(self, context):
        {}
        return dg.Definitions(assets=self.specs)
"""
OWN_YAML = "type: shop.own.Own\nattributes: {specs: [{key: a}]}\n"
VARIABLES = "import dagster as dg\n\n@dg.template_var\ndef own():\n    return {}\n"
WITH_VARIABLES = f"{COMPONENT}  select: '{{{{ own }}}}'\ntemplate_vars_module: shop.variables\n"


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


def migrate(root, to, **options):
    plan = plan_files(discover([root]), to, Options(**options))
    for change in plan.changes:
        change.path.write_bytes(change.after)
    return plan, (root / "shop/definitions.py").read_text()


def test_the_port_and_its_way_back_keep_the_yaml(tmp_path):
    write(tmp_path, COMPONENT, {})
    plan, text = migrate(tmp_path, Engine.RIVERS)
    assert [str(one.status) for one in plan.definitions if one.kind == "component"] == ["compat"]
    assert 'types={"dagster_dbt.DbtProjectComponent": DbtProjectComponent}' in text
    assert not plan.still_importing
    _, text = migrate(tmp_path, Engine.DAGSTER)
    assert "dg.load_from_defs_folder(" in text
    assert "rivers" not in text
    assert (tmp_path / "shop/defs/models/defs.yaml").read_text() == COMPONENT


def statuses(plan):
    return {one.name: str(one.status) for one in plan.definitions if one.kind == "component"}


@pytest.mark.parametrize(
    ("component", "more", "reason"),
    [
        (f"{COMPONENT}  include_metadata: [insights]\n", {}, "`insights`"),
        (f"{COMPONENT}  op: {{backfill_policy: {{max_partitions_per_run: 7}}}}\n", {}, "`max_partitions"),
        ("type: dagster_dbt.DbtProjectComponent\nattributes: {project: {repo_url: x}}", {}, "`repo_url`"),
        (f"{COMPONENT}  select: '{{{{ own() }}}}'\n", {}, "`own` in a template"),
        (f"{COMPONENT}  select: 'a {{{{ spec.key }}}}'\n", {}, "`spec.key` in a template"),
        (f"{COMPONENT}  select: '{{{{ context.build_defs() }}}}'\n", {}, "`context.build_defs`"),
        (f"{COMPONENT}  select: '{{{{'\n", {}, "does not parse"),
        (f"{COMPONENT}  select: [\n", {}, "does not parse"),
        (f"{COMPONENT}---\ntype: elsewhere.Own\n", {}, "only Dagster can load elsewhere.Own"),
        (WITH_VARIABLES, {}, "outside the project"),
        (WITH_VARIABLES, {"variables.py": VARIABLES.format("dg.Unheard")}, "Unheard"),
        (OWN_YAML, {"own.py": OWN.format("context.component_loc")}, "context.component_loc"),
        (
            OWN_YAML,
            {"own.py": OWN.format("[one.partition_mappings for one in self.specs]")},
            "partition_mappings",
        ),
        (OWN_YAML, {"own.py": OWN.format("self.get_description()")}, "Component.get_description"),
        (
            COMPONENT,
            {"own.py": OWN.format("context.load_component('models')")},
            "one component loads another",
        ),
    ],
)
def test_what_leaves_it_to_dagster(component, more, reason, tmp_path):
    write(tmp_path, component, more)
    plan, text = migrate(tmp_path, Engine.RIVERS)
    assert statuses(plan) == {"models": "bridged"}
    assert any(reason in one.message for one in plan.findings)
    assert "load_components" not in text
    assert all((tmp_path / "shop" / name).read_text() == source for name, source in more.items())


def test_a_class_stays_for_all_files_if_one_of_them_stays(tmp_path):
    other = f"{OWN_YAML}---\ntype: elsewhere.Own\n"
    write(
        tmp_path,
        COMPONENT,
        {"own.py": OWN.format(""), "defs/a/defs.yaml": OWN_YAML, "defs/b/defs.yml": other},
    )
    plan, text = migrate(tmp_path, Engine.RIVERS)
    assert statuses(plan) == {"models": "compat", "a": "bridged", "b": "bridged"}
    assert 'bridged=["a", "b"]' in text
    _, text = migrate(tmp_path, Engine.DAGSTER)
    assert "rivers" not in text


def test_a_later_port_takes_the_components_that_were_not_selected(tmp_path):
    write(tmp_path, COMPONENT, {"own.py": OWN.format(""), "defs/own/defs.yaml": OWN_YAML})
    plan, text = migrate(tmp_path, Engine.RIVERS, select=("models",))
    assert (statuses(plan), 'bridged=["own"]' in text) == ({"models": "compat", "own": "bridged"}, True)
    plan, text = migrate(tmp_path, Engine.RIVERS)
    assert (statuses(plan), "bridged=[]" in text, "types={" in text) == ({"own": "compat"}, True, True)
    assert not migrate(tmp_path, Engine.RIVERS)[0].changes


def test_a_class_and_its_variables_go_there_and_back(tmp_path):
    more = {"own.py": OWN.format(""), "variables.py": VARIABLES.format("1"), "defs/own/defs.yaml": OWN_YAML}
    write(tmp_path, WITH_VARIABLES, more)
    assert not migrate(tmp_path, Engine.RIVERS)[0].still_importing
    migrate(tmp_path, Engine.DAGSTER)
    for name in ("own.py", "variables.py"):
        text = (tmp_path / "shop" / name).read_text()
        assert "rivers" not in text
        exec(text, {})


@pytest.mark.parametrize("kind", components.CLASSES, ids=lambda kind: kind.name)
def test_each_attribute_of_dagsters_class_is_ported_or_known_to_be_lacking(kind):
    theirs = getattr(pytest.importorskip(kind.theirs.module), kind.name)
    ours = getattr(import_module(kind.ours.module), kind.name)
    fields = inspect.get_annotations(theirs)
    missing = {
        name for name in (*dir(theirs), *fields) if not name.startswith(("__", "_is_", "_store_", "_write_"))
    }
    missing -= {*dir(ours), *inspect.get_annotations(ours), *kind.lacks.split()}
    assert not missing
