"""How another process comes by the definitions of a repository.

It imports them itself, as Dagster's workers do, so functions and resources need not be picklable.
"""

import inspect
import os
import pickle
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module, invalidate_caches
from pathlib import Path
from types import ModuleType
from typing import Generic, NamedTuple, Protocol, TypeVar, cast
from uuid import uuid4
from weakref import WeakValueDictionary

import cloudpickle

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.workers.server_process import is_library

T_co = TypeVar("T_co", covariant=True)

_BUILT = "__rivers_dagster_definitions__"
"""The variable in which a module keeps the definitions that were assembled while it was imported."""


class Origin(Protocol[T_co]):
    @property
    def module(self) -> str: ...
    @property
    def root(self) -> Path:
        """The folder from which the module is imported."""

    def load(self) -> T_co | None:
        """None if the module turns out not to hold the definitions."""


class ProcessState(NamedTuple):
    """What Dagster's workers inherit. rivers reuses its own, so each step brings this along."""

    environment: dict[str, str]
    folder: Path
    search_path: list[str]

    @classmethod
    def current(cls, root: Path | None) -> "ProcessState":
        return cls(dict(os.environ), Path.cwd(), [*sys.path, *[str(root)] * bool(root)])

    def apply(self) -> None:
        for name in os.environ.keys() - self.environment.keys():
            del os.environ[name]
        os.environ.update(self.environment)
        os.chdir(self.folder)
        sys.path[:] = [*self.search_path, *(entry for entry in sys.path if entry not in self.search_path)]


class SharedDefinitions(Generic[T_co]):
    """Definitions that are pickled as the way to import them."""

    def __init__(self, value: T_co | None) -> None:
        self._value, self._token = value, uuid4().hex
        self._find_origin: Callable[[], Origin[T_co] | None] = lambda: None
        self._is_picklable = False
        self._sender: ProcessState | None = None
        """Set in any process but the one that assembled the repository."""

    @classmethod
    def of(
        cls,
        value: object,
        find_origin: Callable[[], Origin[T_co] | None] = lambda: None,
        is_picklable: bool = False,
    ) -> "SharedDefinitions[T_co]":
        """`find_origin`, or else pickling, is for a repository that no module's import builds."""
        shared = cls(cast(T_co, value))
        shared._find_origin, shared._is_picklable = find_origin, is_picklable
        if origin := _register(shared):
            shared._origin = origin
        _assembled[shared._token] = shared
        return shared

    @cached_property
    def _origin(self) -> Origin[T_co] | None:
        return self._find_origin()

    @property
    def package(self) -> str | None:
        """The project's top package. None if no other process can import the definitions."""
        return self._origin.module.partition(".")[0] if self._origin else None

    def load(self) -> T_co | None:
        """None if only the process that assembled the repository has them."""
        if self._value is None and self._origin:
            with _without_warnings():
                self._value = self._origin.load()
        return self._value

    def require(self) -> T_co:
        if (value := self.load()) is None:
            raise RiversDagsterError("Only the process that built this repository has its definitions.")
        return value

    def __reduce__(self) -> tuple[object, ...]:
        copied = None
        if self._is_picklable and not self._origin:
            with suppress(Exception):  # its steps then run in this process
                copied = cloudpickle.dumps(self._value)
        sender = self._sender or ProcessState.current(self._origin.root if self._origin else None)
        return _receive, (self._token, self._origin, copied, sender)


_assembled: WeakValueDictionary[str, SharedDefinitions[object]] = WeakValueDictionary()
_generations: dict[str, str] = {}
"""For each module that this process has imported as a worker, which import of the sender's it follows."""
_adopted: list[ProcessState] = []


def _receive(
    token: str, origin: Origin[object] | None, copied: bytes | None, sender: ProcessState
) -> SharedDefinitions[object]:
    if here := _assembled.get(token):
        return here
    _adopt(sender)  # now, as what is unpickled next may name the project's classes
    shared = SharedDefinitions[object](pickle.loads(copied) if copied else None)
    shared._token, shared._origin, shared._sender = token, origin, sender
    return shared


def _adopt(state: ProcessState) -> None:
    """Only once for each state, so that what the project's import sets in the environment stays."""
    if _adopted != [state]:
        _adopted[:] = [state]
        state.apply()


@contextmanager
def _without_warnings() -> Iterator[None]:
    """The first import has shown them. Filters stay as the project sets them."""
    show, warnings.showwarning = warnings.showwarning, lambda *arguments, **options: None
    try:
        yield
    finally:
        warnings.showwarning = show


@dataclass(frozen=True)
class _ModuleOrigin:
    """The module whose import assembles the repository, and how many others it assembles first."""

    module: str
    root: Path
    position: int
    generation: str

    def load(self) -> object:
        if not is_library(str(self.root)):
            self._forget_other_project()
        built = _built_by(import_module(self.module))
        if len(built) <= self.position:
            raise RiversDagsterError(f"Importing {self.module} no longer builds the repository. Reload it.")
        return built[self.position].load()

    def _forget_other_project(self) -> None:
        """A reused worker may hold a module of this name from another folder, or from before an edit."""
        loaded = sys.modules.get(self.module)
        root = _root_of(self.module, getattr(loaded, "__file__", None) or "")
        earlier, _generations[self.module] = _generations.get(self.module, self.generation), self.generation
        if root is None or (root, earlier) == (self.root, self.generation):
            return
        for name, module in list(sys.modules.items()):
            file = getattr(module, "__dict__", {}).get("__file__") or ""
            if _root_of(name, file) == root and not __name__.startswith(f"{name.partition('.')[0]}."):
                del sys.modules[name]
        sys.modules.pop(self.module, None)
        invalidate_caches()


def _built_by(module: ModuleType) -> list[SharedDefinitions[object]]:
    spec, built = vars(module).get(_BUILT, (None, []))
    if spec is not module.__spec__:  # it is being reloaded
        built = []
    vars(module)[_BUILT] = module.__spec__, built
    return cast(list[SharedDefinitions[object]], built)


def _register(shared: SharedDefinitions[T_co]) -> Origin[T_co] | None:
    """Note the definitions in the module that is being imported, if another process can import it too."""
    frame = inspect.currentframe()
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    name = frame.f_globals.get("__name__", "__main__") if frame else "__main__"
    module = sys.modules.get(name)
    if frame is None or name == "__main__" or module is None or vars(module) is not frame.f_globals:
        return None
    if (root := _root_of(name, frame.f_code.co_filename)) is None:
        return None
    (built := _built_by(module)).append(shared)
    return cast("Origin[T_co]", _ModuleOrigin(name, root, len(built) - 1, built[0]._token))


def _root_of(module: str, file: str) -> Path | None:
    """The folder from which that file is imported under that name."""
    if not file:
        return None
    path, depth = Path(file).absolute(), module.count(".") + 1
    parts = (path.parent if path.stem == "__init__" else path.with_suffix("")).parts
    return Path(*parts[:-depth]) if ".".join(parts[-depth:]) == module else None
