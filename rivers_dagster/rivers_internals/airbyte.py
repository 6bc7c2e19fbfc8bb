"""The private part of `rivers.integrations.airbyte`, whose public one cannot list a workspace."""

from collections.abc import Mapping
from typing import Any

from rivers.integrations.airbyte import AirbyteResource

Json = Mapping[str, Any]


def request(resource: AirbyteResource, method: str, url: str, body: dict[str, object] | None = None) -> Json:
    """What Airbyte answers with, after the resource's login and retries."""
    answer: Json = resource._request(method, url, body)
    return answer
