"""The private part of `rivers.integrations.airbyte`, whose public one cannot list a workspace."""

from typing import Any

from rivers.integrations.airbyte import AirbyteResource


def request(resource: AirbyteResource, url: str, body: dict[str, Any] | None = None) -> Any:
    """The JSON that Airbyte answers with, after the resource's login and retries. A body is posted."""
    return resource._request("GET" if body is None else "POST", url, body)
