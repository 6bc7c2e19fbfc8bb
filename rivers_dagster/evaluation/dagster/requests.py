"""How Dagster groups a tick's requests into runs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rivers_dagster.evaluation.dagster.record import CheckRecord, DagsterRecord
from rivers_dagster.graph import AssetKind
from rivers_dagster.partitions.spaces import Space, positions

Requests = Mapping[DagsterRecord, int]


class Group(NamedTuple):
    """Assets and checks that share one run for each of these partitions."""

    space: Space
    bits: int
    records: list[DagsterRecord]


class PlannedRun(NamedTuple):
    space: Space
    bits: int
    assets: Sequence[DagsterRecord]
    checks: Sequence[DagsterRecord] | None = None
    """None for all the checks of the assets."""
    is_range: bool = False
    """A backfill policy made it, so it is told its partitions as a range, even if there is only one."""


def groups(requests: Requests) -> list[Group]:
    """A check joins the runs of its asset, if that is requested too."""
    alike: dict[tuple[Space, str], dict[int, list[DagsterRecord]]] = defaultdict(lambda: defaultdict(list))
    for record in requests:
        leader = record.target if isinstance(record, CheckRecord) and record.target in requests else record
        alike[leader.space, record.sensor][requests[leader]].append(record)
    return [
        Group(space, bits, records)
        for (space, _), wanted in alike.items()
        for bits, records in _disjoint(wanted).items()
    ]


def _disjoint(wanted: Mapping[int, list[DagsterRecord]]) -> dict[int, list[DagsterRecord]]:
    found: dict[int, list[DagsterRecord]] = {}
    for bits, records in wanted.items():
        split: dict[int, list[DagsterRecord]] = {}
        rest = bits
        for known, others in found.items():
            split |= {known & bits: others + records, known & ~bits: others}
            rest &= ~known
        found = {own: members for own, members in (split | {rest: records}).items() if own}
    return found


def single_partition_runs(group: Group) -> Iterator[PlannedRun]:
    """Oldest first. A check with a condition of its own runs only when that asks for it.

    But a run that is left with no check gets them all, as Dagster's daemon takes an empty selection for none.
    """
    assets = [each for each in group.records if not isinstance(each, CheckRecord)]
    checks = [each for each in group.records if isinstance(each, CheckRecord)]
    attached = [check for asset in assets for check, _ in asset.checks if isinstance(check, CheckRecord)]
    if any(each.check.condition for each in attached):
        checks += (each for each in attached if not each.check.condition and each not in checks)
    for position in reversed(list(positions(group.bits))):
        yield PlannedRun(group.space, 1 << position, assets, checks or None)


def split_off_backfill(requests: Requests) -> tuple[Requests, Requests]:
    """The requests that become a backfill, and the rest.

    The backfill takes each asset that wants several partitions, and all requested assets connected to it.
    """
    several = [each for each, bits in requests.items() if bits & bits - 1]
    stack = [each for each in several if not isinstance(each, CheckRecord)]
    children = defaultdict(list)
    for record in requests if stack else ():
        for dep, _ in () if isinstance(record, CheckRecord) else record.deps:
            children[dep].append(record)
    rest, target = dict(requests), {}
    while stack:
        record = stack.pop()
        if record in rest and record.asset.kind is AssetKind.MATERIALIZABLE:
            bits = rest.pop(record)
            if not isinstance(record, CheckRecord):
                target[record] = bits
                stack += (*(dep for dep, _ in record.deps), *children[record], *record.runs_with)
    return target, rest
