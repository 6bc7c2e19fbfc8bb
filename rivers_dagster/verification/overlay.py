"""Importing a project as if some of its files held other content.

This is how a port is loaded before it is written. A copy of the tree would not do: its imports would reach
the originals through an editable install.
"""

import os
import sys
from collections.abc import Mapping, Sequence
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType

from rivers_dagster.engines.importing import is_user_file

Overlay = Mapping[str, bytes]
"""By each file's real path."""


def install(overlay: Overlay) -> None:
    sys.meta_path.insert(0, _Finder(overlay))


class _Loader(SourceFileLoader):
    """Neither reads nor writes bytecode, so that checking a project leaves nothing in it."""

    def __init__(self, name: str, path: str, content: bytes | None) -> None:
        super().__init__(name, path)
        self.content = content

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)

    def get_data(self, path: str) -> bytes:
        return self.content if path == self.path and self.content is not None else super().get_data(path)


class _Finder(MetaPathFinder):
    def __init__(self, overlay: Overlay) -> None:
        self.overlay = overlay

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        others = (finder.find_spec(fullname, path, target) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, others), None)
        if spec is None or spec.origin is None:
            return self._new_module(fullname, path or sys.path) or spec
        if type(spec.loader) is SourceFileLoader and not _is_installed(spec.origin):
            spec.loader = _Loader(fullname, spec.origin, self.overlay.get(os.path.realpath(spec.origin)))
        return spec

    def _new_module(self, fullname: str, folders: Sequence[str]) -> ModuleSpec | None:
        name = fullname.rpartition(".")[2]
        for file in (
            str(Path(folder, end)) for folder in folders for end in (f"{name}/__init__.py", f"{name}.py")
        ):
            if (content := self.overlay.get(os.path.realpath(file))) is not None:
                return spec_from_file_location(fullname, file, loader=_Loader(fullname, file, content))
        return None


def _is_installed(file: str) -> bool:
    return f"{os.sep}site-packages{os.sep}" in file or not is_user_file(file)
