"""Stand-ins for Dagster's classes in `isinstance`, each of which covers several of the port's classes."""

from collections.abc import Callable

import rivers as rs

from rivers_dagster.compat.definitions.bundle import Bundle, is_dagster
from rivers_dagster.compat.definitions.checks import Check
from rivers_dagster.compat.definitions.declarations import Spec
from rivers_dagster.compat.definitions.loading import LoadedAsset
from rivers_dagster.compat.ops.jobs import OpJob
from rivers_dagster.host.runs.jobs import AssetJob
from rivers_dagster.host.triggers.schedules import partitioned_schedule


class TypeTest(type):
    """A bridged definition passes if it is of Dagster's class of the same name."""

    covers: Callable[[object], bool]

    def __instancecheck__(cls, value: object) -> bool:
        if is_dagster(value):
            return any(kind.__name__ == cls.__name__ for kind in type(value).__mro__)
        value = getattr(type(value), "__wrapped_definition__", lambda same: same)(value)
        return cls.covers(value.asset if isinstance(value, LoadedAsset) else value)


def type_test(name: str, *kinds: type, but: type | tuple[()] = ()) -> TypeTest:
    covers = staticmethod(lambda value: isinstance(value, kinds) and not isinstance(value, but))
    return TypeTest(name, (), {"covers": covers, "__module__": __name__})


AssetsDefinition = type_test("AssetsDefinition", rs.Asset, Check)
AssetChecksDefinition = type_test("AssetChecksDefinition", Check)
AssetSpec = type_test("AssetSpec", Spec)
JobDefinition = type_test("JobDefinition", OpJob)
UnresolvedAssetJobDefinition = type_test("UnresolvedAssetJobDefinition", AssetJob, rs.Job, but=OpJob)
ScheduleDefinition = type_test("ScheduleDefinition", rs.Schedule)
UnresolvedPartitionedAssetScheduleDefinition = type_test(
    "UnresolvedPartitionedAssetScheduleDefinition", partitioned_schedule
)
SensorDefinition = type_test("SensorDefinition", rs.Sensor)
Definitions = type_test("Definitions", Bundle, rs.CodeRepository)
