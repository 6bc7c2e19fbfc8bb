import ast

from rivers_codemods.index import Function
from rivers_codemods.to_rivers.analysis.site import Rewrite, Site
from rivers_codemods.to_rivers.analysis.symbols import ValueKind, compat
from rivers_codemods.to_rivers.analysis.usage import port_methods
from rivers_codemods.to_rivers.rules.assets import port_asset_methods

RULE = Rewrite(
    "Type tests",
    "Where code picks definitions by their class, as with `isinstance`, the class comes from `compat.types`. "
    "If it finds them by reflection, it is ported only together with all the definitions of that kind.",
    """
    @dg.asset
    def orders() -> None: ...


    found = [each for each in list(globals().values()) if isinstance(each, dg.AssetsDefinition)]
    defs = dg.Definitions(assets=found)
    """,
)

CLASSES = {
    "AssetsDefinition": {ValueKind.ASSET, ValueKind.CHECK},
    "AssetChecksDefinition": {ValueKind.CHECK},
    "AssetSpec": {ValueKind.EXTERNAL_ASSET},
    "JobDefinition": {ValueKind.JOB},
    "UnresolvedAssetJobDefinition": {ValueKind.JOB},
    "ScheduleDefinition": {ValueKind.SCHEDULE},
    "UnresolvedPartitionedAssetScheduleDefinition": {ValueKind.SCHEDULE},
    "SensorDefinition": {ValueKind.SENSOR},
}
_REFLECTION = ("getattr(", "getmembers(", "vars(", "globals(", "__dict__")


def is_type_test(site: Site) -> bool:
    """Whether one of the classes is used as a value, and only for `isinstance`."""
    if site.symbol.name not in CLASSES or site.member or site.call or site.is_annotation:
        return False
    sinks = site.project.sinks.of(site.node)
    return bool(_tests(site)) and all(isinstance(sink, ast.BinOp) for sink in sinks)


def _tests(site: Site) -> list[ast.Call]:
    calls = (site.index.enclosing(one, ast.Call) for one in site.project.sinks.carriers(site.node))
    return [call for call in calls if call and getattr(call.func, "id", "") == "isinstance" and call.args]


def port_type_test(site: Site) -> None:
    project, kinds = site.project, frozenset(CLASSES[site.symbol.name])
    site.swap(compat(f"types.{site.symbol.name}"))
    for call in _tests(site):
        around = site.index.enclosing(call, (ast.FunctionDef, ast.AsyncFunctionDef)) or call
        if tested := site.index.binding(call.args[0]):
            for use in site.index.uses(tested):
                if ValueKind.ASSET in kinds:
                    port_asset_methods(site, use)
                else:
                    port_methods(site, use, "name key" if ValueKind.EXTERNAL_ASSET in kinds else "name")
        module = project.units.of(around).module
        text = module.source(around) if isinstance(around, Function) else module.text
        if any(word in text for word in _REFLECTION):
            site.project.reflected.append((site.unit, kinds))
