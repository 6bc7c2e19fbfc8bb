"""The path by which stored pickles name `AssetKey`."""

from rivers_dagster.host.asset_keys import AssetKey

__all__ = ["AssetKey"]
