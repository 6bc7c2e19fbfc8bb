"""Starting Dagster's webserver and daemon on a rivers repository."""

import json
import os
import re
import signal
import socket
import sys
import warnings
from dataclasses import asdict
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NoReturn

import dagster as dg
import yaml

from rivers_dagster.engine import Engine
from rivers_dagster.engines.dagster.private_api import is_worker
from rivers_dagster.engines.references import Reference
from rivers_dagster.engines.rivers.model import Repository
from rivers_dagster.engines.rivers.repository import describe
from rivers_dagster.engines.targets import load
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.in_dagster.definitions import definitions
from rivers_dagster.in_dagster.dev_home import claim, default_home, owner_of
from rivers_dagster.in_dagster.differences import DifferenceWarning
from rivers_dagster.in_dagster.settings import run_queue_settings
from rivers_dagster.lowering import Mode

HOST = "127.0.0.1"

_TARGET_VARIABLE = "RIVERS_DAGSTER_DEV_TARGET"
_GENERATED = "# Written by `rivers-dagster dev` at each start. Delete this line to keep your own settings.\n"
_QUIET = ("ignore:Function `dev_command` is superseded",)


def prepare(reference: Reference, home: Path | None, port: int, mode: Mode) -> dict[str, str]:
    """Check all that can be checked, write Dagster's settings, and return its environment."""
    if find_spec("dagster_webserver") is None:
        raise RiversDagsterError("The Dagster UI is not installed. Run: pip install 'rivers-dagster[ui]'")
    _require_free(port)
    repository = describe(load(reference, expect=Engine.RIVERS).value)
    home = Path(home or os.environ.get("DAGSTER_HOME") or default_home(reference, repository.source))
    home = home.expanduser().absolute()
    settings = home / "dagster.yaml"
    is_ours = not settings.exists() or settings.read_bytes().startswith(_GENERATED.encode())
    # A folder that DAGSTER_HOME names may serve other projects, whose settings are not ours to choose.
    is_ours = is_ours and home != Path(os.environ.get("DAGSTER_HOME", "")).expanduser().absolute()
    with warnings.catch_warnings(record=True, action="always") as caught:
        definitions(repository, mode, has_run_queue=is_ours)
    for each in caught:
        if each.category is DifferenceWarning:
            warnings.warn(each.message, stacklevel=1)
    if not home.exists():
        home.mkdir(parents=True)
        (home / ".gitignore").write_text("*\n")
    if home.parent == reference.workdir / ".rivers-dagster":
        claim(home, owner_of(reference, repository.source))
    if is_ours:
        settings.write_text(_GENERATED + yaml.safe_dump(_settings(repository)), "utf-8")
    location = {
        "module_name": __name__,
        "attribute": "defs",
        "location_name": reference.module,
        "working_directory": str(Path.cwd()),
    }
    _workspace(home).write_text(yaml.safe_dump({"load_from": [{"python_module": location}]}), "utf-8")
    written, shown = _settings(repository) if is_ours else None, [_digest(each.message) for each in caught]
    return {
        "RUST_LOG": "warn",
        **os.environ,
        "DAGSTER_HOME": str(home),
        "DAGSTER_DISABLE_TELEMETRY": "1",
        _TARGET_VARIABLE: json.dumps([asdict(reference), mode, written, shown], default=str),
    }


def serve(port: int, environment: dict[str, str]) -> NoReturn:
    """Become `dagster dev`, so that signals reach it directly."""
    # A shell starts a background job with Ctrl-C ignored, and Dagster would then ignore SIGTERM as well.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    quiet = [f"-W{each}" for each in _QUIET]
    home = Path(environment["DAGSTER_HOME"])
    options = ["--workspace", str(_workspace(home)), "--host", HOST, "--port", str(port)]
    sys.stdout.flush()
    os.execve(sys.executable, [sys.executable, *quiet, "-m", "dagster", "dev", *options], environment)


def _workspace(home: Path) -> Path:
    return home / "rivers-dagster-workspace.yaml"


def _require_free(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise RiversDagsterError(
            f"Port {port} cannot be used ({os.strerror(error.errno or 0)}). Choose another with --port."
        ) from None


def _settings(repository: Repository) -> dict[str, Any]:
    settings: dict[str, Any] = {"telemetry": {"enabled": False}, "nux": {"enabled": False}}
    if repository.run_queue is not None:
        settings["concurrency"] = {"runs": run_queue_settings(repository.run_queue)}
    return settings


def _digest(warning: object) -> str:
    """Without the file and line, which any edit above the definition changes."""
    return sha256(re.sub(r"^.*?:\d+: ", "", str(warning)).encode()).hexdigest()[:12]


@dg.definitions
def defs() -> dg.Definitions:
    """What each of Dagster's processes loads. After a Reload, it prints the differences that are new."""
    fields, mode, written, shown = json.loads(os.environ[_TARGET_VARIABLE])
    reference = Reference(**fields | {name: Path(fields[name]) for name in ("root", "workdir")})
    repository = describe(load(reference, expect=Engine.RIVERS).value, is_worker())
    with warnings.catch_warnings(record=True, action="always") as caught:
        loaded = definitions(repository, Mode(mode), has_run_queue=written == _settings(repository))
    for each in () if is_worker() else caught:
        if each.category is DifferenceWarning and _digest(each.message) not in shown:
            sys.stderr.write(f"warning: {each.message}\n")
    return loaded
