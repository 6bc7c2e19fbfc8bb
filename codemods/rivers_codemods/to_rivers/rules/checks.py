import ast
from collections.abc import Collection

from rivers_codemods.index import Function
from rivers_codemods.index.scopes import parameters
from rivers_codemods.to_rivers.analysis.known_assets import has_loader_prefix, written_deps
from rivers_codemods.to_rivers.analysis.links import key_argument
from rivers_codemods.to_rivers.analysis.literals import first_argument, keyword, known_key
from rivers_codemods.to_rivers.analysis.site import Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind, compat, name_of
from rivers_codemods.to_rivers.analysis.units import Link, Unit
from rivers_codemods.to_rivers.analysis.usage import (
    KEY_ATTRIBUTES,
    allow,
    attributes_read,
    port_context_type,
    port_methods,
)
from rivers_codemods.to_rivers.rules.contexts import CONTEXT_NAMES
from rivers_codemods.to_rivers.rules.shared import asset_functions

RULE = Rewrite(
    "Asset checks",
    "rivers has none, so a check runs in its asset's step, and its result is the metadata entry "
    "`check/<name>`. A blocking check that fails holds back the assets below. An `@asset_check` stays if its "
    "asset does, if it reads a partitioned value or an asset that is not above its own, "
    "or if the project selects checks by themselves. The bridge then runs it, and "
    "an asset stays with its blocking check.",
    """
    @dg.asset(check_specs=[dg.AssetCheckSpec("is_sorted", asset="orders")])
    def orders():
        yield dg.Output([1, 2])
        yield dg.AssetCheckResult(passed=True, severity=dg.AssetCheckSeverity.WARN)


    @dg.asset_check(asset=orders, blocking=True)
    def has_rows(orders):
        return dg.AssetCheckResult(passed=bool(orders))


    defs = dg.Definitions(assets=[orders], asset_checks=[has_rows])
    """,
)

_CONTEXT = allow(
    "log run_id resources job_name partition_key has_partition_key",
    run=allow("run_id tags job_name run_config"),
)


@RULE.handles("AssetCheckSpec")
def port_spec(site: Site) -> None:
    site.swap(compat("CheckSpec"), ValueKind.RESULT)
    if site.call:
        site.arguments("name", "asset description blocking metadata")
        port_methods(site, site.call, f"name asset_key description blocking {KEY_ATTRIBUTES}")
    elif site.member:
        raise Unsupported(f"AssetCheckSpec.{site.member} has no equivalent in rivers")


@RULE.handles("AssetCheckResult")
def port_result(site: Site) -> None:
    site.swap(compat("CheckResult"), ValueKind.RESULT)
    if site.call:
        port_methods(site, site.call, "passed asset_key check_name severity description")


@RULE.handles("AssetCheckSeverity")
def port_severity(site: Site) -> None:
    is_given = name_of(site.index, site.index.enclosing(site.node, ast.Call)) == "AssetCheckResult"
    site.swap(compat("CheckSeverity"), ValueKind.RESULT if is_given else ValueKind.OTHER)


@RULE.handles("asset_check")
def port_check(site: Site) -> None:
    site.unit.makes.add(ValueKind.CHECK)
    assets = _assets(site)
    is_blocking = (given := keyword(site.call, "blocking")) and site.project.constant(given) is not False
    for unit in assets:
        site.unit.link(unit, Link.FOLLOWS)
        if is_blocking:
            unit.link(site.unit, Link.FOLLOWS)
    function = site.require_function()
    arguments = site.arguments(
        keywords="asset name description blocking metadata required_resource_keys compute_kind additional_ins"
    )
    if not assets or (has_loader_prefix(site.project) and not _is_prefixed(site)):
        raise Unsupported("its asset cannot be told from the source")
    is_selected = any(
        key_argument(site.index, one) for one in site.project.sinks.carriers(site.require_function())
    )
    if is_selected or site.project.selects_checks:
        raise Unsupported("the project selects checks by themselves, or asks for their results")
    _check_fit(site, function, assets)
    if "additional_ins" in arguments:
        _check_ins(site, arguments["additional_ins"], assets)
    port_methods(site, function)
    asset_functions.use_resources(site, arguments, function)
    for context in function.args.args[:1]:
        if context.arg in CONTEXT_NAMES:
            attributes_read(site.project, context, _CONTEXT, context.arg)
    if "compute_kind" in arguments:
        arguments.take("compute_kind")
    site.swap(compat("asset_check"), ValueKind.CHECK)


def _assets(site: Site) -> list[Unit]:
    """The definitions of what is checked, or none if there may be others."""
    project, given = site.project, keyword(site.call, "asset")
    found: list[Unit] = []
    if isinstance(given, ast.Attribute) and given.attr == "key" and not has_loader_prefix(project):
        given = given.value
    for value in site.index.values(given) if given else ():
        key = known_key(project, value) if isinstance(value, ast.expr) else None
        is_made = isinstance(value, Function) or isinstance(getattr(value, "func", None), ast.Call)
        parts = key.split("/") if key else []
        ends = ("/".join(parts[start:]) for start in range(len(parts) if has_loader_prefix(project) else 1))
        named = (project.assets_by_name[end] for end in ends if end in project.assets_by_name)
        units: Collection[Unit] = next(named, [project.units.of(value)] * is_made)
        if not units or not all(any(one.kind is ValueKind.ASSET for one in unit.entries) for unit in units):
            return []
        found += units
    return found


def _is_prefixed(site: Site) -> bool:
    """Whether the check names its asset by the key that a loader gives it."""
    key = known_key(site.project, keyword(site.call, "asset"))
    return key is not None and key not in site.project.assets_by_name


def _check_ins(site: Site, ins: ast.expr, assets: list[Unit]) -> None:
    """The check runs right after its asset, so all else that it reads must be done by then."""
    project = site.project
    makers = {one.node for unit in assets for one in unit.entries if one.kind is ValueKind.ASSET}
    above: list[ast.AST] = list(makers) if len(makers) == 1 else []
    for maker in above:
        deps = written_deps(project, maker)
        above += [dep for _, dep in deps if dep not in above]
    for name, given in zip(ins.keys, ins.values, strict=True) if isinstance(ins, ast.Dict) else [(None, ins)]:
        key = known_key(project, first_argument(given, "key") or name) or ""
        found = [
            one.node
            for unit in project.assets_by_name.get(key, ())
            for one in unit.entries
            if one.name == key
        ]
        is_plain = name_of(site.index, given) == "AssetIn" and not keyword(given, "key_prefix")
        if not (is_plain and any(one in above and not keyword(one, "partitions_def") for one in found)):
            raise Unsupported("it reads an asset that may not be done when its own is", given)


def _check_fit(site: Site, function: Function, assets: list[Unit]) -> None:
    names = {one.arg for one in parameters(function.args)}
    if "config" in names:
        raise Unsupported("a check's config has no equivalent in rivers")
    takes_value = any(name not in site.project.resources for name in names.difference(CONTEXT_NAMES))
    for maker in (one.node for unit in assets for one in unit.entries if one.kind is ValueKind.ASSET):
        written = {one.arg for one in getattr(maker, "keywords", ())}
        if written & {"backfill_policy", "hooks", None}:
            raise Unsupported("its asset may have a backfill policy or hooks, which would apply to it too")
        if takes_value and ("partitions_def" in written or "specs" in written):
            raise Unsupported("it loads an asset that may have partitions")


@RULE.handles("AssetCheckExecutionContext")
def port_context(site: Site) -> None:
    port_context_type(site, _CONTEXT, "AssetContext")


@RULE.handles("AssetChecksDefinition")
def port_type(site: Site) -> None:
    if not site.is_annotation:
        raise Unsupported("AssetChecksDefinition is used as more than an annotation")
    site.swap(compat("Check"))
