"""Telling a daemon's tick from a preview, for which rivers has no API.

Both call the same function with the same kind of context. But the daemon builds a trigger's config object
once, when it starts, and ticks on other threads. A preview builds one on its own thread, as it calls.
"""

import threading
import time

from pydantic import BaseModel, PrivateAttr

_built_here = threading.local()


class TickOrigin(BaseModel):
    """Use it as the config class of a tick's context: `rs.SensorEvaluationContext[TickOrigin]`."""

    _built_at: float = PrivateAttr(default_factory=time.time)

    def model_post_init(self, context: object) -> None:
        _built_here.latest = self

    @property
    def daemon_start(self) -> float | None:
        """When the daemon that ticks was started. None in a preview."""
        return None if getattr(_built_here, "latest", None) is self else self._built_at
