"""Values that come from another package. Where Dagster takes only its own objects, they must be Dagster's."""

import ast
import sys
from collections.abc import Iterator

from rivers_codemods.index import Index
from rivers_codemods.to_rivers.analysis.links import parameter_annotated
from rivers_codemods.to_rivers.analysis.site import DagsterProject, Site
from rivers_codemods.to_rivers.analysis.symbols import made_by, needs_dagster, symbol_of
from rivers_codemods.to_rivers.analysis.units import parts_of

_KNOWN = frozenset({"rivers", "rivers_dagster", *sys.stdlib_module_names})
_TAKE_DAGSTER_OBJECTS = frozenset(
    {
        *("assets", "jobs", "schedules", "sensors", "job", "request_job", "default_status", "partitions_def"),
        *(
            "automation_condition",
            "retry_policy",
            "op_retry_policy",
            "backfill_policy",
            "hooks",
            "executor",
            "executor_def",
            "ins",
            "outs",
            "specs",
        ),
    }
)
_MOST_STEPS = 100_000


def other_package(index: Index, node: ast.AST | None) -> str | None:
    """The dotted name that a node is or calls, if that is neither the project's, Python's nor an engine's."""
    dotted = index.qualified(node.func if isinstance(node, ast.Call) else node)
    return dotted if dotted and not needs_dagster(dotted) and dotted.partition(".")[0] not in _KNOWN else None


def origins(index: Index, node: ast.expr) -> Iterator[ast.AST]:
    """What an expression may be or hold."""
    pending, seen = [node], set[ast.AST]()
    while pending and len(seen) < _MOST_STEPS:
        for value in index.values(pending.pop()):
            if value not in seen:
                seen.add(value)
                if isinstance(value, ast.ListComp | ast.GeneratorExp):
                    pending.append(value.elt)
                elif (parts := parts_of(value)) is not None:
                    pending += parts
                else:
                    yield value


def leave_what_is_given(project: DagsterProject, given: ast.expr) -> None:
    for value in origins(project.index, given):
        if (dotted := other_package(project.index, value)) and not project.units.of(value).obstacles:
            project.units.of(value).block(
                f"{dotted} is from another package, and gives Dagster's objects", value
            )


def check_arguments(site: Site) -> None:
    if site.call and made_by(site.symbol.name):
        keywords = (one.value for one in site.call.keywords if one.arg in _TAKE_DAGSTER_OBJECTS)
        for given in (*keywords, *(site.call.args[:4] if site.symbol.name == "Definitions" else ())):
            leave_what_is_given(site.project, given)


def only_annotates_resource(site: Site) -> bool:
    """Whether another package's class is the type of a parameter that takes a resource, or of a helper's."""
    parameter, function = parameter_annotated(site.index, site.node), site.index.function_around(site.node)
    if "." not in site.symbol.name or not (parameter and function):
        return False
    if parameter.arg in site.project.resources:
        site.project.resources.use(site.unit, [parameter.arg])
        return True
    is_helper = not any(symbol_of(site.index, one) for one in function.decorator_list)
    return is_helper and site.symbol.name.endswith(("Resource", "IOManager", "Client"))


def is_built_on_other_package(index: Index, annotation: ast.expr | None, depth: int = 0) -> bool:
    """Whether a class gets what makes it a resource or a config from another package."""
    binding = index.binding(annotation)
    if binding and isinstance(binding.node, ast.ClassDef) and depth < 10:
        bases = binding.node.bases
        return bool(bases) and all(is_built_on_other_package(index, base, depth + 1) for base in bases)
    return other_package(index, annotation) is not None
