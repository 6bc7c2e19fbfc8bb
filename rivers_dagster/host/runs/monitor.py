"""What Dagster's daemon does besides ticking, done once a second in rivers' daemon."""

import logging
import threading
import time
from collections.abc import Iterator

from rivers_dagster.host.instance import Host
from rivers_dagster.host.runs import positional_requests
from rivers_dagster.host.triggers.live import LiveTrigger
from rivers_dagster.host.triggers.outbox import Outbox
from rivers_dagster.host.triggers.state import TriggerState

MONITOR = "rivers_dagster_monitor"
"""The name of the sensor that each assembled repository has for this."""


class Monitor:
    """Serves one start of the daemon."""

    def __init__(self, host: Host, started: float) -> None:
        self._host, self.created = host, time.time()
        self.outbox = Outbox(host, started)
        self.outbox.recover()
        self._request_carriers_again()
        self.live = {trigger: LiveTrigger(trigger, self.outbox) for trigger in host.triggers.values()}
        host.launcher = self.outbox.launcher

    def tick(self, log: logging.Logger) -> str:
        said = list(self._work())
        for line in said:
            log.warning("%s", line)
        if waiting := len(self.outbox.launcher.waiting):
            said.append(f"{waiting} requested run{'s wait' if waiting > 1 else ' waits'} for a free slot.")
        return "\n".join(said) or "Nothing to do."

    def _work(self) -> Iterator[str]:
        for live in self.live.values():
            if live.is_overdue:
                threading.Thread(target=live.tick_overdue, name=f"tick-{live.trigger.name}").start()
        self.outbox.launch_ready()
        yield from ()

    def _request_carriers_again(self) -> None:
        """Release 0.1.0 may have left runs in the queue that rivers can no longer execute."""
        storage, store = self._host.storage, self.outbox.store("upgrade", "carriers")
        if store.load() is not None:
            return
        carriers = positional_requests.unstarted_carriers(storage)
        for run_id in carriers:
            storage.cancel_queued_run(run_id)
        self.outbox.commit(store, TriggerState(), list(carriers.values()))
