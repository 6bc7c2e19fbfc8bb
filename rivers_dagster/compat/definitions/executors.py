"""rivers' executor for the config of one of Dagster's."""

import os
from collections.abc import Mapping

import rivers as rs

from rivers_dagster.host.config import EnvVar


def parallel_executor(config: Mapping[str, object]) -> rs.Executor:
    """Only `max_concurrent` applies. Without it, or with 0, there is a worker for each core."""
    limit = config.get("max_concurrent")
    if isinstance(limit, Mapping):
        limit = os.environ[limit["env"]]
    elif isinstance(limit, EnvVar):
        limit = limit.get_value()
    return rs.Executor.parallel(max_workers=int(str(limit or 0)) or None)
