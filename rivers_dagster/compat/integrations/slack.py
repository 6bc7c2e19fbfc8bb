"""Slack clients, as dagster-slack made them."""

from slack_sdk import WebClient

from rivers_dagster.compat.integrations.base import Integration, secret


class SlackResource(Integration):
    token: str = secret(...)

    def get_client(self) -> WebClient:
        return WebClient(self.token)
