"""What Dagster is shown."""

import sys
import warnings

import dagster as dg
import pytest
import rivers as rs
from pydantic import BaseModel

from rivers_dagster import RiversDagsterError, to_dagster
from rivers_dagster.engines.dagster.building import MOST_KINDS
from rivers_dagster.in_dagster import DifferenceWarning
from tests.in_dagster.support import materialize, materialized, spec_of

Condition = rs.AutomationCondition


def asset(name, *deps, **options):
    return rs.Asset(name=name, deps=[rs.AssetDef.dep(dep) for dep in deps], **options)(lambda: name)


def quietly(repo, **options):
    with warnings.catch_warnings(action="ignore", category=DifferenceWarning):
        return to_dagster(repo, **options)


def test_an_asset_keeps_its_description():
    @rs.Asset(group="sales", kinds=["sql"], tags=["pii"], code_version="3", metadata={"owner": "ops"})
    def orders():
        """All orders.

        One row each.
        """

    class Refunds(rs.Asset):
        """Money paid back."""

        @classmethod
        def materialize(cls, orders):
            pass

    defs = to_dagster(rs.CodeRepository([orders, Refunds]))
    spec = spec_of(defs, "orders")
    assert (spec.description, spec.group_name, spec.code_version) == (
        "All orders.\n\nOne row each.",
        "sales",
        "3",
    )
    assert (spec.kinds, spec.tags["pii"], spec.metadata) == ({"sql"}, "", {"owner": "ops"})
    assert spec_of(defs, "refunds").description == "Money paid back."
    assert [dep.asset_key for dep in spec_of(defs, "refunds").deps] == [spec.key]


def test_a_chain_may_be_longer_than_pythons_stack_is_deep():
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(300)
    try:
        chain = [asset("a0"), *(asset(f"a{n + 1}", f"a{n}") for n in range(300))]
        dg.Definitions.validate_loadable(to_dagster(rs.CodeRepository(chain)))
    finally:
        sys.setrecursionlimit(limit)


def test_any_name_is_its_own_key():
    names = ["a b", "a_b", "a-b", "a/b", "a__b", "context", "def", "données", "a.b"]
    defs = to_dagster(rs.CodeRepository([*map(asset, names), asset("last", *names)]))
    dg.Definitions.validate_loadable(defs)
    assert sorted(materialized(materialize(defs))) == sorted((name, None) for name in [*names, "last"])


@pytest.mark.parametrize("other", ["a_b", "a b"])
def test_two_jobs_or_sensors_with_one_name_in_dagster_are_an_error(other):
    """The second would otherwise take over the history and the cursor of the first."""
    assets, both = [asset("a")], ("a-b", other)
    sensors = [rs.Sensor(name=name, asset_selection=["a"])(lambda: None) for name in both]
    for given in ({"jobs": [rs.Job(name, assets) for name in both]}, {"sensors": sensors}):
        with pytest.raises(RiversDagsterError, match="would both be 'a_b'"):
            to_dagster(rs.CodeRepository(assets, **given))


def test_what_dagster_refuses_is_respelled_and_kept_in_metadata():
    kinds = [f"kind {n}" for n in range(12)]
    assets = [
        asset("a", group="my group", tags=["team:x", "team=x"], kinds=kinds),
        asset("b", group="my_group"),
    ]
    defs = to_dagster(rs.CodeRepository(assets))
    spec = spec_of(defs, "a")
    assert spec.group_name != spec_of(defs, "b").group_name == "my_group"
    assert (len(spec.kinds), len(spec.tags), spec.tags["team"]) == (MOST_KINDS, MOST_KINDS + 2, "x")
    assert spec.metadata == {
        "rivers/group": "my group",
        "rivers/tags": ["team:x", "team=x"],
        "rivers/kinds": kinds,
    }


def test_a_job_may_have_its_assets_name_and_mix_partitions():
    narrow = asset("narrow", partitions_def=rs.PartitionsDefinition.static_(["a"]))
    wide = asset("wide", partitions_def=rs.PartitionsDefinition.static_(["a", "b"]))
    defs = to_dagster(rs.CodeRepository([narrow, wide], jobs=[rs.Job("wide", [narrow, wide])]))
    assert {job.name for job in defs.get_repository_def().get_all_jobs()} == {"__ASSET_JOB", "wide"}
    result = defs.resolve_job_def("wide").execute_in_process(tags={"dagster/partition": "a"})
    assert sorted(materialized(result)) == [("narrow", "a"), ("wide", "a")]


def test_a_translated_key_is_followed_everywhere():
    watching = Condition.newly_updated().on_selected(["parent"])
    assets = [asset("parent"), asset("child", "parent", automation_condition=watching)]
    repo = rs.CodeRepository(assets, jobs=[rs.Job("all", assets)])
    defs = quietly(repo, translate=lambda each: each.spec.replace_attributes(key=["old", each.name]))
    child = spec_of(defs, "old/child")
    assert [dep.asset_key for dep in child.deps] == [dg.AssetKey(["old", "parent"])]
    result = defs.resolve_job_def("all").execute_in_process()
    assert materialized(result) == [("old/parent", None), ("old/child", None)]
    with dg.DagsterInstance.ephemeral() as instance:
        materialize(defs, "old/child", instance=instance)
        cursor = dg.evaluate_automation_conditions(defs, instance).cursor
        materialize(defs, "old/parent", instance=instance)
        assert (
            dg.evaluate_automation_conditions(defs, instance, cursor=cursor).get_num_requested(child.key) == 1
        )


def test_config_is_keyed_by_the_translated_name():
    class Size(BaseModel):
        rows: int = 1

    @rs.Asset
    def orders(context: rs.AssetExecutionContext[Size]):
        return context.config.rows

    defs = to_dagster(
        rs.CodeRepository([orders]),
        translate=lambda each: each.spec.replace_attributes(key=["old", each.name]),
    )
    result = materialize(defs, run_config={"ops": {"old__orders": {"config": {"config": {"rows": 7}}}}})
    assert result.output_for_node("old__orders") == 7


def test_two_assets_translated_to_one_key_are_an_error():
    with pytest.raises(RiversDagsterError, match="both 'a' and 'b' the key 'same'"):
        to_dagster(
            rs.CodeRepository([asset("a"), asset("b")]),
            translate=lambda each: each.spec.replace_attributes(key="same"),
        )


ONE = rs.CodeRepository([rs.Asset(name="a", automation_condition=Condition.eager())(lambda: "one")])
OTHER = rs.CodeRepository([rs.Asset(name="a", automation_condition=Condition.eager())(lambda: "other")])


def test_two_repositories_share_a_code_location(instance):
    prefixed = quietly(OTHER, translate=lambda each: each.spec.replace_attributes(key=["other", each.name]))
    defs = dg.Definitions.merge(quietly(ONE), prefixed)
    materialize(defs, instance=instance)
    keys = [dg.AssetKey("a"), dg.AssetKey(["other", "a"])]
    assert [defs.load_asset_value(key, instance=instance) for key in keys] == ["one", "other"]


def test_sensor_names_and_values_outlast_a_new_asset(instance):
    assets = [asset("m", automation_condition=Condition.eager())]
    before, after = quietly(rs.CodeRepository(assets)), quietly(rs.CodeRepository([asset("a"), *assets]))
    assert [each.name for each in before.sensors] == [each.name for each in after.sensors]
    materialize(before, instance=instance)
    assert after.load_asset_value("m", instance=instance) == "m"


def test_what_rivers_refuses_is_a_clear_error():
    with pytest.raises(RiversDagsterError, match=r"rivers refuses this repository\.\n.*nowhere"):
        to_dagster(rs.CodeRepository([rs.Asset(name="lost")(lambda nowhere: 1)]))


def _takes(one: int): ...


def _graph(task, **options):
    return rs.CodeRepository([rs.Asset.from_graph(lambda: task(), name="graph", **options)], [task])


@pytest.mark.parametrize(
    "build",
    [
        lambda: rs.CodeRepository([rs.Asset(lambda: 1, "one", retry="absent")]),
        lambda: rs.CodeRepository([], [rs.BashTask("say", "true", retry="absent")]),
        lambda: _graph(rs.Task(lambda: 1, "inner", retry="absent")),
        lambda: _graph(rs.Task(lambda: 1, "inner", io_handler="absent")),
        lambda: _graph(rs.Task(lambda: 1, "inner"), node_io_handler="absent"),
        lambda: rs.CodeRepository(
            [
                rs.Asset(lambda: 1, "one"),
                rs.Asset(_takes, deps=[rs.AssetDef.input("one", io_handler="absent")]),
            ]
        ),
    ],
)
def test_a_name_that_rivers_misses_only_as_it_starts_is_refused_at_once(build):
    build().validate()
    with pytest.raises(Exception, match="'absent'"):
        build().resolve()
    with pytest.raises(RiversDagsterError, match=r"'absent'.* names no"):
        to_dagster(build())


def test_an_asset_with_no_function_is_a_clear_error():
    with pytest.raises(RiversDagsterError, match="rivers refuses this repository"):
        to_dagster(rs.CodeRepository([rs.Asset(name="undecorated")]))


def test_settings_that_dagster_keeps_elsewhere_are_reported():
    repo = rs.CodeRepository(
        [asset("a")], run_queue=rs.RunQueueConfig(3), default_executor=rs.Executor.kubernetes()
    )
    with pytest.warns(DifferenceWarning) as caught:
        defs = to_dagster(repo)
    kubernetes, queue = (str(each.message) for each in caught)
    assert "Kubernetes" in kubernetes
    assert "'max_concurrent_runs': 3" in queue
    assert materialize(defs).success


def chain(prefix, length):
    parents = [[]] + [[f"{prefix}{n}"] for n in range(length - 1)]
    return [asset(f"{prefix}{n}", *parents[n], automation_condition=Condition.eager()) for n in range(length)]


def sensor_targets(defs):
    graph = defs.resolve_asset_graph()
    sensors = defs.get_repository_def().sensor_defs
    assert all(sensor.default_status is dg.DefaultSensorStatus.RUNNING for sensor in sensors)
    return [{key.to_user_string() for key in sensor.asset_selection.resolve(graph)} for sensor in sensors]


def test_condition_sensors_are_split_between_cascades():
    chains = [chain("a", 300), chain("b", 300), chain("c", 150)]
    interleaved = sorted((each for assets in chains for each in assets), key=lambda each: int(each.name[1:]))
    targets = sensor_targets(quietly(rs.CodeRepository(interleaved)))
    assert sorted(map(len, targets)) == [300, 450]
    for assets in chains:
        assert any({each.name for each in assets} <= target for target in targets)


def test_a_cascade_too_long_for_one_sensor_is_cut_parents_first_and_reported():
    with pytest.warns(DifferenceWarning) as caught:
        defs = to_dagster(rs.CodeRepository(chain("a", 501)))
    assert any("From a500 on" in str(each.message) for each in caught)
    assert min(sensor_targets(defs), key=len) == {"a500"}


@pytest.mark.parametrize(
    ("condition", "label"),
    [
        (Condition.eager(), "eager"),
        (Condition.missing() & ~Condition.in_progress(), "(missing & ~in_progress)"),
    ],
)
def test_a_condition_is_shown_once_as_it_was_written(condition, label):
    def labels(node):
        yield node.get_label() or ""
        for child in node.children:
            yield from labels(child)

    defs = to_dagster(rs.CodeRepository([asset("a", automation_condition=condition)]))
    shown = list(labels(spec_of(defs, "a").automation_condition))
    assert (shown[0], shown.count(label)) == (label, 1)
    assert not any("translated from" in each for each in shown)
