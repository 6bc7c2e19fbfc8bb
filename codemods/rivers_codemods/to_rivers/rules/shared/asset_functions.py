"""An asset's function: its context, its resources, and the `compat.step` that says what rivers cannot."""

import ast
import sys
from collections.abc import Sequence

from rivers_codemods.edits import Piece, literal
from rivers_codemods.index import Function
from rivers_codemods.index.flow import own_nodes
from rivers_codemods.index.scopes import parameters
from rivers_codemods.to_rivers.analysis import third_party as outside
from rivers_codemods.to_rivers.analysis.literals import first_argument, is_none, keyword
from rivers_codemods.to_rivers.analysis.site import Arguments, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind, compat, name_of
from rivers_codemods.to_rivers.analysis.usage import ALREADY_BROKEN
from rivers_codemods.to_rivers.rules.contexts import CONTEXT_NAMES, check_wrappers, needs_compat

_STEP_OPTIONS = {
    "ins": "ins",
    "required_resource_keys": "resources",
    "config_schema": "config_schema",
    "output_required": "required",
    "check_specs": "check_specs",
}
_LINE_LENGTH = 88


def find_function(site: Site) -> tuple[Function, ast.expr | None]:
    """The function, and the expression that gives it if it is not decorated."""
    if site.decorated:
        return site.require_function(), None
    call = site.index.parent(site.whole)
    if isinstance(call, ast.Call) and call.func is site.call and len(call.args) == 1:
        match site.index.values(call.args[0]):
            case [ast.FunctionDef() | ast.AsyncFunctionDef() as function]:
                if any(
                    one.arg == "config" or name_of(site.index, one.annotation)
                    for one in parameters(function.args)
                ):
                    site.project.units.of(function).makes.add(
                        ValueKind.OTHER
                    )  # Dagster reads these annotations
                return function, call.args[0]
    raise Unsupported(f"the function that {site.symbol.name} is applied to cannot be found")


def written_name(site: Site, function: Function) -> str | None:
    """The function's name, for an asset whose key is made from it. None if it is set at import."""
    binding = site.index.binding(function)
    uses = site.index.uses(binding) if binding and not site.decorated else ()
    names = (one for one in map(site.index.parent, uses) if getattr(one, "attr", "") == "__name__")
    if any(isinstance(one, ast.Attribute) and isinstance(one.ctx, ast.Store) for one in names):
        return None
    return function.name


def name_pieces(site: Site, function: Function) -> list[Piece]:
    """An expression for the function's name."""
    if name := written_name(site, function):
        return [literal(name)]
    passed = find_function(site)[1]
    if not isinstance(passed, ast.Name):
        raise Unsupported("its function is renamed at import", passed, "Give the asset a name= instead.")
    return [f"{passed.id}.__name__"]


def use_resources(site: Site, arguments: Arguments, function: Function) -> None:
    """Link the asset to each resource that it is given, so that it stays if one of them does."""
    resources, unit = site.project.resources, site.unit
    resources.use(unit, [one.arg for one in parameters(function.args) if one.arg in resources])
    for parameter in parameters(function.args):
        if (
            parameter.arg in resources
            and parameter.arg not in (*CONTEXT_NAMES, "config")
            and not is_resource_type(site, parameter.annotation)
        ):
            raise Unsupported(f"its input {parameter.arg} has the name of a resource", parameter)
        if name_of(site.index, getattr(parameter.annotation, "value", None)) == "ResourceParam":
            resources.use(unit, [parameter.arg])
        elif (parameter.arg in resources or parameter.arg == "config") and outside.is_built_on_other_package(
            site.index, parameter.annotation
        ):
            if parameter.arg == "config":
                raise Unsupported("the class of config is from another package, built on Dagster", parameter)
            leave_provider(site, parameter.arg)
    managers = site.index.values(arguments["io_manager_key"]) if "io_manager_key" in arguments else ()
    for key in ("io_manager", *(one.value for one in managers if isinstance(one, ast.Constant))):
        leave_provider(site, str(key))
    use_keys(site, arguments.get("required_resource_keys"))
    use_keys(site, arguments.get("io_manager_key"))
    if "io_manager_key" not in arguments and "io_manager" in resources and _has_value(site, function):
        resources.use(unit, ["io_manager"])


def leave_provider(site: Site, key: str) -> None:
    """For a resource that Dagster takes only as one of its own classes."""
    for entry in site.project.resources.entries(key):
        outside.leave_what_is_given(site.project, entry)


def is_resource_type(site: Site, annotation: ast.expr | None) -> bool:
    """Dagster loads a parameter from an asset unless its annotation marks it as a resource."""
    named = annotation.value if isinstance(annotation, ast.Subscript) else annotation
    dotted, binding = site.index.qualified(named) or "", site.index.binding(named)
    if dotted.partition(".")[0] in sys.stdlib_module_names and not dotted.endswith(".Annotated"):
        return False
    if binding and isinstance(binding.node, ast.ClassDef) and not binding.node.bases:
        return False
    return named is not None and (isinstance(named, ast.Constant) or site.index.target(named) is not None)


def _has_value(site: Site, function: Function) -> bool:
    """Whether an IO manager is called. Dagster calls it with a bare function's None too."""
    if function.returns:
        return not is_none(function.returns) and name_of(site.index, function.returns) != "MaterializeResult"
    nodes = (one.value if isinstance(one, ast.Expr) else one for one in own_nodes(function))
    given = [one.value for one in nodes if isinstance(one, ast.Return | ast.Yield | ast.YieldFrom)]
    results = [value for one in given for value in (site.index.values(one) if one else [function])]
    return not results or any(
        name_of(site.index, one) != "MaterializeResult" or keyword(one, "value") for one in results
    )


def use_keys(site: Site, keys: ast.expr | None) -> None:
    resources = site.project.resources
    for value in outside.origins(site.index, keys) if keys else ():
        match value:
            case ast.Constant():
                resources.use(site.unit, [value.value] if isinstance(value.value, str) else [])
            case ast.JoinedStr(values=[ast.Constant(value=str(start)), *_]):
                resources.use(site.unit, resources.starting_with(start))
            case _:
                resources.use(site.unit, None)


def port_context(site: Site, function: Function) -> None:
    """Annotate a bare context if the function needs more of it than rivers' own has."""
    first = next(iter(parameters(function.args)), None)
    if first is None or first.arg not in CONTEXT_NAMES:
        return
    check_wrappers(site.project, function)
    if name_of(site.index, first.annotation):
        _report_postponed(site, function, first)
    elif needs_compat(site.project, first) and first.annotation is None and site.decorated:
        site.edits.wrap(first, [], [": ", *compat("AssetContext")])


def _report_postponed(site: Site, function: Function, context: ast.arg) -> None:
    module = site.project.units.of(function).module
    imports = (
        one for one in module.tree.body[:2] if isinstance(one, ast.ImportFrom) and one.module == "__future__"
    )
    if isinstance(context.annotation, ast.Attribute) and any(
        alias.name == "annotations" for one in imports for alias in one.names
    ):
        message = (
            f"Dagster refuses to define {function.name}, as it cannot read this annotation under "
            "`from __future__ import annotations`. The port has no such trouble."
        )
        site.project.findings.append(ALREADY_BROKEN.finding(message, module.location(context), function.name))


def is_generator(function: Function) -> bool:
    values = (getattr(statement, "value", None) for statement in own_nodes(function))
    return any(isinstance(value, ast.Yield | ast.YieldFrom) for value in values)


def _check_checks(site: Site, arguments: Arguments) -> None:
    if not (specs := keyword(site.call, "check_specs")):
        return
    outside.leave_what_is_given(site.project, specs)
    if "can_subset" in arguments and site.project.names_checks:
        raise Unsupported("a run may select only some of its checks", specs)


def check_config_schema(site: Site, arguments: Arguments) -> None:
    schema = arguments.get("config_schema")
    values = site.index.values(schema) if schema else ()
    shapes = (first_argument(one, "fields") if name_of(site.index, one) == "Shape" else one for one in values)
    if not all(isinstance(one, ast.Dict) for one in shapes):
        raise Unsupported("its config_schema is not a dictionary", schema)


def add_step(
    site: Site, arguments: Arguments, more: Sequence[tuple[str, str]] = (), is_needed: bool = False
) -> None:
    """Move the keywords that describe the function to a `compat.step` on it."""
    function, passed = find_function(site)
    check_config_schema(site, arguments)
    _check_checks(site, arguments)
    moved = [(old, new) for old, new in (*_STEP_OPTIONS.items(), *more) if old in arguments]
    is_needed = is_needed or any(one.arg == "config" for one in parameters(function.args))
    if not moved and not is_needed:
        return
    module = site.unit.module
    indent = module.indent(site.whole.lineno)
    text = ", ".join(f"{new}={module.source(arguments[old])}" for old, new in moved)
    gap = f"\n{indent}{module.indent_step}" if "\n" in text or len(indent + text) + 14 > _LINE_LENGTH else ""
    pieces: list[Piece] = list(compat("step"))
    for number, (old, new) in enumerate(moved):
        pieces += [f",{gap or ' '}" if number else f"({gap}", f"{new}=", arguments.take(old)]
    if moved:
        pieces.append(f",\n{indent})" if gap else ")")
    if passed:
        site.edits.wrap(passed, [*pieces, "("])
    else:
        site.add_decorator(*pieces)
        site.edits.drop_empty_brackets(site.call)
