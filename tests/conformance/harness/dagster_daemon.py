"""`dagster-daemon`, made cheap. Its loops are Dagster's own, and only poll more often.

The code location is in the daemon's process. Each run, and each step under the multiprocess executor, still
has a process of its own and a fresh import of the project, but is forked where Dagster would spawn it.
"""

import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from functools import cache, partialmethod
from pathlib import Path

import dagster as dg
from alembic.script import ScriptDirectory
from dagster._cli.api import _execute_run_command_body
from dagster._core.launcher import RunLauncher
from dagster._core.remote_origin import InProcessCodeLocationOrigin
from dagster._core.storage.event_log.sqlite import consolidated_sqlite_event_log
from dagster._core.storage.runs.sqlite import sqlite_run_storage
from dagster._core.storage.schedules.sqlite import sqlite_schedule_storage
from dagster._core.storage.sql import get_alembic_config
from dagster._core.types.loadable_target_origin import LoadableTargetOrigin
from dagster._core.workspace.load_target import InProcessWorkspaceLoadTarget
from dagster._daemon import asset_daemon, cli, controller, sensor
from dagster._daemon.auto_run_reexecution.event_log_consumer import EventLogConsumerDaemon
from dagster._scheduler import scheduler
from dagster._serdes import ConfigurableClass
from sqlalchemy import NullPool, QueuePool, create_engine, event

from tests.conformance.harness.forks import Fork

POLL = 0.5


def location(module):
    target = LoadableTargetOrigin(module_name=module, working_directory=str(Path.cwd()))
    return InProcessCodeLocationOrigin(target, location_name=module)


def _read_migrations_once():
    """Each instance that Dagster opens, as for a tick or a step, would import all of its SQL migrations."""
    scripts = ScriptDirectory.from_config(get_alembic_config(sqlite_run_storage.__file__))
    scripts.get_heads()
    ScriptDirectory.from_config = lambda config: scripts


_read_migrations_once()


def reuse_sql_engines(pool=QueuePool):
    """Dagster makes a SQLAlchemy engine for each query, and so compiles each statement anew."""

    @cache
    def engine(url):
        made = create_engine(url, poolclass=pool, connect_args={"timeout": 120, "check_same_thread": False})
        event.listen(made, "connect", lambda connection, _: connection.execute("pragma synchronous=off"))
        return made

    for module in (consolidated_sqlite_event_log, sqlite_run_storage, sqlite_schedule_storage):
        module.create_engine = lambda url, **options: engine(url)


def run_daemon(module):
    reuse_sql_engines()
    sensor.MIN_INTERVAL_LOOP_TIME = asset_daemon.MIN_INTERVAL_LOOP_SECONDS = POLL
    controller.DEFAULT_DAEMON_INTERVAL_SECONDS = 1
    EventLogConsumerDaemon.__init__ = partialmethod(EventLogConsumerDaemon.__init__, interval_seconds=1)
    scheduler._get_next_scheduler_iteration_time = lambda start: start + POLL
    cli.workspace_opts_to_load_target = lambda options: InProcessWorkspaceLoadTarget(location(module))
    cli.run_command.main(["--log-level", "warning", "-m", module])


def _execute_run(run_id):
    reuse_sql_engines(NullPool)  # a connection must not cross a fork
    context = multiprocessing.get_context("fork")
    multiprocessing.get_context = lambda method=None: context
    with dg.DagsterInstance.get() as instance, dg._utils.interrupts.capture_interrupts():
        _execute_run_command_body(run_id, instance, lambda event: None, set_exit_code_on_failure=False)


class ForkingRunLauncher(RunLauncher, ConfigurableClass):
    def __init__(self, inst_data=None):
        super().__init__()
        self._inst_data, self._workers = inst_data, {}

    @property
    def inst_data(self):
        return self._inst_data

    @classmethod
    def config_type(cls):
        return {}

    @classmethod
    def from_config_value(cls, inst_data, config_value):
        return cls(inst_data)

    def launch_run(self, context):
        run_id = context.dagster_run.run_id
        self._workers[run_id] = Fork(_execute_run, run_id, log=Path.cwd().with_name("log"))
        threading.Thread(target=self._watch, args=(run_id,), daemon=True).start()

    def _watch(self, run_id):
        """As the code server does, fail a run whose process has gone."""
        with suppress(ChildProcessError):
            self._workers[run_id].result()
        if not (run := self._instance.get_run_by_id(run_id)).is_finished:
            self._instance.report_run_failed(run)

    def terminate(self, run_id):
        self._instance.report_run_canceling(self._instance.get_run_by_id(run_id))
        os.kill(self._workers[run_id].pid, signal.SIGINT)
        return True
