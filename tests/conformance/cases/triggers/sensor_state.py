"""What a tick keeps: its cursor, its run keys and its changes to partitions, when it succeeds and fails."""

import dagster as dg
from probe import record, recorded

RUNNING = dg.DefaultSensorStatus.RUNNING
files = dg.DynamicPartitionsDefinition(name="files")


class Session(dg.ConfigurableResource):
    def setup_for_execution(self, context):
        record("setup")

    def teardown_after_execution(self, context):
        record("teardown")


@dg.asset
def loaded(context: dg.AssetExecutionContext) -> None:
    record("ran", context.run.tags["dagster/sensor_name"], context.run.tags.get("n"))


@dg.asset(partitions_def=files)
def parsed(context: dg.AssetExecutionContext) -> None:
    record("parsed", context.partition_key)


@dg.asset
def listing(context: dg.AssetExecutionContext) -> list:
    return context.instance.get_dynamic_partitions("files")


job = dg.define_asset_job("load", [loaded])
parse = dg.define_asset_job("parse", [parsed])


def number(name, cursor):
    """Records the cursor of each of a sensor's first four ticks, and returns the number of this one."""
    count = sum(each[0] == name for each in recorded())
    if count < 4:
        record(name, count, cursor)
    return count


@dg.sensor(job=job, minimum_interval_seconds=1, default_status=RUNNING)
def cursors(context):
    count = number("cursors", context.cursor)
    if count < 3:
        context.update_cursor(["kept", "lost", None][count])
    if count == 1:
        raise OSError("no listing")


@dg.sensor(job=job, minimum_interval_seconds=1, default_status=RUNNING)
def keys(context):
    count = number("keys", context.cursor)
    if count == 0:
        yield dg.RunRequest("a", tags={"n": "failed tick"})
        raise OSError("no listing")
    if count == 1:
        yield dg.RunRequest("a", tags={"n": "first"})
        yield dg.RunRequest("a", tags={"n": "same tick"})
    if count == 2:
        yield dg.RunRequest("a", tags={"n": "next tick"})


@dg.sensor(job=job, minimum_interval_seconds=600, default_status=RUNNING)
def same_key(session: Session):
    return dg.RunRequest("a")


def once(name, result):
    @dg.sensor(name=name, job=parse, minimum_interval_seconds=600, default_status=RUNNING)
    def _sensor():
        return result

    return _sensor


@dg.sensor(job=job, minimum_interval_seconds=600, default_status=RUNNING)
def bad_two_cursors(context):
    context.update_cursor("one")
    return dg.SensorResult([dg.RunRequest()], cursor="two")


@dg.sensor(job=job, minimum_interval_seconds=600, default_status=RUNNING)
def bad_mixed():
    yield dg.SensorResult([dg.RunRequest()])
    yield dg.RunRequest()


def asks(key, *changes):
    return dg.SensorResult([dg.RunRequest(partition_key=key)], dynamic_partitions_requests=list(changes))


sensors = [
    cursors,
    keys,
    same_key,
    bad_two_cursors,
    bad_mixed,
    once("adds_again", asks("old", files.build_add_request(["old"]), files.build_delete_request(["absent"]))),
    once("bad_unknown", asks("unknown", files.build_add_request(["never"]))),
    once("bad_deleted", asks("old", files.build_delete_request(["old"]))),
    once("bad_both", asks("old", files.build_add_request(["x"]), files.build_delete_request(["x"]))),
]
defs = dg.Definitions(
    assets=[loaded, parsed, listing],
    sensors=sensors,
    resources={"session": Session()},
    executor=dg.in_process_executor,
)


def scenario(engine):
    engine.add_partitions("files", ["old"])
    engine.start()
    outcome = engine.settle(until=lambda records: sum(each[1:2] == [3] for each in records) == 2)
    assert [each[2] for each in outcome.records if each[0] == "cursors"] == [None, "kept", "kept", None]
    assert ["ran", "same_key", None] in outcome.records
    engine.kill()
    assert engine.materialize("listing").values == {"listing": ["old"]}
