"""The keywords that assets and their outputs share."""

import ast
from collections.abc import Mapping, Sequence

from rivers_codemods.edits import Piece, literal
from rivers_codemods.to_rivers.analysis.known_assets import is_ported, single_asset
from rivers_codemods.to_rivers.analysis.literals import has_comment, is_of_type, is_text, written_key
from rivers_codemods.to_rivers.analysis.site import Arguments, Site
from rivers_codemods.to_rivers.analysis.symbols import compat, name_of, rs
from rivers_dagster.findings import Rule, Severity

NOT_ENFORCED = Rule(
    "not-enforced", Severity.WARNING, "A setting is kept as text, and rivers does not act on it."
)
POOL_LIMIT = Rule("pool-limit", Severity.WARNING, "A pool's limit was kept in Dagster's instance.")

NOTES = ("description", "owners", "op_tags", "freshness_policy", "legacy_freshness_policy")
"""rivers has no argument for these, so they become metadata."""


def port_shared(site: Site, arguments: Arguments) -> None:
    arguments.rename("group_name", "group")
    _port_tags(site, arguments)
    _port_kinds(site, arguments)
    _port_metadata(site, arguments)


def report_settings(site: Site, arguments: Mapping[str, ast.expr]) -> None:
    if "op_tags" in arguments:
        message = (
            "rivers does not act on op_tags. For a concurrency key use pool=, and for Kubernetes compute=."
        )
        site.report(NOT_ENFORCED, message, arguments["op_tags"])
    if "pool" in arguments:
        message = "If this pool has a limit of its own in Dagster, run carry-state, or give pool_limits=."
        site.report(POOL_LIMIT, message, arguments["pool"])


def swap_brackets(site: Site, node: ast.expr) -> None:
    start, end = site.unit.module.span(node)
    site.edits.replace_span((start, start + 1), "[")
    site.edits.replace_span((end - 1, end), "]")


def _port_tags(site: Site, arguments: Arguments) -> None:
    if (tags := arguments.get("tags")) is None:
        return
    pairs = list(zip(tags.keys, tags.values, strict=True)) if isinstance(tags, ast.Dict) else None
    if pairs is None or not all(_is_plain_entry(site, name, value) for name, value in pairs):
        site.edits.wrap(tags, compat("tags("))
        return
    swap_brackets(site, tags)
    span = site.unit.module.span
    for name, value in pairs:
        text = "=".join(filter(None, map(site.project.constant, (name, value))))
        site.edits.replace_span((span(name)[0], span(value)[1]), literal(text))


def _is_plain_entry(site: Site, name: ast.expr | None, value: ast.expr) -> bool:
    if not all(isinstance(part, ast.Constant) and is_text(part) for part in (name, value)):
        return False
    module = site.unit.module
    return module.text[module.span(name)[1] : module.span(value)[0]].strip() == ":"


def drop_compute_kind(site: Site, arguments: Arguments) -> bool:
    """It is only a label, which Dagster's selections by kind do not match, and the port's would."""
    is_dropped = "compute_kind" in arguments and site.project.selects_kinds
    if is_dropped:
        arguments.take("compute_kind")
    return is_dropped


def _port_kinds(site: Site, arguments: Arguments) -> None:
    kinds = arguments.get("kinds")
    compute_kind = None if drop_compute_kind(site, arguments) else arguments.get("compute_kind")
    if kinds and compute_kind:
        site.edits.wrap(kinds, compat("kinds("), [", ", arguments.take("compute_kind"), ")"])
    elif compute_kind:
        arguments.rename("compute_kind", "kinds")
    elif isinstance(kinds, ast.Set):
        swap_brackets(site, kinds)
    elif kinds and not isinstance(kinds, ast.List):
        site.edits.wrap(kinds, compat("kinds("))


def _port_metadata(site: Site, arguments: Arguments) -> None:
    metadata, notes = arguments.get("metadata"), [name for name in NOTES if name in arguments]
    is_plain = metadata is None or (
        isinstance(metadata, ast.Dict)
        and all(key and site.project.constant(key) not in NOTES for key in metadata.keys)
    )
    texts = [*getattr(metadata, "values", ()), *(arguments[name] for name in notes)] if is_plain else []
    is_native = is_plain and all(is_of_type(site.project, one, str) for one in texts)
    if metadata is None and notes:
        first, *others = notes
        if is_native:
            arguments.replace(first, "metadata", f"{{{literal(first)}: ", arguments.piece(first), "}")
        else:
            opening = compat(f"static_metadata(None, {first}=")
            arguments.replace(
                first, "metadata", *opening, arguments.piece(first), *_moved(arguments, others), ")"
            )
    elif metadata and not is_native:
        site.edits.wrap(metadata, compat("static_metadata("), [*_moved(arguments, notes), ")"])
    elif isinstance(metadata, ast.Dict) and notes:
        module = site.unit.module
        start = module.span(metadata)[0]
        line = metadata.keys[0].lineno if metadata.keys and metadata.keys[0] else metadata.lineno
        gap = ("", ", ") if line == metadata.lineno else (f"\n{module.indent(line)}", ",")
        site.edits.replace_span(
            (start, start + 1), "{", gap[0], f"{literal(notes[0])}: ", arguments.take(notes[0]), gap[1]
        )


def _moved(arguments: Arguments, names: Sequence[str]) -> list[Piece]:
    return [piece for name in names for piece in (f", {name}=", arguments.take(name))]


def port_deps(site: Site, deps: ast.expr) -> None:
    """Real `AssetDef.dep` calls where each member is one known key, and `compat.deps` otherwise."""
    project = site.project
    members = deps.elts if isinstance(deps, ast.List) else [deps]
    keys = [None if has_comment(project, one) else written_key(project, one) for one in members]

    def finish() -> None:
        assets = [single_asset(project, one) for one in members]
        known = (
            key or is_text(one) or is_ported(project, asset)
            for one, key, asset in zip(members, keys, assets, strict=True)
        )
        if not isinstance(deps, ast.List) or not all(known):
            site.edits.wrap(deps, compat("deps("))
            return
        for member, key, asset in zip(members, keys, assets, strict=True):
            site.edits.wrap(member, rs("AssetDef.dep("), [".name)" if asset and not key else ")"])

    for member, key in zip(members, keys, strict=True):
        if key and isinstance(deps, ast.List) and not is_text(member):
            site.claim(member)
            site.edits.replace(member, literal(key))
    site.unit.finishers.append(finish)


def port_condition(site: Site, arguments: Arguments) -> None:
    for name in ("automation_condition", "auto_materialize_policy"):
        if condition := arguments.get(name):
            arguments.rename(name, "automation_condition")
            site.unit.finishers.append(lambda condition=condition: _defer(site, condition))  # type: ignore[misc]


def _defer(site: Site, condition: ast.expr) -> None:
    if condition in site.project.native_conditions:
        return
    keyword = site.index.parent(condition)
    assert isinstance(keyword, ast.keyword)
    if isinstance(piece := site.edits.value_of(keyword), tuple):  # its own brackets become the call's
        site.edits.replace_span((piece[0], piece[0] + 1), *compat("defer("))
    else:
        site.edits.wrap(condition, compat("defer("))


def port_hooks(site: Site, arguments: Arguments) -> None:
    if isinstance(hooks := arguments.get("hooks"), ast.Set):
        swap_brackets(site, hooks)
    elif hooks and name_of(site.index, hooks) is None:
        is_simple = isinstance(hooks, ast.Name | ast.Attribute | ast.Call | ast.Constant)
        site.edits.wrap(hooks, ["list(" if is_simple else "list(("], [" or ())" if is_simple else ") or ())"])
