"""Slack clients, as dagster-slack made them."""

from slack_sdk import WebClient

from rivers_dagster.compat.integrations.base import Integration, as_function, secret


class SlackResource(Integration):
    token: str = secret(...)

    def get_client(self) -> WebClient:
        return WebClient(self.token)


slack_resource = as_function(SlackResource, lambda resource, _: resource.get_client())
