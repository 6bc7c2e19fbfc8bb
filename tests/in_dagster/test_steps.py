"""What happens inside one step."""

import threading
from datetime import datetime

import dagster as dg
import pyarrow as pa
import pytest
import rivers as rs
from pydantic import SecretStr

from rivers_dagster import RiversDagsterError, to_dagster
from rivers_dagster.in_dagster.pools import claimed
from tests.in_dagster.support import materialize, materialized
from tests.libraries import IS_DAGSTER_1_12

LETTERS = rs.PartitionsDefinition.static_(["a", "b", "c"])


def over(first, last):
    return {"dagster/asset_partition_range_start": first, "dagster/asset_partition_range_end": last}


def failure(result):
    (event,) = result.get_step_failure_events()
    return event.event_specific_data.error


def messages(instance, result):
    return [(entry.level, entry.user_message) for entry in instance.all_logs(result.run_id)]


def test_a_resource_is_set_up_once_a_run_and_only_if_used():
    calls = []

    class Tracked(rs.Resource):
        label: str

        def setup(self):
            calls.append(f"setup {self.label}")

        def teardown(self):
            calls.append(f"teardown {self.label}")

    @rs.Asset
    def first(db: Tracked):
        calls.append("first")

    @rs.Asset
    def second(first, db: Tracked):
        calls.append("second")

    db = Tracked(label="db")
    defs = to_dagster(rs.CodeRepository([first, second], resources={"db": db, "idle": Tracked(label="idle")}))
    dg.Definitions.validate_loadable(defs)
    assert calls == []
    materialize(defs)
    assert calls == ["setup db", "first", "second", "teardown db"]
    assert db.model_dump() == {"label": "db"}


def test_a_resource_that_is_used_without_being_taken_is_set_up_too():
    class Connection(rs.Resource):
        _is_open: bool = False

        def setup(self):
            self._is_open = True

    class Tables(rs.BaseIOHandler):
        connection: Connection

        def handle_output(self, context, obj):
            seen.append((obj, self.connection._is_open))

        def load_input(self, context):
            raise NotImplementedError

    def helper():
        return direct._is_open

    seen, direct, nested = [], Connection(), Connection()
    asset = rs.Asset(name="a", io_handler=Tables(connection=nested))(lambda: helper())
    materialize(to_dagster(rs.CodeRepository([asset], resources={"direct": direct, "nested": nested})))
    assert seen == [(True, True)]


def test_a_value_in_memory_outlives_its_run(instance):
    @rs.Asset
    def parent():
        return [1, 2]

    @rs.Asset
    def child(parent):
        return sum(parent)

    repo = rs.CodeRepository([parent, child])
    result = materialize(to_dagster(repo), "child", instance=instance, raise_on_error=False)
    assert "No value of 'parent' is stored. Materialize it first." in failure(result).cause.message
    materialize(to_dagster(repo), "parent", instance=instance)
    assert materialize(to_dagster(repo), "child", instance=instance).output_for_node("child") == 3


def test_a_value_that_cannot_be_pickled_passes_within_a_process():
    lock = threading.Lock()
    parent = rs.Asset(name="parent")(lambda: lock)
    child = rs.Asset(name="child")(lambda parent: parent is lock)
    assert materialize(to_dagster(rs.CodeRepository([parent, child]))).output_for_node("child") is True


def test_a_dagster_asset_can_load_a_rivers_asset():
    @rs.Asset(partitions_def=LETTERS)
    def letters(context: rs.AssetExecutionContext):
        return context.partition_key.upper()

    @dg.asset
    def joined(letters: dict[str, str]):
        return "".join(letters.values())

    defs = dg.Definitions.merge(to_dagster(rs.CodeRepository([letters])), dg.Definitions([joined]))
    with dg.DagsterInstance.ephemeral() as instance:
        materialize(defs, "letters", instance=instance, tags=over("a", "c"))
        assert materialize(defs, "joined", instance=instance).output_for_node("joined") == "ABC"


@pytest.mark.skipif(IS_DAGSTER_1_12, reason="it cannot load from a step with unlike partitions")
def test_outputs_with_unlike_partitions_are_each_stored_and_loaded(instance):
    left, right = (rs.PartitionsDefinition.static_(list(keys)) for keys in ("ab", "bc"))

    @rs.Asset.from_multi(
        output_defs=[rs.AssetDef("x", partitions_def=left), rs.AssetDef("y", partitions_def=right)]
    )
    def both(context: rs.AssetExecutionContext):
        return {name: name + context.partition_key for name in context.output_selection}

    @dg.asset(partitions_def=dg.StaticPartitionsDefinition(["b"]))
    def joined(x, y):
        return x + y

    defs = dg.Definitions.merge(to_dagster(rs.CodeRepository([both])), dg.Definitions([joined]))
    done = materialize(defs, "x", "y", instance=instance, tags={"dagster/partition": "b"})
    assert materialized(done) == [("x", "b"), ("y", "b")]
    assert (
        materialize(defs, "joined", instance=instance, partition_key="b").output_for_node("joined") == "xbyb"
    )


def test_the_error_is_the_users_own_with_their_line():
    seen = []

    @rs.Hook.failure
    def page(context):
        seen.append((context.run_id, context.error))

    @rs.Asset(hooks=[page])
    def broken():
        return {}["missing"]

    @rs.Asset
    def after(broken):
        raise AssertionError("ran below a failure")

    result = materialize(to_dagster(rs.CodeRepository([broken, after])), raise_on_error=False)
    error = failure(result).cause
    assert error.cls_name == "KeyError"
    assert 'return {}["missing"]' in error.stack[-1]
    assert seen == [(result.run_id, "KeyError: 'missing'")]
    assert materialized(result) == []


def test_logs_arrive_while_the_step_runs_and_without_secrets(instance, caplog):
    caplog.set_level("ERROR")  # of the root logger, as a library may

    class Api(rs.Resource):
        token: SecretStr

    @rs.Asset
    def chatty(context: rs.AssetExecutionContext, api: Api):
        context.log.warning("using %s", api.token.get_secret_value())
        return [entry.user_message for entry in instance.all_logs(context.run_id) if entry.level == 30]

    defs = to_dagster(rs.CodeRepository([chatty], resources={"api": Api(token="hunter2hunter2")}))
    (logged,) = materialize(defs, instance=instance).output_for_node("chatty")
    assert logged.startswith("using ")
    assert "hunter2" not in logged


def test_retries_follow_asset_then_job_then_repository(instance):
    attempts = []

    def failing(name, **options):
        def function():
            attempts.append(name)
            raise ValueError(name)

        return rs.Asset(name=name, **options)(function)

    own, plain = failing("own", retry=rs.RetryPolicy(0)), failing("plain")
    job = rs.Job("both", [own, plain], retry=rs.RetryPolicy(2))
    defs = to_dagster(rs.CodeRepository([own, plain], jobs=[job], default_retry_policy=rs.RetryPolicy(1)))
    result = defs.resolve_job_def("both").execute_in_process(instance=instance, raise_on_error=False)
    assert sorted(attempts) == ["own", "plain", "plain", "plain"]
    warned = [text for level, text in messages(instance, result) if level == 30]
    assert any(text.startswith("Attempt 2 of plain failed.\nTraceback") for text in warned)
    attempts.clear()
    materialize(defs, raise_on_error=False)
    assert sorted(attempts) == ["own", "plain", "plain"]


def test_a_failed_partition_is_never_materialized(instance):
    @rs.Asset(partitions_def=LETTERS, backfill_strategy=rs.BackfillStrategy.single_run())
    def picky(context: rs.AssetExecutionContext):
        context.mark_partition_failed(rs.PartitionKey.single("b"), "b is corrupt")

    defs = to_dagster(rs.CodeRepository([picky]))
    result = materialize(defs, instance=instance, tags=over("a", "c"), raise_on_error=False)
    assert not result.success
    assert "picky b: b is corrupt" in failure(result).message
    assert instance.get_materialized_partitions(dg.AssetKey("picky")) == {"a", "c"}

    alone = materialize(defs, instance=instance, partition_key="b", raise_on_error=False)
    assert (alone.success, materialized(alone)) == (False, [])


@pytest.mark.parametrize(
    ("strategy", "calls"),
    [
        (None, [["n=1|x=a"], ["n=1|x=b"], ["n=2|x=a"], ["n=2|x=b"]]),
        (rs.BackfillStrategy.single_run(), [["n=1|x=a", "n=1|x=b", "n=2|x=a", "n=2|x=b"]]),
        (rs.BackfillStrategy.per_dimension(["x"], ["n"]), [["n=1|x=a", "n=2|x=a"], ["n=1|x=b", "n=2|x=b"]]),
    ],
    ids=["default", "single_run", "per_dimension"],
)
def test_a_range_is_batched_as_in_a_rivers_backfill(strategy, calls):
    seen = []
    grid = rs.PartitionsDefinition.multi({"n": rs.PartitionsDefinition.static_(["1", "2"]), "x": LETTERS})

    @rs.Asset(partitions_def=grid, backfill_strategy=strategy)
    def cells(context: rs.AssetExecutionContext):
        seen.append(sorted(map(str, context.partition.keys)))
        return rs.Output(None, metadata={"first": seen[-1][0]})

    repo = rs.CodeRepository([cells])
    result = materialize(to_dagster(repo), tags=over("1|a", "2|b"))
    assert sorted(seen) == calls
    found = {
        each.partition: each.metadata["first"].value
        for each in result.asset_materializations_for_node("cells")
    }
    assert sorted(found) == ["1|a", "1|b", "2|a", "2|b"]
    assert found["2|b"] == calls[-1][0]
    seen.clear()
    span = rs.PartitionKeyRange.multi({"n": ["1", "2"], "x": ("a", "b")})
    repo.backfill(["cells"], partition_range=span, max_concurrency=1)
    assert sorted(seen) == calls


def multi(function, **deps):
    outputs = [rs.AssetDef(name, deps=deps.get(name, [])) for name in ("left", "right")]
    return rs.Asset.from_multi(function, outputs, name="pair")


def test_a_multi_asset_runs_only_its_selected_outputs():
    def pair(context: rs.AssetExecutionContext):
        for name in context.output_selection:
            yield rs.Output(name, output_name=name)

    assert materialized(materialize(to_dagster(rs.CodeRepository([multi(pair)])), "right")) == [
        ("right", None)
    ]


def test_an_output_can_depend_on_its_sibling():
    def pair(context: rs.AssetExecutionContext):
        for name in context.output_selection:
            yield rs.Output(name, output_name=name)

    defs = to_dagster(rs.CodeRepository([multi(pair, left=[rs.AssetDef.dep("right")])]))
    assert materialized(materialize(defs)) == [("right", None), ("left", None)]
    assert materialized(materialize(defs, "left")) == [("left", None)]


def test_outputs_before_a_failure_stay_materialized():
    def pair():
        yield rs.Output(1, output_name="left")
        raise ValueError("halfway")

    result = materialize(to_dagster(rs.CodeRepository([multi(pair)])), raise_on_error=False)
    assert materialized(result) == [("left", None)]
    assert "halfway" in failure(result).cause.message


def test_a_graph_can_call_assets_and_fan_out_without_a_handler():
    @rs.Asset
    def source():
        return [1, 2, 3]

    double = rs.Task(lambda n: 2 * n, name="double")
    add = rs.Task(lambda doubled: sum(doubled), name="add")

    @rs.Asset.from_graph
    def summed():
        return add(source().map(double).collect())

    defs = to_dagster(rs.CodeRepository([source, summed], [double, add]))
    result = materialize(defs)
    assert result.output_for_node("summed") == 12
    assert materialized(result) == [("source", None), ("summed", None)]


def test_typed_metadata():
    Value, Theirs = rs.MetadataValue, dg.MetadataValue
    cases = {
        "text": ("x", Theirs.text("x")),
        "json-like text": ('{"Int": {"value": 1}}', Theirs.text('{"Int": {"value": 1}}')),
        "int": (1, Theirs.int(1)),
        "float": (1.5, Theirs.float(1.5)),
        "bool": (True, Theirs.bool(True)),
        "null": (None, Theirs.null()),
        "url": (Value.url("https://example.com/a"), Theirs.url("https://example.com/a")),
        "path": (Value.path("/a"), Theirs.path("/a")),
        "json": (Value.json('{"a": [1]}'), Theirs.json({"a": [1]})),
        "markdown": (Value.md("# a"), Theirs.md("# a")),
        "timestamp": (Value.timestamp(5.0), Theirs.timestamp(5.0)),
        "bytes": (Value.bytes(10), Theirs.int(10)),
        "duration": (Value.duration(2.0), Theirs.float(2.0)),
        "percentage": (Value.percentage(50.0), Theirs.float(50.0)),
        "sql": (Value.sql("select 1"), Theirs.md("```sql\nselect 1\n```")),
        "code": (Value.code_block("```"), Theirs.md("````\n```\n````")),
        "image": (
            Value.image("https://example.com/i.png"),
            Theirs.md("![image](<https://example.com/i.png>)"),
        ),
        "list": (Value.list_([Value.int(1), Value.text("a")]), Theirs.json([1, "a"])),
        "range": (
            Value.date_range(datetime(2024, 1, 1), datetime(2024, 1, 2)),
            Theirs.text("2024-01-01 00:00:00 to 2024-01-02 00:00:00"),
        ),
        "schema": (
            Value.schema(pa.schema([("n", pa.int64())])),
            Theirs.table_schema(dg.TableSchema([dg.TableColumn("n", "int64")])),
        ),
    }
    asset = rs.Asset(name="typed")(lambda: rs.Materialization(metadata={k: v[0] for k, v in cases.items()}))
    (found,) = materialize(to_dagster(rs.CodeRepository([asset]))).asset_materializations_for_node("typed")
    assert found.metadata == {name: expected for name, (_, expected) in cases.items()}


def test_what_a_step_writes_to_the_repositorys_storage_is_kept(instance):
    @rs.Asset
    async def discover():
        repo.storage.add_dynamic_partitions("files", ["x.csv"])
        repo.storage.kv_set("runs", (repo.storage.kv_get("runs") or b"") + b"\xff")
        return repo.storage.kv_get("runs")

    repo = rs.CodeRepository([discover])
    materialize(to_dagster(repo), instance=instance)
    assert materialize(to_dagster(repo), instance=instance).output_for_node("discover") == b"\xff\xff"
    assert instance.get_dynamic_partitions("files") == ["x.csv"]


def test_a_pool_admits_up_to_its_limit_and_refuses_an_impossible_claim(tmp_path):
    def refuse_to_wait(message):
        raise TimeoutError(message)

    def claim(slots):
        return claimed(tmp_path, {"db": slots}, {"db": 3}, refuse_to_wait)

    with claim(2), claim(1), pytest.raises(TimeoutError, match="Waiting for a slot in pool 'db'"), claim(1):
        pass
    with claim(3), pytest.raises(RiversDagsterError, match="whose limit is 3"), claim(4):
        pass


def test_runs_in_threads_each_store_through_a_handler_that_they_share():
    """The first run ends while the second is still in its step."""
    both_started, first_ended = threading.Barrier(2, timeout=30), threading.Event()

    @rs.Asset(io_handler=rs.InMemoryIOHandler())
    def name():
        both_started.wait()
        own = threading.current_thread().name
        assert own == "first" or first_ended.wait(30)
        return own

    defs = to_dagster(rs.CodeRepository([name]))
    job = defs.resolve_implicit_global_asset_job_def()

    def run(instance):
        job.execute_in_process(instance=instance)
        first_ended.set()

    with dg.DagsterInstance.ephemeral() as one, dg.DagsterInstance.ephemeral() as other:
        instances = {"first": one, "second": other}
        threads = [threading.Thread(target=run, args=[each], name=key) for key, each in instances.items()]
        for method in (threading.Thread.start, threading.Thread.join):
            list(map(method, threads))
        assert [defs.load_asset_value("name", instance=each) for each in instances.values()] == [*instances]


def test_a_dep_on_an_inner_task_waits_for_its_graph():
    task = rs.Task(name="fetch")(lambda: 1)
    graph = rs.Asset.from_graph(name="whole")(lambda: task())
    after = rs.Asset(name="after", deps=[rs.AssetDef.dep("whole/fetch")])(lambda: 2)
    result = materialize(to_dagster(rs.CodeRepository([after, graph], [task])))
    assert materialized(result) == [("whole", None), ("after", None)]
