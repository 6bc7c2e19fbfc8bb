import ast
from dataclasses import replace

from rivers_codemods.edits import Imported, literal
from rivers_codemods.to_rivers.analysis.literals import first_argument, keyword
from rivers_codemods.to_rivers.analysis.site import Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind, compat, name_of
from rivers_codemods.to_rivers.rules.partitions import is_tested_for
from rivers_codemods.to_rivers.rules.resources import refuse_unions, subclass_of
from rivers_codemods.to_rivers.rules.shared.asset_options import NOT_ENFORCED

RULE = Rewrite(
    "Config",
    "A `Config` class stays a pydantic model, and its asset takes it from a rivers launch or from the run "
    "config of a job or request. A `config_schema` dictionary is read through `context.op_config` as "
    "before. A bridged asset that shares a class has `bridge.for_dagster(...)` around its annotation.",
    """
    class Limits(dg.Config):
        rows: int = 100


    @dg.asset
    def sample(config: Limits) -> int:
        return config.rows


    small = dg.define_asset_job("small", [sample], config=dg.RunConfig(ops={"sample": Limits(rows=5)}))
    """,
)

_DAGSTER_METHODS = ("to_config_schema", "to_fields_dict")
_GIVE_CONFIG = ("config_mapping", "configured", "ConfigMapping", "partitioned_config", "PartitionedConfig")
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
        raise Unsupported(f"{site.symbol.name}.{site.member} has no equivalent in rivers")
    subclass = subclass_of(site)
    is_shareable = subclass is not None and not _may_reach_dagster(site, subclass)
    site.swap(compat(site.symbol.name), ValueKind.CONFIG if is_shareable else ValueKind.SCHEMA)
    refuse_unions(site)
    for use in _uses(site, subclass) if subclass else ():
        if (method := getattr(site.index.parent(use), "attr", "")) in _DAGSTER_METHODS:
            raise Unsupported(f"{method} has no equivalent in rivers", use)


def _uses(site: Site, subclass: ast.ClassDef) -> list[ast.expr]:
    bindings = filter(None, map(site.index.binding, site.index.family(subclass)))
    uses = (use for binding in bindings for use in site.index.uses(binding))
    return [use for use in uses if site.project.units.of(use) not in site.project.outside]


def _may_reach_dagster(site: Site, subclass: ast.ClassDef) -> bool:
    """By another way than a `config` parameter and a `RunConfig`, which the bridge can convert."""
    index = site.index
    if any(name.endswith(_GIVE_CONFIG) for name in site.project.sites):
        return True
    for use in _uses(site, subclass):
        parent = index.parent(use)
        if isinstance(parent, ast.Call) and parent.func is use:
            sinks = site.project.sinks.of(parent)
            calls = (index.parent(one) if isinstance(one, ast.keyword) else one for one in sinks)
            takers = (one.func for one in calls if isinstance(one, ast.Call))
            if any(name_of(index, one) or getattr(one, "attr", "") == "configured" for one in takers):
                return True
        elif not isinstance(parent, ast.Attribute | ast.ClassDef):
            user = replace(site, node=use)
            if not (user.is_annotation or is_tested_for(user)):
                return True
    return False


@RULE.handles(*_SCALARS)
def port_scalar(site: Site) -> None:
    site.swap([_SCALARS[site.symbol.name]], ValueKind.SCHEMA)


@RULE.handles("Any", "Optional", "List", "Dict", "Set", "Tuple")
def port_type(site: Site) -> None:
    name = site.symbol.name
    if site.call or site.member:
        raise Unsupported(f"this use of {name} has no equivalent in rivers")
    site.swap([Imported("typing", name) if name in ("Any", "Optional") else name.lower()], None)


@RULE.handles("Noneable", "Array", "Shape")
def port_composite(site: Site) -> None:
    site.unit.makes.add(ValueKind.SCHEMA)
    name = {"Shape": "fields"}.get(site.symbol.name, "inner_type")
    if (inner := site.arguments(name).get(name)) is None:
        raise Unsupported(f"{site.symbol.name} is given no type")
    if site.symbol.name == "Noneable":
        if (
            not (isinstance(inner, ast.Name) and inner.id in (*_SCALARS.values(), "dict", "list"))
            and name_of(site.index, inner) not in _SCALARS
        ):
            raise Unsupported("Noneable has an equal only for a scalar")
        site.edits.replace(site.whole, inner, " | None")
    elif site.symbol.name == "Array":
        site.edits.replace(site.whole, "[", inner, "]")
    else:
        site.edits.replace(site.whole, inner)


@RULE.handles("Enum")
def port_enum(site: Site) -> None:
    site.unit.makes.add(ValueKind.SCHEMA)
    if site.member == "from_python_enum":
        site.edits.replace(site.whole, site.arguments("enum").piece("enum"))
        return
    given = site.arguments("name enum_values").get("enum_values")
    members = given.elts if isinstance(given, ast.List) else []
    texts = [site.project.constant(first_argument(one, "config_value")) for one in members]
    is_plain = all(len(getattr(one, "args", ())) < 2 and not keyword(one, "python_value") for one in members)
    if site.member or not (texts and is_plain and all(isinstance(text, str) for text in texts)):
        advice = "Write it as a Python enum, with Enum.from_python_enum."
        raise Unsupported("the values of an Enum cannot be told from the source", given, advice)
    site.claim(site.whole)
    site.edits.replace(site.whole, Imported("typing", "Literal"), f"[{', '.join(map(literal, texts))}]")


@RULE.handles("Permissive")
def port_permissive(site: Site) -> None:
    site.arguments()
    site.edits.replace(site.whole, "dict")
    site.unit.makes.add(ValueKind.SCHEMA)


@RULE.handles("RunConfig")
def port_run_config(site: Site) -> None:
    if site.call:
        arguments = site.arguments("ops resources", "execution loggers")
        for name in arguments.keys() & {"execution", "loggers"}:
            site.report(NOT_ENFORCED, "rivers does not read this section of a run config.", arguments[name])
    site.swap(compat("run_config") if site.call else ["dict"])
