import ast
from collections.abc import Sequence

from rivers_codemods.edits import Imported
from rivers_codemods.index import Function
from rivers_codemods.to_rivers.analysis.site import Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind, compat
from rivers_codemods.to_rivers.analysis.third_party import is_built_on_other_package
from rivers_codemods.to_rivers.analysis.usage import allow, attributes_read, port_context_type, port_methods
from rivers_codemods.to_rivers.rules.shared.asset_functions import use_keys
from rivers_dagster.findings import Rule, Severity

RULE = Rewrite(
    "Resources and environment variables",
    "`rs.Resource` fills fields from the environment by name and is set up once, so resources extend "
    "`compat.Resource`, which takes only what it is given and is set up as Dagster set it up.",
    """
    class Warehouse(dg.ConfigurableResource):
        user: str = "etl"
        password: str = dg.EnvVar("WAREHOUSE_PASSWORD")


    @dg.asset
    def user(warehouse: Warehouse) -> str:
        return warehouse.user


    @dg.asset(required_resource_keys={"cache"})
    def load(context, user: str) -> None:
        context.resources.cache.put(user)
    """,
)

NOT_AT_LAUNCH = Rule("resource-at-launch", Severity.WARNING, "Only a run config can complete a resource.")

_CONTEXT = allow("log resource_config resources run_id", instance=allow("storage_directory"))
_PYDANTIC_FIELD = ("pydantic.Field", "pydantic.fields.Field")
_LIFECYCLE = (
    "setup_for_execution",
    "teardown_after_execution",
    "yield_for_execution",
    "create_resource",
    "create_io_manager",
)
DAGSTER_METHODS = frozenset(
    {
        "get_resource_context",
        "get_resource_definition",
        "with_replaced_resource_context",
        "process_config_and_initialize",
        "process_config_and_initialize_cm",
        "to_config_schema",
        "from_resource_context",
    }
)


def subclass_of(site: Site) -> ast.ClassDef | None:
    parent = site.index.parent(site.node)
    parent = site.index.parent(parent) if isinstance(parent, ast.Subscript) else parent
    return parent if isinstance(parent, ast.ClassDef) else None


def _uses(site: Site, definition: ast.ClassDef) -> Sequence[ast.expr]:
    binding = site.index.binding(definition)
    return site.index.uses(binding) if binding else ()


def refuse_unions(site: Site) -> None:
    subclass = subclass_of(site) if site.unit.module.mentions("discriminator") else None
    for node in ast.walk(subclass) if subclass else ():
        if isinstance(node, ast.keyword) and node.arg == "discriminator":
            raise Unsupported("Dagster reads a discriminated union in a way of its own", node)


def port_base(site: Site, name: str) -> None:
    """Swap a resource's base class, if neither the class nor its users need more of Dagster's."""
    site.swap(compat(name), ValueKind.RESOURCE)
    if (subclass := subclass_of(site)) is None:
        if not site.is_annotation:
            raise Unsupported(f"{site.symbol.name} is used as more than a base class")
        return
    refuse_unions(site)
    if isinstance(generic := site.index.parent(site.node), ast.Subscript):
        site.edits.replace(generic, site.node)
    relatives = site.index.family(subclass)
    for method in (one for relative in relatives for one in relative.body):
        if isinstance(method, Function) and method.name in _LIFECYCLE and len(method.args.args) > 1:
            attributes_read(site.project, method.args.args[1], _CONTEXT, "context")
    on_class = [site.index.parent(use) for one in relatives for use in _uses(site, one)]
    for node in (*(node for one in relatives for node in ast.walk(one)), *on_class):
        if isinstance(node, ast.Attribute) and node.attr in DAGSTER_METHODS:
            raise Unsupported(f"{node.attr} has no equivalent in rivers", node)
    for node in on_class:
        if isinstance(node, ast.Attribute) and _needs_no_config(site, subclass, node):
            site.project.units.of(node).edits.replace(node, node.value)
        elif isinstance(node, ast.Attribute) and node.attr == "configure_at_launch":
            user = site.project.units.of(node)
            message = (
                "A rivers launch cannot set these fields. Give them here, or in a job's or request's config."
            )
            user.findings.append(NOT_AT_LAUNCH.finding(message, user.module.location(node)))


def _needs_no_config(site: Site, subclass: ast.ClassDef, method: ast.Attribute) -> bool:
    """With a default for each field, `configure_at_launch()` is the same as calling the class."""
    call = site.index.parent(method)
    is_bare = isinstance(call, ast.Call) and not (call.args or call.keywords)
    defaults = (one.value for one in subclass.body if isinstance(one, ast.AnnAssign))
    is_complete = all(one and not isinstance(one, ast.Call) for one in defaults) and len(subclass.bases) == 1
    is_own = site.index.binding(method.value) is site.index.binding(subclass)
    return method.attr == "configure_at_launch" and is_own and is_bare and is_complete


@RULE.handles("ConfigurableResource")
def port_class(site: Site) -> None:
    port_base(site, "Resource")


@RULE.handles("resource", "io_manager")
def port_function(site: Site) -> None:
    site.swap(compat("resource"), ValueKind.RESOURCE)
    if site.call and not site.decorated and len(site.call.args) == 1 and not site.call.keywords:
        _port_given_function(site, site.call)
        return
    function = site.require_function()
    port_methods(site, function, "configured")
    arguments = site.arguments("config_schema", "required_resource_keys description version")
    if "version" in arguments:  # Dagster no longer reads it
        arguments.take("version")
        site.edits.drop_empty_brackets(site.call)
    use_keys(site, arguments.get("required_resource_keys"))
    if "config_schema" in arguments:
        if not isinstance(arguments["config_schema"], ast.Dict):
            raise Unsupported("its config_schema is not a dictionary")
        arguments.rename("config_schema", "config_schema")
    for context in function.args.args[:1]:
        attributes_read(site.project, context, _CONTEXT, context.arg)


def _port_given_function(site: Site, call: ast.Call) -> None:
    """As in `manager = io_manager(make_manager)`."""
    port_methods(site, call, "configured")
    for function in site.index.values(call.args[0]):
        if not isinstance(function, ast.FunctionDef | ast.Lambda):
            raise Unsupported(f"the function that {site.symbol.name} is applied to cannot be found")
        for context in function.args.args[:1]:
            attributes_read(site.project, context, _CONTEXT, context.arg)


@RULE.handles("make_values_resource")
def port_values(site: Site) -> None:
    if site.call is None:
        raise Unsupported("make_values_resource is used without being called")
    port_methods(site, site.call, "configured")
    site.swap(compat("values_resource"), ValueKind.RESOURCE)


@RULE.handles("InitResourceContext")
def port_context(site: Site) -> None:
    port_context_type(site, _CONTEXT, "ResourceContext")


@RULE.handles("ResourceParam", "ResourceDependency")
def port_marker(site: Site) -> None:
    generic = site.index.parent(site.node)
    if not isinstance(generic, ast.Subscript):
        raise Unsupported(f"{site.symbol.name} is used without a type")
    if site.symbol.name == "ResourceDependency":
        site.swap(compat("ResourceDependency"), ValueKind.RESOURCE)
    else:
        site.edits.replace(generic, generic.slice)


@RULE.handles("ResourceDefinition")
def port_constant(site: Site) -> None:
    if site.member == "mock_resource" and site.call and not site.arguments():
        site.edits.replace(site.node, Imported("unittest.mock", "MagicMock"))
        site.unit.makes.add(ValueKind.RESOURCE)
        return
    if site.member not in ("hardcoded_resource", "none_resource") or site.call is None:
        raise Unsupported("this use of ResourceDefinition has no equivalent in rivers")
    is_none = site.member == "none_resource"
    site.edits.replace(site.call, "None" if is_none else site.arguments("value").piece("value"))
    site.unit.makes.add(ValueKind.RESOURCE)


@RULE.handles("EnvVar")
def port_env_var(site: Site) -> None:
    method = site.index.parent(site.whole)
    reading = (
        site.index.parent(method)
        if isinstance(method, ast.Attribute) and method.attr == "get_value"
        else None
    )
    if site.call and len(site.call.args) == 1 and not site.member and isinstance(reading, ast.Call):
        site.edits.replace(reading.func, Imported("os"), ".getenv")
        site.edits.prepend_argument(reading, site.call.args[0])
        return
    site.swap(compat("EnvVar"), ValueKind.ENV_VAR)
    for sink in site.project.sinks.of(site.whole):
        call = site.index.parent(sink) if isinstance(sink, ast.keyword) else sink
        is_default = site.index.qualified(getattr(call, "func", None)) in _PYDANTIC_FIELD
        if isinstance(call, ast.Call) and not is_default and is_built_on_other_package(site.index, call.func):
            site.project.units.of(call).block(f"{ast.unparse(call.func)} takes Dagster's EnvVar", call)
