import ast

from rivers_codemods.edits import Edits, Piece, literal
from rivers_codemods.index import Function
from rivers_codemods.index.flow import further_keywords, is_own
from rivers_codemods.to_rivers.analysis.literals import has_comment, is_none, is_text, keyword, written_key
from rivers_codemods.to_rivers.analysis.plain_libraries import list_package
from rivers_codemods.to_rivers.analysis.site import Arguments, Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import BRIDGE, COMPAT, ValueKind, compat, name_of, rs
from rivers_codemods.to_rivers.analysis.usage import attributes_read, port_methods
from rivers_codemods.to_rivers.rules.contexts import DEFINITION
from rivers_codemods.to_rivers.rules.shared import asset_calls, asset_functions, asset_options
from rivers_codemods.to_rivers.rules.value_types import require_value_type, type_option

RULE = Rewrite(
    "Assets",
    "`@asset` becomes `@rs.Asset`, and the key `a/b` the name `a/b`. What describes the function rather than "
    "the asset moves to `@compat.step`. Keywords given by `**` are translated at import.",
    """
    @dg.asset(key_prefix="raw", group_name="sales", kinds={"s3"}, tags={"tier": "gold"})
    def orders() -> list[dict]:
        return [{"total": 3}]


    @dg.asset(
        description="Takings",
        ins={"rows": dg.AssetIn(["raw", "orders"])},
        deps=["prices"],  # loaded by another team
    )
    def revenue(rows: list[dict]) -> int:
        return sum(row["total"] for row in rows)
    """,
)

_SPREADABLE = (
    "group_name description owners tags kinds compute_kind metadata code_version partitions_def deps "
    "io_manager_key retry_policy backfill_policy automation_condition name key key_prefix pool "
    "freshness_policy op_tags required_resource_keys"
)
_KEYWORDS = (
    f"{_SPREADABLE} ins config_schema output_required hooks "
    "auto_materialize_policy legacy_freshness_policy non_argument_deps dagster_type check_specs **"
)


@RULE.handles("asset")
def port_asset(site: Site) -> None:
    function, arguments = port_function(site, _KEYWORDS)
    if arguments.spread or function in site.project.spec_decorators or _is_named_at_import(site, arguments):
        _port_spread(site, arguments, function)
    else:
        port_keywords(site, arguments, function)
    asset_options.report_settings(site, arguments)
    asset_options.port_hooks(site, arguments)
    is_generator = asset_functions.is_generator(function)
    asset_functions.add_step(
        site, arguments, [("dagster_type", type_option(site, arguments))], is_needed=is_generator
    )


def port_function(site: Site, keywords: str) -> tuple[Function, Arguments]:
    """What an asset and a multi-asset share."""
    site.unit.makes.add(ValueKind.ASSET)
    function, passed = asset_functions.find_function(site)
    port_asset_methods(site, site.index.parent(site.whole) if passed else function)
    arguments = site.arguments(keywords=keywords)
    asset_functions.use_resources(site, arguments, function)
    asset_functions.port_context(site, function)
    return function, arguments


def _is_named_at_import(site: Site, arguments: Arguments) -> bool:
    """A factory may pass on `key`, `name` and `key_prefix`, of which some are None."""
    named = [arguments[name] for name in ("key", "name") if name in arguments]
    if "key" in arguments and arguments.keys() & {"name", "key_prefix"}:
        return True
    needs_text = "key" in arguments or "key_prefix" in arguments
    return needs_text and any(is_none(value) for one in named for value in site.index.values(one))


def port_keywords(site: Site, arguments: Arguments, function: Function) -> None:
    site.swap(rs("Asset"), ValueKind.ASSET)
    _port_name(site, arguments, function)
    asset_options.port_shared(site, arguments)
    asset_options.port_condition(site, arguments)
    for name in ("deps", "non_argument_deps"):
        if name in arguments:
            arguments.rename(name, "deps")
            asset_options.port_deps(site, arguments[name])
    if "io_manager_key" in arguments:
        arguments.replace(
            "io_manager_key", "io_handler", *compat("io_manager("), arguments.piece("io_manager_key"), ")"
        )
    arguments.rename("retry_policy", "retry")
    arguments.rename("backfill_policy", "backfill_strategy")


def _port_name(site: Site, arguments: Arguments, function: Function) -> None:
    def spelled(name: str) -> str | None:
        return (
            None if has_comment(site.project, arguments[name]) else written_key(site.project, arguments[name])
        )

    if "key" in arguments:
        arguments.rename("key", "name")
        if not is_text(key := arguments["key"]):
            if text := spelled("key"):
                site.claim(key)
                site.edits.replace(key, literal(text))
            else:
                site.edits.wrap(key, compat("key("))
    elif "key_prefix" in arguments:
        prefix = spelled("key_prefix")
        name = spelled("name") if "name" in arguments else asset_functions.written_name(site, function)
        given = (
            [arguments.take("name")] if "name" in arguments else asset_functions.name_pieces(site, function)
        )
        if prefix and name:
            arguments.replace("key_prefix", "name", literal(f"{prefix}/{name}"))
        else:
            arguments.replace(
                "key_prefix", "name", *compat("key("), *given, ", ", arguments.piece("key_prefix"), ")"
            )


def _port_spread(site: Site, arguments: Arguments, function: Function) -> None:
    """`rs.Asset(**compat.asset_options(...))`, as a written keyword may merge with a spread one."""
    assert site.call
    for spread in arguments.spread:
        for name, value in spread_entries(site, spread.value):
            if name not in _SPREADABLE.split():
                raise Unsupported(f"asset({name}=) is given by **", spread)
            if name in ("pool", "freshness_policy", "op_tags"):
                asset_options.report_settings(site, {name: spread.value})
            if name in ("io_manager_key", "required_resource_keys"):
                asset_functions.use_keys(site, value)
    if {"auto_materialize_policy", "legacy_freshness_policy", "non_argument_deps"} & arguments.keys():
        raise Unsupported("a deprecated keyword is used together with **")
    default = [literal(function.name)] if "name" in arguments else asset_functions.name_pieces(site, function)
    asset_options.drop_compute_kind(site, arguments)
    if decorator := site.project.spec_decorators.get(function):
        site.edits.prepend_argument(site.call, *_moved_decorator(site, decorator, function), ", ", *default)
    else:
        site.edits.prepend_argument(site.call, *default)
    site.edits.replace(site.node, BRIDGE if decorator else COMPAT, ".asset_options")
    site.edits.wrap(site.call, rs("Asset(**"))


def _moved_decorator(site: Site, decorator: ast.expr, function: Function) -> list[Piece]:
    site.edits.remove_lines(decorator)
    list_package(site, "metaxy")
    text, (start, _) = site.unit.module.source(decorator), site.unit.module.span(decorator)
    if ast.get_docstring(function) and not (keyword(site.call, "description") or "set_description" in text):
        end = start + len(text[:-1].rstrip(", "))
        return [(start, end), ", set_description=False)"]  # it does not see the docstring
    return [decorator]


def spread_entries(site: Site, mapping: ast.expr) -> list[tuple[str, ast.expr]]:
    entries = _added_entries(site, mapping)
    for value in site.index.values(mapping):
        pairs: list[tuple[object, ast.expr]]
        if isinstance(value, ast.Dict):
            pairs = [
                (key and site.project.constant(key), one)
                for key, one in zip(value.keys, value.values, strict=True)
            ]
        elif isinstance(value, ast.Call) and getattr(value.func, "id", "") == "dict" and not value.args:
            pairs = [(keyword.arg, keyword.value) for keyword in value.keywords]
        elif _is_attributes_field(site, value):
            pairs = []  # `asset_options` takes each of them, and none names a resource
        elif (further := further_keywords(site.index, value)) is not None:
            pairs = [(keyword.arg, keyword.value) for keyword in further]
        else:
            raise Unsupported("the keywords given by ** cannot be told from the source", mapping)
        for name, one in pairs:
            entries += [(str(name), one)] if name else spread_entries(site, one)
    return entries


def _is_attributes_field(site: Site, value: ast.AST) -> bool:
    """Whether it is a component's field of the type `ResolvedAssetAttributes`."""
    if not (isinstance(value, ast.Attribute) and is_own(value)):
        return False
    members = getattr(site.index.enclosing(value, ast.ClassDef), "body", ())
    fields = (one for one in members if getattr(getattr(one, "target", None), "id", None) == value.attr)
    parts = (part for field in fields for part in ast.walk(field.annotation))
    return any(name_of(site.index, part) == "ResolvedAssetAttributes" for part in parts)


def _added_entries(site: Site, mapping: ast.expr) -> list[tuple[str, ast.expr]]:
    """Those that a variable gets after it is made."""
    entries, binding = [], site.index.binding(mapping)
    for use in (use for rival in (binding.rivals if binding else ()) for use in site.index.uses(rival)):
        match site.index.enclosing(use, ast.stmt), site.index.parent(use):
            case ast.Assign(value=value), ast.Subscript(ctx=ast.Store(), slice=name):
                entries.append((str(site.project.constant(name)), value))
            case ast.Expr(value=ast.Call(args=[name, value])), ast.Attribute(attr="setdefault"):
                entries.append((str(site.project.constant(name)), value))
            case ast.Expr(value=ast.Call(args=[], keywords=more)), ast.Attribute(attr="update"):
                entries += ((one.arg or "**", one.value) for one in more)
            case (ast.AugAssign(), ast.AugAssign()) | (_, ast.Attribute(attr="update" | "setdefault")):
                raise Unsupported("the keywords given by ** cannot be told from the source", mapping)
    return entries


def port_asset_methods(site: Site, start: ast.AST | None, depth: int = 0) -> None:
    def key(edits: Edits, attribute: ast.Attribute, call: ast.Call | None) -> bool:
        edits.replace(attribute, *compat("key("), attribute.value, ")")
        return True

    def keys(edits: Edits, attribute: ast.Attribute, call: ast.Call | None) -> bool:
        edits.replace(attribute, "set(", *compat("keys("), attribute.value, "))")
        return True

    def described(edits: Edits, attribute: ast.Attribute, call: ast.Call | None) -> bool:
        try:
            attributes_read(site.project, attribute.value, DEFINITION, "the asset")
        except Unsupported:
            return False
        edits.wrap(attribute.value, compat("definition("))
        return True

    def with_hooks(edits: Edits, attribute: ast.Attribute, call: ast.Call | None) -> bool:
        function = site.index.function_around(attribute)
        names = {name_of(site.index, one) for one in (function.decorator_list if function else ())}
        if call is None or not names.isdisjoint(asset_calls.COMPOSERS):
            return False
        edits.replace(attribute, *compat("with_hooks"))
        edits.prepend_argument(call, attribute.value)
        site.project.units.of(call).makes.add(ValueKind.ASSET)
        return True

    if depth:  # what a loader gives may be of either engine, and these helpers take both
        port_methods(site, start or site.whole, "", {"key": key, "keys": keys}, depth=depth)
        return
    methods = {**dict.fromkeys(DEFINITION.keys() - {"partitions_def"}, described), "key": key, "keys": keys}
    methods["with_hooks"] = with_hooks

    def called(call: ast.Call) -> bool:
        return isinstance(start, Function) and asset_calls.port_call(site, start, call)

    port_methods(site, start or site.whole, "partitions_def", methods, port_call=called)


@RULE.handles("AssetsDefinition")
def port_type(site: Site) -> None:
    site.require_annotation()
    site.swap(rs("Asset"))


@RULE.handles("AssetIn")
def port_input(site: Site) -> None:
    if not site.is_annotation:
        arguments = site.arguments(
            "key metadata key_prefix input_manager_key partition_mapping", "dagster_type"
        )
        if kind := arguments.get("dagster_type"):
            if name_of(site.index, kind) == "Nothing":
                site.claim(kind)
                arguments.replace("dagster_type", "loads", "False")
            else:
                require_value_type(site, kind)
        asset_functions.use_keys(site, arguments.get("input_manager_key"))
    site.swap(compat("In"))


@RULE.handles("AssetDep")
def port_dep(site: Site) -> None:
    if not site.is_annotation:
        site.arguments("asset", "partition_mapping")
    site.swap(compat("Dep"))
