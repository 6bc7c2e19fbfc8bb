"""The base class of a project's components, and the context in which they build their definitions."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Self

from rivers_dagster.compat.definitions.bundle import Bundle
from rivers_dagster.compat.integrations.components.templates import (
    Function,
    ResolutionContext,
    template_vars,
)

_PROJECT_FILES = ("pyproject.toml", "dg.toml", "setup.py")


@dataclass(frozen=True)
class ComponentLoadContext:
    path: Path
    """The YAML file's folder, or the module of a `@component_instance`."""
    defs_module_path: Path
    defs_module_name: str
    resolution_context: ResolutionContext

    @property
    def project_root(self) -> Path:
        folders = self.defs_module_path.parents
        return next(
            (one for one in folders if any((one / name).exists() for name in _PROJECT_FILES)), Path.cwd()
        )

    def defs_relative_module_name(self, path: Path) -> str:
        parts = path.absolute().relative_to(self.defs_module_path).parts
        return ".".join([self.defs_module_name, *parts]).removesuffix(".py").removesuffix(".__init__")

    def load_defs_relative_python_module(self, path: Path) -> ModuleType:
        return import_module(self.defs_relative_module_name(path))

    def for_path(self, path: Path) -> Self:
        folder = path.parent if path.is_file() else path
        place = {"folder": folder, "package": self.defs_relative_module_name(folder)}
        return replace(self, path=path, resolution_context=replace(self.resolution_context, **place))  # type: ignore[arg-type]

    def with_rendering_scope(self, rendering_scope: Mapping[str, object]) -> Self:
        return replace(self, resolution_context=self.resolution_context.with_scope(**rendering_scope))


@dataclass(frozen=True)
class ComponentTypeSpec:
    """Only Dagster's `dg` shows this."""

    description: str | None = None
    tags: Sequence[str] | None = None
    owners: Sequence[str] | None = None
    metadata: Mapping[str, object] | None = None
    produces: Sequence[str] | None = None


class Component(ABC):
    @abstractmethod
    def build_defs(self, context: ComponentLoadContext) -> Bundle: ...

    @classmethod
    def get_spec(cls) -> ComponentTypeSpec:
        return ComponentTypeSpec()

    @classmethod
    def get_additional_scope(cls) -> Mapping[str, object]:
        """Further variables for its templates."""
        return {name: one() for name, one in template_vars(vars(cls)).items() if not takes_context(one)}


def takes_context(variable: Callable[..., object]) -> bool:
    return bool(inspect.signature(variable).parameters)


def component_instance(fn: Function) -> Function:
    """Marks a function that the loader calls with a `ComponentLoadContext`, and that returns a component."""
    vars(fn)["is_component_instance"] = True
    return fn
