import ast

from rivers_codemods.edits import Edits
from rivers_codemods.to_rivers.analysis.known_assets import is_ported
from rivers_codemods.to_rivers.analysis.site import Arguments, Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import (
    DEFINITIONS_CALLS,
    ValueKind,
    compat,
    name_of,
    value_kinds,
)
from rivers_codemods.to_rivers.analysis.third_party import leave_what_is_given
from rivers_codemods.to_rivers.analysis.units import Obstacle
from rivers_codemods.to_rivers.analysis.usage import port_methods
from rivers_codemods.to_rivers.rules.executors import LOCAL

RULE = Rewrite(
    "Definitions",
    "The `Definitions` that nothing else merges becomes `repo`, a real `rs.CodeRepository`; the others "
    "become bundles. If any part is left as Dagster code, `bridge.repository` runs it beside the rest.",
    """
    @dg.asset
    def orders() -> None: ...


    sales = dg.Definitions(assets=[orders])
    defs = dg.Definitions.merge(sales, dg.Definitions(executor=dg.in_process_executor))
    """,
)

_LISTS = "assets schedules sensors jobs resources"
_ONLY_IN_DAGSTER = frozenset({"loggers", "metadata", "executor"})


@RULE.handles(*DEFINITIONS_CALLS)
def port_definitions(site: Site) -> None:
    if site.is_annotation:
        site.swap(compat("Bundle"))
        return
    site.unit.makes.add(ValueKind.DEFINITIONS)
    if site.member not in (None, "merge") or site.call is None:
        raise Unsupported(
            f"this use of Definitions{f'.{site.member}' if site.member else ''} has no equivalent in rivers"
        )
    site.unit.assembles = True
    check_uses(site, site.call)
    site.project.bundles[site.call] = site
    if site.member:
        return
    is_named = site.symbol.name != "Definitions"
    arguments = site.arguments(f"{'name' * is_named} {_LISTS}", " ".join(["asset_checks", *_ONLY_IN_DAGSTER]))
    if is_named:
        arguments.drop_labels("name")
    if "asset_checks" in arguments:
        leave_what_is_given(site.project, arguments["asset_checks"])
    if "metadata" in arguments and not _is_copied(site, "metadata", arguments["metadata"]):
        arguments.drop_labels("metadata")
    for name in arguments:
        arguments.rename(name, name)
    copied = {name for name, value in arguments.items() if _is_copied(site, name, value)}
    left = _ONLY_IN_DAGSTER.intersection(arguments) - copied
    if executor := arguments.get("executor"):
        left -= {"executor"}
        if name_of(site.index, executor) in LOCAL:
            site.unit.finishers.append(lambda: _name_executor(site, arguments))
    for name in sorted(left):
        advice = f"It applies only to bridged definitions. Once there are none, delete {name}=."
        at = site.unit.module.location(arguments[name])
        site.unit.bridge_part("setting", name, Obstacle(f"rivers has no such {name} setting", at, advice))


def _name_executor(site: Site, arguments: Arguments) -> None:
    if is_ported(site.project, arguments["executor"]):
        arguments.rename("executor", "default_executor")


@RULE.handles("RepositoryDefinition")
def port_repository_type(site: Site) -> None:
    site.require_annotation()
    site.swap(compat("Bundle"))


def _is_copied(site: Site, name: str, value: ast.expr) -> bool:
    """As in `executor=other.executor`, which asks for the bridge only if the other does."""
    owner = (
        site.index.binding(value.value) if isinstance(value, ast.Attribute) and value.attr == name else None
    )
    if owner is None:
        return False
    is_annotated = name_of(site.index, getattr(owner.node, "annotation", None)) == "Definitions"
    return is_annotated or value_kinds(site.index, getattr(value, "value", value)) == {ValueKind.DEFINITIONS}


def check_uses(site: Site, call: ast.Call) -> None:
    """Of the definitions that a call gives, only the lists can be read."""

    def with_resources(edits: Edits, method: ast.Attribute, call: ast.Call | None) -> bool:
        if call is None or len(given := [*call.args, *(one.value for one in call.keywords)]) != 1:
            return False
        edits.replace(call, *compat("Bundle("), method.value, ", resources=", given[0], ")")
        user = site.project.units.of(call)
        user.assembles = True
        user.makes.add(ValueKind.DEFINITIONS)
        check_uses(site, call)
        return True

    def repository(edits: Edits, method: ast.Attribute, call: ast.Call | None) -> bool:
        if call:
            edits.replace(call, method.value)
            port_methods(site, call)
        return call is not None

    methods = {"with_resources": with_resources, "get_repository_def": repository}
    port_methods(site, call, " ".join([_LISTS, "asset_checks", *_ONLY_IN_DAGSTER]), methods)
    for sink in site.project.sinks.of(call):
        user, function = site.project.units.of(sink), site.index.function_around(sink)
        is_late = function not in (None, site.index.function_around(call)) and user.parent is None
        if isinstance(sink, ast.Attribute) and is_late and user not in site.project.outside:
            user.block("it reads from Definitions at run time", sink, "Read the lists at import instead.")


@RULE.handles("definitions")
def port_lazy(site: Site) -> None:
    site.swap(compat("lazy"), ValueKind.DEFINITIONS)
    function = site.require_function()
    if function.args.args or site.call:
        raise Unsupported("it takes a component's context")
    site.unit.assembles = True
