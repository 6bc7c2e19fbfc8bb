"""The assets of a `dagster_dbt.DbtProjectComponent`, read from its YAML file."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import rivers as rs
import yaml
from jinja2 import Undefined
from jinja2.nativetypes import NativeTemplate

from rivers_dagster.compat.definitions.declarations import Spec
from rivers_dagster.compat.execution.context import AssetContext
from rivers_dagster.compat.integrations.dbt.assets import dbt_assets
from rivers_dagster.compat.integrations.dbt.project import DbtCliResource, DbtProject
from rivers_dagster.compat.integrations.dbt.translator import (
    DagsterDbtTranslator,
    DagsterDbtTranslatorSettings,
)
from rivers_dagster.dbt_component import unsupported_part
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.asset_keys import key


def load_component(file: Path) -> list[rs.MultiAsset]:
    """A multi-asset for each document in the file."""
    text = file.read_text("utf-8")
    if part := unsupported_part(text):
        raise RiversDagsterError(f"{file} has {part}, which only Dagster can load.")
    root = next((one for one in file.parents if (one / "pyproject.toml").exists()), Path.cwd())
    scope = {"project_root": str(root), "context": SimpleNamespace(project_root=str(root)), "env": _Env()}
    templates = _Templates(file, scope)
    return [_assets(document["attributes"], templates) for document in yaml.safe_load_all(text) if document]


class _Env:
    """`env.NAME` in a template is None if the variable is not set. `env("NAME")` is then an error."""

    def __call__(self, name: str, *default: object) -> object:
        if name not in os.environ and not default:
            raise RiversDagsterError(f"The environment variable {name} is not set.")
        return os.getenv(name, *default)

    def __getattr__(self, name: str) -> str | None:
        if name.startswith("jinja"):
            raise AttributeError(name)
        return os.getenv(name)


@dataclass(frozen=True)
class _Templates:
    file: Path
    scope: Mapping[str, object]

    def render(self, value: Any, **more: object) -> Any:
        if isinstance(value, dict):
            return {name: self.render(one, **more) for name, one in value.items()}
        if isinstance(value, list):
            return [self.render(one, **more) for one in value]
        if not (isinstance(value, str) and "{" in value):
            return value
        rendered = NativeTemplate(value).render(**self.scope, **more)
        if isinstance(rendered, Undefined):
            raise RiversDagsterError(f"The template {value!r} in {self.file} gives no value.")
        return rendered


class _Translator(DagsterDbtTranslator):
    def __init__(self, attributes: Mapping[str, Any], templates: _Templates) -> None:
        settings = templates.render(attributes.get("translation_settings") or {})
        super().__init__(DagsterDbtTranslatorSettings(**settings))
        self._translation = _filled_in(attributes.get("translation") or {})
        self._templates = templates

    def get_asset_spec(self, manifest: Mapping[str, Any], unique_id: str, project: Any) -> Spec:
        spec = super().get_asset_spec(manifest, unique_id, project)
        node = manifest["sources" if unique_id.startswith("source.") else "nodes"][unique_id]
        given = self._templates.render(self._translation, node=node, spec=spec)
        given["key"] = key(str(given.get("key", spec.key)).split("/"), given.pop("key_prefix", None))
        if "code_version" in given:
            given["code_version"] = str(given["code_version"])
        merged = {name: given.pop(name) for name in ("metadata", "tags") if name in given}
        return spec.replace_attributes(**given).merge_attributes(**merged)


def _assets(attributes: Mapping[str, Any], templates: _Templates) -> rs.MultiAsset:
    given = templates.render(_filled_in({**attributes, "translation": None}))
    place = given["project"] if isinstance(given["project"], dict) else {"project_dir": given["project"]}
    project = DbtProject((templates.file.parent / place.pop("project_dir")).resolve(), **place)
    if given.get("prepare_if_dev", True):
        project.prepare_if_dev()
    if not project.manifest_path.exists():
        project.prepare()
    op = given.get("op") or {}

    def build(context: AssetContext) -> Iterator[Any]:
        args = [word for one in given.get("cli_args", ["build"]) for word in _words(one)]
        events = DbtCliResource(project).cli(args, context=context).stream()
        if "column_metadata" in given.get("include_metadata", ()):
            events = events.fetch_column_metadata()
        if "row_count" in given.get("include_metadata", ()):
            events = events.fetch_row_counts()
        yield from events

    return dbt_assets(
        manifest=project.manifest_path,
        project=project,
        dagster_dbt_translator=_Translator(attributes, templates),
        name=op.get("name") or project.name,
        op_tags=op.get("tags"),
        pool=op.get("pool"),
        **{name: given[name] for name in ("select", "exclude", "selector") if name in given},
    )(build)


def _filled_in(section: Mapping[str, Any]) -> dict[str, Any]:
    """A key that is written without a value keeps its default."""
    return {name: value for name, value in section.items() if value is not None}


def _words(argument: object) -> list[str]:
    """An entry of `cli_args` is a word, or an option with its value."""
    if not isinstance(argument, dict):
        return [str(argument)]
    [(option, value)] = argument.items()
    return [option, json.dumps(value) if isinstance(value, dict) else str(value)]
