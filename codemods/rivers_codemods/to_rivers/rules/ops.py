import ast

from rivers_codemods.index import Function
from rivers_codemods.index.scopes import parameters
from rivers_codemods.to_rivers import asset_functions
from rivers_codemods.to_rivers.rules.assets import port_asset_methods, port_keywords
from rivers_codemods.to_rivers.site import Arguments, Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.symbols import Thing, compat, name_of
from rivers_codemods.to_rivers.usage import port_methods
from rivers_dagster.findings import Rule, Severity

RULE = Rewrite(
    "Ops and graphs",
    "An op becomes a plain function, and a graph one step that calls its ops in order. A job of ops runs "
    "one asset of its own name. An op with config, a retry policy, several outputs or dynamic ones stays, "
    "with its graphs.",
    """
    @dg.op
    def fetch() -> list[int]:
        return [1, 2]


    @dg.op
    def total(context, rows):
        context.log.info(f"{len(rows)} rows")
        return sum(rows)


    @dg.graph_asset
    def revenue():
        return total(fetch())


    @dg.job
    def dry_run():
        total(fetch())
    """,
)

ONE_STEP = Rule("graph-one-step", Severity.WARNING, "A graph's ops run in one step, one after another.")

_ASSET_KEYWORDS = (
    "name key key_prefix description group_name metadata tags kinds owners code_version partitions_def "
    "automation_condition backfill_policy ins"
)


@RULE.handles("op")
def port_op(site: Site) -> None:
    site.swap(compat("op"), Thing.OP)
    function = site.require_function()
    port_methods(site, function, is_callable=True)
    arguments = site.arguments(keywords="name description required_resource_keys ins")
    if "io_manager" in site.project.resources:
        raise Unsupported("the project's own IO manager stores the values of its ops")
    if any(parameter.arg == "config" for parameter in parameters(function.args)):
        raise Unsupported("an op's config has no equal in rivers")
    asset_functions.use_resources(site, arguments, function)
    asset_functions.port_context(site, function)
    if "ins" in arguments:
        _drop_ordering_inputs(site, arguments)


def _drop_ordering_inputs(site: Site, arguments: Arguments) -> None:
    ins = arguments["ins"]
    for given in ins.values if isinstance(ins, ast.Dict) else [ins]:
        parts = [*given.args, *(one.value for one in given.keywords)] if isinstance(given, ast.Call) else []
        if name_of(site.index, given) != "In" or [name_of(site.index, part) for part in parts] != ["Nothing"]:
            raise Unsupported("an op's `ins` do more than order it", given)
    site.claim(ins)
    arguments.take("ins")
    site.edits.drop_empty_brackets(site.call)


@RULE.handles("graph")
def port_graph(site: Site) -> None:
    site.swap(compat("graph"), Thing.OP)
    site.arguments()
    if site.call:
        site.edits.replace(site.call, site.node)
    port_methods(site, site.require_function(), is_callable=True)


@RULE.handles("graph_asset")
def port_graph_asset(site: Site) -> None:
    site.unit.makes.add(Thing.ASSET)
    function = site.require_function()
    port_asset_methods(site, function)
    arguments = site.arguments(keywords=_ASSET_KEYWORDS)
    port_keywords(site, arguments, function)
    asset_functions.add_step(site, arguments)
    site.add_decorator(*compat("graph"))
    _report(site, function)


@RULE.handles("job")
def port_job(site: Site) -> None:
    site.swap(compat("op_job"), Thing.JOB)
    function = site.require_function()
    port_methods(site, function, "name")
    arguments = site.arguments(keywords="name description tags")
    name = site.project.constant(arguments["name"]) if "name" in arguments else function.name
    if function.args.args or name in site.project.assets_by_name:
        raise Unsupported("the job takes inputs, or has the name of an asset")
    _report(site, function)


def _report(site: Site, function: Function) -> None:
    message = (
        f"The ops of {function.name} now run in one step, one after another. None can be run again by itself."
    )
    site.report(ONE_STEP, message)


@RULE.handles("JobDefinition")
def port_type(site: Site) -> None:
    if not site.is_annotation:
        raise Unsupported("JobDefinition is used as more than an annotation")
    site.swap(compat("AssetJob"))
