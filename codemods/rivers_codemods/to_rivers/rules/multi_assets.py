import ast

from rivers_codemods.to_rivers.analysis.literals import is_text
from rivers_codemods.to_rivers.analysis.site import Arguments, Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import Symbol, ValueKind, compat, name_of, rs
from rivers_codemods.to_rivers.analysis.usage import port_methods
from rivers_codemods.to_rivers.rules.assets import port_function, spread_entries
from rivers_codemods.to_rivers.rules.shared import asset_functions, asset_options
from rivers_codemods.to_rivers.rules.value_types import require_value_type
from rivers_dagster.findings import Rule, Severity

RULE = Rewrite(
    "Multi-assets and specs",
    "`@multi_asset` becomes `@rs.Asset.from_multi`. Outputs that rivers can describe become `rs.AssetDef`; "
    "any other output, `AssetSpec` or `SourceAsset` becomes a `compat.Spec`.",
    """
    feed = dg.AssetSpec("feed", group_name="outside")


    @dg.multi_asset(outs={"good": dg.AssetOut(group_name="rows"), "bad": dg.AssetOut()}, deps=[feed])
    def split():
        yield dg.Output([1], output_name="good")
        yield dg.Output([], output_name="bad")
    """,
)

PARTIAL_SELECTION = Rule(
    "multi-asset-subset",
    Severity.INFO,
    "rivers runs a multi-asset for some of its outputs, which Dagster refused.",
)

_KEYWORDS = (
    "outs specs name ins deps description config_schema required_resource_keys internal_asset_deps "
    "partitions_def hooks op_tags can_subset group_name retry_policy code_version pool compute_kind "
    "backfill_policy check_specs non_argument_deps"
)
_PLAIN_OUTPUT = "group_name description owners tags kinds metadata code_version"
_SPEC = (
    f"{_PLAIN_OUTPUT} key key_prefix deps automation_condition partitions_def io_manager_key skippable "
    "is_required dagster_type freshness_policy legacy_freshness_policy auto_materialize_policy"
)
_CHECKED = ("io_manager_key", "dagster_type", "legacy_freshness_policy", "auto_materialize_policy")
"""The keywords that the rule has to see written out."""
_SPEC_ATTRIBUTES = (
    "key metadata group_name description tags kinds partitions_def code_version with_io_manager_key"
)
_TO_STEP = ("deps", "can_subset", "pool", "description", "op_tags", "backfill_policy")


@RULE.handles("multi_asset")
def port_multi_asset(site: Site) -> None:
    function, arguments = port_function(site, _KEYWORDS)
    site.swap(rs("Asset.from_multi"), ValueKind.ASSET)
    port_outputs(site, arguments)
    arguments.rename("group_name", "group")
    arguments.rename("retry_policy", "retry")
    if not asset_options.drop_compute_kind(site, arguments):
        arguments.rename("compute_kind", "kinds")
    if "backfill_policy" in arguments:
        message = (
            "Its steps keep this policy, but a backfill that you start by hand must choose its strategy."
        )
        site.report(asset_options.NOT_ENFORCED, message, arguments["backfill_policy"])
    asset_options.report_settings(site, arguments)
    asset_options.port_hooks(site, arguments)
    if "can_subset" not in arguments:
        message = (
            "If a run selects only some outputs, all are computed and stored, and only those are recorded."
        )
        site.report(PARTIAL_SELECTION, message)
    moved = [
        ("non_argument_deps", "deps"),
        *((name, name) for name in _TO_STEP),
        ("internal_asset_deps", "internal_deps"),
    ]
    asset_functions.add_step(site, arguments, moved, is_needed=not asset_functions.is_generator(function))


def port_outputs(site: Site, arguments: Arguments) -> None:
    name = "outs" if "outs" in arguments else "specs"
    if name not in arguments:
        raise Unsupported("the multi-asset has neither outs nor specs")
    arguments.rename(name, "output_defs")
    outputs = arguments[name]
    pairs = list(zip(outputs.keys, outputs.values, strict=True)) if isinstance(outputs, ast.Dict) else []
    if not pairs or not all(_is_plain(site, key, output) for key, output in pairs):
        site.edits.wrap(outputs, compat("outputs("))
        return
    asset_options.swap_brackets(site, outputs)
    module = site.unit.module
    for key, output in pairs:
        assert key and isinstance(output, ast.Call)
        site.claim(output.func)
        site.edits.replace_span((module.span(key)[0], module.span(output)[0]))
        site.edits.prepend_argument(output, module.source(key))
        inner = Site(site.project, site.unit, Symbol("AssetOut"), output.func)
        inner.swap(rs("AssetDef"))
        asset_options.port_shared(inner, inner.arguments(keywords=_PLAIN_OUTPUT))


def _is_plain(site: Site, key: ast.expr | None, output: ast.expr) -> bool:
    if not (
        key and is_text(key) and isinstance(output, ast.Call) and name_of(site.index, output) == "AssetOut"
    ):
        return False
    is_adjacent = key.end_lineno == output.lineno and output.col_offset - (key.end_col_offset or 0) <= 2
    return (
        is_adjacent and not output.args and all(one.arg in _PLAIN_OUTPUT.split() for one in output.keywords)
    )


@RULE.handles("AssetSpec", "SourceAsset", "AssetOut")
def port_spec(site: Site) -> None:
    if site.member:
        raise Unsupported(f"{site.symbol.name}.{site.member} has no equivalent in rivers")
    site.swap(compat("Spec"), ValueKind.EXTERNAL_ASSET)
    if site.call:
        port_methods(site, site.call, _SPEC_ATTRIBUTES)
        arguments = site.arguments("" if site.symbol.name == "AssetOut" else "key", f"{_SPEC} **")
        for spread in arguments.spread:
            for name, value in spread_entries(site, spread.value):
                if name not in _SPEC.split() or name in _CHECKED:
                    raise Unsupported(f"{site.symbol.name}({name}=) is given by **", value)
        arguments.modernize(
            auto_materialize_policy="automation_condition", legacy_freshness_policy="freshness_policy"
        )
        if "dagster_type" in arguments:
            require_value_type(site, arguments["dagster_type"])
        asset_functions.use_keys(site, arguments.get("io_manager_key"))
        asset_options.report_settings(site, arguments)
        is_output = (
            site.symbol.name == "AssetOut"
            or name_of(site.index, site.index.enclosing(site.call, ast.Call)) == "multi_asset"
        )
        if not is_output and "io_manager_key" not in arguments and "io_manager" in site.project.resources:
            site.project.resources.use(site.unit, ["io_manager"])
        if site.symbol.name == "SourceAsset":
            arguments.add("is_source=True")
