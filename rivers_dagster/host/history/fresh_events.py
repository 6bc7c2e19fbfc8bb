"""What a run has just produced. rivers stores a step's events only after the next step has begun."""

import json
import threading
import time
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import rivers as rs

from rivers_dagster.host.instance import Host

if TYPE_CHECKING:
    from rivers_dagster.host.steps.model import Output

_KEPT_NANOSECONDS = 120 * 10**9
"""By then rivers has stored an event, or the step that still holds it back has noted it again."""
_SCALARS = {str: "Text", int: "Int", float: "Float", bool: "Bool"}


@dataclass(frozen=True)
class FreshEvent:
    """Has the attributes of `rs.StoredEvent` that the history reads."""

    run_id: str
    timestamp: int
    output: "Output"
    input_data_versions: Sequence[tuple[str, str]] = ()

    @property
    def asset_key(self) -> str:
        return self.output.key

    @property
    def data_version(self) -> str | None:
        return self.output.data_version

    @property
    def metadata(self) -> list[tuple[str, str]]:
        return [
            (name, json.dumps(_tagged(value), default=str)) for name, value in self.output.metadata.items()
        ]


_fresh: OrderedDict[tuple[str, str], tuple[int, dict[str | None, FreshEvent]]] = OrderedDict()
"""By run and asset: when it was last noted, and the event of each partition."""
_lock = threading.Lock()


def note(host: Host, run_id: str, output: "Output", partitions: Sequence[str | None]) -> None:
    now, name = time.time_ns(), (host.run(run_id).id, output.key)
    shared = FreshEvent(run_id, now, output)
    own = {each: FreshEvent(run_id, now, output.of_partition(each)) for each in output.by_partition}
    with _lock:
        events = _fresh.pop(name, (0, {}))[1]
        events.update({each: own.get(each or "", shared) for each in partitions})
        _fresh[name] = now, events
        while next(iter(_fresh.values()))[0] < now - _KEPT_NANOSECONDS:
            _fresh.popitem(last=False)


def of_asset(host: Host, run_id: str, key: str) -> dict[str | None, FreshEvent]:
    """By partition, the latest last."""
    return _fresh.get((host.run(run_id).id, key), (0, {}))[1]


def _tagged(value: Any) -> object:
    """As rivers stores it."""
    if value is None or isinstance(value, rs.MetadataValue.Null):
        return "Null"
    if isinstance(value, rs.MetadataValue):
        kind: Any = type(value)
        return {kind.__name__: {name: getattr(value, name) for name in kind.__match_args__}}
    return {_SCALARS.get(type(value), "Text"): {"value": value}}
