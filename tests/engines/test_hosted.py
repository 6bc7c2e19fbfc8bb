"""The private parts of Dagster that run its steps and ticks inside rivers."""

import importlib
import inspect
import pkgutil

import dagster as dg
import pytest
from dagster._core.execution.api import execute_plan_iterator
from dagster._core.execution.context.system import StepExecutionContext

from rivers_dagster.engines.dagster import hosted
from rivers_dagster.engines.dagster.hosted.run_status import RunWatcher


@pytest.mark.parametrize("module", [each.name for each in pkgutil.iter_modules(hosted.__path__)])
def test_each_private_import_exists(module):
    assert importlib.import_module(f"{hosted.__name__}.{module}").__doc__


def test_a_plan_is_executed_with_these_arguments():
    expected = ["execution_plan", "job", "dagster_run", "instance", "retry_mode", "run_config"]
    assert list(inspect.signature(execute_plan_iterator).parameters)[:6] == expected


def test_tick_contexts_keep_their_instance_and_logger_here():
    for context in (dg.build_sensor_context(), dg.build_schedule_context()):
        assert {"_instance", "_logger"} <= {
            *getattr(context, "__dict__", ()),
            *getattr(context, "__slots__", ()),
        }


def test_a_run_status_sensor_shows_what_it_watches():
    sensor = dg.run_failure_sensor(name="alarm")(lambda context: None)
    watcher = RunWatcher(sensor)
    assert (watcher.status, watcher.watched.selectors) == (dg.DagsterRunStatus.FAILURE, [(None, None)])


def test_an_output_context_keeps_its_fields_here():
    fields = {"_step_key", "_name", "_dagster_type", "_op_def", "_definition_metadata"}
    assert fields | {"_job_name", "_run_id", "_log", "_partition_key"} <= set(vars(dg.build_output_context()))
    assert "artificial_output_context" in inspect.signature(StepExecutionContext.for_input_manager).parameters
