from rivers_codemods.to_rivers.analysis.site import Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind, compat, rs
from rivers_codemods.to_rivers.analysis.usage import allow, attributes_read

RULE = Rewrite(
    "Hooks",
    "A success or failure hook becomes an `rs.Hook`. One that uses resources or the instance stays, and so "
    "do the assets and jobs that it is attached to.",
    """
    @dg.failure_hook
    def alert(context: dg.HookContext):
        context.log.error(f"{context.op.name} failed: {context.op_exception}")


    @dg.asset(hooks={alert})
    def fragile() -> None: ...
    """,
)

_CONTEXT = allow("log run_id step_key op_exception", op=allow("name"))


@RULE.handles("success_hook", "failure_hook")
def port_hook(site: Site) -> None:
    site.swap(rs(f"Hook.{site.symbol.name.removesuffix('_hook')}"), ValueKind.HOOK)
    function = site.require_function()
    site.arguments(keywords="name")
    for context in function.args.args:
        attributes_read(site.project, context, _CONTEXT, context.arg)
    site.add_decorator(*compat("hook"))


@RULE.handles("HookContext")
def port_context(site: Site) -> None:
    if not site.is_annotation:
        raise Unsupported("HookContext is used as more than an annotation")
    site.swap(compat("HookContext"))
