import ast

from rivers_codemods.edits import Imported
from rivers_codemods.to_rivers.rules.resources import refuse_unions
from rivers_codemods.to_rivers.site import Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.symbols import Thing, compat, name_of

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


@RULE.handles("Any", "Optional", "List", "Dict", "Set", "Tuple")
def port_type(site: Site) -> None:
    name = site.symbol.name
    if site.call or site.member:
        raise Unsupported(f"this use of {name} has no equal in rivers")
    site.swap([Imported("typing", name) if name in ("Any", "Optional") else name.lower()], None)


@RULE.handles("Noneable", "Array", "Shape")
def port_composite(site: Site) -> None:
    site.unit.makes.add(Thing.CONFIG)
    name = {"Shape": "fields"}.get(site.symbol.name, "inner_type")
    if (inner := site.arguments(name).get(name)) is None:
        raise Unsupported(f"{site.symbol.name} is given no type")
    if site.symbol.name == "Noneable":
        if (
            not (isinstance(inner, ast.Name) and inner.id in _SCALARS.values())
            and name_of(site.index, inner) not in _SCALARS
        ):
            raise Unsupported("Noneable has an equal only for a scalar")
        site.edits.replace(site.whole, inner, " | None")
    elif site.symbol.name == "Array":
        site.edits.replace(site.whole, "[", inner, "]")
    else:
        site.edits.replace(site.whole, inner)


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
