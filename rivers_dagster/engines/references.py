"""Resolve a target string or project file to module references, without importing user code or an engine."""

import ast
import os
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from rivers_dagster.errors import RiversDagsterError

PROJECT_FILES = ("rivers.toml", "pyproject.toml", "dg.toml", "workspace.yaml", "workspace.yml")
_MAX_BYTES = 500_000


@dataclass(frozen=True, slots=True)
class Reference:
    """Enough for another process to import the same definitions."""

    module: str
    attribute: str | None
    root: Path
    """The folder from which `module` is imported."""
    workdir: Path
    """Where the project is run from. Dagster puts it on the import path too."""
    autoload: bool = False
    """`module` is a Components folder to collect definitions from."""
    location_name: str | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return f"{self.module}:{self.attribute}" if self.attribute else self.module

    @property
    def roots(self) -> list[Path]:
        return [self.root]

    @property
    def file(self) -> Path | None:
        """The module's source, unless it is installed somewhere else."""
        base = self.root.joinpath(*self.module.split("."))
        return next((path for path in (base / "__init__.py", Path(f"{base}.py")) if path.is_file()), None)


@dataclass(frozen=True, slots=True)
class Workspace:
    """The code locations of one deployment."""

    path: Path
    """The file that lists them."""
    locations: tuple[Reference, ...]
    is_complete: bool = True
    """False if the file also lists gRPC servers, whose definitions cannot be imported."""

    def __str__(self) -> str:
        return ", ".join(map(str, self.locations))

    @property
    def roots(self) -> list[Path]:
        return list(dict.fromkeys(each.root for each in self.locations))


def resolve(target: str | os.PathLike[str]) -> Reference:
    """The one code location in `pkg.module[:name]`, `path/to/file.py[:name]` or a project folder."""
    found = resolve_workspace(target)
    if isinstance(found, Reference):
        return found
    if len(found.locations) > 1:
        raise RiversDagsterError(
            f"{found.path} names several code locations: {found}. Give one as the target."
        )
    return found.locations[0]


def resolve_workspace(target: str | os.PathLike[str]) -> Reference | Workspace:
    """As `resolve`, but a workspace file, or a folder that has one, gives all its code locations."""
    text = os.fspath(target)
    place, _, name = text.rpartition(":")
    attribute: str | None = name
    if not (place and name.isidentifier()):
        place, attribute = text, None
    path, here = Path(place).expanduser(), Path.cwd()
    is_module_name = isinstance(target, str) and all(part.isidentifier() for part in place.split("."))
    if path.is_file() and path.name in PROJECT_FILES:
        return _from_project(path.absolute().parent, attribute, (path.name,))
    if path.is_file() and path.suffix == ".py":
        return _from_file(path, attribute, here)
    if place and path.is_dir():
        if (path / "__init__.py").is_file() and not any((path / file).is_file() for file in PROJECT_FILES):
            return _from_file(path / "__init__.py", attribute, here)
        return _from_project(path.resolve(), attribute, PROJECT_FILES)
    if is_module_name and path.suffix != ".py" and not (path.suffix and path.is_file()):
        return _from_module(place, attribute, here)
    problem = "is not a Python file" if path.is_file() else "does not exist"
    raise RiversDagsterError(
        f"{place!r} {problem}. Give pkg.module[:name], path/to/file.py[:name] or a project folder."
    )


def _from_module(module: str, attribute: str | None, workdir: Path, autoload: bool = False) -> Reference:
    top = module.partition(".")[0]
    src = workdir / "src"
    root = src if (src / top).is_dir() or (src / f"{top}.py").is_file() else workdir
    return Reference(module, attribute, root, workdir, autoload)


def _from_file(path: Path, attribute: str | None, workdir: Path) -> Reference:
    if not path.is_file():
        raise RiversDagsterError(f"{str(path)!r} does not exist.")
    path = Path(os.path.normpath(path.absolute()))
    root = _import_root(path)
    parts = path.relative_to(root).with_suffix("").parts
    return Reference(".".join(parts[:-1] if parts[-1] == "__init__" else parts), attribute, root, workdir)


def _import_root(path: Path) -> Path:
    """The folder above the file's top package, which its own imports give away if that is a namespace."""
    root = next(folder for folder in path.parents if not (folder / "__init__.py").is_file())
    for parts in _dotted_imports(path):
        for folder in (root, *root.parents):
            inner = folder.joinpath(*parts[1:])
            if folder.name == parts[0] and (inner.is_dir() or Path(f"{inner}.py").is_file()):
                return folder.parent
    return root


def _dotted_imports(path: Path) -> Iterator[list[str]]:
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError, RecursionError):
        return  # Importing the file reports this, with its line.
    for node in tree.body:
        if isinstance(node, ast.ImportFrom) and node.module and not node.level:
            parts = node.module.split(".")
            yield parts if len(parts) > 1 else [*parts, node.names[0].name]
        elif isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names if "." in alias.name)


def named_by_project(folder: Path) -> list[Reference]:
    """All the code locations in the first of the folder's project files that has any."""
    paths = (path for name in PROJECT_FILES if (path := folder / name).is_file())
    return list(next(filter(None, (_listed_in(path, None).locations for path in paths)), ()))


def has_sibling_locations(reference: Reference) -> bool:
    """Whether a project file at or above the module's root lists it among several code locations."""
    for folder in (reference.root, *reference.root.parents):
        for path in (path for name in PROJECT_FILES if (path := folder / name).is_file()):
            with suppress(RiversDagsterError, OSError):  # The user did not name this file.
                listed = _listed_in(path, None)
                files = [each.file.resolve() for each in listed.locations if each.file]
                has_others = len(listed.locations) > 1 or not listed.is_complete
                if has_others and reference.file and reference.file.resolve() in files:
                    return True
    return False


def _from_project(folder: Path, attribute: str | None, files: tuple[str, ...]) -> Reference | Workspace:
    for path in (path for name in files if (path := folder / name).is_file()):
        found = _listed_in(path, attribute)
        if len(found.locations) == 1 and path.suffix == ".toml":
            return found.locations[0]  # One project of a deployment that may have more.
        if found.locations:
            return found
        if path.suffix != ".toml":
            raise RiversDagsterError(
                f"{path} has no python_file, python_module or python_package in load_from."
            )
    raise RiversDagsterError(
        f"{folder} has no pyproject.toml or workspace.yaml that names its definitions. "
        "Give the file that holds them, as in path/to/definitions.py."
    )


def _listed_in(path: Path, attribute: str | None) -> Workspace:
    folder = path.parent
    if path.stat().st_size > _MAX_BYTES:
        raise RiversDagsterError(f"{path} is larger than {_MAX_BYTES // 1000} kB, which no project file is.")
    try:
        if path.suffix != ".toml":
            entries = (yaml.safe_load(path.read_bytes()) or {}).get("load_from", ())
            found = [_from_workspace(entry, attribute, folder) for entry in entries]
            return Workspace(path, tuple(filter(None, found)), all(found))
        document = tomllib.loads(path.read_text("utf-8-sig"))
        tools = document.get("tool", {}) if path.name == "pyproject.toml" else {path.stem: document}
        projects = [
            folder / each["path"] for each in tools.get("dg", {}).get("workspace", {}).get("projects", ())
        ]
        members = [each for project in projects if project != folder for each in _dg_project(project, path)]
        return Workspace(path, tuple(members or _from_tools(tools, attribute, folder)))
    except (ValueError, yaml.YAMLError) as error:
        raise RiversDagsterError(f"{path} cannot be read: {error}") from None
    except RecursionError:
        raise RiversDagsterError(f"{path} is nested too deeply.") from None
    except (AttributeError, KeyError, TypeError) as error:
        raise RiversDagsterError(f"{path} names its definitions in an unknown form ({error!r}).") from None


def _dg_project(folder: Path, workspace: Path) -> list[Reference]:
    if found := named_by_project(folder.resolve()):
        return [replace(each, location_name=each.location_name or folder.name) for each in found]
    raise RiversDagsterError(f"{workspace} lists the project {folder}, in which no file names definitions.")


def _from_tools(tools: Mapping[str, Any], attribute: str | None, folder: Path) -> list[Reference]:
    rivers = tools.get("rivers", {}).get("module", {})
    if "path" in rivers:
        return [_from_module(rivers["path"], attribute or rivers.get("repo_var"), folder)]
    dagster = tools.get("dagster", {})
    modules = [entry["name"] for entry in dagster.get("modules", ())]
    project = tools.get("dg", {}).get("project")
    if "module_name" in dagster:
        modules = [dagster["module_name"]]
    elif project and project.get("autoload_defs"):
        module = project.get("defs_module", f"{project['root_module']}.defs")
        return [_from_module(module, attribute, folder, autoload=True)]
    elif project and not modules:
        modules = [project.get("code_location_target_module", f"{project['root_module']}.definitions")]
    return [_from_module(module, attribute, folder) for module in modules]


_WORKSPACE_FIELDS = {
    "python_file": "relative_path",
    "python_module": "module_name",
    "python_package": "package_name",
}


def _from_workspace(entry: Mapping[str, Any], attribute: str | None, folder: Path) -> Reference | None:
    """None for a gRPC server."""
    if entry.get("grpc_server"):
        return None
    kind = next((kind for kind in _WORKSPACE_FIELDS if kind in entry), None)
    if kind is None:
        raise ValueError(f"an entry of load_from has {list(entry)}, and none of {list(_WORKSPACE_FIELDS)}.")
    name = _WORKSPACE_FIELDS[kind]
    options = {name: entry[kind]} if isinstance(entry[kind], str) else entry[kind]
    attribute = attribute or options.get("attribute")
    workdir = (folder / options.get("working_directory", ".")).resolve()
    if kind == "python_file":
        found = _from_file(folder / options[name], attribute, workdir)
    else:
        found = _from_module(options[name], attribute, workdir)
    return replace(found, location_name=options.get("location_name"))
