"""Masking secrets in log lines and errors."""

import re
from collections.abc import Iterable
from traceback import format_exception

from pydantic import ValidationError

from rivers_dagster.launch.secrets import MASK, SHORTEST, leaves, looks_random

# pydantic quotes what it was given, and cuts long values in the middle, where no search would find them.
_QUOTED_INPUT = re.compile(r", input_value=.*, input_type=[\w.]+\]")


class Scrubber:
    """Masks the secrets found in `values` and `private`.

    `private` is for what the environment and the resources hold. An error quotes whatever was at hand, so
    there a value of these is also masked if it looks like a generated key, whatever its field is called.
    """

    def __init__(self, values: Iterable[object] = (), private: Iterable[object] = ()) -> None:
        private = list(private)
        secrets = _spellings(text for text, secret in leaves([*values, *private]) if secret)
        keys = _spellings(text for text, _ in leaves(private) if looks_random(text))
        self.has_secrets = bool(secrets)
        self._secrets = secrets
        self._in_logs = _pattern(secrets)
        self._in_errors = _pattern(secrets | keys)

    def partial_secret(self, text: str) -> int:
        """How many characters at the end of `text` may be the start of a secret."""
        starts = (
            length
            for secret in self._secrets
            for length in range(1, len(secret))
            if text.endswith(secret[length - 1]) and text.endswith(secret[:length])
        )
        return max(starts, default=0)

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


def _pattern(spellings: set[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, sorted(spellings, key=len, reverse=True))) or "(?!)")


def _spellings(values: Iterable[str]) -> set[str]:
    found = (each for value in values for each in (value, repr(value)[1:-1], ascii(value)[1:-1]))
    return {each for each in found if len(each) >= SHORTEST}
