"""Loading a `defs` folder that has components."""

import inspect
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from types import ModuleType, SimpleNamespace

import yaml
from pydantic import ValidationError

from rivers_dagster.compat.definitions.bundle import Bundle
from rivers_dagster.compat.definitions.loading import autoloaded, autoloaded_below, autoloaded_from
from rivers_dagster.compat.integrations.components.component import (
    Component,
    ComponentLoadContext,
    takes_context,
)
from rivers_dagster.compat.integrations.components.fields import Model, Resolvable
from rivers_dagster.compat.integrations.components.post_processing import PostProcessing
from rivers_dagster.compat.integrations.components.templates import ResolutionContext, template_vars
from rivers_dagster.errors import RiversDagsterError

_DAGSTERS_LOADER = "rivers_dagster.engines.dagster.component_loading"
_FOLDER_TYPE = "DefsFolderComponent"


class _Yaml(yaml.SafeLoader):
    """Leaves a date as text, as Dagster does."""


_Yaml.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)


class _Document(Model):
    type: str
    attributes: dict[str, object] | None = None
    template_vars_module: str | None = None
    requirements: object = None
    post_processing: PostProcessing | None = None


def load_components(
    package_module: ModuleType | str,
    stop_at_definitions: bool = True,
    *,
    types: Mapping[str, type[Component]] | None = None,
    bridged: Collection[str] | None = None,
) -> Bundle:
    """What `compat.load_folder` gives, and the definitions of the folder's components.

    `types` has the ported class for each `type` of a `dagster_*` package in the YAML files. `bridged` says
    that Dagster loads the folder next, and names the component folders that are left to it.
    """
    package = import_module(package_module) if isinstance(package_module, str) else package_module
    parts: list[object] = []
    for root in map(Path, package.__path__):
        left = {root / name for name in bridged or ()}
        loader = _Loader(stop_at_definitions, types or {}, left)
        context = ComponentLoadContext(
            root, root, package.__name__, ResolutionContext(root, package.__name__)
        )
        parts += loader.load(autoloaded(root, package.__name__, stop_at_definitions), context)
        if bridged is not None:
            import_module(_DAGSTERS_LOADER).skip_component_folders(loader.loaded)
    return Bundle(*parts)


@dataclass
class _Loader:
    stop_at_definitions: bool
    types: Mapping[str, type[Component]]
    bridged: Collection[Path]
    loaded: list[Path] = field(default_factory=list)

    def load(self, found: Iterable[str | Path], context: ComponentLoadContext) -> Iterator[object]:
        for one in found:
            if isinstance(one, str):
                yield from _in_module(import_module(one), context)
            elif one.parent not in self.bridged:
                self.loaded.append(one.parent)
                yield from self._in_file(one, context.for_path(one.parent))

    def _in_file(self, file: Path, context: ComponentLoadContext) -> Iterator[Bundle]:
        try:
            for written in filter(None, yaml.load_all(file.read_bytes(), _Yaml)):
                yield self._build(_Document.model_validate(written), context)
        except (yaml.YAMLError, ValidationError) as error:
            raise RiversDagsterError(f"{file} is no valid component: {error}") from error

    def _build(self, document: _Document, context: ComponentLoadContext) -> Bundle:
        kind = self._class(context.resolution_context.absolute_name(document.type))
        context = _with_variables(context, kind, document.template_vars_module)
        resolution = context.resolution_context
        if kind is None:
            below = autoloaded_below(context.path, resolution.package, self.stop_at_definitions)
            bundle = Bundle(*self.load(below, context))
        elif issubclass(kind, Resolvable) and document.attributes:
            attributes = kind.model().model_validate(document.attributes)
            bundle = kind.resolve_from_model(resolution, attributes).build_defs(context)
        else:
            bundle = kind().build_defs(context)
        return document.post_processing.apply(bundle, resolution) if document.post_processing else bundle

    def _class(self, dotted: str) -> type[Component] | None:
        """None for a plain folder of definitions."""
        module, _, name = dotted.rpartition(".")
        if module.partition(".")[0] == "dagster" and name == _FOLDER_TYPE:
            return None
        kind = self.types.get(dotted) or getattr(import_module(module), name, None)
        if not (isinstance(kind, type) and issubclass(kind, Component)):
            raise RiversDagsterError(
                f"{dotted} is no ported component. Give `load_components` its class in `types`, or its "
                "folder in `bridged`."
            )
        return kind


def _with_variables(
    context: ComponentLoadContext, kind: type[Component] | None, module: str | None
) -> ComponentLoadContext:
    root = str(context.project_root.resolve())
    scope: dict[str, object] = dict(kind.get_additional_scope()) if kind else {}
    marked = {name: one for name, one in template_vars(vars(kind or object)).items() if takes_context(one)}
    if module:
        marked |= template_vars(vars(import_module(context.resolution_context.absolute_name(module))))
    scope |= {name: one(context) if takes_context(one) else one() for name, one in marked.items()}
    return context.with_rendering_scope(
        {**scope, "project_root": root, "context": SimpleNamespace(project_root=root)}
    )


def _in_module(module: ModuleType, context: ComponentLoadContext) -> Iterator[object]:
    yield from autoloaded_from(module)
    for _, make in inspect.getmembers(module, inspect.isfunction):
        if vars(make).get("is_component_instance"):
            own = context.for_path(Path(inspect.getfile(module)))
            yield make(own).build_defs(own)
