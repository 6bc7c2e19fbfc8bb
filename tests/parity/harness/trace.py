"""The trace language: steps separated by `;` or line ends.

    t  t*3  t@01:00:20  t@2026-01-06T00:00:30     a tick: `every` seconds after the last time set, or then
    @00:59:50                                     move the clock
    m a,b                                         a manual run, finished at once
    f a,b                                         the same, failing
    s a,b                                         the same, started and held
    b a #p,q                                      a backfill, started and held
    o x                                           an observation
    n a                                           in the oldest held run with `a`, only that step finishes
    d  d a                                        every held run finishes, or those with `a`
    add name p,q   drop name p                    dynamic partitions
    restart   reload                              the daemon restarts, or does so with the next definitions

After the assets: `#key` is the partition (`2026-01-04|p` for two dimensions, in the order of their names),
`!b` makes `b` fail, `=v` is the data version (by default a new one), and `k=v` tags the run. Runs that a
tick requests are held until `d`. Times are UTC, and each step other than a tick takes half a second.
"""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

START = "2026-01-05T00:10:00"
EVERY = 70

_VERBS = {"t", "m", "f", "s", "b", "o", "n", "d", "add", "drop", "restart", "reload"}


@dataclass(frozen=True)
class Step:
    verb: str
    at: datetime
    names: tuple[str, ...] = ()
    partitions: tuple[str, ...] = ()
    failing: frozenset[str] = frozenset()
    version: str | None = None
    tags: tuple[tuple[str, str], ...] = ()

    @property
    def partition(self):
        return self.partitions[0] if self.partitions else None


def moment(text, today=None):
    """`text` as an aware time. It is a datetime, an ISO date and time, or a time of `today`."""
    if isinstance(text, str):
        text = datetime.fromisoformat(text if "-" in text else f"{today.date()}T{text}")
    return text.astimezone(UTC) if text.tzinfo else text.replace(tzinfo=UTC)


def parse(trace, start=START, every=EVERY):
    now = mark = moment(start)
    steps = []
    for text in _texts(trace):
        verb, _, time = text.split()[0].partition("@")
        if time:
            mark = moment(time, now)
        elif verb == "t":
            mark += timedelta(seconds=every)
        later = mark if time or verb == "t" else now + timedelta(seconds=0.5)
        if later < now:
            raise ValueError(f"{text!r} would set the clock back from {now}")
        now = later
        if verb:
            steps.append(_step(verb, now, text.split()[1:]))
    return steps


def _texts(trace):
    for text in filter(None, map(str.strip, re.split(r"[;\n]", trace))):
        yield from ["t"] * int(text[2:]) if text.startswith("t*") else [text]


def _step(verb, at, words):
    if verb not in _VERBS:
        raise ValueError(f"{verb!r} is not a step")
    if verb in ("add", "drop"):
        return Step(verb, at, (words[0],), tuple(words[1].split(",")))
    marked = {word[0]: word[1:].split(",") for word in words if word[0] in "#!="}
    plain = [word for word in words if word[0] not in "#!="]
    names = tuple(name for word in plain if "=" not in word for name in word.split(","))
    return Step(
        verb,
        at,
        names,
        partitions=tuple(marked.get("#", ())),
        failing=frozenset(marked.get("!", names if verb == "f" else ())),
        version=marked.get("=", [None])[0],
        tags=tuple(tuple(word.split("=", 1)) for word in plain if "=" in word),
    )
