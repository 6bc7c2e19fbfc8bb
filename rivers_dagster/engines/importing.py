"""Import a user's module, evicting cached modules that have its name or are out of date."""

import importlib
import os
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from rivers_dagster.engines.references import Reference
from rivers_dagster.errors import RiversDagsterError


class _Origin(NamedTuple):
    root: Path
    file: str
    stamp: tuple[int, int] | None


_origins: dict[str, _Origin] = {}
_LIBRARIES = (*(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")), "<")


@contextmanager
def importing(reference: Reference) -> Iterator[ModuleType]:
    """Import the module, and turn what user code raises in the block into a message with its line."""
    _forget_stale(reference)
    for folder in map(str, (reference.workdir, reference.root)):
        sys.path[:] = [folder, *(entry for entry in sys.path if entry != folder)]
    importlib.invalidate_caches()
    before = set(sys.modules)
    try:
        yield importlib.import_module(reference.module)
    except RiversDagsterError:
        raise
    except (Exception, SystemExit) as error:
        raise RiversDagsterError(_explain(error, reference)) from error
    finally:
        for name in set(sys.modules) - before:
            file = _file_of(name)
            if file and _provides(reference.root, name) and Path(file).is_relative_to(reference.root):
                _origins[name] = _Origin(reference.root, file, _stamp(file))


def _forget_stale(reference: Reference) -> None:
    """Drop modules that would stand in for the target's: another project's, or its own before an edit."""
    root = reference.root
    edited = any(old.root == root and old.stamp != _stamp(old.file) for old in _origins.values())
    stale = {
        name.partition(".")[0]
        for name, old in _origins.items()
        if (edited or old.root != root) and _provides(root, name)
    }
    top = reference.module.partition(".")[0]
    if reference.file and top in sys.stdlib_module_names:
        raise RiversDagsterError(
            f"{reference.file} cannot be imported: {top!r} is the name of a standard module. Rename it."
        )
    loaded = _file_of(reference.module) or _file_of(top)
    if reference.file and loaded and not Path(loaded).resolve().is_relative_to(root.resolve()):
        if top in ("dagster", "rivers"):
            raise RiversDagsterError(f"{reference.file} hides the installed package {top!r}. Rename it.")
        stale.add(top)
    if stale:
        for name in [name for name in sys.modules if name.partition(".")[0] in stale]:
            del sys.modules[name]
            _origins.pop(name, None)


def _provides(root: Path, module: str) -> bool:
    top = module.partition(".")[0]
    return (root / top).is_dir() or (root / f"{top}.py").is_file()


def _file_of(module: str) -> str | None:
    file: str | None = getattr(sys.modules.get(module), "__dict__", {}).get("__file__")
    return file


def _stamp(file: str) -> tuple[int, int] | None:
    path = Path(file)
    return ((status := path.stat()).st_mtime_ns, status.st_size) if path.exists() else None


def is_user_file(file: str) -> bool:
    return not file.startswith((*_LIBRARIES, f"{Path(__file__).parents[1]}{os.sep}"))


def _explain(error: BaseException, reference: Reference) -> str:
    if isinstance(error, ModuleNotFoundError) and f"{reference.module}.".startswith(f"{error.name}."):
        return (
            f"No module named {error.name!r} in {reference.root} or among the installed packages. "
            "Run from the project's folder, or give the path of the file."
        )
    chain = _with_causes(error)
    if isinstance(first := chain[-1], SyntaxError) and first.filename:
        return f"{first.filename}:{first.lineno} does not parse: {first.msg}"
    frames = [frame for each in chain for frame in traceback.extract_tb(each.__traceback__)]
    own = [frame for frame in frames if is_user_file(frame.filename)]
    place = f" at {own[-1].filename}:{own[-1].lineno}" if own else ""
    return f"Loading {reference} failed{place}\n{describe(error)}"


def _with_causes(error: BaseException) -> list[BaseException]:
    chain = [error]
    while (cause := chain[-1].__cause__) and cause not in chain:
        chain.append(cause)
    return chain


def describe(error: BaseException) -> str:
    """The exception, and its first cause: Dagster wraps what a component raises, and does not quote it."""
    text, cause = _sentence(error), _with_causes(error)[-1]
    return text if str(cause) in str(error) else f"{text.rstrip()}\nCaused by {_sentence(cause)}"


def _sentence(error: BaseException) -> str:
    """pydantic's own text would quote the inputs, which may be secrets."""
    from pydantic import ValidationError

    if isinstance(error, ValidationError):
        problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        return f"{error.title} is not valid. {'; '.join(problems)}"
    return f"{type(error).__name__}: {error}"
