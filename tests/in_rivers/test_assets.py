"""Assets of every kind end as they do on Dagster."""

import logging
import pickle
from pathlib import Path

import dagster as dg
import pytest

from rivers_dagster import from_dagster
from tests.in_rivers.support import (
    EXECUTORS,
    QUIET,
    dagster_outcome,
    events,
    materialized,
    metadata,
    on_rivers,
    rivers_outcome,
)

both_executors = pytest.mark.parametrize("executor", EXECUTORS)


def child(name, *deps):
    return dg.asset(name=name, deps=list(deps))(lambda: None)


def every_kind():
    @dg.asset(key_prefix=["raw", "eu"])
    def numbers() -> list[int]:
        return [1, 2, 3]

    @dg.asset
    def generated():
        yield dg.Output(10)

    @dg.asset
    async def awaited(generated):
        return generated + 1

    @dg.multi_asset(
        ins={"numbers": dg.AssetIn(numbers.key)}, outs={"low": dg.AssetOut(), "high": dg.AssetOut()}
    )
    def ends(numbers):
        return min(numbers), max(numbers)

    @dg.op(out=dg.DynamicOut())
    def spread(high):
        yield from (dg.DynamicOutput(each, str(each)) for each in range(high))

    @dg.op
    def square(each):
        return each * each

    @dg.op
    def add(squares):
        return sum(squares)

    @dg.graph_asset
    def total(high):
        return add(spread(high).map(square).collect())

    @dg.asset
    def with_default(low=99):
        return low

    return dg.Definitions([numbers, generated, awaited, ends, total, with_default])


@both_executors
def test_values_of_every_kind_of_asset(executor):
    repo = on_rivers(every_kind(), executor)
    assert repo.materialize().success
    assert {name: repo.load_node(name) for name in repo.assets} == {
        "raw__eu__numbers": [1, 2, 3],
        "generated": 10,
        "awaited": 11,
        "low": 1,
        "high": 3,
        "total": 5,
        "with_default": 1,
    }


def optional_output():
    @dg.multi_asset(outs={"made": dg.AssetOut(), "left": dg.AssetOut(is_required=False)})
    def some():
        yield dg.Output(1, "made")

    return [some, child("a", "made"), child("b", "left"), child("c", "b"), child("d", "a", "c")]


def optional_asset():
    @dg.asset(output_required=False)
    def never():
        yield from ()

    return [never, child("a", "never"), child("b")]


def failure_after_an_output():
    @dg.multi_asset(outs={"first": dg.AssetOut(), "second": dg.AssetOut()})
    def half():
        yield dg.Output(1, "first")
        raise ValueError("no second")

    return [half, child("a", "first"), child("b", "second"), child("c", "b"), child("d")]


def wrong_types():
    @dg.asset
    def words() -> list[int]:
        return ["x"]

    @dg.asset
    def text():
        return "x"

    @dg.asset
    def reader(text: int):
        return text

    @dg.asset
    def nothing() -> None:
        return 1

    return [words, text, reader, nothing]


def python_between_outputs():
    specs = [dg.AssetSpec("top"), dg.AssetSpec("side", deps=["top"]), dg.AssetSpec("bottom", deps=["middle"])]

    @dg.multi_asset(specs=specs, can_subset=True)
    def models(context):
        assert context.instance.get_latest_materialization_event(dg.AssetKey("middle")) or (
            dg.AssetKey("bottom") not in context.selected_asset_keys
        )
        for spec in specs:
            if spec.key in context.selected_asset_keys:
                yield dg.MaterializeResult(asset_key=spec.key)

    return [models, child("middle", "top")]


def externals():
    url = dg.AssetSpec(dg.AssetKey(["s3://bucket/file"]), deps=["a"])
    return [url, dg.AssetSpec("declared"), child("a", "declared", "unknown")]


@both_executors
@pytest.mark.parametrize(
    "assets",
    [
        optional_output,
        optional_asset,
        failure_after_an_output,
        wrong_types,
        python_between_outputs,
        externals,
    ],
)
def test_the_same_assets_are_materialized(assets, executor):
    defs = dg.Definitions(assets())
    assert rivers_outcome(on_rivers(defs, executor)) == dagster_outcome(defs)


def test_a_skipped_output_keeps_its_earlier_materialization():
    makes = [True]

    @dg.asset(output_required=False)
    def sometimes():
        if makes.pop():
            yield dg.Output(1, data_version=dg.DataVersion("one"))

    repo = on_rivers(dg.Definitions([sometimes, child("below", "sometimes")]))
    first = repo.materialize()
    makes.append(False)
    assert rivers_outcome(repo) == (True, set())
    assert repo.storage.get_latest_materialization("sometimes").run_id == first.run_id
    assert {state for state, _ in repo.storage.compute_staleness().values()} == {"UpToDate"}


def test_a_subset_runs_only_the_selected_outputs():
    seen = []

    @dg.multi_asset(specs=[dg.AssetSpec(name, skippable=True) for name in "ab"], can_subset=True)
    def pair(context):
        seen.append({each.to_user_string() for each in context.selected_asset_keys})
        yield from (dg.MaterializeResult(asset_key=each) for each in context.selected_asset_keys)

    repo = on_rivers(dg.Definitions([pair]))
    assert materialized(repo, repo.materialize(["b"])) == {"b"}
    assert seen == [{"b"}]
    assert repo.storage.get_latest_materialization("a") is None


def test_outputs_that_cannot_be_left_out_are_all_recorded():
    @dg.multi_asset(outs={"a": dg.AssetOut(), "b": dg.AssetOut()})
    def pair():
        return 1, 2

    repo = on_rivers(dg.Definitions([pair]))
    repo.materialize(["b"])
    assert repo.storage.get_latest_materialization("a") is not None
    assert repo.load_node("a") == 1


def test_values_that_dagster_stored_stay_readable(dagster_home):
    @dg.asset
    def stored():
        return {"from": "dagster"}

    @dg.asset
    def reader(stored):
        return [stored]

    with dg.DagsterInstance.get() as instance:
        dg.materialize([stored], instance=instance, run_config=QUIET)
    on_rivers(dg.Definitions([stored, reader])).materialize(["reader"])
    assert pickle.loads((dagster_home / "storage" / "reader").read_bytes()) == [{"from": "dagster"}]


def test_values_go_where_the_instance_has_moved_them(dagster_home, tmp_path):
    (dagster_home / "dagster.yaml").write_text(
        "local_artifact_storage:\n  module: dagster.core.storage.root\n  class: LocalArtifactStorage\n"
        f"  config:\n    base_dir: {tmp_path / 'moved'}\n"
    )
    on_rivers(dg.Definitions([dg.asset(name="one")(lambda: 1)])).materialize()
    assert pickle.loads((tmp_path / "moved" / "storage" / "one").read_bytes()) == 1
    assert [path.name for path in dagster_home.iterdir()] == ["dagster.yaml"]


@pytest.mark.parametrize("manager", [dg.mem_io_manager, dg.InMemoryIOManager()])
def test_values_in_memory_last_for_the_run(manager):
    seen = []
    assets = [
        dg.asset(name="a")(lambda: 1),
        dg.asset(name="b")(lambda: 2),
        dg.asset(name="c")(lambda a, b: seen.append(a + b)),
    ]
    from_dagster(dg.Definitions(assets, resources={"io_manager": manager})).materialize()
    assert seen == [3]


def test_an_asset_can_bring_its_own_in_memory_manager():
    seen = []
    parents = [dg.asset(name=name, io_manager_def=dg.mem_io_manager)(lambda: 1) for name in "ab"]
    child = dg.asset(name="c")(lambda a, b: seen.append(a + b))
    from_dagster(dg.Definitions([*parents, child])).materialize()
    assert seen == [2]


def test_none_reaches_the_io_manager_only_as_on_dagster():
    handled = []

    class Recording(dg.IOManager):
        def handle_output(self, context, obj):
            handled.append(context.asset_key.to_user_string())

        def load_input(self, context):
            raise AssertionError

    @dg.asset
    def annotated() -> None: ...

    @dg.asset
    def bare(): ...

    on_rivers(dg.Definitions([annotated, bare], resources={"io_manager": Recording()})).materialize()
    assert handled == ["bare"]


def test_metadata_and_data_versions_keep_their_types():
    @dg.asset(code_version="7", group_name="g", kinds={"s3"}, tags={"tier": "1"}, metadata={"rows": 3})
    def described():
        schema = dg.TableSchema([dg.TableColumn("id", "int")])
        return dg.MaterializeResult(
            metadata={
                "count": 2**70,
                "list": [1, 2],
                "path": Path("a/b"),
                "link": dg.MetadataValue.url("not a url"),
                "none": dg.MetadataValue.int(None),
                "schema": schema,
            },
            data_version=dg.DataVersion("v1"),
        )

    repo = on_rivers(dg.Definitions([described]))
    (event,) = events(repo, repo.materialize().run_id)
    found = metadata(event)
    assert found.pop("schema")["columns"][0]["name"] == "id"
    assert list(found.pop("rivers-dagster/typed")) == ["schema"]
    assert found == {"count": str(2**70), "list": [1, 2], "path": "a/b", "link": "not a url", "none": None}
    record = repo.storage.get_asset_record("described")
    assert (record.last_data_version, record.last_materialization_code_version) == ("v1", "7")
    asset = repo.assets["described"]
    assert (asset.group, asset.kinds, asset.tags, asset.metadata) == ("g", ["s3"], ["tier=1"], {"rows": "3"})


@both_executors
def test_an_observable_asset_is_observed(executor):
    @dg.observable_source_asset
    def feed():
        return dg.DataVersion("etag")

    repo = on_rivers(dg.Definitions([feed, child("below", "feed"), child("beside")]), executor)
    assert rivers_outcome(repo) == (True, {"below", "beside"})
    (event,) = events(repo, repo.observe().run_id, "Observation")
    assert (event.asset_key, event.data_version) == ("feed", "etag")


def test_an_event_for_another_asset_is_recorded_without_running_it():
    @dg.asset
    def writer(context):
        context.log_event(dg.AssetMaterialization("other", metadata={"by": "writer"}))
        context.log_event(dg.AssetMaterialization("undefined"))

    @dg.asset
    def other():
        raise AssertionError

    repo = on_rivers(dg.Definitions([writer, other]))
    assert repo.materialize(["writer"]).success
    assert metadata(repo.storage.get_latest_materialization("other")) == {"by": "writer"}


@pytest.mark.parametrize(
    ("error", "policy", "attempts"),
    [
        (ValueError("again"), dg.RetryPolicy(max_retries=2), 3),
        (dg.Failure("final", allow_retries=False), dg.RetryPolicy(max_retries=3), 1),
        (dg.RetryRequested(max_retries=2), None, 3),
    ],
)
def test_retries_are_dagsters(error, policy, attempts):
    numbers = []

    @dg.asset(retry_policy=policy)
    def flaky(context):
        numbers.append(context.retry_number)
        raise error

    assert rivers_outcome(on_rivers(dg.Definitions([flaky]))) == (False, set())
    assert numbers == list(range(attempts))


@both_executors
def test_a_failure_names_the_users_error_and_line(executor):
    @dg.asset
    def broken():
        raise KeyError("the cause")

    repo = on_rivers(dg.Definitions([broken, child("beside")]), executor)
    ((name, message),) = repo.materialize(raise_on_error=False).failed_assets
    assert name == "broken"
    assert "KeyError: 'the cause'" in message
    assert __file__ in message
    assert "site-packages" not in message


@pytest.mark.parametrize("rust_log", [None, "error"])
def test_every_level_of_log_is_kept(rust_log, monkeypatch):
    """In a worker, as pytest takes this process's stderr away from rivers."""
    if rust_log:
        monkeypatch.setenv("RUST_LOG", rust_log)

    @dg.asset
    def talker(context):
        context.log.debug("quiet %s", "word")
        dg.get_dagster_logger().error("loud 100%")

    repo = on_rivers(dg.Definitions([talker, child("beside")]), "parallel")
    rows = repo.storage.get_run_logs(repo.materialize().run_id)
    text = "".join(f"{row.stderr}{row.logs}" for row in rows if row.step_key == "talker")
    assert text.count("quiet word") == text.count("loud 100%") == 1


def test_steps_that_log_register_no_logger_each():
    """Dagster walks all of them for each step, so a step would cost more in a larger project."""
    assets = [dg.asset(name=f"chatty_{n}")(lambda context: context.log.info("hello")) for n in range(2)]
    assert on_rivers(dg.Definitions(assets)).materialize().success
    assert [name for name in logging.root.manager.loggerDict if "chatty" in name] == []


def test_a_run_of_everything_does_not_wait_for_an_external_asset():
    check = dg.asset_check(asset="feed", name="fresh")(lambda: dg.AssetCheckResult(passed=True))
    below = dg.asset(name="below", deps=["feed"])(lambda: None)
    repo = on_rivers(dg.Definitions([dg.AssetSpec("feed"), below], asset_checks=[check]))
    assert rivers_outcome(repo) == (True, {"below"})
