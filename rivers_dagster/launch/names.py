"""rivers accepts any name. Dagster's ops, jobs and resources need identifiers."""

import re
from collections import Counter
from collections.abc import Iterable
from hashlib import sha256

from rivers_dagster.engines.dagster.config_schemas import RESERVED_NAMES
from rivers_dagster.errors import RiversDagsterError

_FOREIGN = re.compile(r"[^A-Za-z0-9_]")


def dagster_names(names: Iterable[str], taken: Iterable[str] = ()) -> dict[str, str]:
    """A distinct Dagster name for each name. One that Dagster accepts stays as it is, and `a/b` is `a__b`.

    All that are respelled alike get a digest, so that none takes over what another was known by.
    """
    respelled = _respelled(names, taken)
    counts = Counter(respelled.values())
    return {
        name: new if new == name or counts[new] == 1 else f"{new}_{_digest(name)}"
        for name, new in respelled.items()
    }


def lasting_names(kind: str, names: Iterable[str], taken: Iterable[str] = ()) -> dict[str, str]:
    """For what Dagster keeps state about by name. A new name must not move that state to something else."""
    respelled, owners = _respelled(names, taken), dict[str, str]()
    for name, new in sorted(respelled.items()):
        if (other := owners.setdefault(new, name)) != name:
            raise RiversDagsterError(
                f"The {kind} {other!r} and {name!r} would both be {new!r} in Dagster, whose names have only "
                "letters, digits and _. Rename one of them."
            )
    return respelled


def _respelled(names: Iterable[str], taken: Iterable[str]) -> dict[str, str]:
    reserved, found = {"", *RESERVED_NAMES, *taken}, {}
    for name in names:
        found[name] = _FOREIGN.sub("_", name.replace("/", "__"))
        while found[name] in reserved:
            found[name] += "_"
    return found


def _digest(name: str) -> str:
    return sha256(name.encode(errors="backslashreplace")).hexdigest()[:8]
