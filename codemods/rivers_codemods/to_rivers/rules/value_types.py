import ast

from rivers_codemods.index import Function
from rivers_codemods.to_rivers.analysis.literals import first_argument
from rivers_codemods.to_rivers.analysis.site import Arguments, Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind, compat, name_of
from rivers_codemods.to_rivers.analysis.usage import attributes_read, port_methods

RULE = Rewrite(
    "Types of values",
    "An asset's `dagster_type` moves to `@compat.step`, which checks the value before it is stored. It may "
    "be a pandera schema, a built-in type, a data frame, a `PythonObjectDagsterType`, or a "
    "`DagsterType` whose function needs no context. An asset's annotations may be these two as well.",
    """
    Rows = dg.DagsterType(lambda _, rows: len(rows) > 0, name="Rows")


    @dg.asset(dagster_type=Rows)
    def orders():
        return [1, 2]
    """,
)

_PANDERA = "dagster_pandera.pandera_schema_to_dagster_type"
_REGISTER = "make_python_type_usable_as_dagster_type"
_PLAIN = (
    *(
        "bool",
        "bytes",
        "dict",
        "float",
        "int",
        "list",
        "set",
        "str",
        "tuple",
        "numpy.ndarray",
        "pyarrow.Table",
    ),
    *("pandas.DataFrame", "pandas.Series", "polars.DataFrame", "polars.LazyFrame", "geopandas.GeoDataFrame"),
)
_OWN_TYPES = ("DagsterType", "PythonObjectDagsterType", "Nothing")


def type_option(site: Site, arguments: Arguments) -> str:
    """The keyword of `compat.step` that takes an asset's `dagster_type`."""
    given, index = arguments.get("dagster_type"), site.index
    values = index.values(given) if given else []
    if all(name_of(index, value) == _PANDERA for value in values):
        return "schema"
    if given:
        require_value_type(site, given)
    return "value_type"


def require_value_type(site: Site, given: ast.expr) -> None:
    """A `dagster_type` that the port checks as Dagster did."""
    index = site.index
    for value in index.values(given):
        named = value.value if isinstance(value, ast.Subscript) else value
        written = index.qualified(named) if index.target(named) else getattr(named, "id", None)
        is_class = isinstance(value, ast.ClassDef) or (written or "").startswith(("typing.", "pathlib."))
        if not (is_class or written in _PLAIN or name_of(index, named) in _OWN_TYPES):
            advice = "Give it a Python class, a DagsterType or a pandera schema directly."
            raise Unsupported("its dagster_type cannot be told from the source", given, advice)


@RULE.handles(_PANDERA)
def port_schema(site: Site) -> None:
    site.edits.replace(site.whole, site.arguments("schema").piece("schema"))
    site.unit.makes.add(ValueKind.OTHER)


@RULE.handles("DagsterType")
def port_type(site: Site) -> None:
    site.swap(compat("ValueType"))
    if site.is_annotation:
        return
    given = site.arguments("type_check_fn key name", "description typing_type").get("type_check_fn")
    for function in site.index.values(given) if given else ():
        if not isinstance(function, ast.FunctionDef | ast.Lambda) or not function.args.args:
            raise Unsupported("its function cannot be told from the source", given)
        attributes_read(site.project, function.args.args[0], {}, "context")
    _check_uses(site)


@RULE.handles("PythonObjectDagsterType")
def port_python_type(site: Site) -> None:
    site.swap(compat("ValueType" if site.is_annotation else "python_type"))
    if not site.is_annotation:
        site.arguments("python_type key name", "description")
        _check_uses(site)


def _check_uses(site: Site) -> None:
    for sink in site.project.sinks.of(site.whole):
        function = site.index.function_around(sink) if isinstance(sink, ast.arg) else sink
        if isinstance(function, Function) and function.decorator_list:  # an annotation
            sink = function.decorator_list[0]
        call = site.index.parent(sink) if getattr(sink, "arg", "") == "dagster_type" else sink
        if _changes_nothing(site, site.index.parent(sink) if isinstance(sink, ast.keyword) else sink):
            continue
        if name_of(site.index, call) not in ("asset", "AssetIn", "AssetOut", "In", "Out", "DynamicOut"):
            raise Unsupported("the type is used as more than the type of an asset's or an op's value", sink)


@RULE.handles("usable_as_dagster_type")
def drop_registration(site: Site) -> None:
    """Dagster checks the instances of any class in an annotation, so this only gave the type a name."""
    marked = site.index.parent(site.whole)
    if not isinstance(marked, ast.ClassDef) or site.whole not in marked.decorator_list:
        raise Unsupported("usable_as_dagster_type is used as more than a decorator")
    if site.call:
        site.arguments("name", "description")
    site.edits.remove_lines(site.whole)


@RULE.handles(_REGISTER)
def drop_mapping(site: Site) -> None:
    statement = site.index.parent(site.whole)
    if not isinstance(statement, ast.Expr) or not _changes_nothing(site, site.whole):
        raise Unsupported(
            "a Python class is made to stand for another type", advice="Annotate with that type."
        )
    site.claim(site.whole)
    site.edits.remove_statement(statement)


def _changes_nothing(site: Site, call: ast.AST | None) -> bool:
    """Whether a call maps a class to the type of that class's instances, which Dagster checks by default."""
    given = [*getattr(call, "args", ()), *(one.value for one in getattr(call, "keywords", ()))]
    if name_of(site.index, call) != _REGISTER or len(given) != 2:
        return False
    classes = (
        first_argument(one, "python_type") if name_of(site.index, one) == "PythonObjectDagsterType" else None
        for one in site.index.values(given[1])
    )
    return all(one is not None and ast.unparse(one) == ast.unparse(given[0]) for one in classes)


@RULE.handles("TypeCheck")
def port_verdict(site: Site) -> None:
    site.swap(compat("TypeCheck"))
    port_methods(site, site.whole, "success description")


@RULE.handles("TypeCheckContext")
def port_context(site: Site) -> None:
    site.require_annotation()
    site.swap(["None"])
