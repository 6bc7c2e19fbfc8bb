import dagster as dg
import rivers as rs
from dagster._core.definitions.sensor_definition import SensorType
from dagster._core.remote_origin import (
    RegisteredCodeLocationOrigin,
    RemoteInstigatorOrigin,
    RemoteRepositoryOrigin,
)
from dagster._core.scheduler.instigation import (
    InstigatorState,
    InstigatorStatus,
    InstigatorType,
    ScheduleInstigatorData,
    SensorInstigatorData,
)

from rivers_dagster.engines.dagster.instance_state import InstanceState
from rivers_dagster.engines.rivers.destination import Destination
from rivers_dagster.in_rivers.carry import Carry
from rivers_dagster.in_rivers.carry.project import read_project


def carry(target, instance, storage, **options):
    planned = Carry(read_project(target), InstanceState(instance), storage, **options)
    done = []
    planned.write(Destination(storage), done.append)
    assert sum(done) == planned.size
    return planned


def rules(planned):
    return [finding.rule for finding in planned.findings]


def node(name, *parents, **options):
    def body():
        return rs.Materialization()

    deps = [rs.AssetDef.dep(*each) if isinstance(each, tuple) else rs.AssetDef.dep(each) for each in parents]
    return rs.Asset(name=name, deps=deps, **options)(body)


def repository(*assets, **options):
    return rs.CodeRepository(list(assets), default_executor=rs.Executor.in_process(), **options)


def report(instance, name, partition=None, version=None):
    tags = {"dagster/data_version": version} if version else None
    key = dg.AssetKey.from_user_string(name)
    instance.report_runless_asset_event(dg.AssetMaterialization(key, partition=partition, tags=tags))


def held(storage, name):
    return sorted(map(str, storage.get_materialized_partitions(name)))


def statuses(storage):
    return {name: status for name, (status, _) in storage.compute_staleness().items()}


def add_trigger(
    instance, name, cursor=None, kind="STANDARD", status="DECLARED_IN_CODE", location="main", at=1.0
):
    """Store the state that Dagster's daemon keeps for a sensor or a schedule."""
    origin = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin(location), "__repository__")
    if kind == "SCHEDULE":
        data, instigator = ScheduleInstigatorData("0 0 * * *", at), InstigatorType.SCHEDULE
    else:
        data = SensorInstigatorData(last_tick_timestamp=at, cursor=cursor, sensor_type=SensorType(kind))
        instigator = InstigatorType.SENSOR
    state = InstigatorState(RemoteInstigatorOrigin(origin, name), instigator, InstigatorStatus[status], data)
    known = instance.get_instigator_state(state.instigator_origin_id, state.selector_id)
    (instance.update_instigator_state if known else instance.add_instigator_state)(state)


def add_sensor_run(instance, sensor, run_key):
    tags = {"dagster/sensor_name": sensor, "dagster/run_key": run_key}
    instance.add_run(dg.DagsterRun("job", tags=tags, status=dg.DagsterRunStatus.SUCCESS))
