import ast
from collections.abc import Collection, Iterator
from dataclasses import replace
from weakref import WeakKeyDictionary

from rivers_codemods.index import Index
from rivers_codemods.integrations import BY_SPELLING, Equivalent, ingestion, sdk_resources, tables
from rivers_codemods.to_rivers.analysis.integration_uses import Uses
from rivers_codemods.to_rivers.analysis.links import parameter_annotated
from rivers_codemods.to_rivers.analysis.site import DagsterProject, Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import Symbol, ValueKind, symbol_of
from rivers_codemods.to_rivers.analysis.third_party import only_annotates_resource
from rivers_codemods.to_rivers.analysis.units import Entry
from rivers_codemods.to_rivers.rules import io_managers, resources
from rivers_codemods.to_rivers.rules.shared.integration_calls import DIFFERS, check_method_calls, swap

RULE = Rewrite(
    "Integrations",
    "A resource or IO manager that only wraps a vendor's SDK is imported from `compat.integrations`, under "
    "the same name. [integrations.md](integrations.md) lists them, with their limits.",
    """
    from dagster_snowflake import SnowflakeResource

    warehouse = SnowflakeResource(account="shop", user="etl", password=dg.EnvVar("PASSWORD"))


    @dg.asset
    def orders(snowflake: SnowflakeResource) -> None:
        with snowflake.get_connection() as connection:
            connection.cursor().execute("call refresh_orders()")
    """,
)

_CHOICES = {spelling: one for one in (*tables.CHOICES, *ingestion.CHOICES) for spelling in one.spellings}
_TYPES = {spelling: one for one in tables.TYPES for spelling in one.spellings}
_FUNCTIONS = {spelling: one for one in sdk_resources.FUNCTIONS for spelling in one.spellings}
_problems: WeakKeyDictionary[Index, dict[Equivalent, Unsupported | None]] = WeakKeyDictionary()


@RULE.handles(*BY_SPELLING)
def port_name(site: Site) -> None:
    equivalent = BY_SPELLING[site.symbol.name]
    subclass = resources.subclass_of(site)
    if subclass and equivalent.base != "object":
        kind = ValueKind.RESOURCE if equivalent.base == "ConfigurableResource" else ValueKind.IO_MANAGER
        site.unit.entries.append(Entry(kind, subclass.name, subclass))
    if equivalent.is_resource:
        _link_parameter(site)
    if problem := _problem(site.project, equivalent):
        if equivalent.is_shared and only_annotates_resource(site):
            return
        raise Unsupported(problem.reason, problem.node)
    suffix = ".configured" * (equivalent.is_function and bool(site.call))
    site.swap([equivalent.ours, suffix], ValueKind.RESOURCE if equivalent.is_shared else ValueKind.OTHER)
    site.project.resources.use(site.unit, equivalent.needs.split())
    if site.call:
        _drop_ignored(site, equivalent)
        _check_call(site.project, equivalent, site.call, _ignored_names(equivalent, site.call))
    elif subclass and equivalent.base != "object":
        _check_subclass(site, equivalent)
    if not site.is_annotation:
        site.require(*equivalent.sdk.split())
        if equivalent.differs:
            site.report(DIFFERS, equivalent.differs)


@RULE.handles(*_CHOICES)
def port_choice(site: Site) -> None:
    site.swap([_CHOICES[site.symbol.name].ours, f".{site.symbol.name.rpartition('.')[2]}"])


@RULE.handles(*_FUNCTIONS)
def port_function(site: Site) -> None:
    swap(site, _FUNCTIONS[site.symbol.name], None)


@RULE.handles(*_TYPES)
def port_type(site: Site) -> None:
    site.swap([_TYPES[site.symbol.name].ours], None)


def _ignored_names(equivalent: Equivalent, call: ast.Call) -> list[str]:
    """Dagster's resources ignore a keyword that is no field, and the ported ones refuse it."""
    if not (equivalent.base or "").startswith("Configurable"):
        return []
    known = f"{equivalent.fields} {equivalent.lacks}".split()
    return [one.arg for one in call.keywords if one.arg and one.arg not in known]


def _drop_ignored(site: Site, equivalent: Equivalent) -> None:
    assert site.call
    ignored = [one for one in site.call.keywords if one.arg in _ignored_names(equivalent, site.call)]
    if ignored:
        site.edits.arguments(site.call, remove=ignored)
    for one in ignored:
        site.report(
            DIFFERS, f"{equivalent.name} has no setting {one.arg}. Dagster ignored it, so it is removed.", one
        )


def _problem(project: DagsterProject, equivalent: Equivalent) -> Unsupported | None:
    """Why the class stays Dagster's wherever it is named."""
    known = _problems.setdefault(project.index, {})
    if equivalent not in known:
        uses = Uses(project, equivalent)
        known[equivalent] = uses.problem()
        check_method_calls(project, equivalent)
        sites = (site for name in equivalent.spellings for site in project.sites.get(name, ()))
        calls: list[tuple[ast.Call, Collection[str]]] = [
            *((site.call, _ignored_names(equivalent, site.call)) for site in sites if site.call),
            *((call, uses.own_keywords) for call in uses.subclass_calls()),
        ]
        for call, more in calls:
            try:
                _check_call(project, equivalent, call, more)
            except Unsupported as problem:
                project.units.of(call).block(problem.reason, call)
                if equivalent.is_shared and equivalent.is_resource and not equivalent.is_function:
                    known[equivalent] = known[equivalent] or problem
    return known[equivalent]


def _check_call(
    project: DagsterProject, equivalent: Equivalent, call: ast.Call, more: Collection[str] = ()
) -> None:
    given: list[tuple[object, ast.expr]] = [(one.arg, one.value) for one in call.keywords]
    if equivalent.is_function:
        given += ((None, one) for one in call.args)
    elif not equivalent.is_shared and (
        call.args[1 + bool(equivalent.run_keywords) :]
        or any(isinstance(one, ast.Starred) for one in call.args)
    ):
        raise Unsupported(f"the positional arguments of {equivalent.name} are not understood", call)
    for name, value in _spread(project, given):
        if name is ... and not equivalent.takes_any_keyword:
            raise Unsupported(f"the settings of {equivalent.name} cannot be told from the source", call)
        if name not in equivalent.fields.split() and name not in more and not equivalent.takes_any_keyword:
            raise Unsupported(f"{equivalent.name}({name}=) has no equivalent in rivers", call)
        if choices := equivalent.choices.get(str(name)):
            for one in project.index.values(value):
                if not (isinstance(one, ast.Constant) and one.value in choices):
                    raise Unsupported(
                        f"{equivalent.name}({name}={ast.unparse(value)}) has no equivalent in rivers", call
                    )


def _spread(
    project: DagsterProject, given: list[tuple[object, ast.expr]]
) -> Iterator[tuple[object, ast.expr]]:
    """A dictionary, whose name is None, gives way to its entries. `...` is a name that is unknown."""
    seen = set[ast.AST]()
    for name, value in given:  # it grows
        if name is not None:
            yield name, value
            continue
        for mapping in [one for one in project.index.values(value) if one not in seen]:
            seen.add(mapping)
            if isinstance(mapping, ast.Dict) and not _may_change(project.index, value):
                given += zip(
                    (key and project.constant(key) for key in mapping.keys), mapping.values, strict=True
                )
            else:
                yield ..., value


def _may_change(index: Index, mapping: ast.expr) -> bool:
    binding = index.binding(mapping)
    users = map(index.parent, index.uses(binding) if binding else ())
    return any(
        isinstance(getattr(user, "ctx", None), ast.Store)
        or getattr(user, "attr", "") in ("update", "setdefault")
        for user in users
    )


def _check_subclass(site: Site, equivalent: Equivalent) -> None:
    """By the rule of Dagster's own base class, which writes no name for an aliased site."""
    name = equivalent.base or ""
    handlers = resources.RULE.handlers | io_managers.RULE.handlers
    handlers[name](replace(site, symbol=Symbol(name), is_aliased=True))


def _link_parameter(site: Site) -> None:
    """Dagster knows a resource parameter by its annotation, and finds the resource by its name."""
    index = site.index
    parameter, function = parameter_annotated(index, site.node), index.function_around(site.node)
    if not (parameter and function):
        return
    binding = index.binding(function)
    uses = index.uses(binding) if binding else ()
    is_passed = any(getattr(index.parent(use), "func", None) is not use for use in uses)
    if is_passed or any(symbol_of(index, one) for one in function.decorator_list):
        site.project.resources.use(site.unit, [parameter.arg])
    if is_passed and not function.decorator_list:
        site.unit.makes.add(ValueKind.OTHER)
