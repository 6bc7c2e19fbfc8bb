"""An asset with a key prefix is named `shop__orders` in rivers, and is `shop/orders` everywhere else."""

import dagster as dg
import pytest
import rivers as rs
from obstore.store import LocalStore

from rivers_dagster import RiversDagsterError, compat, from_dagster, simulate, to_dagster

HERE = {"default_executor": rs.Executor.in_process()}


@pytest.fixture(autouse=True)
def values(tmp_path, monkeypatch):
    monkeypatch.setenv("RIVERS_DAGSTER_STORAGE", str(tmp_path / "storage"))
    return tmp_path / "storage"


def adapted(**options):
    @dg.asset(key_prefix="shop")
    def orders(context):
        return context.asset_key.to_user_string()

    return from_dagster(dg.Definitions([orders]), **HERE, **options)


def ported(**options):
    @rs.Asset(name="shop/orders")
    def orders(context):
        return str(context.asset_key)

    return compat.repository(assets=[orders], jobs=[rs.Job("all", [orders])], **HERE, **options)


both_routes = pytest.mark.parametrize("build", [adapted, ported])


@both_routes
@pytest.mark.parametrize(("options", "name"), [({}, "shop__orders"), ({"separator": "/"}, "shop/orders")])
def test_user_code_sees_the_key_and_the_value_stays_in_its_place(build, options, name, values):
    with build(**options) as repo:
        assert repo.materialize([name]).materialized_assets == [name]
        assert repo.load_node(name) == "shop/orders"
    assert (values / "shop" / "orders").is_file()


def test_a_plain_rivers_job_finds_the_renamed_asset():
    with ported() as repo:
        assert repo.get_job("all").execute().materialized_assets == ["shop__orders"]


def test_a_rivers_handler_keeps_its_paths(tmp_path):
    @rs.Asset(name="shop/orders", io_handler=rs.PickleIOHandler(store=LocalStore(tmp_path)))
    def orders():
        return 2

    @rs.Asset
    @compat.step(ins={"count": compat.In("shop/orders")})
    def doubled(count):
        return count * 2

    with compat.repository(assets=[orders, doubled], **HERE) as repo:
        repo.materialize()
        assert repo.load_node("doubled") == 4
    assert [path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.pkl")] == ["shop/orders.pkl"]


@both_routes
@pytest.mark.parametrize(("before", "after"), [("/", "__"), ("__", "/")])
def test_a_store_with_history_under_other_names_is_refused(build, before, after):
    storage = rs.Storage.memory()

    def errors(separator):
        repo = build(separator=separator)
        repo.resolve(storage)
        return [error for _, error in repo.materialize(raise_on_error=False).failed_assets]

    assert errors(before) == []
    (error,) = errors(after)
    assert f"pass separator={before!r}" in error
    assert errors(before) == []


def test_two_keys_with_one_name_are_a_load_error():
    specs = [compat.Spec("shop/orders"), compat.Spec("shop__orders")]
    with pytest.raises(RiversDagsterError, match="would both be named 'shop__orders'"):
        compat.repository(assets=specs)


def test_the_dagster_ui_and_the_simulator_show_the_key():
    assert to_dagster(ported()).resolve_all_asset_keys() == [dg.AssetKey(["shop", "orders"])]
    assert simulate(ported()).times("shop/orders") == []
