"""rivers accepts any name. Dagster's ops, jobs and resources need identifiers."""

import re
from collections.abc import Iterable
from hashlib import sha256

from rivers_dagster.engines.dagster.config_schemas import RESERVED_NAMES

_FOREIGN = re.compile(r"[^A-Za-z0-9_]")


def dagster_names(names: Iterable[str], taken: Iterable[str] = ()) -> dict[str, str]:
    """A distinct Dagster name for each name. One that Dagster accepts stays as it is, and `a/b` is `a__b`."""
    names = list(dict.fromkeys(names))
    reserved = {*RESERVED_NAMES, *taken}
    found = {name: name for name in names if name and not _FOREIGN.search(name) and name not in reserved}
    used = set(found) | reserved
    for name in sorted(set(names) - set(found)):
        escaped = _FOREIGN.sub("_", name.replace("/", "__"))
        escaped += "_" if escaped in reserved or not escaped else ""
        if escaped in used:
            escaped += "_" + sha256(name.encode(errors="backslashreplace")).hexdigest()[:8]
        found[name] = escaped
        used.add(escaped)
    return {name: found[name] for name in names}
