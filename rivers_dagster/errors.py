"""The error that users are meant to read."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class RiversDagsterError(Exception):
    """The input cannot be used. The message says what happened, where, and what to do next.

    The command line prints the message without a traceback and exits with status 2.
    """


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing if no choice is close."""
    close = get_close_matches(word, list(choices), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""


def some(names: Sequence[str], shown: int = 5) -> str:
    """The first few names, and how many more there are."""
    return ", ".join(names[:shown]) + (f" and {len(names) - shown:,} more" if len(names) > shown else "")
