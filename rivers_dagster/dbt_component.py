"""Which YAML files of `dagster_dbt.DbtProjectComponent` a ported project can load without Dagster."""

import re
from collections.abc import Iterator
from typing import Any

import jinja2
import yaml
from jinja2.meta import find_undeclared_variables

_TYPE = re.compile(r"dagster_dbt\.([\w.]+\.)?DbtProjectComponent")
_KEYS = {
    "": "type attributes requirements",
    "attributes": "project cli_args include_metadata op select exclude selector translation "
    "translation_settings prepare_if_dev",
    "project": "project_dir target_path profiles_dir profile target packaged_project_dir state_path "
    "prepare_project_cli_args",
    "op": "name tags pool",
    "translation": "key key_prefix description group_name code_version owners kinds tags metadata",
}
_VARIABLES = {"project_root", "context", "env", "node", "spec"}
_DAGSTERS_OWN = re.compile(r"\bcontext\.(?!project_root)\w+|\bspec\.(key(?!\.\w)|deps\b)")


def unsupported_part(text: str) -> str | None:
    """The first thing in the file that needs Dagster."""
    try:
        documents = [one for one in yaml.safe_load_all(text) if one]
        return next((part for one in documents for part in _unsupported(one)), None)
    except (yaml.YAMLError, jinja2.TemplateError, RecursionError):
        return "text that does not parse"


def is_dbt_component(text: str) -> bool:
    return bool(_TYPE.search(text))


def _unsupported(document: Any) -> Iterator[str]:
    if not (isinstance(document, dict) and _TYPE.fullmatch(str(document.get("type")))):
        yield "a component of another type"
        return
    attributes = document.get("attributes")
    if not (isinstance(attributes, dict) and attributes.get("project")):
        yield "no `project`"
        return
    for name, known in _KEYS.items():
        section = (attributes if name in attributes else document).get(name) if name else document
        if isinstance(section, dict):
            yield from (f"`{one}`" for one in section if one not in known.split())
        elif section and name != "project":
            yield f"a template for all of `{name}`"
    if "insights" in str(attributes.get("include_metadata")):
        yield "`insights`"
    for template in _texts(attributes):
        used = find_undeclared_variables(jinja2.Environment().parse(template))
        yield from (f"`{name}` in a template" for name in sorted(used - _VARIABLES))
        yield from (f"`{match[0]}` in a template" for match in _DAGSTERS_OWN.finditer(template))


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for one in value.values() if isinstance(value, dict) else value:
            yield from _texts(one)
    elif isinstance(value, str):
        yield value
