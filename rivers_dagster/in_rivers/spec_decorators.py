"""Another package's decorator above `@asset`, where it only changes what describes the asset."""

from collections.abc import Callable
from typing import Any

import dagster as dg

from rivers_dagster.compat.definitions import declarations
from rivers_dagster.engines.dagster.hosted.values import plain
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.asset_keys import key, keys
from rivers_dagster.in_rivers.metadata import dagster_metadata, normalized

_LABELS = ("description", "group_name", "code_version", "owners", "kinds")
_KEPT = ("key", "partitions_def", "automation_condition", "skippable")


def asset_options(
    decorator: Callable[[dg.AssetSpec], dg.AssetSpec], function_name: str, /, **options: Any
) -> dict[str, Any]:
    """As `compat.asset_options`, with the deps, labels and metadata that the decorator gives the spec."""
    own = key(options.get("key") or options.get("name") or function_name, options.get("key_prefix"))
    deps = list(options.get("deps") or ())
    named = {one for dep in deps for one in keys(dep)}
    before = dg.AssetSpec(
        dg.AssetKey(own.path),
        deps=[dg.AssetKey(one.path) for one in named],
        metadata=dagster_metadata(options.get("metadata") or {}),
        tags=options.get("tags"),
        **{name: options[name] for name in _LABELS if name in options},
    )
    after = decorator(before)
    if changed := [name for name in _KEPT if getattr(before, name) != getattr(after, name)]:
        raise RiversDagsterError(f"The decorator of {own} sets its {changed[0]}. Write that in its keywords.")
    added = {
        name: plain(normalized({name: value})[name])
        for name, value in after.metadata.items()
        if value is not before.metadata.get(name)
    }
    options |= {name: getattr(after, name) or None for name in _LABELS} | {
        "deps": [*deps, *(one for dep in after.deps if (one := key(dep)) not in named)],
        "metadata": {**(options.get("metadata") or {}), **added},
        "tags": {name: value for name, value in after.tags.items() if not name.startswith("dagster/kind/")},
    }
    return declarations.asset_options(function_name, **options)
