"""The private parts of `rivers.integrations.dbt`. Its public ones hide a model whose test fails."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

from rivers.integrations.dbt import DbtResource, _manifest


def is_asset(node: Mapping[str, Any]) -> bool:
    """Whether a manifest entry is a model, seed or snapshot that builds something."""
    return _manifest._is_asset(cast("dict[str, Any]", node))


def upstream_ids(resources: Mapping[str, Any], node: Mapping[str, Any]) -> list[str]:
    """The sources and assets that a node reads, directly or through ephemeral models."""
    return list(_manifest._upstream(cast("dict[str, Any]", resources), cast("dict[str, Any]", node)))


def log_events(
    resource: DbtResource, args: Sequence[str], target_path: Path, log: logging.Logger, env: Mapping[str, str]
) -> Iterator[dict[str, Any]]:
    """Run dbt and yield its structured log. Raises `DbtError` at the end if dbt failed."""
    context: Any = SimpleNamespace(output_selection=(), log=log)
    invocation = resource.cli(args, context, target_path=target_path)
    invocation._env.update(env)
    yield from invocation._events()
    invocation._raise_on_error()
