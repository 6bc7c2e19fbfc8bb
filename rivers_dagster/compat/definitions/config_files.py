"""Config that is kept in YAML files."""

from collections.abc import Mapping, Sequence
from functools import reduce
from glob import glob
from pathlib import Path
from typing import Any

from rivers_dagster.errors import RiversDagsterError


def config_from_files(config_files: Sequence[str]) -> dict[str, Any]:
    """Later files win, key by key. As in Dagster, a date stays text."""
    import yaml  # a vendored port needs PyYAML only if it calls this

    class Loader(yaml.SafeLoader):
        pass

    Loader.yaml_implicit_resolvers = {
        start: [(tag, pattern) for tag, pattern in resolvers if not tag.endswith(":timestamp")]
        for start, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }
    documents = []
    for pattern in config_files:
        if not (files := glob(pattern)):  # noqa: PTH207 (a pattern may be absolute)
            raise RiversDagsterError(f"No config file matches {pattern!r}.")
        documents += [yaml.load(Path(file).read_text("utf-8"), Loader) or {} for file in files]
    return reduce(_merged, documents, {})


def _merged(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    shared = (key for key in new if isinstance(new[key], dict) and isinstance(old.get(key), dict))
    return {**old, **new, **{key: _merged(old[key], new[key]) for key in shared}}
