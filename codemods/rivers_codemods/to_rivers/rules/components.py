import ast
from collections.abc import Iterator

from rivers_codemods.index import Function
from rivers_codemods.index.scopes import parameters
from rivers_codemods.integrations import components
from rivers_codemods.integrations.components import ComponentClass
from rivers_codemods.integrations.model import Value
from rivers_codemods.to_rivers.analysis.component_files import lineage
from rivers_codemods.to_rivers.analysis.links import parameter_annotated
from rivers_codemods.to_rivers.analysis.literals import first_argument
from rivers_codemods.to_rivers.analysis.site import Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind
from rivers_codemods.to_rivers.analysis.units import Entry, Obstacle
from rivers_codemods.to_rivers.analysis.usage import Allowed, allow, attributes_read
from rivers_codemods.to_rivers.rules.contexts import STEP
from rivers_codemods.to_rivers.rules.resources import subclass_of
from rivers_codemods.to_rivers.rules.shared import integration_calls

RULE = Rewrite(
    "Components",
    "A component keeps its class and its YAML file, which `load_components` reads without Dagster. See "
    "[integrations.md](integrations.md#components).",
    """
    class Export(dg.Component, dg.Model, dg.Resolvable):
        table: str
        spec: dg.ResolvedAssetSpec

        def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
            @dg.multi_asset(name=f"export_{self.table}", specs=[self.spec])
            def export():
                print(self.table, context.path.name)

            return dg.Definitions(assets=[export])
    """,
)

_RESOLUTION = allow("resolve_value at_path with_scope scope resolve_source_relative_path")
_LOAD = allow(
    "path project_root defs_module_path defs_module_name defs_relative_module_name "
    "load_defs_relative_python_module",
    resolution_context=_RESOLUTION,
)
_CONTEXTS: dict[str, Allowed] = {
    **dict.fromkeys(("build_defs", "build_defs_from_state", "build_asset"), _LOAD),
    **dict.fromkeys(components.STEP_METHODS, STEP),
}
"""The methods that a ported base class calls with a context, and that may be given one in turn."""
_BY_SPELLING = {spelling: one for one in components.NAMES for spelling in one.spellings}
_RESOLVER_KEYWORDS = (
    "model_field_name model_field_type description examples inject_before_resolve json_schema_extra"
)


@RULE.handles(*components.BY_SPELLING)
def port_class(site: Site) -> None:
    base, subclass = components.BY_SPELLING[site.symbol.name], subclass_of(site)
    if not (subclass or site.is_annotation or (site.call and not site.member)):
        raise Unsupported(f"this use of {base.name} has no equivalent in rivers")
    integration_calls.swap(site, base, ValueKind.OTHER)
    if base.differs and not site.is_annotation:
        site.report(integration_calls.DIFFERS, base.differs)
    if subclass:
        for relative in site.index.family(subclass):
            if subclass in lineage(site.index, relative):
                _check_subclass(site, relative, base)
    elif start := site.call or parameter_annotated(site.index, site.node):
        _check_reads(site, site.project.sinks.of(start), base)


def _check_subclass(site: Site, subclass: ast.ClassDef, base: ComponentClass) -> None:
    """A problem keeps that class, and with it its bases."""
    unit = site.project.units.of(subclass)
    try:
        for method in (one for one in subclass.body if isinstance(one, Function)):
            if method.name in base.lacks.split():
                raise Unsupported(f"{base.name}.{method.name} has no equivalent in rivers", method)
            is_called = method.name == "build_defs" or base is not components.COMPONENT
            if is_called and (allowed := _CONTEXTS.get(method.name)):
                for context in parameters(method.args)[1:2]:
                    attributes_read(site.project, context, allowed, context.arg, _inherited(base))
        _check_reads(site, list(_own_reads(subclass)), base)
    except Unsupported as problem:
        at = site.index.module_of(node := problem.node or subclass).location(node)
        unit.obstacles.append(Obstacle(problem.reason, at, problem.advice))


def _inherited(base: ComponentClass) -> list[str]:
    return [] if base is components.COMPONENT else list(_CONTEXTS)


def _own_reads(subclass: ast.ClassDef) -> Iterator[ast.Attribute]:
    for node in ast.walk(subclass):
        match node:
            case ast.Attribute(value=ast.Name(id="self" | "cls") | ast.Call(func=ast.Name(id="super"))):
                yield node


def _check_reads(site: Site, reads: list[ast.AST], base: ComponentClass) -> None:
    for read in (one for one in reads if isinstance(one, ast.Attribute)):
        if read.attr in base.lacks.split():
            raise Unsupported(f"{base.name}.{read.attr} has no equivalent in rivers", read)
        call, method = site.index.parent(read), base.methods.get(read.attr)
        if call and method and method.returns:
            integration_calls.check_value(site.project, call, method.returns)


@RULE.handles(components.RESOLVABLE.name, components.MODEL.name)
def port_base(site: Site) -> None:
    subclass = subclass_of(site)
    if not (subclass or site.is_annotation):
        raise Unsupported(f"this use of {site.symbol.name} has no equivalent in rivers")
    integration_calls.swap(site, _BY_SPELLING[site.symbol.name], ValueKind.OTHER)
    binding = site.index.binding(subclass) if subclass else None
    reads = map(site.index.parent, site.index.uses(binding) if binding else ())
    inside = [one for one in reads if one and site.project.units.of(one) not in site.project.outside]
    _check_reads(site, inside, components.COMPONENT)


@RULE.handles(components.RESOLVER.name)
def port_resolver(site: Site) -> None:
    if site.member not in (None, "default", "passthrough", "from_model"):
        raise Unsupported(f"Resolver.{site.member} has no equivalent in rivers")
    integration_calls.swap(site, components.RESOLVER, ValueKind.OTHER)
    site.arguments("fn", _RESOLVER_KEYWORDS)
    given = first_argument(site.call, "fn")
    for function in site.index.values(given) if given else ():
        if not isinstance(function, ast.Lambda | ast.FunctionDef):
            raise Unsupported("the function of its Resolver cannot be told from the source", given)
        for context in function.args.args[:1]:
            attributes_read(site.project, context, _RESOLUTION, context.arg, ["resolve_from_model"])


@RULE.handles(components.LOAD_CONTEXT.name, components.RESOLUTION_CONTEXT.name)
def port_context(site: Site) -> None:
    name = _BY_SPELLING[site.symbol.name]
    if not site.is_annotation:
        raise Unsupported(f"{name.name} is used as more than an annotation")
    if parameter := parameter_annotated(site.index, site.node):
        allowed = _LOAD if name is components.LOAD_CONTEXT else _RESOLUTION
        attributes_read(site.project, parameter, allowed, parameter.arg, [*_CONTEXTS, "resolve_from_model"])
    integration_calls.swap(site, name, None)


@RULE.handles(components.TEMPLATE_VAR.name, components.INSTANCE.name)
def port_marker(site: Site) -> None:
    if (function := site.decorated) is None:
        raise Unsupported(f"{site.symbol.name} is not used as a decorator")
    if site.symbol.name == components.INSTANCE.name:
        site.unit.entries.append(Entry(ValueKind.COMPONENT, function.name, function))
    integration_calls.swap(site, _BY_SPELLING[site.symbol.name], ValueKind.OTHER)
    for context in function.args.args[:1]:
        attributes_read(site.project, context, _LOAD, context.arg)


@RULE.handles(*(one.name for one in components.FIELD_TYPES))
def port_field_type(site: Site) -> None:
    name = _BY_SPELLING[site.symbol.name]
    if not site.is_annotation:
        raise Unsupported(f"{name.name} is used as more than an annotation")
    integration_calls.swap(site, name, None)
    site.unit.makes.add(ValueKind.OTHER)
    if value := components.FIELD_TYPES[name]:
        _check_field(site, value)


def _check_field(site: Site, value: Value) -> None:
    """What is read from `self.field`, or from its members."""
    holder, owner = (
        site.index.enclosing(site.node, (ast.arg, ast.AnnAssign)),
        site.index.enclosing(site.node, ast.ClassDef),
    )
    name = getattr(holder, "arg", None) or getattr(getattr(holder, "target", None), "id", None)
    subscripts = (one for one in ast.walk(holder or site.node) if isinstance(one, ast.Subscript))
    is_many = any(not ast.unparse(one.value).endswith(("Optional", "Annotated")) for one in subscripts)
    for relative in site.index.family(owner) if owner else ():
        for read in (one for one in _own_reads(relative) if one.attr == name):
            integration_calls.check_value(site.project, read, value, depth=int(is_many))


@RULE.handles(*(spelling for spelling, one in _BY_SPELLING.items() if one in components.PLAIN))
def port_name(site: Site) -> None:
    integration_calls.swap(site, _BY_SPELLING[site.symbol.name], ValueKind.OTHER)
