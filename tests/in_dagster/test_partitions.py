"""Dagster must list the keys that rivers lists, and depend on the keys that rivers loads."""

import warnings
from datetime import datetime, timedelta

import dagster as dg
import pytest
import rivers as rs

from rivers_dagster import to_dagster
from rivers_dagster.in_dagster import DifferenceWarning
from rivers_dagster.in_dagster.batches import members
from rivers_dagster.in_dagster.partitions import scheme_of
from tests.in_dagster.support import materialize, spec_of

Partitions, Mapping = rs.PartitionsDefinition, rs.PartitionMapping
START, END = datetime(2024, 1, 1), datetime(2024, 1, 4)
RECENT = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=2)
AB, XY = Partitions.static_(["a", "b"]), Partitions.static_(["x", "y"])
DAYS = Partitions.daily(START, END)

DEFINITIONS = {
    "daily": (DAYS, dg.TimeWindowPartitionsDefinition),
    "open": (Partitions.daily(RECENT), dg.TimeWindowPartitionsDefinition),
    "off the grid": (
        Partitions.daily(START.replace(hour=5), END.replace(hour=1)),
        dg.TimeWindowPartitionsDefinition,
    ),
    "future end": (Partitions.daily(RECENT, RECENT + timedelta(days=30)), dg.TimeWindowPartitionsDefinition),
    "future start": (
        Partitions.daily(RECENT + timedelta(days=10), RECENT + timedelta(days=13)),
        dg.PartitionsDefinition,
    ),
    "hourly": (Partitions.hourly(START, END), dg.TimeWindowPartitionsDefinition),
    "shorthand": (Partitions.daily(START, END, "%F"), dg.TimeWindowPartitionsDefinition),
    "monthly": (Partitions.time_window(START, "0 0 1 * *", fmt="%Y-%m"), dg.TimeWindowPartitionsDefinition),
    "six hours": (
        Partitions.time_window(START.replace(hour=1), None, 21600, END),
        dg.TimeWindowPartitionsDefinition,
    ),
    "a week": (Partitions.time_window(START.replace(day=3), None, 604800), dg.TimeWindowPartitionsDefinition),
    "seven hours": (Partitions.time_window(START, None, 25200, END), dg.StaticPartitionsDefinition),
    "seconds": (Partitions.time_window(START, "30 0 0 * * *", end=END), dg.StaticPartitionsDefinition),
    "open three days": (
        Partitions.time_window(RECENT - timedelta(9), None, 259200),
        dg.DynamicPartitionsDefinition,
    ),
    "awkward keys": (
        Partitions.static_(["a...b", "a....", "tab\t", "50%", "%41", "é"]),
        dg.StaticPartitionsDefinition,
    ),
    "two": (
        Partitions.multi({"z": Partitions.static_(["[a]", "b=c"]), "day": DAYS}),
        dg.MultiPartitionsDefinition,
    ),
    "one": (Partitions.multi({"only": AB}), dg.StaticPartitionsDefinition),
    "three": (Partitions.multi({"c": AB, "b": XY, "a": DAYS}), dg.StaticPartitionsDefinition),
    "two times": (Partitions.multi({"a": DAYS, "b": DAYS}), dg.StaticPartitionsDefinition),
    "open three": (
        Partitions.multi({"c": AB, "b": XY, "a": Partitions.daily(RECENT)}),
        dg.DynamicPartitionsDefinition,
    ),
}


@pytest.mark.parametrize("name", DEFINITIONS)
def test_same_keys(name, instance):
    source, kind = DEFINITIONS[name]

    @rs.Asset(partitions_def=source)
    def echo(context: rs.AssetExecutionContext):
        return context.partition.key

    defs = to_dagster(rs.CodeRepository([echo]))
    definition = spec_of(defs, "echo").partitions_def
    assert isinstance(definition, kind)
    for sensor in defs.sensors:
        sensor.evaluate_tick(dg.build_sensor_context(instance=instance))
    keys = definition.get_partition_keys(dynamic_partitions_store=instance)
    expected = source.get_partition_keys()
    assert sorted(map(str, map(scheme_of(source).rivers_key, keys))) == sorted(map(str, expected))
    assert materialize(defs, instance=instance, partition_key=keys[0]).output_for_node("echo") in expected


GRID = Partitions.multi({"day": DAYS, "letter": AB})
CUBE = Partitions.multi({"day": DAYS, "letter": AB, "axis": XY})
SEVENS = DEFINITIONS["seven hours"][0]

# The dep's partitions, the asset's, and the mapping.
EDGES = {
    "same key": (AB, AB, None),
    "same day": (DAYS, DAYS, None),
    "same cell": (GRID, GRID, None),
    "day before": (DAYS, DAYS, Mapping.time_window(-1)),
    "interval before": (SEVENS, SEVENS, Mapping.time_window(-1)),
    "static, falling back": (Partitions.static_(["x", "b"]), AB, Mapping.static_({"a": "x"})),
    "subset": (Partitions.static_(["a"]), AB, Mapping.subset()),
    "subset of days": (Partitions.daily(START.replace(day=2), END), DAYS, Mapping.subset()),
    "to a dimension": (DAYS, GRID, Mapping.multi_to_single("day")),
    "from a dimension": (GRID, AB, Mapping.multi_to_single("letter")),
    "from a dimension, shifted": (GRID, DAYS, Mapping.multi_to_single("day", Mapping.time_window(-1))),
    "by dimension": (
        GRID,
        GRID,
        Mapping.multi({"day": Mapping.time_window(-1), "letter": Mapping.identity()}),
    ),
    "from three dimensions": (CUBE, XY, Mapping.multi_to_single("axis")),
    "to three dimensions": (XY, CUBE, Mapping.multi_to_single("axis")),
    "days to three dimensions": (DAYS, CUBE, Mapping.multi_to_single("day")),
    "three by dimension": (
        CUBE,
        CUBE,
        Mapping.multi(
            {"day": Mapping.time_window(-1), "letter": Mapping.identity(), "axis": Mapping.identity()}
        ),
    ),
}


class Keys(rs.BaseIOHandler):
    def handle_output(self, context, obj):
        pass

    def load_input(self, context):
        return {str(member) for key in context.partition.keys for member in members(key)}


def edge(theirs, ours, mapping):
    parent = rs.Asset(name="parent", partitions_def=theirs, io_handler=Keys())(lambda: None)

    @rs.Asset(partitions_def=ours, deps=[rs.AssetDef.input("parent", mapping)])
    def child(parent: object):
        return parent

    return rs.CodeRepository([parent, child])


@pytest.mark.parametrize("name", EDGES)
def test_dagster_depends_on_what_rivers_loads(name):
    theirs, ours, mapping = EDGES[name]
    repo = edge(theirs, ours, mapping)
    with warnings.catch_warnings(record=True, action="always") as caught:
        graph = to_dagster(repo).resolve_asset_graph()
    is_wider = any("wider-mapping" in str(each.message) for each in caught)
    assert is_wider == (name in ("from a dimension, shifted", "days to three dimensions"))
    assert is_wider == ("Differs from rivers" in (graph.get(dg.AssetKey("child")).description or ""))
    own, dep = scheme_of(ours), scheme_of(theirs)
    compared = 0
    for key in ours.get_partition_keys():
        if not repo.materialize(["child"], key, raise_on_error=False).success:
            continue  # The window before the first.
        loaded = repo.load_node("child", partition_key=key) or set()
        found = graph.get_parent_partition_keys_for_child(
            own.dagster_key(key), dg.AssetKey("parent"), dg.AssetKey("child")
        )
        depended = {str(dep.rivers_key(each)) for each in found.partitions_subset.get_partition_keys()}
        assert loaded == (depended & loaded if is_wider else depended)
        compared += 1
    assert compared > 1


def test_an_unpartitioned_dep_can_be_for_some_keys_only():
    selectors = [rs.PartitionKeyRange.single("2024-01-02", "2024-01-03")]
    parent = rs.Asset(name="parent")(lambda: "loaded")

    @rs.Asset(partitions_def=DAYS, deps=[rs.AssetDef.input("parent", Mapping.for_keys(selectors))])
    def child(parent: object):
        return parent

    with warnings.catch_warnings(action="error", category=DifferenceWarning):
        defs = to_dagster(rs.CodeRepository([parent, child]))
    results = [materialize(defs, partition_key=key) for key in ("2024-01-01", "2024-01-02")]
    assert [result.output_for_node("child") for result in results] == [None, "loaded"]


@pytest.mark.parametrize(
    ("mapping", "keys"), [(Mapping.specific_partitions(["y"]), {"y"}), (Mapping.all_partitions(), {"x", "y"})]
)
def test_an_unpartitioned_asset_depends_on_some_or_all_keys(mapping, keys):
    graph = to_dagster(edge(XY, None, mapping)).resolve_asset_graph()
    found = graph.get_parent_partition_keys_for_child(None, dg.AssetKey("parent"), dg.AssetKey("child"))
    assert set(found.partitions_subset.get_partition_keys()) == keys
