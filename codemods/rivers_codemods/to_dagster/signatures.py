"""Porting a function's parameters. Dagster classifies them by name and type hint, and rivers by lookup."""

import ast
from dataclasses import replace

from rivers_codemods.index import Function
from rivers_codemods.index.flow import default_of
from rivers_codemods.index.scopes import parameters
from rivers_codemods.integrations import EQUIVALENTS
from rivers_codemods.to_dagster.calls import Call
from rivers_codemods.to_dagster.porter import (
    NOT_PORTED,
    ContextKind,
    ContextParameter,
    Porter,
    dg,
    short_name,
)
from rivers_codemods.to_dagster.type_hints import is_plain, port_result
from rivers_codemods.to_dagster.valid_names import is_name

_CONTEXT_NAMES = ("context", "_context", "_", "context_")
_DAGSTERS_RESOURCES = {
    "compat.Resource",
    "compat.ConfigurableIOManager",
    "compat.IOManagerFactory",
    "dagster.ConfigurableResource",
    *(str(short_name(each.ours.dotted)) for each in EQUIVALENTS if each.base and not each.is_function),
}
_SCALARS = {"str", "int", "float", "bool"}


def port_parameters(call: Call, context: ContextParameter) -> list[ast.arg]:
    """Port the context and resource parameters, and return the others, which are the asset's inputs."""
    porter, function = call.porter, call.function
    if function is None or porter.index.module_of(function) not in porter.modules:
        return []
    is_asset = context.kind in (ContextKind.ASSET, ContextKind.MULTI_ASSET)
    is_first_use = porter.claim(function.args)
    rest = parameters(function.args)
    if rest and is_context(porter, rest[0]):
        _context(call, function, rest.pop(0), context, is_first_use)
    if is_asset and not porter.is_round_trip and any(default_of(function, each.arg) for each in rest):
        rest = [each for each in rest if not default_of(function, each.arg)]
        if is_first_use:
            decorate(porter, function, "keep_defaults")
    resources = [each for each in rest if not is_asset or is_resource(porter, each)]
    for parameter in resources if is_first_use else ():
        _resource(porter, parameter)
    inputs = [each for each in rest if each not in resources]
    if is_asset and is_first_use and not porter.is_round_trip:
        _values(call, function, inputs, has_one_result=context.kind is ContextKind.ASSET)
    return inputs


def _values(call: Call, function: Function, inputs: list[ast.arg], has_one_result: bool) -> None:
    porter = call.porter
    for parameter in inputs:
        if not is_name(parameter.arg):
            porter.report(NOT_PORTED, parameter, f"Dagster refuses an input named {parameter.arg!r}.")
    annotations = [each.annotation for each in inputs]
    if has_one_result and function.returns:
        port_result(porter, function)
        annotations += [function.returns] if porter.is_unhandled(function.returns) else []
    is_loaded = function in porter.facts.ops or call.title() in porter.parameter_names
    for each in annotations:
        # Dagster takes None for "no value", and neither stores nor loads one.
        if each and ast.unparse(each) == "None" and (is_loaded or each is not function.returns):
            porter.replace(each, "object")
    if not all(is_plain(porter, each) for each in annotations):
        decorate(porter, function, "loose_types")


def decorate(porter: Porter, function: Function, helper: str) -> None:
    """Add one of the helpers below the function's other decorators."""
    porter.edits(function).insert_line(function.lineno, "@", *porter.helper(helper, function))


def config_class(annotation: ast.expr | None) -> ast.expr | None:
    return annotation.slice if isinstance(annotation, ast.Subscript) else None


def is_context(porter: Porter, parameter: ast.arg) -> bool:
    annotation = parameter.annotation
    named = annotation.value if isinstance(annotation, ast.Subscript) else annotation
    return parameter.arg in _CONTEXT_NAMES or (porter.name_of(named) or "").endswith("Context")


def _context(
    call: Call, function: Function, parameter: ast.arg, context: ContextParameter, is_first_use: bool
) -> None:
    porter = call.porter
    config = config_class(parameter.annotation)
    is_asset = context.kind in (ContextKind.ASSET, ContextKind.MULTI_ASSET)
    is_postponed = _postpones_annotations(porter, function)
    is_native = bool(config and is_asset and not is_postponed and _is_plain_config(porter, function, config))
    if config and is_asset and not is_native:
        call.add("config_schema=", *porter.helper("config_schema(", call.node), config, ")")
    binding = porter.index.binding(parameter)
    if not (binding and is_first_use):
        return
    porter.contexts[binding] = replace(context, config=config, config_parameter=is_native)
    edits = porter.edits(function)
    if is_asset and parameter.annotation and (is_postponed or isinstance(parameter.annotation, ast.Constant)):
        # Dagster refuses a context whose annotation is a string.
        porter.mark_handled(parameter.annotation)
        start, end = edits.module.span(parameter)
        edits.replace_span((start + len(parameter.arg), end))
    if config and is_native:
        _add_config(porter, function, parameter, config)
    if is_asset and parameter.arg not in _CONTEXT_NAMES:
        taken = {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}
        name = next((name for name in _CONTEXT_NAMES if name not in taken), "context")
        edits.rename(parameter, name)
        for use in porter.index.uses(binding):
            edits.replace(use, name)


def _postpones_annotations(porter: Porter, node: ast.AST) -> bool:
    body = porter.index.module_of(node).tree.body
    futures = (each for each in body if isinstance(each, ast.ImportFrom) and each.module == "__future__")
    return any(alias.name == "annotations" for each in futures for alias in each.names)


def _is_plain_config(porter: Porter, function: Function, config: ast.expr) -> bool:
    """Whether `dg.Config` means the same: a model of scalars that reads no environment."""
    binding = porter.index.binding(config)
    model = binding.node if binding else None
    if not isinstance(model, ast.ClassDef) or not porter.is_unhandled(model):
        return False
    names = (
        getattr(node, "id", getattr(node, "arg", None))
        for node in ast.walk(function)
        if not isinstance(node, ast.keyword)
    )
    statements = model.body[1:] if ast.get_docstring(model) else model.body
    return (
        list(map(porter.index.qualified, model.bases)) == ["pydantic.BaseModel"]
        and "config" not in names
        and all(isinstance(each, ast.AnnAssign) and _is_plain_field(each) for each in statements)
    )


def _is_plain_field(field: ast.AnnAssign) -> bool:
    return getattr(field.annotation, "id", None) in _SCALARS and isinstance(field.value, ast.Constant | None)


def _add_config(porter: Porter, function: Function, context: ast.arg, config: ast.expr) -> None:
    module = porter.index.module_of(function)
    gap = " " if context.lineno == function.lineno else f"\n{module.indent(context.lineno)}"
    porter.edits(function).wrap(context, (), (f",{gap}config: ", config))
    binding = porter.index.binding(config)
    assert binding and isinstance(binding.node, ast.ClassDef)
    if porter.claim(base := binding.node.bases[0]):
        porter.replace(base, *dg("Config"))


def is_resource(porter: Porter, parameter: ast.arg) -> bool:
    bases = porter.bases_of(parameter.annotation)
    is_registered = (
        parameter.arg in porter.facts.registries["resources"] and parameter.arg not in porter.facts.assets
    )
    return is_registered or bool(bases & {"rivers.Resource", *_DAGSTERS_RESOURCES})


def _resource(porter: Porter, parameter: ast.arg) -> None:
    annotation = parameter.annotation
    if entry := porter.facts.registries["resources"].get(parameter.arg):
        porter.users[entry].append(parameter)
        made_by = (porter.bases_of(getattr(each, "func", None)) for each in porter.index.values(entry))
        if any(base.endswith("IOHandler") for bases in made_by for base in bases):
            porter.report(NOT_PORTED, parameter, "Dagster would give an IO manager here, not the handler.")
    if parameter.arg == "config":
        porter.report(
            NOT_PORTED, parameter, "Dagster keeps the name `config` for config. Rename this resource."
        )
    elif annotation is None:
        porter.edits(parameter).wrap(parameter, (), (": ", *dg("ResourceParam[object]")))
    elif isinstance(annotation, ast.Constant):
        porter.replace(annotation, *dg("ResourceParam[object]"))
    elif not porter.bases_of(annotation) & {*_DAGSTERS_RESOURCES, "dagster.ResourceParam"}:
        porter.wrap(annotation, *dg("ResourceParam["), closing="]")
