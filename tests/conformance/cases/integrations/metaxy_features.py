"""Metaxy's decorator gives an asset the deps, version and labels of its feature."""

import dagster as dg
import metaxy as mx
from metaxy.ext import dagster as extension
from metaxy.ext.dagster import metaxify
from probe import record

NEEDS = ("metaxy",)
BRIDGED = ("metaxy", "renamed")


class Pages(mx.BaseFeature, spec=mx.FeatureSpec(key="pages", id_columns=("id",))):
    id: str


class Words(mx.BaseFeature, spec=mx.FeatureSpec(key="words", id_columns=("id",), deps=[Pages])):
    """One row for each word."""

    id: str


def describe(context):
    spec = context.assets_def.get_asset_spec()
    deps = sorted(dep.asset_key.to_user_string() for dep in spec.deps)
    record(spec.description, deps, spec.code_version, sorted(spec.kinds), spec.tags["metaxy/feature"])


@metaxify(key="pages")
@dg.asset(metadata={"metaxy/feature": "pages"}, kinds={"s3"})
def pages(context: dg.AssetExecutionContext) -> None:
    """As they were fetched."""
    describe(context)


@metaxify(key="words")  # the key is also the feature's
@dg.asset(metadata={"metaxy/feature": "words"}, deps=["stop_words"], code_version="1")
def words(context: dg.AssetExecutionContext) -> None:
    describe(context)


@extension.metaxify(key="other_name")
@dg.asset(metadata={"metaxy/feature": "words"})
def renamed() -> None:
    record("renamed")


defs = dg.Definitions(assets=[pages, words, renamed])


def scenario(engine):
    first, second = engine.materialize("pages", "words").ordered
    assert (first[:2], first[3]) == (["As they were fetched.", []], ["metaxy", "s3"])
    assert second[:2] == ["One row for each word.", ["pages", "stop_words"]]
    assert second[2].startswith("1,metaxy:")
    assert engine.materialize("other_name").records == [["renamed"]]
