"""Taking secrets out of log lines and errors."""

import re
from collections.abc import Iterable, Iterator
from traceback import format_exception

from pydantic import ValidationError

from rivers_dagster.launch.secrets import MASK, SHORTEST, is_distinctive, leaves

# pydantic quotes what it was given, and cuts long values in the middle, where no search would find them.
_QUOTED_INPUT = re.compile(r", input_value=.*, input_type=[\w.]+\]")


class Scrubber:
    """Masks the secrets found in `values` and `private`. Errors lose every other value of `private` too.

    `private` is for what the environment and the resources hold. A log line may name a host on purpose,
    but an error quotes whatever was at hand.
    """

    def __init__(self, values: Iterable[object] = (), private: Iterable[object] = ()) -> None:
        private = list(private)
        secrets = {text for text, secret in leaves([*values, *private]) if secret}
        self._in_logs = _pattern(secrets)
        self._in_errors = _pattern(secrets | {text for text, _ in leaves(private) if is_distinctive(text)})

    def text(self, text: str) -> str:
        return self._in_logs.sub(MASK, _QUOTED_INPUT.sub("]", text))

    def error_text(self, text: str) -> str:
        return self._in_errors.sub(MASK, _QUOTED_INPUT.sub("]", text))

    def error(self, error: BaseException) -> BaseException:
        """`error` itself if it is clean. Otherwise a copy with the same class name, frames and causes."""
        printed = "".join(format_exception(error, limit=0))
        return error if self.error_text(printed) == printed else self._copy(error, set())

    def _copy(self, error: BaseException, seen: set[int]) -> BaseException:
        seen.add(id(error))
        kind = type(error)
        base = ValueError if isinstance(error, ValidationError) else Exception
        stand_in = type(kind.__name__, (base if isinstance(error, Exception) else BaseException,), {})
        stand_in.__module__ = kind.__module__
        copy: BaseException = stand_in(self.error_text(str(error)))
        cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
        copy.__cause__ = self._copy(cause, seen) if cause and id(cause) not in seen else None
        return copy.with_traceback(error.__traceback__)


def _pattern(values: set[str]) -> re.Pattern[str]:
    spellings = {each for value in values for each in _spellings(value) if len(each) >= SHORTEST}
    return re.compile("|".join(map(re.escape, sorted(spellings, key=len, reverse=True))) or "(?!)")


def _spellings(value: str) -> Iterator[str]:
    yield value
    yield repr(value)[1:-1]
    yield ascii(value)[1:-1]
