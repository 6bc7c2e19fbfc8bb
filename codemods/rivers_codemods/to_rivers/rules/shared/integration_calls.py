"""What the rules for dbt and the other integrations share: checking calls, and porting `@..._assets`."""

import ast
from collections.abc import Iterable

from rivers_codemods.integrations import Equivalent, LibraryName
from rivers_codemods.integrations.model import KEY, SPEC, Method, Value
from rivers_codemods.to_rivers.analysis.integration_values import Instances
from rivers_codemods.to_rivers.analysis.links import parameter_annotated
from rivers_codemods.to_rivers.analysis.literals import first_argument, keyword
from rivers_codemods.to_rivers.analysis.site import DagsterProject, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind, name_of
from rivers_codemods.to_rivers.analysis.usage import keep_key_text
from rivers_codemods.to_rivers.rules.assets import port_function
from rivers_codemods.to_rivers.rules.shared import asset_options
from rivers_dagster.findings import Rule, Severity

DIFFERS = Rule("integration-differs", Severity.INFO, "A ported integration differs in some situation.")

_BUILD_NOTHING = ("run-operation", "deps", "parse", "compile", "docs", "source", "debug", "ls", "list")


def swap(site: Site, name: LibraryName, makes: ValueKind | None) -> None:
    site.swap([name.ours, f".{name.called_as}" if name.called_as else ""], makes)
    site.require(*name.sdk.split())


def port_assets_decorator(
    site: Site, name: LibraryName, keywords: str, resources: Iterable[Equivalent]
) -> None:
    """The ported decorator takes Dagster's keywords, and gives a rivers multi-asset."""
    _, arguments = port_function(site, keywords)
    swap(site, name, ValueKind.ASSET)
    asset_options.report_settings(site, arguments)
    follow_resources(site, resources)


def follow_resources(site: Site, resources: Iterable[Equivalent]) -> None:
    """Keep the site's code in the engine of these resources, which serve only one."""
    for resource in resources:
        site.project.resources.use(site.unit, Instances.of(site.project, resource).resource_keys)


def port_type(site: Site, name: LibraryName, value: Value) -> None:
    if not site.is_annotation:
        raise Unsupported(f"{name.name} is used as more than an annotation")
    swap(site, name, None)
    if parameter := parameter_annotated(site.index, site.node):
        check_value(site.project, parameter, value)


def check_method_calls(project: DagsterProject, equivalent: Equivalent) -> None:
    instances = Instances.of(project, equivalent)
    for sink in instances.sinks:
        if isinstance(sink, ast.Attribute) and (method := equivalent.methods.get(sink.attr)):
            _check_call(project, sink, method, equivalent.name, reads := set[ast.AST]())
            if method.takes_context:  # its caller and the resource must be of one engine
                project.resources.use(unit := project.units.of(sink), instances.resource_keys)
                if not unit.entries:
                    unit.makes.add(ValueKind.OTHER)
                if _reports_other_assets(project, sink, reads):
                    unit.block(
                        f"{equivalent.name}.{sink.attr} reports assets from outside their own step", sink
                    )


def _reports_other_assets(project: DagsterProject, read: ast.Attribute, further_reads: set[ast.AST]) -> bool:
    """Dagster then records an `AssetMaterialization` for each table."""
    call, function = project.index.parent(read), project.index.function_around(read)
    in_op = any(name_of(project.index, one) == "op" for one in (function.decorator_list if function else ()))
    if read.attr != "cli":
        return in_op
    args = first_argument(call, "args")
    command = project.constant(args.elts[0]) if isinstance(args, ast.List) and args.elts else None
    is_streamed = any(
        getattr(one, "attr", "") in ("stream", "to_default_asset_events") for one in further_reads
    )
    is_outside = in_op or not keyword(call, "context")
    return is_outside and is_streamed and bool(keyword(call, "manifest")) and command not in _BUILD_NOTHING


def check_value(
    project: DagsterProject, start: ast.AST, value: Value, seen: set[ast.AST] | None = None, depth: int = 0
) -> None:
    """Leave as Dagster code whatever does more with the value than the ported one allows."""
    seen = set() if seen is None else seen
    if value is KEY:
        _keep_key_text(project, start, depth)
        return
    for sink in project.sinks.of(start, depth):
        unit = project.units.of(sink)
        if not isinstance(sink, ast.Attribute):
            if value.is_result and not isinstance(sink, ast.Yield | ast.YieldFrom):
                unit.block(f"the results in {value.name} are used as more than the asset's results", sink)
        elif method := value.methods.get(sink.attr):
            _check_call(project, sink, method, value.name, seen)
        elif sink.attr not in value.attributes.split():
            unit.block(f"`.{sink.attr}` of {value.name} has no equivalent in rivers", sink)
        elif value is SPEC and sink.attr == "key":
            _keep_key_text(project, sink)
    for item in project.sinks.holders(start, 1) if value.items else ():
        _check_item(project, item, value, seen)


def _check_item(project: DagsterProject, item: ast.AST, owner: Value, seen: set[ast.AST]) -> None:
    assert owner.items
    match user := project.index.parent(item):
        case ast.Attribute(attr=name) if name in owner.items.methods:
            _check_call(project, user, owner.items.methods[name], owner.items.name, seen)
        case ast.Attribute(attr=name) if name not in owner.items.attributes.split():
            project.units.of(user).block(f"`.{name}` of {owner.items.name} has no equivalent in rivers", user)
        case ast.Call(func=ast.Name(id="isinstance" | "type" | "hasattr")) if owner.items.is_result:
            project.units.of(user).block(f"it looks at the class of each result in {owner.name}", user)


def _check_call(
    project: DagsterProject, read: ast.Attribute, method: Method, owner: str, seen: set[ast.AST]
) -> None:
    unit, call = project.units.of(read), project.index.parent(read)
    if read in seen:
        return
    seen.add(read)
    if not (isinstance(call, ast.Call) and call.func is read):
        unit.block(f"{owner}.{read.attr} is used without being called", read)
        return
    for given in call.keywords if method.keywords is not None else ():
        if given.arg and given.arg not in (method.keywords or "").split():
            unit.block(f"{owner}.{read.attr}({given.arg}=) has no equivalent in rivers", given)
    if method.differs:
        unit.findings.append(DIFFERS.finding(method.differs, unit.module.location(read)))
    if method.returns:
        check_value(project, call, method.returns, seen)


def _keep_key_text(project: DagsterProject, key: ast.AST, depth: int = 0) -> None:
    try:
        keep_key_text(project, key, depth)
    except Unsupported as problem:
        project.units.of(problem.node or key).block(problem.reason, problem.node or key)
