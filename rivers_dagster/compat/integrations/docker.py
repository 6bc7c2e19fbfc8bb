"""Containers that report through Pipes, as dagster-docker ran them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import docker
import docker.errors

from rivers_dagster.compat.execution.context import AssetContext
from rivers_dagster.compat.integrations.pipes import Invocation, variables


@dataclass
class PipesDockerClient:
    env: Mapping[str, str] | None = field(default=None, repr=False)
    registry: Mapping[str, str] | None = field(default=None, repr=False)

    def run(
        self,
        *,
        context: AssetContext,
        image: str,
        extras: Mapping[str, Any] | None = None,
        command: str | Sequence[str] | None = None,
        env: Mapping[str, str] | None = None,
        registry: Mapping[str, str] | None = None,
        container_kwargs: Mapping[str, Any] | None = None,
    ) -> Invocation:
        invocation, engine = Invocation(context, extras), docker.client.from_env()
        if login := registry or self.registry:
            engine.login(registry=login["url"], username=login["username"], password=login["password"])
        options = dict(container_kwargs or {})
        told = variables({"data": invocation.facts}, {"stdio": "stderr"})
        options["environment"] = {**told, **(self.env or {}), **(env or {}), **options.get("environment", {})}
        create = partial(engine.containers.create, image=image, command=command, detach=True, **options)
        try:
            container = create()
        except docker.errors.ImageNotFound:
            engine.images.pull(image)
            container = create()
        container.start()
        try:
            for line in container.logs(stdout=True, stderr=True, stream=True, follow=True):
                _take(invocation, line.decode(errors="replace"))
            status = container.wait()["StatusCode"]
        finally:
            container.stop()
        return invocation.end(status)


def _take(invocation: Invocation, line: str) -> None:
    """The container's log holds its messages among its other output."""
    try:
        message = json.loads(line)
    except ValueError:
        message = None
    if isinstance(message, dict) and "__dagster_pipes_version" in message:
        invocation.receive(message)
    else:
        print(line.removesuffix("\n"))
