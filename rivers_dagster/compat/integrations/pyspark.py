"""Spark sessions, as dagster-pyspark made them."""

from collections.abc import Iterator, Mapping
from typing import Any

from pyspark.sql import SparkSession

from rivers_dagster.compat.integrations.base import Integration, secret
from rivers_dagster.compat.resources.definitions import ResourceContext


class _Spark(Integration):
    spark_config: dict[str, Any] = secret(...)
    _spark_session: Any = None

    @property
    def spark_session(self) -> Any:
        return self._spark_session

    @property
    def spark_context(self) -> Any:
        return self.spark_session.sparkContext


class PySparkResource(_Spark):
    def setup_for_execution(self, context: ResourceContext) -> None:
        self._spark_session = _session(self.spark_config)


class LazyPySparkResource(_Spark):
    @property
    def spark_session(self) -> Any:
        if self._spark_session is None:
            self._spark_session = _session(self.spark_config)
        return self._spark_session


def _session(config: Mapping[str, Any]) -> Any:
    builder = SparkSession.builder
    for name, value in _dotted(config):
        builder = builder.config(name, value)
    return builder.getOrCreate()


def _dotted(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in config.items():
        yield from _dotted(value, f"{prefix}{name}.") if isinstance(value, dict) else [(prefix + name, value)]
