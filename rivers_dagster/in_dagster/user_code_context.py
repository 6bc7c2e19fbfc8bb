"""Connecting the `context.log` and `repo.storage` of user code to Dagster."""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg

from rivers_dagster.engines.dagster.private_api import storage_folder
from rivers_dagster.engines.rivers.assembled import host_of
from rivers_dagster.engines.rivers.slices import Session
from rivers_dagster.engines.rivers.storage_override import storage_overridden
from rivers_dagster.in_dagster.layout import Layout
from rivers_dagster.in_dagster.logs import logs_relayed
from rivers_dagster.in_dagster.ported import PortedStorage
from rivers_dagster.in_dagster.storage import Storage
from rivers_dagster.launch.scrubbing import Scrubber


def folder(instance: dg.DagsterInstance, name: str) -> Path:
    return storage_folder(instance) / "rivers-v1" / name


@contextmanager
def hosted(
    layout: Layout,
    session: Session,
    instance: Callable[[], dg.DagsterInstance],
    log: logging.Logger,
    names: Collection[str],
    scrubber: Scrubber,
) -> Iterator[Storage]:
    """`names` are those of the assets, tasks or triggers whose `context.log` goes to `log`."""
    storage = (PortedStorage if host_of(layout.repository) else Storage)(layout, session, instance)
    with logs_relayed(log.log, names, scrubber), storage_overridden(layout.repository.source, storage):
        yield storage
