"""The process that holds the virtual clock. It pays for imports once, and forks for each job.

A job needs a process of its own because rivers' storage misbehaves if the wall clock goes back. Each line on
stdin names a job's folder and the modules to import first. Each line on stdout is a job's exit status.
"""

import faulthandler
import importlib
import json
import os
import pickle
import sys
import time
import traceback
from pathlib import Path

import cloudpickle

from tests.parity.harness import clock

JOB_SECONDS = 560


def serve():
    for line in sys.stdin:
        folder, modules = json.loads(line)
        for module in modules:
            importlib.import_module(module)
        child = os.fork()
        if not child:
            try:
                _work(Path(folder))
            finally:
                os._exit(0)  # an orderly exit would wait for held runs
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


def _work(folder):
    log = os.open(folder / "log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(log, 1)
    os.dup2(log, 2)
    try:
        faulthandler.dump_traceback_later(JOB_SECONDS, exit=True, file=log)
        with (folder / "job").open("rb") as job:
            _take_on(*pickle.load(job))
            function, args, kwargs = pickle.load(job)
        clock.start()
        outcome = cloudpickle.dumps((function(*args, **kwargs), None))
    except BaseException:
        outcome = cloudpickle.dumps((None, traceback.format_exc()))
    (folder / "outcome").write_bytes(outcome)


def _take_on(environment, directory, path):
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    os.chdir(directory)
    sys.path[:] = path


if __name__ == "__main__":
    serve()
