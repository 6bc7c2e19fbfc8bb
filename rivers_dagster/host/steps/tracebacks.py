"""Giving an error the frames that it had in another process, so that rivers shows the user's own lines."""

import os
import re
from pathlib import Path
from traceback import extract_tb, format_list
from types import FrameType, TracebackType
from typing import TypeVar

Error = TypeVar("Error", bound=BaseException)

_PACKAGE = f"{Path(__file__).parents[2]}{os.sep}"
_FRAME = re.compile(r'^  File "(.+)", line (\d+), in (.+)$', re.MULTILINE)
_CURRENT_FRAME = compile("__import__('sys')._getframe()", "", "eval")


def printed_frames(error: BaseException) -> str:
    """Without those of this package, unless it has no others."""
    frames = extract_tb(error.__traceback__)
    others = [frame for frame in frames if not frame.filename.startswith(_PACKAGE)]
    return "".join(format_list(others or frames))


def with_frames(error: Error, printed: str) -> Error:
    """`printed` is a stack as Python prints it. A cause that follows it is left out."""
    traceback = None
    for file, line, function in reversed(_FRAME.findall(printed.partition("\nCaused by ")[0])):
        frame: FrameType = eval(_CURRENT_FRAME.replace(co_filename=file, co_name=function), {})
        traceback = TracebackType(traceback, frame, -1, int(line))
    return error.with_traceback(traceback)


def named_error(class_name: str, message: str) -> Exception:
    """For an exception of which only the name of its class is known."""
    error: Exception = type(class_name, (Exception,), {"__module__": "builtins"})(message)
    return error
