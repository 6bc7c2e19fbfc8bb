"""Assets in class form become decorated functions that compute the same values."""

import sys
from importlib import import_module
from pathlib import Path
from textwrap import dedent

import dagster as dg
import pytest

from rivers_codemods.migration import Options
from rivers_codemods.to_dagster import port
from tests.codemods.to_dagster.porting import HEAD, ported, reported
from tests.in_dagster.support import materialize, spec_of

pytestmark = pytest.mark.filterwarnings("ignore::dagster.BetaWarning")


def test_a_class_with_only_settings_and_a_function_is_gone():
    text, migration = ported(
        '''
        # Rebuilt each night.
        class HTTPOrders(rs.Asset):
            """What was sold."""

            group = "sales"  # Not finance.
            code_version = None

            @classmethod
            def materialize(cls, feed: list) -> str:
                # The text keeps its spaces.
                return """two
                    lines"""


        repo = rs.CodeRepository([HTTPOrders])
        '''
    )
    assert text.endswith(
        dedent(
            '''
            # Rebuilt each night.
            # Not finance.
            @dg.asset(group_name="sales")
            def http_orders(feed: list) -> str:
                """What was sold."""
                # The text keeps its spaces.
                return """two
                        lines"""


            defs = dg.Definitions([http_orders])
            '''
        )
    )
    assert [(each.name, str(each.status)) for each in migration.definitions] == [("http_orders", "native")]


def test_a_setting_may_build_on_its_base_and_no_docstring_is_lost():
    text, _ = ported(
        '''
        class Base(rs.Asset):
            metadata = {"team": "data"}

        class Orders(Base):
            """For the class."""

            metadata = {**Base.metadata, "tier": "1"}

            @classmethod
            def materialize(cls):
                """For the function."""
        '''
    )
    exec(text, namespace := {})
    spec = namespace["orders"].get_asset_spec()
    assert (spec.metadata, spec.description) == ({"team": "data", "tier": "1"}, "For the function.")
    assert "# For the class.\n@dg.asset" in text


PROJECT = {
    "__init__.py": "",
    "base.py": """
        import rivers as rs


        class Shelf(rs.BaseIOHandler):
            values: dict = {}

            def handle_output(self, context, obj):
                self.values[context.asset_name] = obj

            def load_input(self, context):
                return self.values[context.asset_name]


        class Tagged:
            tags = ["team=data"]


        class Stored(Tagged, rs.Asset):
            io_handler = Shelf()
            group = "warehouse"

            @classmethod
            def label(cls, context):
                return f"{cls.group}:{context.asset_name}"


        class Bare(rs.Asset):
            retry = rs.RetryPolicy(max_retries=1)
        """,
    "tables.py": """
        from pydantic import BaseModel
        from rivers import Asset, AssetDef, AssetExecutionContext, GraphAsset, MultiAsset, Output, Task

        from .base import Bare, Stored

        __all__ = ["Users"]


        class Snapshot(Stored):
            table = ""

            @classmethod
            def materialize(cls, context: AssetExecutionContext):
                return [cls.table, cls.label(context)]


        class Users(Snapshot):
            table = "users"


        class Orders(Snapshot):
            name = "shop_orders"
            table = "orders"
            group = "sales"


        class Sum(Bare):
            @staticmethod
            async def materialize(users: list, shop_orders: list):
                return len(users + shop_orders)


        class Limited(Asset):
            class Limits(BaseModel):
                most: int = 1

            @classmethod
            def materialize(
                cls,
                context: AssetExecutionContext[Limits],
                users: list,
            ):
                return users[: context.config.most]


        class Split(MultiAsset):
            first = AssetDef()
            second = AssetDef(
                group="sales",
            )
            other = AssetDef("third")

            @classmethod
            def materialize(cls, users: list):
                yield Output(users[0], output_name="first")
                yield Output(users[1], output_name="second")
                yield Output(3, output_name="third")


        @Task
        def double(value: int):
            return value * 2


        class Doubled(GraphAsset):
            @classmethod
            def compose(cls, third: int):
                return double(third)
        """,
    "main.py": """
        import rivers as rs

        from . import tables
        from .tables import Doubled, Limited, Split, Sum, Users
        from .tables import Orders as Sold


        class Feed(rs.ExternalAsset):
            group = "sources"
            io_handler = rs.InMemoryIOHandler()


        everything = [Users, Sold, Sum, Limited, Split, Doubled, Feed]
        repo = rs.CodeRepository(
            everything,
            [tables.double],
            [rs.Job("both", [tables.Users, Sold])],
            default_executor=rs.Executor.in_process(),
        )
        """,
}


def load(folder, package, texts, monkeypatch):
    (folder / package).mkdir()
    for path, text in texts.items():
        (folder / package / path.name).write_text(text)
        monkeypatch.delitem(sys.modules, f"{package}.{path.stem}", raising=False)
    monkeypatch.syspath_prepend(folder)
    return import_module(f"{package}.main")


def test_a_family_across_modules_computes_the_same(tmp_path, monkeypatch):
    texts = {Path("shop", name): dedent(text) for name, text in PROJECT.items()}
    migration = port(texts, Options())
    assert not reported(migration, "error") and "stays rivers code" not in reported(migration, "warning")
    after = texts | migration.texts
    assert not port(after, Options()).texts
    for path in texts:
        assert port(texts, Options(), texts.keys() - {path}).texts.get(path) == migration.texts.get(path)

    repo = load(tmp_path, "classes_before", texts, monkeypatch).repo
    defs = load(tmp_path, "classes_after", after, monkeypatch).defs
    names = ["users", "shop_orders", "sum", "limited", "first", "second", "third", "doubled"]
    repo.materialize()
    with dg.DagsterInstance.ephemeral(str(tmp_path)) as instance:
        materialize(defs, instance=instance)
        for name in names:
            assert defs.load_asset_value(name, instance=instance) == repo.load_node(name)
    assert repo.load_node("shop_orders") == ["orders", "sales:shop_orders"]
    groups = [spec_of(defs, name).group_name for name in ("users", "shop_orders", "second", "feed")]
    assert groups == ["warehouse", "sales", "sales", "sources"]
    assert spec_of(defs, "users").tags["team"] == "data"
    assert after[Path("shop/base.py")].count("Shelf()") == 1


ASSET = """
class Orders(rs.Asset):
    @classmethod
    def materialize(cls):
        return 1
"""
LISTED = "repo = rs.CodeRepository([Orders])\n"


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (ASSET.replace("rs.Asset", "rs.DeltaAsset") + LISTED, "base that may bring actions"),
        (
            ASSET + "    @rs.action(outcome=0)\n    @classmethod\n    def tidy(cls): ...\n" + LISTED,
            "has actions",
        ),
        (ASSET.replace("1", "super().materialize()") + LISTED, "only inside a class"),
        (ASSET.replace("1", "describe(cls)") + LISTED, "passes `cls` on"),
        (ASSET.replace("1", "cls.retry") + "    retry = rs.RetryPolicy()\n" + LISTED, "its `retry` used"),
        (ASSET + LISTED + "Orders.materialize()\n", "its `materialize` used"),
        (ASSET + LISTED + "names = [each.table for each in [Orders]]\n", "more than to list it"),
        (ASSET.replace("cls", "cls, input") + LISTED, "Orders: Dagster refuses an input"),
        (ASSET + "repo = rs.CodeRepository(discover())\n", "listed in no repository"),
        (ASSET.replace("cls", "cls, self: rs.SelfDependency[int]") + LISTED, "its own last value"),
    ],
)
def test_a_class_that_cannot_become_a_function_stays_with_the_reason(source, words):
    text, migration = ported(source)
    assert source.partition("repo =")[0] in text
    assert words in reported(migration, "warning")
    assert [(each.name, str(each.status)) for each in migration.definitions] == [("orders", "bridged")]


@pytest.mark.parametrize("pattern", ["Orders", "orders"])
def test_a_class_that_is_not_selected_keeps_its_form(pattern):
    other = ASSET.replace("Orders", "Other")
    text, _ = ported(ASSET + other + LISTED.replace("]", ", Other]"), select=(pattern,))
    assert other in text and "@dg.asset\ndef orders():" in text


def test_findings_are_at_the_lines_of_the_original():
    source = ASSET + "\n\n@rs.Asset(compute=rs.Compute())\ndef heavy(): ...\n"
    _, migration = ported(source)
    lines = (HEAD + source).splitlines()
    (finding,) = migration.findings
    assert "compute=" in lines[finding.line - 1]
    places = {each.name: lines[each.line - 1].strip() for each in migration.definitions}
    assert places == {"heavy": "def heavy(): ...", "orders": "class Orders(rs.Asset):"}
