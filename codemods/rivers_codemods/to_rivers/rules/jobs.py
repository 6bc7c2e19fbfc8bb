import ast
import re

from rivers_codemods.edits import Edits, Piece
from rivers_codemods.index import Function
from rivers_codemods.to_rivers.analysis.known_assets import (
    has_loader_prefix,
    is_ported,
    listed_assets,
    partitions_of,
    single_asset,
    static_key,
)
from rivers_codemods.to_rivers.analysis.literals import first_argument, keyword
from rivers_codemods.to_rivers.analysis.site import Arguments, Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind, compat, name_of, rs
from rivers_codemods.to_rivers.analysis.third_party import origins
from rivers_codemods.to_rivers.analysis.usage import port_methods
from rivers_codemods.to_rivers.rules.hooks import follow_every_asset
from rivers_codemods.to_rivers.rules.shared.asset_options import NOT_ENFORCED
from rivers_codemods.to_rivers.rules.shared.check_selections import port_check_selection
from rivers_codemods.to_rivers.rules.shared.triggers import request_methods
from rivers_dagster.selection_query import parse_query

RULE = Rewrite(
    "Jobs and selections",
    "A job over a plain list of ported assets with the same partitions becomes an `rs.Job`. Any other "
    "becomes one at import, once its selection can be resolved. A job that selects checks without their "
    "assets runs them in the step of an asset `<job>_checks`.",
    """
    @dg.asset(group_name="sales")
    def orders() -> None: ...


    fetch = dg.define_asset_job("fetch", selection=[orders])
    sales = dg.define_asset_job("sales", selection=dg.AssetSelection.groups("sales").downstream())
    """,
)

_CONSTRUCTORS = "all assets keys groups key_prefixes tag kind owner from_string key_substring tag_string"
_OF_CHECKS = ("checks", "checks_for_assets", "all_asset_checks")
_METHODS = "upstream downstream roots sinks required_multi_asset_neighbors materializable"
_SAME_KEYS = [f"{kind}PartitionsDefinition" for kind in ("Daily", "Weekly", "Monthly", "Static", "Dynamic")]
_PLAIN_QUERY = re.compile(r"\*|(\*|\+*)[\w./-]+(\*|\+*)")


@RULE.handles("define_asset_job")
def port_job(site: Site) -> None:
    site.unit.makes.add(ValueKind.JOB)
    port_methods(site, site.whole, "name partitions_def", request_methods(site))
    arguments = site.arguments(
        "name selection config description tags run_tags",
        "partitions_def op_retry_policy hooks executor_def metadata owners",
    )
    arguments.drop_labels("metadata", "owners")
    arguments.rename("executor_def", "executor")
    if "hooks" in arguments:
        follow_every_asset(site)
    check_selection(site, arguments.get("selection"))
    if isinstance(config := arguments.get("config"), ast.Dict):
        for section in config.keys:
            if section and site.project.constant(section) in ("execution", "loggers"):
                site.report(NOT_ENFORCED, "rivers does not read this section of a run config.", section)
    site.unit.finishers.append(lambda: _finish(site, arguments))


def _finish(site: Site, arguments: Arguments) -> None:
    if not _fits_rivers(site, arguments):
        site.swap(compat("asset_job"))
        return
    site.swap(rs("Job"))
    arguments.rename("selection", "assets")
    if isinstance(selection := arguments["selection"], ast.Call):
        start, end = site.unit.module.span(selection)
        site.edits.replace(selection, "[", (site.unit.module.text.index("(", start) + 1, end - 1), "]")
        site.edits.forget(selection.func)
    if "partitions_def" in arguments:
        arguments.take("partitions_def")
    for schedule in _following(site):
        assert schedule.call
        schedule.edits.arguments(
            schedule.call, add=[["partitions_def=", *_partitions_source(site, arguments)]]
        )
    arguments.add("allow_incomplete_deps=True")


def _fits_rivers(site: Site, arguments: Arguments) -> bool:
    """Whether the job is a plain list of ported assets whose partition keys both engines spell alike."""
    project, selection = site.project, arguments.get("selection")
    members = listed_assets(project, selection) if selection else None
    if not members or arguments.keys() - {"name", "selection", "partitions_def"}:
        return False
    if has_loader_prefix(project) or any(
        getattr(one, "attr", "") == "partitions_def" for one in project.sinks.of(site.whole)
    ):
        return False
    functions = [single_asset(project, one) for one in members]
    if not all(
        function and is_ported(project, function) and _keeps_name(site, function) for function in functions
    ):
        return False
    partitions, *others = {partitions_of(project, one) for one in members}
    is_plain = (
        name_of(site.index, partitions) in _SAME_KEYS
        and not keyword(partitions, "timezone")
        and not keyword(partitions, "fmt")
    )
    return not others and (partitions is None or is_plain) and _can_follow(site, arguments)


def _keeps_name(site: Site, asset: Function) -> bool:
    """An asset with a key prefix has another name in rivers, which an `rs.Job` would not find."""
    return "/" not in (static_key(site.project, asset.decorator_list[0], asset.name) or "/")


def _following(site: Site) -> list[Site]:
    """The schedules that follow the job's partitions, which they cannot read from an `rs.Job`."""
    schedules = site.project.sites.get("build_schedule_from_partitioned_job", ())
    return [
        one
        for one in schedules
        if (job := first_argument(one.call, "job")) and site.call in site.index.values(job)
    ]


def _can_follow(site: Site, arguments: Arguments) -> bool:
    is_top = site.index.function_around(site.node) is None
    return all(is_top and one.unit.module is site.unit.module for one in _following(site))


def _partitions_source(site: Site, arguments: Arguments) -> list[Piece]:
    if "partitions_def" in arguments:
        return [arguments["partitions_def"]]
    return [*(listed_assets(site.project, arguments["selection"]) or ())[:1], ".partitions_def"]


def check_selection(site: Site, selection: ast.expr | None) -> None:
    for value in origins(site.index, selection) if selection else ():
        query = value.value if isinstance(value, ast.Constant) else None
        if isinstance(query, str) and not (_PLAIN_QUERY.fullmatch(query) or parse_query(query)):
            advice = "Select by key, group, tag, kind or owner."
            raise Unsupported(f"the selection {query!r} cannot be resolved on rivers", selection, advice)


def _only_narrows_conditions(site: Site) -> bool:
    """The bridge converts a condition together with the keys that it allows or ignores."""
    if site.member not in ("assets", "keys") or site.call is None:
        return False
    takers = {getattr(getattr(sink, "func", None), "attr", "") for sink in site.project.sinks.of(site.call)}
    return bool(takers) and takers <= {"allow", "ignore"}


@RULE.handles("AssetSelection")
def port_selection(site: Site) -> None:
    site.swap(
        compat("Selection"), ValueKind.CONDITION if _only_narrows_conditions(site) else ValueKind.SELECTION
    )
    if site.is_annotation or site.alias:
        return
    if site.member not in (*_CONSTRUCTORS.split(), *_OF_CHECKS) or site.call is None:
        raise Unsupported(f"AssetSelection.{site.member} has no equivalent in rivers")
    if site.member == "from_string":
        check_selection(site, site.call.args[0] if site.call.args else None)
    if site.member in _OF_CHECKS:
        port_check_selection(site, site.call, site.member)
    port_selection_methods(site)


def port_selection_methods(site: Site) -> None:

    def without_checks(edits: Edits, method: ast.Attribute, call: ast.Call | None) -> bool:
        if call:
            port_check_selection(site, call, method.attr)
        return call is not None

    node: ast.AST | None = site.call
    while isinstance(node, ast.Call | ast.BinOp):
        port_methods(site, node, _METHODS, {"without_checks": without_checks})
        node = site.index.parent(node)
        node = (
            site.index.parent(node)
            if isinstance(node, ast.Attribute)
            else node
            if isinstance(node, ast.BinOp)
            else None
        )


@RULE.handles("UnresolvedAssetJobDefinition")
def port_type(site: Site) -> None:
    site.swap(compat("AssetJob"))
