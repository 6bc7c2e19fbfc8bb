"""A rivers partitions definition as a Dagster one, and their keys both ways."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import product
from typing import Any
from urllib.parse import unquote

import dagster as dg
import rivers as rs

from rivers_dagster.engines.dagster.windows import write_windows
from rivers_dagster.engines.rivers.partitions import read_partitions
from rivers_dagster.graph import TimeWindows

_Rivers = rs.PartitionsDefinition
_REFUSED = re.compile(r"\.(?=\.\.)|[\a\b\f\n\r\t\v\0]")
_REFUSED_IN_DIMENSION = re.compile(rf"{_REFUSED.pattern}|[\[\]]")


@dataclass(frozen=True)
class Scheme:
    source: rs.PartitionsDefinition
    definition: dg.PartitionsDefinition[Any]
    dimensions: Mapping[str, "Scheme"] = field(default_factory=dict)
    escaped: Mapping[str, str] = field(default_factory=dict)
    """Dagster's key for each of rivers' keys that it refuses."""
    mirrored: bool = False
    """Dagster cannot list these keys itself, so they are dynamic ones that a sensor keeps adding."""

    @property
    def mirrors(self) -> dict[str, "Scheme"]:
        """This scheme or its dimensions, if mirrored, by the name of the dynamic definition."""
        if self.mirrored and isinstance(self.definition, dg.DynamicPartitionsDefinition):
            return {str(self.definition.name): self}
        return {name: each for part in self.dimensions.values() for name, each in part.mirrors.items()}

    def dagster_key(self, key: rs.PartitionKey) -> str:
        if not isinstance(key, rs.PartitionKey.Multi):
            return self.escaped.get(str(key), str(key))
        parts = {name: self.dimensions[name].escaped.get(value, value) for name, (value,) in key.keys.items()}
        return self._joined(parts)

    def _joined(self, parts: Mapping[str, str]) -> str:
        if isinstance(self.definition, dg.MultiPartitionsDefinition):
            return dg.MultiPartitionKey(parts)
        return "|".join(f"{name}={parts[name]}" for name in sorted(parts))

    def rivers_key(self, key: str) -> rs.PartitionKey:
        if not self.dimensions:
            return rs.PartitionKey.single(self._plain(key))
        values = key.split("|")
        if not isinstance(self.definition, dg.MultiPartitionsDefinition):
            values = [value.partition("=")[2] for value in values]
        pairs = zip(sorted(self.dimensions), values, strict=True)
        return rs.PartitionKey.multi({name: self.dimensions[name]._plain(value) for name, value in pairs})

    def _plain(self, key: str) -> str:
        plain = unquote(key)
        return plain if self.escaped.get(plain) == key else key

    def keys(self, dynamic: Callable[[str], Sequence[str]]) -> list[str]:
        """Dagster's spelling of the keys that rivers would list now. `dynamic` lists a dynamic definition."""
        if isinstance(self.source, _Rivers.Dynamic):
            return list(dynamic(self.source.name))
        if self.dimensions:
            combinations = product(*(part.keys(dynamic) for part in self.dimensions.values()))
            return [self._joined(dict(zip(self.dimensions, each, strict=True))) for each in combinations]
        return [self.dagster_key(key) for key in self.source.get_partition_keys()]

    def dynamic_keys(self, keys: Iterable[rs.PartitionKey]) -> dict[str, list[str]]:
        """The values that `keys` take from each of rivers' dynamic definitions."""
        keys = list(keys)
        if isinstance(self.source, _Rivers.Dynamic):
            return {self.source.name: list(map(str, keys))}
        found: dict[str, list[str]] = {}
        for name, part in self.dimensions.items():
            if isinstance(part.source, _Rivers.Dynamic):
                values = (key.keys[name][0] for key in keys if isinstance(key, rs.PartitionKey.Multi))
                found.setdefault(part.source.name, []).extend(dict.fromkeys(values))
        return found


def add_mirrored_keys(scheme: Scheme, instance: dg.DagsterInstance) -> None:
    for name, mirrored in scheme.mirrors.items():
        known = set(instance.get_dynamic_partitions(name))
        if new := [key for key in mirrored.keys(instance.get_dynamic_partitions) if key not in known]:
            instance.add_dynamic_partitions(name, new)


def scheme_of(source: rs.PartitionsDefinition) -> Scheme:
    digest = sha256(repr(read_partitions(source)).encode()).hexdigest()[:8]
    return _scheme(source, f"rivers_{digest}")


def _scheme(source: rs.PartitionsDefinition, mirror_name: str, is_dimension: bool = False) -> Scheme:
    """`mirror_name` names the dynamic definition, should one be needed."""
    if isinstance(source, _Rivers.Dynamic):
        return Scheme(source, dg.DynamicPartitionsDefinition(name=source.name))
    if isinstance(source, _Rivers.Multi):
        return _multi(source, mirror_name)
    if isinstance(source, _Rivers.TimeWindow):
        if windows := _time_windows(source):
            return Scheme(source, windows)
        if source.end is None:
            return Scheme(source, dg.DynamicPartitionsDefinition(name=mirror_name), mirrored=True)
    keys = source.keys if isinstance(source, _Rivers.Static) else list(map(str, source.get_partition_keys()))
    escaped = _escapes(keys, _REFUSED_IN_DIMENSION if is_dimension else _REFUSED)
    return Scheme(source, dg.StaticPartitionsDefinition([escaped.get(key, key) for key in keys]), {}, escaped)


def _escapes(keys: Sequence[str], refused: re.Pattern[str]) -> dict[str, str]:
    """Percent-encode what Dagster refuses. Should that give another key, Dagster refuses the duplicate."""
    if not refused.search(",".join(keys)):
        return {}
    encoded = re.compile(f"{refused.pattern}|%")
    return {
        key: encoded.sub(lambda found: f"%{ord(found[0]):02X}", key) for key in filter(refused.search, keys)
    }


def _multi(source: rs.PartitionsDefinition.Multi, mirror_name: str) -> Scheme:
    parts = {name: _scheme(part, f"{mirror_name}.{name}", True) for name, part in source.dimensions}
    definitions = {name: part.definition for name, part in parts.items()}
    timed = [each for each in definitions.values() if isinstance(each, dg.TimeWindowPartitionsDefinition)]
    if len(parts) == 2 and len(timed) < 2:
        return Scheme(source, dg.MultiPartitionsDefinition(definitions), parts)
    mirror = Scheme(source, dg.DynamicPartitionsDefinition(name=mirror_name), parts, mirrored=True)
    if any(isinstance(each, dg.DynamicPartitionsDefinition) for each in definitions.values()):
        return mirror
    if any(each.end is None for each in timed):
        return mirror
    return Scheme(source, dg.StaticPartitionsDefinition(mirror.keys(lambda _: ())), parts)


def _time_windows(source: rs.PartitionsDefinition.TimeWindow) -> dg.TimeWindowPartitionsDefinition | None:
    neutral = read_partitions(source)
    assert isinstance(neutral, TimeWindows)
    windows = write_windows(neutral)
    if windows is None:
        return None
    # Python's time formats are not quite those of rivers.
    first = windows.start.strftime(windows.fmt)
    is_same = source.validate_partition_key(rs.PartitionKey.single(first)) and not _REFUSED.search(first)
    return windows if is_same else None
