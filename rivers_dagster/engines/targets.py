"""Load a target: the definitions of either engine, given as an object, a module, a file or a folder."""

import os
import sys
from dataclasses import dataclass
from types import ModuleType
from typing import Any, TypeAlias

from rivers_dagster.engine import Engine
from rivers_dagster.engines.importing import importing
from rivers_dagster.engines.references import Reference, resolve
from rivers_dagster.engines.versions import require_supported
from rivers_dagster.errors import RiversDagsterError, did_you_mean

Target: TypeAlias = object
"""The object itself, `pkg.module[:name]`, `path/to/file.py[:name]`, or a project folder."""

_KINDS = {Engine.DAGSTER: "Dagster Definitions", Engine.RIVERS: "rivers CodeRepository"}
_USUAL_NAMES = {"repo": Engine.RIVERS, "defs": Engine.DAGSTER}


@dataclass(frozen=True, slots=True)
class Loaded:
    engine: Engine
    value: Any
    """A `dagster.Definitions` or a `rivers.CodeRepository`."""
    reference: Reference | None = None


def load(target: Target, expect: Engine | None = None) -> Loaded:
    if isinstance(target, str | os.PathLike):
        target = resolve(target)
    if isinstance(target, Loaded):
        loaded = target
    elif isinstance(target, Reference):
        loaded = _import(target, expect)
    elif isinstance(target, ModuleType):
        loaded = _from_module(target, None, expect)
    else:
        loaded = _from_object(target, "The target")
    if expect and loaded.engine is not expect:
        raise RiversDagsterError(
            f"{loaded.reference or 'The target'} is a {_KINDS[loaded.engine]}, "
            f"and this needs a {_KINDS[expect]}."
        )
    return loaded


def _import(reference: Reference, expect: Engine | None) -> Loaded:
    with importing(reference) as module:
        if reference.autoload:
            from rivers_dagster.engines.dagster.discovery import collect_folder

            return Loaded(Engine.DAGSTER, collect_folder(module), reference)
        found = _from_module(module, reference.attribute, expect)
    return Loaded(found.engine, found.value, reference)


def _from_module(module: ModuleType, attribute: str | None, expect: Engine | None) -> Loaded:
    where = module.__name__
    if attribute:
        if not hasattr(module, attribute):
            raise RiversDagsterError(f"{where} has no {attribute!r}.{did_you_mean(attribute, vars(module))}")
        return _from_object(getattr(module, attribute), f"{where}:{attribute}")
    engines = {name: engine for name, value in vars(module).items() if (engine := _engine_of(value))}
    names = [name for name in engines if engines[name] is expect] or list(engines)
    names = [name for name in _USUAL_NAMES if name in names][:1] or names
    if len({id(getattr(module, name)) for name in names}) > 1:
        raise RiversDagsterError(f"{where} holds {', '.join(names)}. Choose one, as in {where}:{names[0]}.")
    if names:
        return _from_object(getattr(module, names[0]), where)
    if "dagster" in sys.modules:
        from rivers_dagster.engines.dagster.discovery import collect_module

        if definitions := collect_module(module):
            return _from_object(definitions, where)
    wanted = _KINDS[expect] if expect else " or ".join(_KINDS.values())
    raise RiversDagsterError(f"{where} holds no {wanted}. Name the module that builds one.")


def _engine_of(value: object) -> Engine | None:
    # An engine that nobody imported cannot have made the value.
    if "rivers" in sys.modules and isinstance(value, sys.modules["rivers"].CodeRepository):
        return Engine.RIVERS
    if "dagster" in sys.modules:
        from rivers_dagster.engines.dagster.discovery import ROOTS

        if isinstance(value, ROOTS):
            return Engine.DAGSTER
    return None


def _from_object(value: object, where: str) -> Loaded:
    engine = _engine_of(value)
    if engine is None:
        raise RiversDagsterError(
            f"{where} is a {type(value).__name__}, not a {' or '.join(_KINDS.values())}."
        )
    require_supported(engine)
    if engine is Engine.RIVERS:
        return Loaded(engine, value)
    from rivers_dagster.engines.dagster.discovery import as_definitions

    return Loaded(engine, as_definitions(value))
