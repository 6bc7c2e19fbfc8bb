"""The run requests of a ported or adapted repository, in terms that both engines share."""

from typing import Any

from rivers_dagster.verification.rehearsal.facts import request_facts
from rivers_dagster.verification.values import UNREADABLE


def runtime_of(host: Any) -> str:
    """The package that `host` is of: this one, or a vendored copy."""
    return str(type(host).__module__.rpartition(".host.")[0])


def described_request(host: Any, request: Any) -> dict[str, object]:
    plan, tags = host.jobs.get(request.job_name or ""), host.request_tags(request)
    assets = (
        key for key in host.requested_assets(request) if not _stands_for_job(host, key, request.job_name)
    )
    return request_facts(
        UNREADABLE if (request.job_name or "__").startswith("__") else str(request.job_name),
        sorted(map(str, assets)),
        tags.get("dagster/partition"),
        request.run_key,
        tags,
        request.run_config or (plan and plan.run_config),
    )


def _stands_for_job(host: Any, key: str, job: str | None) -> bool:
    node = host.catalog.nodes[key]
    return key in (job, f"{job}_job", f"{job}_checks") and (node.external or not node.op_name)
