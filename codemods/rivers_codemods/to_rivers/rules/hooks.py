import ast

from rivers_codemods.index import Function
from rivers_codemods.to_rivers.analysis.instance_uses import INSTANCE
from rivers_codemods.to_rivers.analysis.site import Arguments, Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind, compat, name_of, rs
from rivers_codemods.to_rivers.analysis.units import Link
from rivers_codemods.to_rivers.analysis.usage import allow, attributes_read
from rivers_codemods.to_rivers.rules.shared.asset_functions import use_keys

RULE = Rewrite(
    "Hooks",
    "A success or failure hook becomes an `rs.Hook`, which its step calls once, with Dagster's context. It "
    "may be attached to an asset, an op or a job. A job of assets with hooks stays if any asset does.",
    """
    @dg.failure_hook
    def alert(context: dg.HookContext):
        context.log.error(f"{context.op.name} failed: {context.op_exception}")


    @dg.asset(hooks={alert})
    def fragile() -> None: ...
    """,
)

_HOOKS = ("success_hook", "failure_hook")
_CONTEXT = allow(
    "log run_id step_key op_exception job_name op_config op_output_values resources",
    op=allow("name"),
    instance=INSTANCE,
)


@RULE.handles(*_HOOKS)
def port_hook(site: Site) -> None:
    site.swap(rs(f"Hook.{site.symbol.name.removesuffix('_hook')}"), ValueKind.HOOK)
    function = site.require_function()
    arguments = site.arguments(keywords="name required_resource_keys")
    for context in function.args.args:
        attributes_read(site.project, context, _CONTEXT, context.arg)
    if "required_resource_keys" in arguments:
        use_keys(site, arguments["required_resource_keys"])
        site.add_decorator(*compat("hook.with_resources("), arguments.take("required_resource_keys"), ")")
        site.edits.drop_empty_brackets(site.call)
    else:
        site.add_decorator(*compat("hook"))


@RULE.handles("HookContext")
def port_context(site: Site) -> None:
    site.require_annotation()
    site.swap(compat("HookContext"))


@RULE.handles("HookDefinition")
def port_type(site: Site) -> None:
    site.require_annotation()
    site.swap(rs("Hook"))


def follow_every_asset(site: Site) -> None:
    """For a job of assets with hooks. Dagster's steps call only the hooks of a job that is Dagster's."""
    for unit in site.project.units:
        if unit not in site.project.outside and any(one.kind is ValueKind.ASSET for one in unit.entries):
            site.unit.link(unit, Link.FOLLOWS)


def hooks_above(site: Site, function: Function) -> list[ast.expr]:
    """The decorators above a job's own, if all of them are hooks."""
    above = function.decorator_list[: function.decorator_list.index(site.whole)]
    definitions = (getattr(site.index.binding(one), "node", None) for one in above)
    decorators = (getattr(one, "decorator_list", None) or [None] for one in definitions)
    return above if all(name_of(site.index, one[0]) in _HOOKS for one in decorators) else []


def move_to_argument(site: Site, arguments: Arguments, hooks: list[ast.expr]) -> None:
    if "hooks" in arguments:
        raise Unsupported("the job has hooks both as decorators and as hooks=", advice="List all in hooks=.")
    for decorator in hooks:
        site.edits.remove_lines(decorator)
    arguments.add("hooks=[", *[piece for one in hooks for piece in (", ", one)][1:], "]")
