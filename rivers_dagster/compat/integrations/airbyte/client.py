"""The requests to Airbyte that a workspace's `get_client` offers, and the jobs that they describe."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import Enum
from typing import Self
from urllib.parse import parse_qsl, quote, urlencode, urlparse

from rivers.integrations.airbyte import AirbyteResource

from rivers_dagster.rivers_internals.airbyte import Json, request


class AirbyteJobStatusType(str, Enum):  # noqa: UP042 (its text is that of Dagster's)
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    CANCELLED = "cancelled"
    PENDING = "pending"
    FAILED = "failed"
    ERROR = "error"
    INCOMPLETE = "incomplete"


@dataclass(frozen=True)
class AirbyteJob:
    id: int
    status: str
    type: str
    connection_id: str | None = None
    start_time: datetime | None = None
    last_updated_at: datetime | None = None
    duration: str | None = None
    rows_synced: int | None = None

    @classmethod
    def from_job_details(cls, job_details: Json) -> Self:
        times = (job_details.get(name) for name in ("startTime", "lastUpdatedAt"))
        start, updated = (datetime.fromisoformat(one) if one else None for one in times)
        return cls(
            job_details["jobId"],
            job_details["status"],
            job_details["jobType"],
            job_details.get("connectionId"),
            start,
            updated,
            job_details.get("duration"),
            job_details.get("rowsSynced"),
        )


@dataclass(frozen=True)
class AirbyteClient:
    """Airbyte's own answers, asked for with the login and retries of rivers' resource."""

    resource: AirbyteResource
    workspace_id: str
    max_items_per_page: int

    def get_connections(self) -> list[Json]:
        return list(self._pages("connections"))

    def get_connection_details(self, connection_id: str) -> Json:
        url = f"{self.resource.configuration_api_url}/connections/get"
        return request(self.resource, "POST", url, {"connectionId": connection_id})

    def get_destination_details(self, destination_id: str) -> Json:
        return self._request("GET", f"destinations/{quote(destination_id)}")

    def start_sync_job(self, connection_id: str) -> Json:
        return self._request("POST", "jobs", {"connectionId": connection_id, "jobType": "sync"})

    def get_job_details(self, job_id: int) -> Json:
        return self._request("GET", f"jobs/{job_id}")

    def cancel_job(self, job_id: int) -> Json:
        return self._request("DELETE", f"jobs/{job_id}")

    def get_jobs_for_connection(
        self, connection_id: str, created_after: datetime | None = None
    ) -> list[AirbyteJob]:
        since = {"createdAtStart": f"{created_after:%Y-%m-%dT%H:%M:%SZ}"} if created_after else {}
        return list(
            map(AirbyteJob.from_job_details, self._pages("jobs", connectionId=connection_id, **since))
        )

    def _request(self, method: str, path: str, body: dict[str, object] | None = None) -> Json:
        return request(self.resource, method, f"{self.resource.api_url}/{path}", body)

    def _pages(self, path: str, **filters: str) -> Iterator[Json]:
        query = {"limit": str(self.max_items_per_page), "workspaceIds": self.workspace_id, **filters}
        while True:
            page = self._request("GET", f"{path}?{urlencode(query)}")
            yield from page.get("data", ())
            if not page.get("next"):
                return
            query |= dict(parse_qsl(urlparse(page["next"]).query))  # only Airbyte may know its host
