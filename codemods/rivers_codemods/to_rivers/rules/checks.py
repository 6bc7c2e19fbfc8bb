import ast
from collections.abc import Collection

from rivers_codemods.index import Function
from rivers_codemods.index.scopes import parameters
from rivers_codemods.to_rivers.analysis.instance_uses import INSTANCE
from rivers_codemods.to_rivers.analysis.known_assets import (
    has_loader_prefix,
    prefixing_loaders,
    single_asset,
    written_deps,
)
from rivers_codemods.to_rivers.analysis.links import key_argument
from rivers_codemods.to_rivers.analysis.literals import first_argument, keyword, known_key
from rivers_codemods.to_rivers.analysis.site import Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind, compat, name_of
from rivers_codemods.to_rivers.analysis.third_party import origins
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
from rivers_codemods.to_rivers.rules.shared.asset_options import report_settings

RULE = Rewrite(
    "Asset checks",
    "rivers has none, so a check runs in its asset's step, and its result is the metadata entry "
    "`check/<name>`. A blocking check that fails holds back the assets below. An `@asset_check` stays if its "
    "asset does, if it reads an asset that is not above its own, "
    "or if the project asks for checks by key. The bridge then runs it, and "
    "an asset stays with its blocking check. A check's pool is held for the whole step.",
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
    "log run_id resources job_name retry_number partition_key has_partition_key multi_partition_key "
    "partition_keys partition_key_range has_partition_key_range partition_time_window",
    run=allow("run_id tags job_name run_config"),
    instance=INSTANCE,
)


@RULE.handles("AssetCheckSpec")
def port_spec(site: Site) -> None:
    site.swap(compat("CheckSpec"), ValueKind.RESULT)
    if site.call:
        site.arguments("name", "asset description blocking metadata automation_condition partitions_def")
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


@RULE.handles("asset_check", "multi_asset_check")
def port_check(site: Site) -> None:
    site.unit.makes.add(ValueKind.CHECK)
    specs = _specs(site)
    blocking = (keyword(spec, "blocking") for spec in specs)
    is_blocking = any(one and site.project.constant(one) is not False for one in blocking)
    assets = follow_checked_assets(site, keyword(specs[0], "asset"), is_blocking) if specs else []
    function = site.require_function()
    own = (
        "asset blocking metadata additional_ins additional_deps automation_condition partitions_def"
        if site.symbol.name == "asset_check"
        else "specs"
    )
    arguments = site.arguments(
        keywords=f"{own} name description required_resource_keys compute_kind pool retry_policy op_tags"
    )
    if not specs:
        advice = "List its specs in the decorator, with a function of its own for each asset."
        raise Unsupported("it may check several assets", advice=advice)
    if not assets and site.project.has_repository:
        raise Unsupported("its asset was ported earlier", advice="Write it with compat.asset_check.")
    if has_loader_prefix(site.project) and assets and not _is_prefixed(site):
        site.project.after_survey.append((site, lambda: _refuse_renamed(site, assets)))
    report_settings(site, arguments)
    is_selected = any(
        key_argument(site.index, one) for one in site.project.sinks.carriers(site.require_function())
    )
    if is_selected or site.project.names_checks:
        advice = "Select checks with AssetSelection.checks(...), in a job."
        raise Unsupported("the project lists checks among assets, or asks for them by key", advice=advice)
    _check_fit(site, function)
    if "additional_ins" in arguments:
        _check_ins(site, arguments["additional_ins"], assets)
    if deps := arguments.get("additional_deps"):
        for dep in deps.elts if isinstance(deps, ast.List) else [deps]:
            _require_above(site, dep, _asset_named(site, dep), assets)
        site.claim(deps)
        arguments.take("additional_deps")
    port_methods(site, function)
    asset_functions.use_resources(site, arguments, function)
    for context in function.args.args[:1]:
        if context.arg in CONTEXT_NAMES:
            attributes_read(site.project, context, _CONTEXT, context.arg)
    for name in arguments.keys() & {"compute_kind", "op_tags"}:
        arguments.take(name)
    site.swap(compat(site.symbol.name), ValueKind.CHECK)


def follow_checked_assets(site: Site, given: ast.expr | None, is_blocking: bool) -> list[Unit]:
    """The check stays if its asset does, and an asset stays with its blocking check."""
    assets = _assets(site, given)
    for unit in assets:
        site.unit.link(unit, Link.FOLLOWS)
        if is_blocking:
            unit.link(site.unit, Link.FOLLOWS)
    return assets


def _refuse_renamed(site: Site, assets: list[Unit]) -> None:
    """Dagster does not give a check the prefix that a loader gives its asset."""
    loaders = {one.unit for one in prefixing_loaders(site.project)}
    if any(loader in loaders and not set(assets).isdisjoint(held) for loader, held, _ in site.project.loaded):
        advice = "Name the asset by its whole key, with the prefix."
        raise Unsupported("a loader's key_prefix may change which asset it checks", advice=advice)


def _specs(site: Site) -> list[ast.expr]:
    """The calls that say what is checked, or none if they may name several assets."""
    if site.symbol.name == "asset_check":
        return [site.whole]
    given = keyword(site.call, "specs")
    specs = [one for one in origins(site.index, given) if isinstance(one, ast.expr)] if given else []
    assets = {asset and ast.unparse(asset) for asset in (keyword(spec, "asset") for spec in specs)}
    loops = (site.index.enclosing(spec, (ast.ListComp, ast.GeneratorExp)) for spec in specs)
    targets = (each.target for loop in loops for each in getattr(loop, "generators", ()))
    varying = {one.id for target in targets for one in _names(target)}
    is_fixed = all(one.id not in varying for spec in specs for one in _names(keyword(spec, "asset") or spec))
    return specs if len(assets) == 1 and None not in assets and is_fixed else []


def _names(node: ast.AST) -> list[ast.Name]:
    return [one for one in ast.walk(node) if isinstance(one, ast.Name)]


def _assets(site: Site, given: ast.expr | None) -> list[Unit]:
    """The definitions of what is checked, or none if there may be others."""
    project = site.project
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
    for name, given in zip(ins.keys, ins.values, strict=True) if isinstance(ins, ast.Dict) else [(None, ins)]:
        is_plain = name_of(site.index, given) == "AssetIn" and not keyword(given, "key_prefix")
        key = _asset_named(site, first_argument(given, "key") or name) if is_plain else []
        _require_above(site, given, [one for one in key if not keyword(one, "partitions_def")], assets)


def _asset_named(site: Site, named: ast.expr | None) -> list[ast.AST]:
    """The calls that may define the asset of this key or variable."""
    project, key = site.project, known_key(site.project, named) or ""
    if named and (function := single_asset(project, named)):
        return [function.decorator_list[0]]
    return [
        one.node for unit in project.assets_by_name.get(key, ()) for one in unit.entries if one.name == key
    ]


def _require_above(site: Site, given: ast.expr, read: list[ast.AST], assets: list[Unit]) -> None:
    """The check runs right after its asset, so all else that it reads must be done by then."""
    makers = {one.node for unit in assets for one in unit.entries if one.kind is ValueKind.ASSET}
    above: list[ast.AST] = list(makers) if len(makers) == 1 else []
    for maker in above:  # it grows
        above += [dep for _, dep in written_deps(site.project, maker) if dep not in above]
    if not any(one in above for one in read):
        raise Unsupported("it reads an asset that may not be done when its own is", given)


def _check_fit(site: Site, function: Function) -> None:
    names = {one.arg for one in parameters(function.args)}
    if "config" in names and "config" not in site.project.resources:
        raise Unsupported("a check's config has no equivalent in rivers")
    values = [name for name in names.difference(CONTEXT_NAMES) if name not in site.project.resources]
    if site.symbol.name == "multi_asset_check" and len(values) > 1:
        raise Unsupported("it loads several assets")


@RULE.handles("AssetCheckExecutionContext")
def port_context(site: Site) -> None:
    port_context_type(site, _CONTEXT, "AssetContext")


@RULE.handles("AssetChecksDefinition")
def port_type(site: Site) -> None:
    site.require_annotation()
    site.swap(compat("Check"))
