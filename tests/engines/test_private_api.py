"""The parts of Dagster that `to_dagster` and ported code use, and that its documentation does not list."""

import dagster as dg
import pytest

from rivers_dagster.engines.dagster import private_api as unpublished

KEY = dg.AssetKey(["shop", "orders"])


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as made:
        yield made


@pytest.mark.filterwarnings("ignore::dagster.BetaWarning")
def test_an_asset_shows_its_outputs_and_its_io_manager():
    manager = dg.InMemoryIOManager()
    asset = dg.asset(key=KEY, io_manager_def=manager)(lambda: 1)
    assert unpublished.output_names(asset) == {KEY: "result"}
    assert unpublished.given_object(unpublished.io_manager_of(asset, KEY)[1]) is manager
    for named in (dg.AssetSpec(KEY).with_io_manager_key("lake"), dg.SourceAsset(KEY, io_manager_key="lake")):
        assert unpublished.io_manager_of(named, KEY) == ("lake", None)
    assert unpublished.keys_listed(dg.define_asset_job("job", [asset])) == [KEY]


@dg.op
def report_worker():
    return unpublished.is_worker()


@dg.job
def in_a_worker():
    report_worker()


def test_a_step_process_is_known_to_be_a_worker():
    with dg.instance_for_test() as home, dg.execute_job(dg.reconstructable(in_a_worker), home) as result:
        assert result.output_for_node("report_worker") and not unpublished.is_worker()


def test_definitions_answer_what_is_asked_of_them():
    assert not unpublished.needs_user_code(dg.AutomationCondition.eager())
    assert unpublished.config_fields(dg.multi_or_in_process_executor).keys() == {"in_process", "multiprocess"}
    ranges = unpublished.key_ranges(dg.StaticPartitionsDefinition(list("abcd")), list("abd"))
    assert [(each.start, each.end) for each in ranges] == [("a", "b"), ("d", "d")]


def test_an_instance_keeps_text_and_files(instance):
    unpublished.store_text(instance, "a", "")
    assert [unpublished.stored_text(instance, key) for key in "ab"] == ["", None]
    assert unpublished.storage_folder(instance).name == "storage"
    assert unpublished.wipe_partition(instance, KEY, "a") is False


def test_a_run_shows_its_data_versions_and_its_errors(instance):
    @dg.asset
    def good(context):
        unpublished.set_data_version(context, context.asset_key, "7")

    @dg.asset
    def bad():
        raise ValueError("no")

    result = dg.materialize([good, bad], instance=instance, raise_on_error=False)
    assert result.asset_materializations_for_node("good")[0].tags["dagster/data_version"] == "7"
    assert list(unpublished.step_errors(instance, result.run_id)) == [("bad", "ValueError: no")]
