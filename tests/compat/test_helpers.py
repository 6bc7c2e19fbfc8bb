"""The helpers that no conformance case can reach, and the paths by which users' pickles name classes."""

import logging
import pickle
from datetime import UTC, datetime
from types import ModuleType

import pytest
import rivers as rs

from rivers_dagster import compat


def test_a_failed_check_raises_check_error():
    with pytest.raises(compat.CheckError, match="'rows'"):
        compat.check.int_param("3", "rows")


def test_run_shell_gives_the_merged_output_and_the_status(tmp_path):
    command = 'echo "$NAME"; pwd >&2; exit 3'
    result = compat.run_shell(command, "BUFFER", logging.getLogger(), str(tmp_path), {"NAME": "north"})
    assert result == (f"north\n{tmp_path}\n", 3)


def test_load_definitions_takes_each_kind_from_a_module():
    module = ModuleType("sales")
    module.orders = rs.Asset(name="orders")(lambda: 3)
    module.jobs = [compat.asset_job("nightly")]
    bundle = compat.load_definitions([module])
    assert (bundle.assets, bundle.jobs) == ([module.orders], module.jobs)
    assert compat.function_of(module.orders)() == 3


@pytest.mark.parametrize(
    ("module", "value"),
    [
        ("asset_keys", compat.AssetKey(["shop", "orders"])),
        ("partitions", compat.MultiPartitionKey({"day": "2026-01-01", "region": "north"})),
        ("windows", compat.TimeWindow(datetime(2026, 1, 1, tzinfo=UTC), datetime(2026, 1, 2, tzinfo=UTC))),
    ],
)
def test_a_pickle_of_the_first_release_loads(module, value):
    written = pickle.dumps(value, protocol=2)  # whose names are lines of text
    old = written.replace(type(value).__module__.encode(), f"rivers_dagster.compat.{module}".encode())
    loaded = pickle.loads(old)
    assert (type(loaded), loaded) == (type(value), value)
    assert f"rivers_dagster.compat.{module}\n".encode() in old
