import ast
from collections.abc import Sequence

from rivers_codemods.index import Module
from rivers_codemods.to_rivers.analysis.component_files import LOADERS
from rivers_codemods.to_rivers.analysis.literals import first_argument
from rivers_codemods.to_rivers.analysis.site import Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import BRIDGE, CODE_LINKERS, ValueKind, compat
from rivers_codemods.to_rivers.analysis.units import CONDITION_KEYWORDS, Obstacle, parts_of
from rivers_codemods.to_rivers.rules.assets import port_asset_methods
from rivers_codemods.to_rivers.rules.definitions import check_uses
from rivers_codemods.to_rivers.rules.shared.defs_folders import port_folder
from rivers_codemods.to_rivers.rules.shared.loaded_modules import hold, modules_under

RULE = Rewrite(
    "Loaders",
    "`load_assets_from_*`, `load_definitions_from_*` and `load_from_defs_folder` become loaders that "
    "find both ported and bridged definitions, and apply prefixes and groups to both. "
    "A folder with [components](integrations.md#components) is loaded by `load_components`.",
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


@RULE.handles(*_HELPERS)
def port_loader(site: Site) -> None:
    helper, first = _HELPERS[site.symbol.name]
    site.swap(compat(helper), ValueKind.ASSET)
    site.unit.assembles = True
    port_asset_methods(site, site.whole, depth=1)
    given = first_argument(site.call, first)
    hold(site, _modules(site, given, "package" in helper) if given else [site.unit.module], _ASSETS)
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
    hold(site, modules, frozenset({ValueKind.CHECK}))
    arguments = site.arguments(first)
    site.unit.assembles = True
    if first == "package_name":
        arguments.rename(first, "package_module")


@RULE.handles(*(f"load_definitions_from_{source}" for source in _SOURCES))
def port_definitions_loader(site: Site) -> None:
    first = site.symbol.name.removeprefix("load_definitions_from_")
    given = first_argument(site.call, first)
    modules = _modules(site, given, "package" in first) if given else []
    hold(site, modules, frozenset(_DEFINITIONS))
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


RULE.handles(*LOADERS)(port_folder)


@RULE.handles(*CODE_LINKERS)
def leave_code_links(site: Site) -> None:
    """One that can be dropped does not come here."""
    raise Unsupported("it adds links for Dagster's UI, and cannot be dropped whole")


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
                    modules_under(site, place)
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
