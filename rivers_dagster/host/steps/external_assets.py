"""Running an external asset, which is an ordinary one in rivers so that it can have deps and checks."""

from collections.abc import Callable

import rivers as rs

from rivers_dagster.host.instance import Host
from rivers_dagster.host.runtime import Runtime
from rivers_dagster.host.steps.model import SKIPPED


def reports_update(host: Host, run_id: str) -> bool:
    """Whether the run selects only external assets. Any other, such as one of everything, skips them."""
    nodes = host.catalog.nodes
    return all(key in nodes and nodes[key].external for key in host.run(run_id).assets)


def external_function(runtime: Runtime, key: str) -> Callable[..., rs.Materialization | rs.Observation]:
    def external(context: rs.AssetExecutionContext) -> rs.Materialization | rs.Observation:  # type: ignore[type-arg]
        """Defined outside this project. Running it alone only records that it was updated."""
        host = runtime.host
        if host.ask(reports_update, context.run_id or ""):
            return rs.Materialization()
        return rs.Observation(metadata={SKIPPED: True}, data_version=host.data_version(key))

    return external
