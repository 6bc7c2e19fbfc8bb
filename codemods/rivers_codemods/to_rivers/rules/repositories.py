import ast

from rivers_codemods.index.flow import own_nodes
from rivers_codemods.to_rivers.analysis.literals import has_comment
from rivers_codemods.to_rivers.analysis.site import Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind, compat, name_of, value_kinds
from rivers_codemods.to_rivers.analysis.units import parts_of

RULE = Rewrite(
    "Repositories",
    "A `@repository` that returns a list keeps it, and `repo` is made from that. The resources of "
    "`with_resources` become the repository's.",
    """
    @dg.asset(required_resource_keys={"region"})
    def orders() -> None: ...


    @dg.repository
    def sales():
        return [dg.with_resources([orders], {"region": dg.ResourceDefinition.hardcoded_resource("eu")})]
    """,
)


@RULE.handles("repository")
def port_repository(site: Site) -> None:
    site.unit.makes.add(ValueKind.DEFINITIONS)
    function = site.require_function()
    site.arguments(keywords="name description")
    if sum(one.unit.module is site.unit.module for one in site.project.sites["repository"]) > 1:
        raise Unsupported("its module has several repositories")
    if function.name != "repo" and "repo" in site.index.scopes[site.unit.module].top.names:
        raise Unsupported("its module has another use for the name `repo`")
    binding = site.index.binding(function)
    uses = site.index.uses(binding) if binding else ()
    if site.index.parent(function) is not site.unit.module.tree or has_comment(site.project, site.whole):
        raise Unsupported("this use of repository has no equivalent in rivers")
    if used := next((use for use in uses if site.project.units.of(use) not in site.project.outside), None):
        raise Unsupported("the project looks into its repository", used)
    for returned in (one.value for one in own_nodes(function) if isinstance(one, ast.Return) and one.value):
        is_known = all(
            not isinstance(one, ast.Dict) and (parts_of(one) is not None or name_of(site.index, one))
            for one in site.index.values(returned)
        )
        if not is_known or ValueKind.GRAPH in value_kinds(site.index, returned):
            raise Unsupported("it returns more than a list of assets, jobs, schedules and sensors", returned)
    site.edits.replace(site.whole, *compat("listed"))
    site.unit.assembles = True


@RULE.handles("with_resources")
def port_with_resources(site: Site) -> None:
    """Dagster gives these resources only to the assets, so nothing else may be changed by having them."""
    site.swap(compat("with_resources"), ValueKind.ASSET)
    site.arguments("definitions resource_defs")
    project, function = site.project, site.index.function_around(site.node)
    holder = site.index.parent(site.whole)
    while holder and parts_of(holder) is not None and not isinstance(holder, ast.Subscript):
        holder = site.index.parent(holder)
    owner = next((one for one in project.sites.get("repository", ()) if one.decorated is function), None)
    if not (function and owner and isinstance(holder, ast.Return)):
        raise Unsupported("with_resources is not in the list that a repository returns")
    if sum(site.index.function_around(one.node) is function for one in project.sites["with_resources"]) > 1:
        raise Unsupported("the repository has several sets of resources")
    if "io_manager" in project.resources and project.sites.keys() & {"job", "graph"}:
        raise Unsupported("its IO manager would also store the values of the repository's ops")
