"""Collecting definitions from modules, packages and folders."""

import inspect
import pkgutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import rivers as rs

from rivers_dagster import dagster_loader
from rivers_dagster.compat.definitions.bundle import Bundle, is_dagster, lazy
from rivers_dagster.compat.definitions.checks import Check
from rivers_dagster.compat.definitions.declarations import Spec
from rivers_dagster.compat.definitions.nodes import PortedNode
from rivers_dagster.conditions import DagsterCondition
from rivers_dagster.conditions.policies import Policy
from rivers_dagster.host.asset_keys import key, keys
from rivers_dagster.host.automation.sensor import ConditionSensor
from rivers_dagster.host.runs.jobs import AssetJob
from rivers_dagster.host.triggers.schedules import partitioned_schedule

Prefix = str | Sequence[str] | None

_COMPONENT_YAML = ("defs.yaml", "defs.yml", "component.yaml")
"""A folder with one of these is a component's."""

_KINDS = {
    "assets": rs.Asset | Spec,
    "asset_checks": Check,
    "jobs": rs.Job | AssetJob,
    "schedules": rs.Schedule | partitioned_schedule,
    "sensors": rs.Sensor | ConditionSensor,
}


@dataclass(frozen=True, eq=False)
class LoadedAsset:
    """An asset with what its loader changes about it."""

    asset: object
    renames: Mapping[str, str] = field(default_factory=dict)
    group: str | None = None
    condition: DagsterCondition | Policy | None = None
    edits: Sequence[Callable[[PortedNode], PortedNode]] = ()
    """From a component's `post_processing`."""

    @property
    def keys(self) -> list[str]:
        return [self.renames.get(own, own) for own in keys(self.asset)]


def load_assets(
    modules: Iterable[ModuleType],
    group_name: str | None = None,
    key_prefix: Prefix = None,
    *,
    automation_condition: DagsterCondition | Policy | None = None,
    source_key_prefix: Prefix = None,
    include_specs: bool = False,
    for_dagster: Callable[[object], object] | None = None,
) -> list[object]:
    """The assets at the top of these modules, alone or in lists. Those that are Dagster's are among them.

    `for_dagster` is the bridge's function, which writes the condition for those.
    """
    modules = list(modules)
    found = [one for one in module_members(modules) if isinstance(one, rs.Asset | Spec)]
    found = [one for one in found if include_specs or not isinstance(one, Spec) or one.is_source]
    options = {"group_name": group_name, "key_prefix": key_prefix, "source_key_prefix": source_key_prefix}
    condition = for_dagster(automation_condition) if for_dagster else automation_condition
    keyword = (
        "auto_materialize_policy" if isinstance(automation_condition, Policy) else "automation_condition"
    )
    others, other_keys = _load_dagster_assets(
        modules, found, include_specs=include_specs, **{keyword: condition}, **options
    )
    if not (automation_condition or any(options.values())):
        return [*found, *others]
    renames: dict[str, str] = {own: key(own, key_prefix) for own in other_keys}
    for one in found:
        prefix = source_key_prefix if isinstance(one, Spec) and one.is_source else key_prefix
        renames |= {own: key(own, prefix) for own in keys(one)}
    return [*(LoadedAsset(one, renames, group_name, automation_condition) for one in found), *others]


def load_package_assets(package_module: ModuleType | str, *arguments: Any, **options: Any) -> list[object]:
    return load_assets(modules_in(package_module), *arguments, **options)


def load_module_assets(*arguments: Any, **options: Any) -> list[object]:
    """The assets that the calling module has defined so far."""
    return load_assets([_calling_module()], *arguments, **options)


def load_checks(modules: Iterable[ModuleType]) -> list[object]:
    """The checks at the top of these modules. Those that are Dagster's are among them."""
    members = module_members(modules := list(modules))
    has_others = any(map(is_dagster, members))
    others = dagster_loader.get().load_checks(modules) if has_others else ()
    return [*(one for one in members if isinstance(one, Check)), *others]


def load_package_checks(package_module: ModuleType | str) -> list[object]:
    return load_checks(modules_in(package_module))


def load_module_checks() -> list[object]:
    return load_checks([_calling_module()])


def _calling_module() -> ModuleType:
    return sys.modules[inspect.stack(0)[2].frame.f_globals["__name__"]]


def load_definitions(modules: Iterable[ModuleType], **more: Any) -> Bundle:
    """Every ported definition at the top of these modules."""
    members = module_members(modules)
    lists: dict[str, Any] = {
        name: [one for one in members if isinstance(one, kind)] for name, kind in _KINDS.items()
    }
    return Bundle(Bundle(**lists), **more)


def load_folder(package_module: ModuleType | str, stop_at_definitions: bool = True) -> Bundle:
    """The ported definitions under a `defs` folder. A module's bundle stands for all else in that module.

    With `stop_at_definitions`, a folder's `definitions.py` stands for all else in that folder. Components
    are left to Dagster, or to `load_components`.
    """
    package = import_module(package_module) if isinstance(package_module, str) else package_module
    parts: list[object] = []
    for folder in package.__path__:
        for found in autoloaded(Path(folder), package.__name__, stop_at_definitions):
            parts += autoloaded_from(import_module(found)) if isinstance(found, str) else ()
    return Bundle(*parts)


def autoloaded_from(module: ModuleType) -> list[object]:
    values = list(vars(module).values())
    bundles = [one() if isinstance(one, lazy) else one for one in values if isinstance(one, Bundle | lazy)]
    if any(is_dagster(one) and type(one).__name__ in ("Definitions", "LazyDefinitions") for one in values):
        return [*bundles]
    if bundles and "dagster" in sys.modules and dagster_loader.is_registered():  # its loader may come next
        dagster_loader.get().hide_loose_definitions(module)
    return [*bundles] or [load_definitions([module])]


def autoloaded(folder: Path, package: str, stop_at_definitions: bool) -> Iterator[str | Path]:
    """The modules and the YAML files that Dagster loads. Other modules may be scripts, which must not run."""
    if files := [folder / name for name in _COMPONENT_YAML if (folder / name).exists()]:
        yield files[0]
        return
    if (
        stop_at_definitions
        and (folder / "definitions.py").exists()
        and not (folder / "component.py").exists()
    ):
        yield f"{package}.definitions"
        return
    yield from autoloaded_below(folder, package, stop_at_definitions)


def autoloaded_below(folder: Path, package: str, stop_at_definitions: bool) -> Iterator[str | Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if path.is_dir():
            yield from autoloaded(path, f"{package}.{path.name}", stop_at_definitions)
        elif path.suffix == ".py":
            yield package if path.stem == "__init__" else f"{package}.{path.stem}"


def modules_in(package: ModuleType | str) -> Iterator[ModuleType]:
    yield (package := import_module(package) if isinstance(package, str) else package)
    for folder in getattr(package, "__path__", ()):
        names = {module.name for module in pkgutil.iter_modules([folder])}
        names |= {
            one.name for one in Path(folder).iterdir() if one.name.isidentifier() and any(one.glob("**/*.py"))
        }
        for name in sorted(names):
            yield from modules_in(f"{package.__name__}.{name}")


def module_members(modules: Iterable[ModuleType]) -> list[object]:
    values = [value for module in modules for value in vars(module).values()]
    flat = [one for value in values for one in (value if isinstance(value, list) else [value])]
    return list({id(one): one for one in flat}.values())


def _load_dagster_assets(
    modules: list[ModuleType], ported: Sequence[object], **options: object
) -> tuple[list[object], Sequence[str]]:
    """Has Dagster load what is still its own. Returns that, and the keys that the prefix applies to."""
    members = [one for one in module_members(modules) if is_dagster(one)]
    if not members:
        return [], []
    ported_keys = [own for one in ported if isinstance(one, rs.Asset) for own in keys(one)]
    return dagster_loader.get().load_assets(members, ported_keys, options)
