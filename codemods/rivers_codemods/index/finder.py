"""Which of the project's files an import means, wherever the project's source roots are."""

import sys
from collections.abc import Iterable
from os.path import abspath
from pathlib import Path

Place = tuple[str, ...]
"""A module or package, as the parts of its absolute path without `.py` or `__init__`."""

# A project's own `pkg/dagster/` must not pass for the engine when `pkg` is a namespace package.
_OUTSIDE = frozenset({"dagster", "rivers", "rivers_dagster", *sys.stdlib_module_names})


class Finder:
    def __init__(self, paths: Iterable[Path]) -> None:
        self.files: dict[Place, Path] = {}
        self.folders: dict[Path, Place] = {}
        self._packages: set[Place] = set()
        self._places: set[Place] = set()
        self._by_name: dict[str, list[Place]] = {}
        self._under: dict[Place, list[Path]] = {}
        self._found: dict[tuple[str, Place], Place | None] = {}
        for path in paths:
            self._add(path)

    def _add(self, path: Path) -> None:
        place = Path(abspath(path)).with_suffix("").parts  # noqa: PTH100 (links are not followed)
        self.folders[path] = place[:-1]
        if place[-1] == "__init__":
            place = place[:-1]
            self._packages.add(place)
        self.files[place] = path
        for depth in range(1, len(place) + 1):
            self._under.setdefault(place[:depth], []).append(path)
        while place and place not in self._places:
            self._places.add(place)
            self._by_name.setdefault(place[-1], []).append(place)
            place = place[:-1]

    def child(self, place: Place, name: str) -> Place | None:
        return child if (child := (*place, name)) in self._places else None

    def under(self, place: Place) -> list[Path]:
        """A module's file, or all the files of a package."""
        return self._under.get(place, [])

    def find(self, importer: Path, dotted: str, level: int = 0) -> Place | None:
        folder = self.folders[importer]
        if level:
            place = (*folder[: len(folder) - level + 1], *filter(None, dotted.split(".")))
            return place if place in self._places else None
        if (dotted, folder) not in self._found:
            self._found[dotted, folder] = self._absolute(tuple(dotted.split(".")), folder)
        return self._found[dotted, folder]

    def namesake(self, importer: Path, name: str) -> Place | None:
        """What `import name` would mean if a package around the importer were on the path itself."""
        folder = self.folders[importer]
        places = (self.child(folder[:depth], name) for depth in range(len(folder), 0, -1))
        others = (place for place in places if place and self.files.get(place) != importer)
        return None if name in _OUTSIDE else next(others, None)

    def _absolute(self, parts: Place, folder: Place) -> Place | None:
        if parts[0] in _OUTSIDE:
            return None
        roots = [top[:-1] for top in self._by_name.get(parts[0], ()) if top + parts[1:] in self._places]
        # Inside a package, `import duckdb` means the library and not a sibling `duckdb.py`.
        roots = [root for root in roots if root not in self._packages or len(parts) > 1]
        if not roots:
            return None

        def likelihood(root: Place) -> tuple[bool, bool, int]:
            shared = sum(root[:depth] == folder[:depth] for depth in range(1, len(root) + 1))
            return root + parts in self.files, root not in self._packages, shared

        return max(roots, key=likelihood) + parts
