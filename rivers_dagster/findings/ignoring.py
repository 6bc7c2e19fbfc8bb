"""The comment `# rivers-dagster: ignore[rule, other-rule]`. Without brackets it covers every rule."""

import re
from collections.abc import Iterable

_COMMENT = re.compile(r"#\s*rivers-dagster:\s*ignore(?:\[([^\]]*)\])?")


def is_ignored(rule: str, lines: Iterable[str]) -> bool:
    comments = filter(None, map(_COMMENT.search, lines))
    return any(each[1] is None or rule in re.split(r"[,\s]+", each[1]) for each in comments)
