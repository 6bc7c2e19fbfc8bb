"""The outputs and errors of the steps that run in this process, kept while a test asks for them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple


class CapturedOutput(NamedTuple):
    step_key: str
    name: str
    value: object
    metadata: Mapping[str, object]
    asset_key: str | None = None


@dataclass
class Capture:
    outputs: list[CapturedOutput] = field(default_factory=list)
    errors: list[BaseException] = field(default_factory=list)


_active: list[Capture] = []


@contextmanager
def capturing() -> Iterator[Capture]:
    _active.append(capture := Capture())
    try:
        yield capture
    finally:
        _active.pop()


def capture_output(output: CapturedOutput) -> None:
    if _active:
        _active[-1].outputs.append(output)


def capture_error(error: BaseException) -> None:
    if _active:
        _active[-1].errors.append(error)
