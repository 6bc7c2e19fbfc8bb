"""Checking that all which the project does with a value still works once the value is ported."""

import ast
from collections.abc import Callable, Collection, Mapping
from typing import cast

from rivers_codemods.index import Function, Kind
from rivers_codemods.to_rivers.analysis.indirect_flow import all_sinks
from rivers_codemods.to_rivers.analysis.integration_values import integration_takes_context
from rivers_codemods.to_rivers.analysis.lent_contexts import lend_context
from rivers_codemods.to_rivers.analysis.links import parameter_annotated
from rivers_codemods.to_rivers.analysis.partition_methods import METHODS, STORE, Method, stray_methods
from rivers_codemods.to_rivers.analysis.pipes_uses import is_given_to_client
from rivers_codemods.to_rivers.analysis.site import DagsterProject, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import Symbol, ValueKind, compat
from rivers_codemods.to_rivers.analysis.units import Link
from rivers_dagster.findings import Rule, Severity

ALREADY_BROKEN = Rule("fails-in-dagster", Severity.WARNING, "This fails under Dagster too.")
HISTORY = Rule("reads-history", Severity.WARNING, "Code asks what was materialized before.")

Allowed = Mapping[str, "Allowed | None"]
"""Attributes by name, each with those that may be read from it in turn, or None for any."""


def allow(names: str, **nested: Allowed) -> Allowed:
    return {**dict.fromkeys(names.split()), **nested}


_COLLECTION_METHODS = frozenset({*dir(list), *dir(dict), *dir(set)} - {"keys", *dir(tuple)})
"""No definition has these, so what they are read from is a collection that was taken for its member."""
_TO_TEXT = ("str", "repr", "format")
_TELL_PEOPLE = ("print", "log", "debug", "info", "warn", "warning", "error", "exception", "critical")
_ADAPTER = "rivers_dagster.compat.partition_methods"
_GOES_ANYWHERE = ""
_DIRECT_CALL = "a definition is called like a function"
EITHER_HAS = "*"
"""Under this, all further attributes that the value has in one of the engines."""
KEY_ATTRIBUTES = "path parts to_string to_user_string to_python_identifier has_prefix with_prefix"
KEY: Allowed = {**allow(KEY_ATTRIBUTES), _GOES_ANYWHERE: None}
PARTITIONS: Allowed = {}
"""Stands for a partitions definition, whose methods are rewritten."""


class Each(dict[str, "Allowed | None"]):
    """What may be read from each member of a collection."""


class Returned(dict[str, "Allowed | None"]):
    """What may be read from that which a method returns."""


class Entries(dict[str, "Allowed | None"]):
    """The keys that may be looked up in a dictionary, of which the port does not have the others."""


KEYS, GIVES_KEY = Each(KEY), Returned(KEY)


def attributes_read(
    project: DagsterProject, start: ast.AST, allowed: Allowed, what: str, inherited: Collection[str] = ()
) -> set[str]:
    """For a value that only the project's own code may be given, such as a context.

    `inherited` names the methods of a ported base class that may be given it too.
    """
    names = set()
    depth = int(isinstance(allowed, Each))
    for sink in (
        project.sinks.of(start, depth) if _GOES_ANYWHERE in allowed else all_sinks(project, start, depth)
    ):
        if _calls_base(project.index.parent(sink) if isinstance(sink, ast.keyword) else sink, inherited):
            continue
        if is_given_to_client(project.index, sink):  # whose own rule judges the call
            names.add("run")
            continue
        is_step = "op_execution_context" in allowed
        if integration_takes_context(project, sink) or (is_step and lend_context(project, start, sink)):
            names.add("run")
            continue
        if _is_partitions_store(project, sink) and "get_dynamic_partitions" in allowed:
            continue
        if (name := _looked_up(project, sink)) and _GOES_ANYWHERE not in allowed:
            if name not in allowed and not _is_absent(sink, name, allowed):
                raise Unsupported(f"{what}.{name} has no equivalent in rivers", sink)
            if isinstance(inner := allowed.get(name), Returned) or inner is PARTITIONS:
                raise Unsupported(f"{what}.{name} is read with getattr", sink)
            _read_further(project, sink, inner, f"{what}.{name}")
            names.add(name)
            continue
        if not isinstance(sink, ast.Attribute):
            if _GOES_ANYWHERE in allowed and not _is_indexed(project, sink, start):
                continue
            advice = (
                f"Pass only the part of {what} that it needs. If that code is another package of yours, "
                "give migrate its source too."
            )
            raise Unsupported(f"{what} is passed to code that migrate cannot see into", sink, advice)
        if sink.attr not in allowed and _neither_has(sink, allowed):
            message = (
                f"{what} has no attribute `{sink.attr}` in Dagster 1.13 or in the port. Reading it fails."
            )
            project.findings.append(
                ALREADY_BROKEN.finding(message, project.units.of(sink).module.location(sink))
            )
            continue
        if sink.attr not in allowed:
            raise Unsupported(f"{what}.{sink.attr} has no equivalent in rivers", sink)
        inner = allowed[sink.attr]
        value = (project.index.parent(sink) or sink) if isinstance(inner, Returned) else sink
        if inner is PARTITIONS:
            port_partitions_of(project, sink)
        else:
            _read_further(project, value, inner, f"{what}.{sink.attr}")
        if "materializ" in sink.attr and what.endswith("instance"):
            message = "rivers answers this from its own storage. Run `carry-state` first, or it starts empty."
            unit = project.units.of(sink)
            unit.findings.append(HISTORY.finding(message, unit.module.location(sink)))
        names.add(sink.attr)
    return names


def _read_further(project: DagsterProject, value: ast.AST, allowed: Allowed | None, what: str) -> None:
    if allowed is KEY or allowed is KEYS or allowed is GIVES_KEY:
        keep_key_text(project, value, int(allowed is KEYS))
    if isinstance(allowed, Entries):
        _require_entry(project, value, allowed, what)
    elif allowed is not None:
        attributes_read(project, value, allowed, what)


def _looked_up(project: DagsterProject, sink: ast.AST) -> str | None:
    """The attribute that `getattr` reads, if its name is written."""
    match sink:
        case ast.Call(func=ast.Name(id="getattr"), args=[_, name, *_]):
            return written if isinstance(written := project.constant(name), str) else None
    return None


def _is_absent(call: ast.AST, name: str, allowed: Allowed) -> bool:
    """Whether both engines give the default of a `getattr`."""
    known = allowed.get(EITHER_HAS)
    return known is not None and name not in known and name[0] != "_" and len(getattr(call, "args", ())) == 3


def _neither_has(attribute: ast.Attribute, allowed: Allowed) -> bool:
    known, name = allowed.get(EITHER_HAS), attribute.attr
    return known is not None and name not in known and name[0] != "_" and isinstance(attribute.ctx, ast.Load)


def _require_entry(project: DagsterProject, mapping: ast.AST, allowed: "Entries", what: str) -> None:
    above = project.index.parent(mapping)
    match above, project.index.parent(above or mapping):
        case (ast.Subscript(slice=key), _) | (ast.Attribute(attr="get"), ast.Call(args=[key, *_])):
            if project.constant(key) in list(allowed):
                return
    raise Unsupported(f"of {what}, rivers keeps only {', '.join(allowed)}", mapping)


def _is_partitions_store(project: DagsterProject, sink: ast.AST) -> bool:
    method = getattr(project.index.parent(sink), "func", None)
    return getattr(sink, "arg", "") == STORE and getattr(method, "attr", "") in METHODS


def port_partitions_of(project: DagsterProject, attribute: ast.expr) -> None:
    """The `partitions_def` of an asset or a context, which is rivers' only if that is ported."""
    unit = project.units.of(attribute)
    site = Site(project, unit, Symbol("a partitions definition"), attribute)
    if port_methods(site, attribute, "name", METHODS):
        unit.uses_dagster = True
        unit.makes.add(ValueKind.OTHER)


def port_context_type(site: Site, allowed: Allowed, name: str) -> None:
    """Write compat's class `name` in an annotation, if it has all that is read from that parameter."""
    if not site.is_annotation:
        raise Unsupported(f"{site.symbol.name} is used as more than an annotation")
    if parameter := parameter_annotated(site.index, site.node):
        attributes_read(site.project, parameter, allowed, parameter.arg)
    site.swap(compat(name))


def _is_indexed(project: DagsterProject, sink: ast.AST, value: ast.AST) -> bool:
    """As in `key[0]`, and not in `table[key]`."""
    return isinstance(sink, ast.Subscript) and value in project.index.values(sink.value)


def keep_key_text(project: DagsterProject, key: ast.AST, depth: int = 0) -> None:
    """Dagster prints `AssetKey(['a', 'b'])` and the port `a/b`, so a name made of that would change."""
    index = project.index
    for use in project.sinks.holders(key, depth):
        parent = index.parent(use)
        is_text = isinstance(parent, ast.FormattedValue) or (
            isinstance(parent, ast.Call) and ast.unparse(parent.func).rpartition(".")[2] in _TO_TEXT
        )
        if not is_text or use in project.worded or _is_message(index.enclosing(use, ast.stmt)):
            continue
        unit = project.units.of(use)
        if unit in project.outside:
            continue
        if unit.module.source(use) != ast.unparse(use):  # Python 3.11 misplaces parts of some f-strings
            raise Unsupported("an asset key is made into text, which reads differently in rivers", use)
        project.worded.add(use)
        unit.edits.wrap(use, compat("key_text("))


def _is_message(statement: ast.AST | None) -> bool:
    match statement:
        case ast.Expr(value=ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name))):
            return name in _TELL_PEOPLE
    return isinstance(statement, ast.Raise | ast.Assert)


def _calls_base(call: ast.AST | None, inherited: Collection[str]) -> bool:
    match call:
        case ast.Call(func=ast.Attribute(value=ast.Call(func=ast.Name(id="super")))):
            return True
        case ast.Call(func=ast.Attribute(attr=method)):
            return method in inherited
    return False


def port_methods(
    site: Site,
    start: ast.AST,
    kept: str = "",
    methods: Mapping[str, Method] | None = None,
    is_callable: bool = False,
    depth: int = 0,
    port_call: Callable[[ast.Call], bool] = lambda call: False,
) -> bool:
    """Rewrite the attributes read from what a site makes. Any other keeps its user as Dagster code.

    Returns whether there were any. In a test, `compat.testing` gives a definition its attributes.
    """
    project, index, has_any = site.project, site.index, False
    for sink in project.sinks.of(start, depth):
        user = project.units.of(sink)
        if (
            user in project.outside
            and methods is not METHODS
            and not site.symbol.name.startswith("materialize")
        ):
            continue
        is_called = isinstance(sink, ast.Call) and start in index.values(sink.func)
        if is_called and isinstance(start, Function) and not (is_callable or port_call(cast(ast.Call, sink))):
            advice = "Move its body to a plain function, and call that from both places."
            user.block(f"{start.name} is called directly", sink, advice, _DIRECT_CALL)
        if methods is METHODS and isinstance(sink, ast.Subscript):
            user.link(site.unit, Link.NEEDS)
            _port_dictionary_key(project, sink)
        if not isinstance(sink, ast.Attribute) or sink.attr in _COLLECTION_METHODS:
            continue
        if sink.attr in kept.split():
            if sink.attr == "partitions_def":
                has_any |= port_methods(site, sink, "name", METHODS)
            continue
        has_any = True
        if (owner := index.binding(sink.value)) is None or owner.kind is Kind.PARAMETER:
            user.link(site.unit, Link.NEEDS)  # it has the value without naming it
        if sink in project.claimed:
            continue
        project.claimed.add(sink)
        parent = index.parent(sink)
        call = parent if isinstance(parent, ast.Call) and parent.func is sink else None
        user.uses_dagster = True
        if sink.attr == "key" and methods and "key" in methods:
            keep_key_text(project, sink)
        if methods and sink.attr in methods and methods[sink.attr](user.edits, sink, call):
            user.makes.add(ValueKind.OTHER if sink.attr.endswith("_request") else ValueKind.KEY)
            if call and sink.attr == "get_partitions_def_for_dimension":
                user.makes.add(ValueKind.OTHER)
                port_methods(site, call, "name", METHODS)
        else:
            written = ast.unparse(sink)[-60:]
            advice = "Keep that value in a variable of its own, and read it from there."
            group = f"the attribute `.{sink.attr}` has no equivalent in rivers"
            user.block(f"`{written}` has no equivalent in rivers", sink, advice, group)
    return has_any


def _port_dictionary_key(project: DagsterProject, lookup: ast.Subscript) -> None:
    """rivers' partitions cannot be hashed. What stands in for them has the methods, but suits no asset."""
    user = project.units.of(lookup)
    if any(entry.kind is ValueKind.ASSET for entry in user.entries) and user.module.mentions(".items()"):
        user.block("a partitions definition is a dictionary's key, and cannot be followed from there", lookup)
    elif lookup not in project.claimed:
        project.claimed.add(lookup)
        user.uses_dagster = True
        user.edits.wrap(lookup.slice, compat("partition_methods("))


def port_stray_methods(project: DagsterProject) -> None:
    """Partitions may reach code by a way that cannot be followed. rivers' own methods list other keys."""
    if not any(ValueKind.PARTITIONS in unit.makes for unit in project.units):
        return
    for module in project.index.modules.values():
        for method in stray_methods(project.index, module):
            unit, owner = project.units.of(method), method.value
            is_done = project.index.qualified(getattr(owner, "func", None)) == _ADAPTER
            if not (is_done or method in project.claimed or _calls_base(ast.Call(method, [], []), ())):
                unit.edits.wrap(owner, compat("partition_methods("))
