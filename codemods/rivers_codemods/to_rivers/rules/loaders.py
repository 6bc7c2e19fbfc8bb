import ast
import os
import re
from collections.abc import Sequence
from pathlib import Path

from rivers_codemods.edits import Imported
from rivers_codemods.index import Binding, Kind, Module
from rivers_codemods.index.finder import Place
from rivers_codemods.to_rivers.analysis.literals import first_argument, keyword
from rivers_codemods.to_rivers.analysis.reachability import closure, contents
from rivers_codemods.to_rivers.analysis.site import Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import BRIDGE, CODE_LINKERS, ValueKind, compat
from rivers_codemods.to_rivers.analysis.units import ASSEMBLERS, CONDITION_KEYWORDS, Obstacle, Unit, parts_of
from rivers_codemods.to_rivers.rules.assets import port_asset_methods
from rivers_codemods.to_rivers.rules.definitions import check_uses
from rivers_dagster.dbt_component import is_dbt_component, unsupported_part
from rivers_dagster.findings import Location

RULE = Rewrite(
    "Loaders",
    "`load_assets_from_*`, `load_definitions_from_*` and `load_from_defs_folder` become loaders that "
    "find both ported and bridged definitions, and apply prefixes and groups to both. "
    "A [dbt component](integrations.md#the-dbt-component) is loaded from its YAML file. A folder with "
    "another component in YAML is still loaded by Dagster, and the definitions in it are bridged.",
    """
    from . import marketing

    defs = dg.Definitions(assets=dg.load_assets_from_modules([marketing], key_prefix="marketing"))
    """,
)

_HELPERS = {
    "load_assets_from_modules": ("load_assets", "modules"),
    "load_assets_from_package_module": ("load_package_assets", "package_module"),
    "load_assets_from_package_name": ("load_package_assets", "package_name"),
    "load_assets_from_current_module": ("load_module_assets", ""),
}
_ASSETS = frozenset({ValueKind.ASSET, ValueKind.EXTERNAL_ASSET, ValueKind.CHECK})
_DEFINITIONS = (*_ASSETS, ValueKind.JOB, ValueKind.SCHEDULE, ValueKind.SENSOR)
_SOURCES = ("modules", "module", "package_module", "package_name")
_DOTTED_VALUE = re.compile(r"""(\w+\.\w+)["']?[ \t]*(?:#.*)?$""", re.MULTILINE)
_LOAD_COMPONENT = Imported("rivers_dagster.compat.integrations.dbt.component", "load_component")
_COMPONENT_YAML = ("defs.yaml", "defs.yml", "component.yaml")
_COMPONENT_FILES = (*_COMPONENT_YAML, "component.py")


@RULE.handles(*_HELPERS)
def port_loader(site: Site) -> None:
    helper, first = _HELPERS[site.symbol.name]
    site.swap(compat(helper), ValueKind.ASSET)
    site.unit.assembles = True
    port_asset_methods(site, site.whole, depth=1)
    given = first_argument(site.call, first)
    _hold(site, _modules(site, given, "package" in helper) if given else [site.unit.module], _ASSETS)
    arguments = site.arguments(
        f"{first} group_name key_prefix",
        "automation_condition auto_materialize_policy source_key_prefix include_specs",
    )
    arguments.modernize(auto_materialize_policy="automation_condition")
    if first == "package_name":
        arguments.rename(first, "package_module")

    def finish() -> None:
        if site.unit.mixed or site.unit.needs_bridge:
            arguments.add("for_dagster=", BRIDGE, ".for_dagster")

    if not arguments.keys().isdisjoint(CONDITION_KEYWORDS):
        site.unit.finishers.append(finish)


@RULE.handles(*(name.replace("assets", "asset_checks") for name in _HELPERS))
def port_check_loader(site: Site) -> None:
    helper, first = _HELPERS[site.symbol.name.replace("asset_checks", "assets")]
    site.swap(compat(helper.replace("assets", "checks")), ValueKind.CHECK)
    given = first_argument(site.call, first)
    modules = _modules(site, given, "package" in helper) if given else [site.unit.module]
    _hold(site, modules, frozenset({ValueKind.CHECK}))
    arguments = site.arguments(first)
    site.unit.assembles = True
    if first == "package_name":
        arguments.rename(first, "package_module")


@RULE.handles(*(f"load_definitions_from_{source}" for source in _SOURCES))
def port_definitions_loader(site: Site) -> None:
    first = site.symbol.name.removeprefix("load_definitions_from_")
    given = first_argument(site.call, first)
    modules = _modules(site, given, "package" in first) if given else []
    _hold(site, modules, frozenset(_DEFINITIONS))
    site.swap(compat("definitions_in"), ValueKind.DEFINITIONS)
    arguments = site.arguments(f"{first} resources", "executor")
    assert site.call
    site.unit.assembles = True
    site.project.bundles[site.call] = None
    check_uses(site, site.call)
    if first != "modules":
        wrapping = (compat("package_modules("), ")") if "package" in first else (("[",), "]")
        site.edits.prepend_argument(site.call, *wrapping[0], arguments.take(first), wrapping[1])
    arguments.rename("resources", "resources")


@RULE.handles("find_modules_in_package")
def port_package_walk(site: Site) -> None:
    site.arguments("package_module")
    site.swap(compat("package_modules"), None)


@RULE.handles("load_from_defs_folder", "load_defs")
def port_folder(site: Site) -> None:
    site.unit.makes.add(ValueKind.DEFINITIONS)
    finder, root = site.index.finder, first_argument(site.call, "defs_root")
    given = site.index.target(root) if root and site.symbol.name == "load_defs" else None
    place = given if isinstance(given, tuple) else finder.child(finder.folders[site.unit.module.path], "defs")
    if place is None or site.call is None:
        _hold(site, list(site.index.modules.values()), frozenset(ValueKind))
        raise Unsupported("its defs folder cannot be found")
    site.unit.assembles = True
    site.project.autoloaded.update(modules := _under(site, place))
    held = _hold(site, modules, frozenset(ValueKind))
    call = site.call
    site.project.bundles[call] = None
    check_uses(site, call)
    files = sorted(file for name in _COMPONENT_FILES for file in Path(*place).rglob(name))
    has_components = any(map(_needs_dagster, files))
    if has_components:
        _bridge_components(site, files)
    _leave_what_yaml_names(site, Path(*place))
    components = {file.parent for name in _COMPONENT_YAML for file in Path(*place).rglob(name)}
    site.project.in_components.update(
        module for module in modules if not components.isdisjoint(module.path.absolute().parents)
    )
    stops: tuple[str | ast.expr, ...] = (", stop_at_definitions=False",)
    if site.symbol.name == "load_defs":
        chosen = call.args[2] if call.args[2:] else keyword(call, "terminate_autoloading_on_keyword_files")
        stops = (", stop_at_definitions=", chosen) if chosen else ()

    def finish() -> None:
        package = root if root and given else 'f"{__package__}.defs"'
        folder = (*compat("load_folder("), package, *stops)
        if has_components or any(unit.stays and unit.entries for unit in closure(held, contents)):
            _bridge_components(site, files)
            site.edits.wrap(call, [*compat("Bundle("), *folder, "), "])
        elif files:
            site.edits.replace(call, *folder, ", load_component=", _LOAD_COMPONENT, ")")
            site.require("rivers[dbt]")
            site.unit.ported_components = [_location(site, file) for file in files]
        else:
            site.edits.replace(call, *folder, ")")

    if site.index.qualified(getattr(site.index.parent(call), "func", None)) not in ASSEMBLERS:
        site.unit.finishers.append(finish)
    else:
        site.unit.needs_bridge = True  # an earlier port has put a loader beside it
        _bridge_components(site, files)


@RULE.handles(*CODE_LINKERS)
def leave_code_links(site: Site) -> None:
    """One that can be dropped does not come here."""
    raise Unsupported("it adds links for Dagster's UI, and cannot be dropped whole")


def _needs_dagster(component: Path) -> str | None:
    """Why only Dagster can load the file."""
    text = component.read_text("utf-8", errors="replace")
    if component.suffix == ".py" or not is_dbt_component(text):
        return "only Dagster can load a Component"
    return (part := unsupported_part(text)) and f"its YAML has {part}, which only Dagster can load"


def _bridge_components(site: Site, files: list[Path]) -> None:
    advice = "Write its definitions in Python and run migrate again, or leave it on the bridge."
    known = {part.why.at for part in site.unit.bridged_parts}
    for file in files:
        reason = _needs_dagster(file) or "Dagster still loads other definitions in its defs folder"
        if (at := _location(site, file)) not in known:
            site.unit.bridge_part("component", file.parent.name, Obstacle(reason, at, advice))


def _location(site: Site, file: Path) -> Location:
    return Location(str(file) if site.unit.module.path.is_absolute() else os.path.relpath(file), 1)


def _leave_what_yaml_names(site: Site, folder: Path) -> None:
    """A component takes a function or a value by its dotted name, and gives that to Dagster."""
    names = {
        name: file
        for file in folder.rglob("*.y*ml")
        if file.name in _COMPONENT_FILES
        for name in _DOTTED_VALUE.findall(file.read_text("utf-8", errors="replace"))
    }
    for module in site.index.modules.values() if names else ():
        stem = module.path.parent.name if module.path.stem == "__init__" else module.path.stem
        for name, bindings in site.index.scopes[module].top.names.items():
            if file := names.get(f"{stem}.{name}"):
                for binding in bindings:
                    target = site.index.imported(binding) if binding.kind is Kind.IMPORT else binding
                    if isinstance(target, Binding):
                        site.project.units.of(target.node).block(
                            f"the Component in {file.parent.name}/{file.name} refers to it",
                            target.node,
                            group="a Component in YAML refers to it",
                        )


def _modules(site: Site, given: ast.expr, recursive: bool) -> list[Module]:
    """The modules that an argument names. If that cannot be told, any of the project's may be among them."""
    index, found = site.index, []
    for value in index.values(given):
        members: Sequence[ast.AST] = parts_of(value) or ()
        for member in members or [value]:
            place = index.target(member)
            if isinstance(member, ast.Constant) and isinstance(member.value, str):
                place = index.finder.find(site.unit.module.path, member.value)
            if isinstance(place, tuple):
                path = index.finder.files.get(place)
                found += (
                    _under(site, place)
                    if recursive
                    else [index.modules[path]]
                    if path in index.modules
                    else []
                )
                site.unit.needs_bridge |= any(one in index.broken for one in site.index.finder.under(place))
            elif isinstance(place, str):
                at, advice = site.unit.module.location(given), "Give migrate that module's source too."
                site.unit.bridge_part("module", place, Obstacle("it is outside the project", at, advice))
            else:
                return list(index.modules.values())
    return found


def _under(site: Site, place: Place) -> list[Module]:
    return [site.index.modules[path] for path in site.index.finder.under(place) if path in site.index.modules]


def _hold(site: Site, modules: list[Module], kinds: frozenset[ValueKind]) -> list[Unit]:
    """Link the loader to each name in these modules that may be such a definition, once all are surveyed."""
    project, held = site.project, []
    for module in modules:
        for binding, *_ in site.index.scopes[module].top.names.values():
            target = site.index.imported(binding) if binding.kind is Kind.IMPORT else binding
            if not isinstance(target, str | tuple | None):
                held.append(project.units.of(target.node))
    project.loaded.append((site.unit, held, kinds))
    return held
