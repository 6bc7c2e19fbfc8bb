"""Choosing the folder in which `rivers-dagster dev` keeps one repository's Dagster instance."""

import json
import os
import sys
import warnings
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import dagster as dg
import rivers as rs

from rivers_dagster.engines.references import Reference
from rivers_dagster.errors import RiversDagsterError

_OWNER_FILE = "rivers-dagster-repository.json"


class Owner(NamedTuple):
    """The repository that a folder belongs to."""

    file: str
    """From the working directory, so that a project can be moved. The module's name if it is installed."""
    variable: str


def owner_of(reference: Reference, repo: rs.CodeRepository) -> Owner:
    file = os.path.relpath(reference.file, reference.workdir) if reference.file else reference.module
    names = [name for name, each in _repositories(reference).items() if each is repo]
    return Owner(file, min(names, default=reference.attribute or ""))


def claim(home: Path, owner: Owner) -> None:
    record = {"version": 1, **owner._asdict()}
    (home / _OWNER_FILE).write_text(json.dumps(record), "utf-8")


def default_home(reference: Reference, repo: rs.CodeRepository) -> Path:
    """`.rivers-dagster/<module>`, with a digest added if another repository has that folder."""
    owner = owner_of(reference, repo)
    usual = reference.workdir / ".rivers-dagster" / reference.module
    others = _repositories(reference)
    for home in (usual, *sorted(usual.parent.glob(f"{usual.name}-*"))):
        found = _stored_owner(home)
        # A variable that is gone has been renamed, unless the module has several to choose from.
        is_renamed = found and found.variable not in others and len(set(map(id, others.values()))) == 1
        if found == owner or (
            found and found.file == owner.file and is_renamed and reference.attribute in (None, *others)
        ):
            return home
    if not usual.exists() or (_stored_owner(usual) is None and _may_adopt(usual, reference)):
        return usual
    return usual.with_name(f"{usual.name}-{sha256(ascii(tuple(owner)).encode()).hexdigest()[:8]}")


def _repositories(reference: Reference) -> dict[str, rs.CodeRepository]:
    members = vars(sys.modules[reference.module]) if reference.module in sys.modules else {}
    return {name: each for name, each in members.items() if isinstance(each, rs.CodeRepository)}


def _stored_owner(home: Path) -> Owner | None:
    path = home / _OWNER_FILE
    if not path.is_file():
        return None
    try:
        record = json.loads(path.read_text("utf-8-sig"))
        return Owner(record["file"], record["variable"])
    except (ValueError, KeyError, TypeError):
        raise RiversDagsterError(
            f"{path} is damaged. Start that folder's repository once with --home {home}."
        ) from None


def _may_adopt(home: Path, reference: Reference) -> bool:
    """Whether a folder that names no owner, as 0.1.0 left it, can only be this repository's."""
    rivals = list(_namesakes(reference))
    if not rivals and len(set(map(id, _repositories(reference).values()))) < 2:
        return True
    with dg.DagsterInstance.from_config(str(home)) as instance:
        names = [key.path[-1].encode() for key in instance.all_asset_keys()]

    def mentions(file: Path) -> int:
        return sum(name in file.read_bytes() for name in names)

    if rivals and reference.file and mentions(reference.file) > max(map(mentions, rivals)):
        return True
    warnings.warn(
        f"{home} may hold the history of another repository, so it is left alone. If it is this one's, "
        f"start once with --home {home}.",
        stacklevel=1,
    )
    return False


def _namesakes(reference: Reference) -> Iterator[Path]:
    """The other files below the working directory that would have been given the same folder."""
    path = Path(*reference.module.split("."))
    for folder, subfolders, files in os.walk(reference.workdir):
        is_environment = "pyvenv.cfg" in files
        subfolders[:] = [name for name in subfolders if not (is_environment or name.startswith("."))]
        for file in (Path(folder, f"{path}.py"), Path(folder, path, "__init__.py")):
            if file != reference.file and file.is_file() and b"rivers" in file.read_bytes():
                yield file
