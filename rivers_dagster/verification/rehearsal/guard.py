"""Running an engine up to the point where it enters one of the project's functions."""

import inspect
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from types import CodeType, FrameType, FunctionType, MethodType

from rivers_dagster.engines.importing import is_user_file

_ENGINES = ("dagster", "dagster_shared", "rivers", "rivers_dagster", *sys.stdlib_module_names)


class FunctionReached(BaseException):
    """Raised in the place of a function's first line. No `except Exception` of an engine stops it."""

    def __init__(self, code: CodeType, arguments: Mapping[str, object]) -> None:
        self.code, self.arguments = code, arguments


@dataclass(frozen=True)
class ResourceStandIn:
    key: str


@dataclass(frozen=True)
class Guard:
    runtime: str = "rivers_dagster"
    """The package that runs the port. A vendored copy lies among the project's files, and is none of them."""

    def _is_engine(self, module: str) -> bool:
        return module.partition(".")[0] in _ENGINES or f"{module}.".startswith(f"{self.runtime}.")

    def functions_behind(self, roots: Iterable[object]) -> list[FunctionType]:
        """The functions of the project, or of a library, that these are or that the engine has wrapped."""
        found, seen, pending = [], set(), list(roots)
        while pending:
            if id(each := pending.pop()) in seen:
                continue
            seen.add(id(each))
            if isinstance(each, partial):
                pending.append(each.func)
            elif isinstance(each, MethodType):
                pending.append(each.__func__)
            elif isinstance(each, FunctionType) and not self._is_engine_function(each):
                found += [] if _is_fixed_request(each.__code__) else [each]
            elif isinstance(each, FunctionType):
                pending += closure_of(each).values()
        return found

    def _is_engine_function(self, function: FunctionType) -> bool:
        module = function.__globals__.get("__name__", "")
        is_shadowing = module in sys.stdlib_module_names and is_user_file(function.__code__.co_filename)
        return self._is_engine(module) and not is_shadowing

    @contextmanager
    def stopping_at(self, functions: Collection[FunctionType]) -> Iterator[None]:
        """In this thread, entering one of these, or any function of the project, raises `FunctionReached`."""
        codes = {function.__code__ for function in functions}

        def on_call(frame: FrameType, event: str, argument: object) -> None:
            code, caller = frame.f_code, frame.f_back
            is_foreign = is_user_file(code.co_filename) or bool(caller and _is_fixed_request(caller.f_code))
            if code in codes or (
                is_foreign
                and not self._is_engine(frame.f_globals.get("__name__", ""))
                and not _is_fixed_request(code)
            ):
                raise FunctionReached(code, dict(frame.f_locals))

        earlier = sys.gettrace()
        sys.settrace(on_call)
        try:
            yield
        finally:
            sys.settrace(earlier)


def _is_fixed_request(code: CodeType) -> bool:
    """`lambda: RunRequest(...)` is how a port writes a schedule's fixed config and tags."""
    return code.co_name == "<lambda>" and not code.co_argcount and "RunRequest" in code.co_names[:2]


def closure_of(function: object) -> dict[str, object]:
    values = {}
    if isinstance(function, FunctionType):
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # it has not been assigned
                values[name] = cell.cell_contents
    return values


def names_of(functions: Iterable[Callable[..., object]]) -> list[str]:
    return sorted(getattr(inspect.unwrap(each), "__name__", type(each).__name__) for each in functions)
