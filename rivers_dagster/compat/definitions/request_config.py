"""Checking a request's run config against the ported steps that it would run."""

from collections.abc import Sequence

from rivers_dagster.compat.definitions.nodes import PortedAsset
from rivers_dagster.compat.resources.lifecycle import ProjectResources
from rivers_dagster.host.config import over_defaults, validate_run_config
from rivers_dagster.host.instance import Host
from rivers_dagster.host.runs.run_requests import StoredRunRequest


class RequestConfigCheck:
    def __init__(
        self, declared: Sequence[PortedAsset], resources: ProjectResources, is_bridged: bool = False
    ) -> None:
        """In a bridged project, a step or a resource that is not ported is Dagster's to check."""
        self._bodies = {node.key: each.body for each in declared for node in each.nodes if each.body}
        self._resources, self._is_bridged = resources, is_bridged

    def __call__(self, host: Host, request: StoredRunRequest) -> None:
        plan = host.jobs.get(request.job_name or "")
        config = over_defaults((plan and plan.run_config) or {}, request.run_config or {})
        if plan and plan.configure:
            config = dict(plan.configure(config, host.request_tags(request).get("dagster/partition")))
        assets = host.requested_assets(request)
        bodies = [self._bodies[key] for key in assets if key in self._bodies]
        if not bodies:
            return
        of_job = (
            (self._bodies[key] for key in plan.assets if key in self._bodies)
            if plan
            else self._bodies.values()
        )
        others = {body.op_name for body in of_job}
        resources = dict(self._resources.definitions)
        if self._is_bridged:
            others |= set(config.get("ops") or ())
            resources = dict.fromkeys(config.get("resources") or ()) | resources
        steps = {body.op_name: body.config for body in bodies}
        validate_run_config(config, steps, resources, others, any(body.options.is_job for body in bodies))
