"""Running cases, a few at a time, and comparing each route with Dagster."""

import hashlib
import json
import os
import shutil
import subprocess
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import date
from importlib.metadata import version
from pathlib import Path
from threading import Lock

import pytest

from tests.conformance.harness import clock, forks, playing
from tests.conformance.harness.case import ROUTES, cases
from tests.conformance.harness.engine import COMPARED
from tests.libraries import skip_without
from tests.parity.harness.forking import find_compiler

HERE = Path(__file__).parent
_AT_ONCE = 4
"""A case with a daemon mostly waits."""
_RIVERS = ["tests.conformance.harness.on_rivers", "rivers_dagster.compat"]
_PRELOADED = {
    "dagster": ["tests.conformance.harness.on_dagster"],
    "adapted": [*_RIVERS, "rivers_dagster.in_rivers"],
    "migrate": ["tests.commands", "rivers_dagster.cli.migrating", "rivers_codemods.to_rivers"],
    "ported": _RIVERS,
}


def each_route(area):
    """The parameters `case` and `route`, for a folder of cases."""

    def marks(case, route):
        reason = case.settings.xfail.get(route)
        return [pytest.mark.xfail(reason=reason, strict=True)] if reason else []

    found = [
        pytest.param(case, route, id=f"{case.path.stem}-{route}", marks=marks(case, route))
        for case in cases(area)
        for route in ROUTES
    ]
    return pytest.mark.parametrize(("case", "route"), found)


class Suite(ExitStack):
    def __init__(self, folder, cache):
        """`cache` keeps Dagster's results from one session to the next."""
        super().__init__()
        self._folder, self._cache = folder, cache
        self._sockets = Path(self.enter_context(tempfile.TemporaryDirectory()))  # their paths must be short
        self._environment = {**os.environ, **self._clock_library(), "NO_COLOR": "1"}
        self._environment["PYTHONPATH"] = os.pathsep.join([str(forks.ROOT), *_python_path()])
        self._servers, self._results, self._lock = set(), {}, Lock()
        self.cpu = Counter()
        """Seconds, by case and route."""
        self._pool = ThreadPoolExecutor(_AT_ONCE)

    def __exit__(self, *error):
        self._pool.shutdown(wait=False, cancel_futures=True)
        forks.end_all(self._folder)
        return super().__exit__(*error)

    def _clock_library(self):
        try:
            compiler = find_compiler()
        except pytest.skip.Exception:
            return {}
        library = self._folder / "clock.so"
        subprocess.run([compiler, "-O1", "-shared", "-fPIC", HERE / "clock.c", "-o", library], check=True)
        return {"LD_PRELOAD": str(library)}

    def schedule(self, case, route):
        """Start on a result that will be asked for."""
        for each in dict.fromkeys(["dagster", route] if case.is_supported else []):
            if (case.name, each) not in self._results:
                self._results[case.name, each] = self._pool.submit(self._result, case, each)

    def check(self, case, route):
        __tracebackhide__ = True
        if case.settings.now:
            find_compiler()
        skip_without(*case.settings.needs)
        if not case.is_supported:
            pytest.skip(f"It needs Dagster {case.settings.needs_dagster}.")
        self.schedule(case, route)
        expected, actual = (self._results[case.name, each].result() for each in ("dagster", route))
        if expected["error"] and route != "dagster":
            pytest.fail("The case fails on Dagster.", pytrace=False)
        problems = [*_differences(case, expected, actual), *filter(None, [actual["error"]])]
        if problems:
            last = "".join(map(_described, actual["outcomes"][-1:]))
            where = f"The project, and the log beside it: {self._folder / case.name / route / 'project'}"
            pytest.fail("\n".join([*problems, f"The last outcome:{last}", where]), pytrace=False)

    def _result(self, case, route):
        if route != "dagster" or not self._cache:
            return self._play(case, route)
        key, digest = f"conformance/{case.name}", _digest(case)
        if (kept := self._cache.get(key, {})).get("digest") != digest:
            kept = self._play(case, route)
            self._cache.set(key, kept | {"digest": None if kept["error"] else digest})
        return kept

    def _play(self, case, route):
        home = self._folder / case.name / route
        project = home / "project"
        case.write(project)
        environment = {**self._environment, "DAGSTER_HOME": str(project), **case.settings.env}

        def fork(server, function, *args):
            own = environment | {forks.ADDRESS: self._server(server)}
            return forks.Fork(function, *args, log=home / "log", environment=own, folder=project)

        try:
            if route in ("ported", "returned"):
                fork("migrate", playing.port, case).result(forks.LIFETIME)
            if route == "returned":
                fork("migrate", playing.port_back).result(forks.LIFETIME)
            if case.settings.now:
                clock.create(home / "clock", case.settings.now)
                environment[clock.FILE] = str(home / "clock")
            is_bridged = route == "ported" and (case.settings.bridged or case.settings.imports_dagster)
            engine = "dagster" if route == "returned" else route
            player = fork("adapted" if is_bridged else engine, playing.play, case, engine)
            result = player.result(forks.LIFETIME)
            self.cpu[case.name, route] += result.pop("cpu")
            return result
        except ChildProcessError as error:
            return {"outcomes": [], "error": str(error)}
        finally:
            self.cpu[case.name, route] += forks.end_all(home)
            shutil.rmtree(home / "store", ignore_errors=True)

    def _server(self, name):
        with self._lock:
            if name not in self._servers:
                self._servers.add(name)
                self.enter_context(forks.server(self._sockets / name, _PRELOADED[name], self._environment))
        return str(self._sockets / name)


def _python_path():
    return filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))


def _digest(case):
    side = sorted(path for path in case.path.with_suffix("").rglob("*") if path.is_file())
    harness = [HERE / f"{name}.py" for name in ("case", "dagster_daemon", "engine", "on_dagster", "probe")]
    texts = [path.read_bytes() for path in (case.path, *side, *harness)]
    facts = [case.files(), version("dagster"), str(date.today()), os.environ.get("CONFORMANCE_COMMANDS")]
    return hashlib.sha256(b"".join(texts) + json.dumps(facts).encode()).hexdigest()


def _differences(case, expected, actual):
    for number, (theirs, ours) in enumerate(zip(expected["outcomes"], actual["outcomes"], strict=False), 1):
        for name in COMPARED:
            if name not in case.settings.differs and _text(theirs[name]) != _text(ours[name]):
                left, right = _unshared(theirs[name], ours[name]), _unshared(ours[name], theirs[name])
                yield f"Outcome {number} ({ours['action']}), {name}:\n  Dagster: {left}\n  rivers:  {right}"
    if len(expected["outcomes"]) != len(actual["outcomes"]) and not actual["error"]:
        yield f"{len(actual['outcomes'])} outcomes, and {len(expected['outcomes'])} on Dagster."


def _described(outcome):
    return "".join(f"\n  {name}: {value}" for name, value in outcome.items() if value)


def _text(value):
    """Unlike `==`, this tells 1 from 1.0 and from True."""
    return json.dumps(value, sort_keys=True)


def _unshared(own, other):
    if isinstance(own, dict):
        return {
            key: value for key, value in own.items() if key not in other or _text(other[key]) != _text(value)
        }
    if isinstance(own, list) and set(map(_text, own)) != (shared := set(map(_text, other))):
        return [each for each in own if _text(each) not in shared]
    return own
