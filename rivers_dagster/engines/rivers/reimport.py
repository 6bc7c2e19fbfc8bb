"""Recovering the constructor arguments of objects that were built before the recorder was installed.

Their modules are run a second time, as scratch copies that are then thrown away. Each object takes the record
of its twin in the copy, with the twins that the record mentions swapped back for the originals. So what
runs later is the user's own functions, resources and handlers.
"""

import sys
import warnings
from collections.abc import Mapping
from importlib.util import module_from_spec
from traceback import walk_stack
from types import ModuleType
from typing import Any

import rivers as rs

from rivers_dagster.engines.importing import describe, is_user_file
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.rivers_internals.recorder import Record, records

_RECORDED = (rs.CodeRepository, rs.Job, rs.Asset, rs.Task, rs.BashTask)
_FIX = "Put `import rivers_dagster` above the code that builds it, or give the target as 'module:name'."


def record_of(definition: object) -> Record:
    problems: list[str] = []
    # A module that is still being imported usually just passes the repository on, so it is tried last.
    for spared in (_being_imported, set):
        if id(definition) not in records:
            problems = _replay(spared())
    if id(definition) not in records:
        raise RiversDagsterError(
            f"This {type(definition).__name__} was built before rivers_dagster was imported, and rivers does "
            f"not show all its settings, such as jobs, resources and retries. {''.join(problems)}{_FIX}"
        )
    return records[id(definition)]


def _being_imported() -> set[str]:
    frames = (frame for frame, _ in walk_stack(None) if frame.f_code.co_name == "<module>")
    return {frame.f_globals.get("__name__", "") for frame in frames}


def _members(value: object) -> Mapping[Any, Any]:
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    return value if isinstance(value, dict) else {}


def _is_missed(value: object) -> bool:
    return any(
        issubclass(type(each), _RECORDED) and id(each) not in records
        for each in (value, *_members(value).values())
    )


def _replay(spared: set[str]) -> list[str]:
    """Returns a sentence for each module that could not be run again."""
    originals = {
        name: module
        for name, module in list(sys.modules.items())
        if name not in ("__main__", "__mp_main__", *spared)
        and type(module) is ModuleType
        and module.__spec__ is not None
        and is_user_file(vars(module).get("__file__") or "<")
        and any(map(_is_missed, list(vars(module).values())))
    }
    if originals:
        warnings.warn(
            f"{', '.join(originals)} ran before rivers_dagster was imported, and is run a second time to "
            f"learn the repository's settings, so its side effects happen twice. {_FIX}",
            stacklevel=1,
        )
    copies, problems = _import_again(originals)
    pairs: dict[int, tuple[object, object]] = {}
    for name, copy in copies.items():
        _pair(vars(copy), vars(originals[name]), pairs)

    def swap(value: Any) -> Any:
        if type(value) in (list, tuple):
            return [swap(each) for each in value]
        if type(value) is dict:
            return {key: swap(each) for key, each in value.items()}
        return pairs.get(id(value), (None, value))[1]

    for twin, original in pairs.values():
        if isinstance(twin, _RECORDED) and id(twin) in records and id(original) not in records:
            record = records[id(twin)]
            records[id(original)] = record._replace(arguments=swap(record.arguments))
    return problems


def _import_again(originals: Mapping[str, ModuleType]) -> tuple[dict[str, ModuleType], list[str]]:
    problems = []
    for name in originals:
        del sys.modules[name]
    try:
        for name, module in originals.items():
            spec: Any = module.__spec__
            try:
                if name not in sys.modules:
                    sys.modules[name] = module_from_spec(spec)
                    spec.loader.exec_module(sys.modules[name])
            except Exception as error:
                del sys.modules[name]
                problems.append(f"Running {name} again, to learn them, failed ({describe(error)}). ")
        return {name: sys.modules[name] for name in originals if name in sys.modules}, problems
    finally:
        sys.modules.update(originals)
        for name, module in originals.items():
            package, _, child = name.rpartition(".")
            bound = getattr(sys.modules.get(package), child, None)
            if isinstance(bound, ModuleType) and bound.__name__ == name:
                setattr(sys.modules[package], child, module)


def _pair(twins: Mapping[Any, Any], originals: Mapping[Any, Any], pairs: dict[int, Any]) -> None:
    for key in twins.keys() & originals.keys():
        twin, original = twins[key], originals[key]
        if twin is original or id(twin) in pairs or type(twin).__name__ != type(original).__name__:
            continue
        if not isinstance(twin, str | int | float):
            pairs[id(twin)] = (twin, original)
            _pair(_members(twin), _members(original), pairs)
