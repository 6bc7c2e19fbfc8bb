"""Loading `.env`, which Dagster's commands do and rivers' do not."""

import os
import sys
from pathlib import Path
from traceback import walk_stack

from rivers_dagster.errors import RiversDagsterError

_LOADED = "RIVERS_DAGSTER_ENV_FILE"
"""Names the file, so that child processes do not load it again over what has been set since."""
_COMMAND_PACKAGES = ("__main__", "runpy", "rivers", "typer", "click", "importlib")


def load_env_file() -> bool:
    """As in Dagster, the working folder's file overrides the environment. Returns whether it changed any."""
    path = Path(".env").absolute()
    if os.environ.get(_LOADED) == str(path) or not path.is_file():
        return False
    from dotenv import dotenv_values  # not at the top, as most commands never need it

    try:
        read = dotenv_values(path, encoding="utf-8-sig")
        values = {name: text for name, text in read.items() if text is not None}
        is_changed = any(os.environ.get(name) != text for name, text in values.items())
        os.environ.update(values | {_LOADED: str(path)})
    except ValueError as error:  # its own text would quote the file, which holds secrets
        raise RiversDagsterError(
            f"{path} cannot be loaded ({type(error).__name__}). Save it as UTF-8, and use a UTF-8 locale."
        ) from None
    return is_changed


def load_for_rivers_command() -> None:
    """Under a `rivers` command, start the process again with the file loaded.

    rivers imports the project, and only the project imports this package. So part of it may have read the
    environment already. Nothing else has happened yet in such a process.
    """
    if is_rivers_command() and load_env_file() and os.name == "posix" and _is_importing_project():
        sys.stdout.flush()
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])


def is_rivers_command() -> bool:
    main = getattr(sys.modules.get("__main__"), "__spec__", None)
    is_dev_child = sys.argv[:1] == ["-c"] and "serve_dev_code_location" in sys.orig_argv[-1]
    is_script = Path(sys.argv[0]).stem == "rivers" and sys.argv[0] in sys.orig_argv
    return is_dev_child or is_script or getattr(main, "name", "") == "rivers.__main__"


def _is_importing_project() -> bool:
    """False if a running step or sensor is the first to import this package."""
    frames = reversed([frame for frame, _ in walk_stack(None)])
    own = (
        each
        for each in frames
        if each.f_globals.get("__name__", "").partition(".")[0] not in _COMMAND_PACKAGES
    )
    return next(own).f_code.co_name == "<module>"
