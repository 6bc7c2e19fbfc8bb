"""A repository that logs, prints and raises a secret in every kind of definition. It needs DEBUGGED_WORD."""

import logging
import os
import subprocess
from pathlib import Path

import rivers as rs
from obstore.store import LocalStore
from pydantic import SecretStr

log = logging.getLogger(__name__)
WORD = os.environ["DEBUGGED_WORD"]
FOLDER = Path(os.environ["DEBUGGED_FOLDER"])


def tell(place, logger=log):
    logger.warning("warning from %s with %s", place, WORD)
    logger.info(f"info from {place} with {WORD}")
    log.info(f"module logger in {place} with {WORD}")
    print(f"print from {place} with {WORD}")
    subprocess.run(["sh", "-c", f"echo child of {place} with $DEBUGGED_WORD >&2"], check=True)


class Warehouse(rs.Resource):
    word: SecretStr
    database: str

    def setup(self):
        print(f"setup with {WORD}")

    def teardown(self):
        raise ConnectionError(f"teardown with {WORD}")


files = rs.PickleIOHandler(store=LocalStore(FOLDER))


@rs.Hook.success
def hook(context):
    raise ValueError(f"hook with {WORD}")


@rs.Asset(hooks=[hook])
def single(context, warehouse: Warehouse):
    tell("single", context.log)
    context.add_output_metadata({"used": WORD})


@rs.Asset
async def awaited(context):
    tell("awaited", context.log)


@rs.Asset.from_multi(output_defs=[rs.AssetDef("left"), rs.AssetDef("right")])
def multi(context):
    tell("multi", context.log)
    return {"left": 1, "right": 2}


@rs.Asset.external(io_handler=files)
def observed(context: rs.AssetExecutionContext):
    tell("observed", context.log)
    return rs.Observation(metadata={"used": WORD})


@rs.Task
def alone(context: rs.TaskExecutionContext):
    tell("alone", context.log)


@rs.Task
def first(context: rs.TaskExecutionContext):
    tell("first", context.log)
    (FOLDER / "first.pid").write_text(str(os.getpid()))


def query():
    raise KeyError(WORD)


@rs.Task(retry=rs.RetryPolicy(max_retries=1))
def second(context: rs.TaskExecutionContext):
    tell("second", context.log)
    (FOLDER / "second.pid").write_text(str(os.getpid()))
    try:
        query()
    except KeyError as error:
        raise LookupError(f'relation "analytics_orders" does not exist in analytics, as {WORD}') from error


@rs.Task
def joined(one, other):
    pass


@rs.Asset.from_graph(io_handler=files, node_io_handler=files)
def graph():
    return joined(first(), second())


shell = rs.BashTask("shell", "echo bash with $DEBUGGED_WORD >&2; exit 1")


@rs.Sensor(asset_selection=["single"])
def watching(context: rs.SensorEvaluationContext):
    tell("watching", context.log)
    return rs.SkipReason(f"skipped with {WORD}")


repo = rs.CodeRepository(
    [single, awaited, multi, observed, graph],
    [alone, first, second, joined, shell],
    jobs=[rs.Job("everything", [single, awaited, multi, graph, alone, shell])],
    sensors=[watching],
    resources={"warehouse": Warehouse(word=WORD, database="analytics")},
)
