"""The YAML files of a project's components, and the Python code that they name."""

import ast
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from weakref import WeakKeyDictionary

import yaml
from yaml.composer import Composer

from rivers_codemods.index import Binding, Function, Index, Kind, Module
from rivers_codemods.index.finder import Place
from rivers_codemods.integrations.components import BY_SPELLING, ComponentClass
from rivers_codemods.to_rivers.analysis.component_yaml import OTHER_COMPONENTS, entries, unsupported_parts
from rivers_codemods.to_rivers.analysis.literals import first_argument
from rivers_codemods.to_rivers.analysis.site import DagsterProject, Site
from rivers_codemods.to_rivers.analysis.symbols import name_of, parse_symbol

LOADERS = ("load_from_defs_folder", "load_defs")
YAML_NAMES = ("defs.yaml", "defs.yml", "component.yaml")
"""In the order in which Dagster looks for them."""

_DOTTED_NAME = re.compile(r"\.?\w+(\.\w+)+")
_FILES: WeakKeyDictionary[Index, dict[Path, "ComponentFile"]] = WeakKeyDictionary()


@dataclass(eq=False)
class ComponentFile:
    path: Path
    types: dict[str, ComponentClass] = field(default_factory=dict)
    """Those of `dagster_*` packages, as it spells them."""
    named: list[ast.AST] = field(default_factory=list)
    """The project's classes, template variables, and functions and values with their dotted name in it."""
    problems: list[str] = field(default_factory=list)
    loads_folder: bool = False
    """It may load the definitions and components beside and below it."""
    changes_assets: bool = False
    asks_for_others: bool = False


def defs_folder(site: Site) -> Place | None:
    """The folder that a call of one of the `LOADERS` loads."""
    finder, root = site.index.finder, first_argument(site.call, "defs_root")
    given = site.index.target(root) if root and site.symbol.name == "load_defs" else None
    return given if isinstance(given, tuple) else finder.child(finder.folders[site.unit.module.path], "defs")


def component_files(project: DagsterProject) -> Mapping[Path, ComponentFile]:
    """By folder, all that some loader reaches."""
    if project.index not in _FILES:
        sites = (site for name in LOADERS for site in project.sites.get(name, ()))
        _FILES[project.index] = {
            file.path.parent: file
            for site in sites
            if site.unit not in project.outside and (place := defs_folder(site))
            for file in _files_in(Path(*place), _Reader(project.index, site.unit.module))
        }
    return _FILES[project.index]


def _files_in(folder: Path, reader: "_Reader") -> Iterator[ComponentFile]:
    path = next((folder / name for name in YAML_NAMES if (folder / name).is_file()), None)
    if file := path and reader.read(path):
        yield file
        if not file.loads_folder:
            return
    for entry in sorted(os.scandir(folder), key=lambda one: one.name) if folder.is_dir() else ():
        if entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
            yield from _files_in(Path(entry), reader)


class _Loader(Composer, yaml.CBaseLoader):
    """Parses in C, and nests in Python, where a document that is too deep raises and does not crash."""

    def __init__(self, stream: bytes) -> None:
        yaml.CBaseLoader.__init__(self, stream)
        Composer.__init__(self)


@dataclass(frozen=True)
class _Reader:
    index: Index
    loader: Module

    def read(self, path: Path) -> ComponentFile:
        file = ComponentFile(path)
        try:
            documents = [one for one in yaml.load_all(path.read_bytes(), _Loader) if one]
        except (yaml.YAMLError, RecursionError):
            documents = []
        if not documents or not all(isinstance(one, dict) for one in documents):
            file.problems.append("its YAML does not parse")
            file.loads_folder = True
            return file
        for document in documents:
            self._read_document(file, document)
        return file

    def _read_document(self, file: ComponentFile, document: Mapping[str, object]) -> None:
        written, module = str(document.get("type", "")), str(document.get("template_vars_module") or "")
        symbol, own = parse_symbol(written), self._node(file, written)
        variables: set[str] | None = set()
        base = None
        if isinstance(own, ast.ClassDef):
            file.named.append(own)
            base, variables = base_of(self.index, own), None  # its methods may give any
        elif symbol and symbol.name in BY_SPELLING:
            base = file.types[written] = BY_SPELLING[symbol.name]
        elif symbol and symbol.name == "DefsFolderComponent":
            file.loads_folder = True
        else:
            file.problems.append(f"only Dagster can load {written or 'a component without a type'}")
        if module and (source := self._module(file, module)):
            found = self._template_vars(source)
            file.named += found.values()
            variables = variables if variables is None else set(found)
        elif module:
            file.problems.append(f"its template variables in {module} are outside the project")
        if file.loads_folder and module:  # the components below it get them too
            file.problems.append("it gives template variables to a whole folder")
        texts = [value for _, value in entries(document.get("attributes")) if isinstance(value, str)]
        file.named += filter(None, (self._node(file, one) for one in texts if _DOTTED_NAME.fullmatch(one)))
        file.changes_assets |= bool(document.get("post_processing"))
        file.asks_for_others |= any(map(OTHER_COMPONENTS.search, texts))
        parts = unsupported_parts(document, base, variables)
        file.problems += (f"its YAML has {part}, which only Dagster can load" for part in parts)

    def _module(self, file: ComponentFile, dotted: str) -> Module | None:
        finder = self.index.finder
        relative = (*file.path.parent.parts, *filter(None, dotted.split(".")))
        place = relative if dotted[:1] in ("", ".") else finder.find(self.loader.path, dotted)
        return self.index.modules.get(finder.files.get(place or ()) or Path())

    def _node(self, file: ComponentFile, dotted: str) -> ast.AST | None:
        module, _, name = dotted.rpartition(".")
        source = self._module(file, module)
        return self._members(source).get(name) if source else None

    def _members(self, module: Module) -> dict[str, ast.AST]:
        last = (bindings[-1] for bindings in self.index.scopes[module].top.names.values())
        targets = {one.name: self.index.imported(one) if one.kind is Kind.IMPORT else one for one in last}
        return {name: one.node for name, one in targets.items() if isinstance(one, Binding)}

    def _template_vars(self, module: Module) -> dict[str, ast.AST]:
        return {
            name: node
            for name, node in self._members(module).items()
            if isinstance(node, Function)
            and any(name_of(self.index, one) == "template_var" for one in node.decorator_list)
        }


def base_of(index: Index, subclass: ast.ClassDef) -> ComponentClass | None:
    """The class of Dagster's that one of the project's is built on."""
    names = (name_of(index, base) for one in lineage(index, subclass) for base in one.bases)
    return next((BY_SPELLING[name] for name in names if name and name in BY_SPELLING), None)


def lineage(index: Index, subclass: ast.ClassDef) -> list[ast.ClassDef]:
    """A class, and those of the project's that it inherits from."""
    found = [subclass]
    for one in found:  # it grows
        bases = (getattr(index.binding(base), "node", None) for base in one.bases)
        found += [base for base in bases if isinstance(base, ast.ClassDef) and base not in found]
    return found
