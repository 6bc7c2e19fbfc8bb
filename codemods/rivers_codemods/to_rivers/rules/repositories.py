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
    project, resources = site.project, site.arguments("definitions resource_defs").get("resource_defs")
    others = [one for one in project.sites["with_resources"] if one.unit not in project.outside]
    shared = site.index.binding(resources)
    uses = {site.index.enclosing(use, ast.Call) for use in (site.index.uses(shared) if shared else ())}
    if len(others) > 1 and not all(one.call in uses for one in others):
        raise Unsupported("the project has several sets of resources", advice="Give them to one Definitions.")
    for held in (
        one for one in project.sinks.carriers(site.whole) if project.units.of(one) not in project.outside
    ):
        if isinstance(site.index.parent(held), ast.Subscript | ast.For | ast.comprehension | ast.Attribute):
            raise Unsupported("the list that with_resources gives is looked into", held)
    if "io_manager" in project.resources and project.sites.keys() & {"job", "graph"}:
        raise Unsupported("its IO manager would also store the values of the repository's ops")
    project.after_survey.append((site, lambda: _refuse_loaded(site)))


def _refuse_loaded(site: Site) -> None:
    if any(site.unit in held and loader is not site.unit for loader, held, _ in site.project.loaded):
        raise Unsupported("a loader looks for assets in the list that with_resources gives")
