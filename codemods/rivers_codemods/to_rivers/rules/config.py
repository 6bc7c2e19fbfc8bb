from rivers_codemods.edits import Imported
from rivers_codemods.to_rivers.rules.resources import refuse_unions
from rivers_codemods.to_rivers.site import Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.symbols import Thing, compat

RULE = Rewrite(
    "Config",
    "A `Config` class stays a pydantic model, and its asset takes it from a rivers launch or from the run "
    "config of a job or request. A `config_schema` dictionary is read through `context.op_config` as "
    "before.",
    """
    class Limits(dg.Config):
        rows: int = 100


    @dg.asset
    def sample(config: Limits) -> int:
        return config.rows


    small = dg.define_asset_job("small", [sample], config=dg.RunConfig(ops={"sample": Limits(rows=5)}))
    """,
)

_SCALARS = {
    "String": "str",
    "Int": "int",
    "Float": "float",
    "Bool": "bool",
    "StringSource": "str",
    "IntSource": "int",
    "BoolSource": "bool",
}


@RULE.handles("Config", "PermissiveConfig", "Field")
def port_class(site: Site) -> None:
    if site.member:
        raise Unsupported(f"{site.symbol.name}.{site.member} has no equal in rivers")
    site.swap(compat(site.symbol.name), Thing.CONFIG)
    refuse_unions(site)


@RULE.handles(*_SCALARS)
def port_scalar(site: Site) -> None:
    site.swap([_SCALARS[site.symbol.name]])


@RULE.handles("Any")
def port_any(site: Site) -> None:
    site.swap([Imported("typing", "Any")], None)


@RULE.handles("Permissive")
def port_permissive(site: Site) -> None:
    site.arguments()
    site.edits.replace(site.whole, "dict")
    site.unit.makes.add(Thing.CONFIG)


@RULE.handles("RunConfig")
def port_run_config(site: Site) -> None:
    if site.call:
        site.arguments("ops resources")
    site.swap(compat("run_config") if site.call else ["dict"])
