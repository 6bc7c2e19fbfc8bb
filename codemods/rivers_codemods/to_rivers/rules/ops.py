import ast
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from rivers_codemods.edits import Edits, Imported
from rivers_codemods.index import Function
from rivers_codemods.to_rivers.analysis.literals import first_argument, keyword
from rivers_codemods.to_rivers.analysis.site import Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind, compat, name_of, rs, value_kinds
from rivers_codemods.to_rivers.analysis.third_party import origins
from rivers_codemods.to_rivers.analysis.usage import port_methods
from rivers_codemods.to_rivers.rules.assets import port_asset_methods, port_keywords, spread_entries
from rivers_codemods.to_rivers.rules.executors import LOCAL
from rivers_codemods.to_rivers.rules.hooks import hooks_above, move_to_argument
from rivers_codemods.to_rivers.rules.multi_assets import port_outputs
from rivers_codemods.to_rivers.rules.shared import asset_functions
from rivers_codemods.to_rivers.rules.shared.asset_options import NOT_ENFORCED, port_hooks, report_settings
from rivers_codemods.to_rivers.rules.shared.triggers import request_methods
from rivers_codemods.to_rivers.rules.testing import RESULT_ATTRIBUTES, testing
from rivers_dagster.findings import Rule, Severity

RULE = Rewrite(
    "Ops and graphs",
    "A graph becomes one step that runs its ops in order, each with its own config, resources and retries. "
    "A job of ops runs one asset of its own name. An op that is mapped over a dynamic output runs once for "
    "each value, in turn. Values pass through the project's IO manager, if it has chosen one.",
    """
    @dg.op(config_schema={"rows": int}, out={"even": dg.Out(), "odd": dg.Out(is_required=False)})
    def fetch(context):
        yield dg.Output(list(range(0, context.op_config["rows"], 2)), "even")


    @dg.op
    def total(rows: list[int]) -> int:
        return sum(rows)


    @dg.graph_asset
    def revenue():
        return total(fetch().even)


    @dg.job(config={"ops": {"fetch": {"config": {"rows": 10}}}})
    def dry_run():
        even, odd = fetch()
        total(even)
        total.alias("total_odd")(odd)
    """,
)

ONE_STEP = Rule("graph-one-step", Severity.WARNING, "A graph's ops run in one step, one after another.")

_ASSET_KEYWORDS = (
    "name key key_prefix description group_name metadata tags kinds owners code_version partitions_def "
    "automation_condition backfill_policy ins hooks"
)
_OP_KEYWORDS = (
    "name description ins out config_schema required_resource_keys retry_policy tags code_version "
    "version pool"
)
_JOB_KEYWORDS = (
    "name description resource_defs config tags run_tags hooks op_retry_policy metadata executor_def "
    "partitions_def input_values"
)
_OUT = "dagster_type description is_required io_manager_key metadata"
_ASSETS = frozenset({ValueKind.ASSET, ValueKind.EXTERNAL_ASSET})
_PORTS = {"In": "dagster_type description default_value metadata", "Out": _OUT, "DynamicOut": _OUT}
_INVOCATION = "name alias with_hooks with_retry_policy"
_JOB_ATTRIBUTES = "name partitions_def"


@RULE.handles("op")
def port_op(site: Site) -> None:
    site.swap(compat("op"), ValueKind.OP)
    function = site.require_function()

    def port_configured(edits: Edits, method: ast.Attribute, call: ast.Call | None) -> bool:
        config = first_argument(call, "config_or_config_fn")
        return config is not None and all(isinstance(one, ast.Dict) for one in site.index.values(config))

    port_methods(site, function, _INVOCATION, {"configured": port_configured}, is_callable=True)
    arguments = site.arguments(keywords=f"{_OP_KEYWORDS} **")
    for name, value in (entry for one in arguments.spread for entry in spread_entries(site, one.value)):
        if name not in _OP_KEYWORDS.split() or name in ("config_schema", "version"):
            raise Unsupported(f"op({name}=) is given by **", value)
        if name == "required_resource_keys":
            asset_functions.use_keys(site, value)
    arguments.modernize(version="code_version")
    report_settings(site, arguments)
    if "io_manager" in site.project.resources:
        _use_manager(site, "io_manager")
    asset_functions.check_config_schema(site, arguments)
    if "tags" in arguments:
        site.report(NOT_ENFORCED, "rivers does not act on an op's tags.", arguments["tags"])
    asset_functions.use_resources(site, arguments, function)
    asset_functions.port_context(site, function)


@RULE.handles(*_PORTS)
def port_in_or_out(site: Site) -> None:
    name = site.symbol.name
    if site.call and (key := site.arguments(_PORTS[name]).get("io_manager_key")):
        if not isinstance(written := site.project.constant(key), str):
            raise Unsupported("its io_manager_key is computed", key, "Write the key as a string.")
        _use_manager(site, written)
    site.swap(compat(name if name == "DynamicOut" else f"Op{name}"), ValueKind.OP)


@RULE.handles("DynamicOutput", "ExpectationResult")
def port_event(site: Site) -> None:
    site.swap(
        compat(site.symbol.name), ValueKind.OP if site.symbol.name == "DynamicOutput" else ValueKind.OTHER
    )


def _use_manager(site: Site, key: str) -> None:
    site.project.resources.use(site.unit, [key])
    jobs = site.project.sites.get("job", ()) if key != "io_manager" else ()
    given = [one for job in jobs for name, one in _known_resources(job, job.call) if name == key]
    for entry in (*site.project.resources.entries(key), *given):
        if site.project.units.of(entry) not in site.project.outside:
            _check_manager(site, entry)


def _known_resources(site: Site, call: ast.Call | None) -> list[tuple[str, ast.expr]]:
    with suppress(Unsupported):  # which keeps the job, and so its ops
        return list(_job_resources(site, call))
    return []


def _check_manager(site: Site, entry: ast.expr) -> None:
    """One that keeps values in its own object would lose them, as each step has a new one."""
    for value in origins(site.index, entry):
        made = getattr(value, "func", value)
        if (dotted := name_of(site.index, made)) in ("mem_io_manager", "InMemoryIOManager"):
            advice = "Give the ops an IO manager that stores files, with Out(io_manager_key=)."
            raise Unsupported(f"{dotted} stores the values of its ops", value, advice)


@RULE.handles("Nothing")
def port_nothing(site: Site) -> None:
    holder = site.index.parent(site.node)
    holder = site.index.parent(holder) if isinstance(holder, ast.keyword) else holder
    if isinstance(holder, Function) and holder.decorator_list:
        holder = holder.decorator_list[0]
    if name_of(site.index, holder) not in (*_PORTS, "op", "asset", "AssetOut"):
        raise Unsupported("Nothing is used as more than the type of an input or output")
    site.swap(compat("Nothing"))


@RULE.handles("graph")
def port_graph(site: Site) -> None:
    site.swap(compat("graph"), ValueKind.OP)
    arguments = site.arguments(keywords="name description ins out tags")
    function = site.require_function()
    if "out" in arguments and name_of(site.index, arguments["out"]) == "GraphOut":
        site.claim(arguments["out"])
        arguments.take("out")
    _refuse_asset_inputs(site, function)

    def port_to_job(edits: Edits, method: ast.Attribute, call: ast.Call | None) -> bool:
        known = set(_JOB_KEYWORDS.split())
        if call is None or call.args[1:] or {one.arg for one in call.keywords} - known:
            return False
        _drop_executor(site, edits, call)
        _check_job(site, function, call)
        _port_job_methods(site, call)
        site.project.units.of(call).makes.add(ValueKind.JOB)
        return True

    port_methods(site, function, "name alias with_hooks", {"to_job": port_to_job}, is_callable=True)


@RULE.handles("GraphIn", "GraphOut")
def port_graph_port(site: Site) -> None:
    """Each only describes an input or output."""
    if not site.is_annotation:
        site.arguments("description").rename("description", "description")
    site.swap(["dict"], ValueKind.OP)


def _refuse_asset_inputs(site: Site, function: Function) -> None:
    for call in (one for one in ast.walk(function) if isinstance(one, ast.Call)):
        if value_kinds(site.index, call.func) & {ValueKind.OP, ValueKind.GRAPH}:
            for given in (*call.args, *(one.value for one in call.keywords)):
                named = getattr(getattr(given, "func", None), "value", given)  # as in `.to_source_asset()`
                if site.index.binding(named) and value_kinds(site.index, named) & _ASSETS:
                    advice = "Make the graph an asset, which takes the other as an input."
                    raise Unsupported("an op is given an asset as its input", given, advice)


@RULE.handles("graph_multi_asset")
def port_graph_multi_asset(site: Site) -> None:
    site.swap(rs("Asset.from_multi"), ValueKind.ASSET)
    function = site.require_function()
    port_asset_methods(site, function)
    arguments = site.arguments(keywords="outs name ins partitions_def group_name backfill_policy hooks")
    port_outputs(site, arguments)
    arguments.rename("group_name", "group")
    port_hooks(site, arguments)
    asset_functions.add_step(site, arguments, [("backfill_policy", "backfill_policy")])
    site.add_decorator(*compat("graph"))
    _report(site, function)


@RULE.handles("graph_asset")
def port_graph_asset(site: Site) -> None:
    site.unit.makes.add(ValueKind.ASSET)
    function = site.require_function()
    port_asset_methods(site, function)
    arguments = site.arguments(keywords=_ASSET_KEYWORDS)
    port_keywords(site, arguments, function)
    port_hooks(site, arguments)
    asset_functions.add_step(site, arguments)
    site.add_decorator(*compat("graph"))
    _report(site, function)


@RULE.handles("job")
def port_job(site: Site) -> None:
    site.swap(compat("op_job"), ValueKind.JOB)
    hooks = hooks_above(site, site.decorated) if site.decorated else []
    function = site.require_function(len(hooks))
    _port_job_methods(site, function)
    _refuse_asset_inputs(site, function)
    arguments = site.arguments(keywords=f"{_JOB_KEYWORDS} owners")
    arguments.drop_labels("owners")
    if site.call:
        _drop_executor(site, site.edits, site.call)
    if hooks:
        move_to_argument(site, arguments, hooks)
    site.edits.drop_empty_brackets(site.call)
    _check_job(site, function, site.call)


def _port_job_methods(site: Site, job: ast.AST) -> None:
    methods = request_methods(site)
    methods["execute_in_process"] = partial(_port_execution, site)
    port_methods(site, job, _JOB_ATTRIBUTES, methods)


def _port_execution(site: Site, edits: Edits, method: ast.Attribute, call: ast.Call | None) -> bool:
    """A run that the project's own code starts. Without an instance, neither engine keeps a record of it."""
    known = ("run_config", "resources", "partition_key", "raise_on_error", "tags")
    if call is None or call.args[1:] or any(one.arg not in known for one in call.keywords):
        return False
    edits.wrap(method.value, testing("view("))
    port_methods(site, call, RESULT_ATTRIBUTES)
    site.project.units.of(call).makes.add(ValueKind.OTHER)
    return True


def _drop_executor(site: Site, edits: Edits, call: ast.Call) -> None:
    """The ops run one after another, which keeps any limit of a local executor."""
    for given in (one for one in call.keywords if one.arg == "executor_def"):
        if name_of(site.index, given.value) in LOCAL:
            site.claim(given.value)
            edits.arguments(call, remove=[given])


def _check_job(site: Site, function: Function, call: ast.Call | None) -> None:
    written = keyword(call, "name")
    if (site.project.constant(written) if written else function.name) in site.project.assets_by_name:
        raise Unsupported("the job has the name of an asset", call)
    for key, entry in _job_resources(site, call):
        if key == "io_manager":
            _check_manager(site, entry)
        takers = site.project.op_parameters.get(key, ())  # at run time, each is taken for the resource
        if not all(asset_functions.is_resource_type(site, one.annotation) for one in takers):
            raise Unsupported(f"an op's input has the name of the job's resource {key}", entry)
    for config in site.index.values(given) if (given := keyword(call, "config")) else ():
        sections = map(site.project.constant, config.keys) if isinstance(config, ast.Dict) else ()
        if {"execution", "loggers"}.intersection(sections):
            site.report(NOT_ENFORCED, "rivers reads neither `execution` nor `loggers` in a run config.")
    _report(site, function)


def _job_resources(site: Site, call: ast.Call | None) -> Iterator[tuple[str, ast.expr]]:
    given = keyword(call, "resource_defs")
    unknown = Unsupported("the keys of the job's resource_defs cannot be told from the source", given)
    tables = site.index.values(given)[:] if given else []
    for table in tables:  # which grows by those that are spread
        if not isinstance(table, ast.Dict):
            raise unknown
        for key, entry in zip(table.keys, table.values, strict=True):
            if key is None:
                tables += [one for one in site.index.values(entry) if one not in tables]
            elif isinstance(name := site.project.constant(key), str):
                yield name, entry
            else:
                raise unknown


def _report(site: Site, function: Function) -> None:
    message = (
        f"The ops of {function.name} now run in one step, one after another. None can be run again by itself."
    )
    site.report(ONE_STEP, message)


@RULE.handles("OpDefinition", "GraphDefinition")
def port_callable_type(site: Site) -> None:
    site.require_annotation()
    site.swap([Imported("collections.abc", "Callable")], None)


@RULE.handles("JobDefinition")
def port_type(site: Site) -> None:
    site.require_annotation()
    site.swap(compat("AssetJob"))
