"""The resource through which a step reaches its repository's `Host`, from a parallel worker too.

Embedded storage is open in one process only, so workers put their questions to that process over a local
socket. They prove themselves with the key that `multiprocessing` gives to child processes.
"""

import os
import pickle
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from multiprocessing import AuthenticationError, current_process
from multiprocessing.connection import Client, Connection, Listener
from typing import Any, Self, cast
from uuid import uuid4
from weakref import WeakValueDictionary

import rivers as rs
from pydantic.json_schema import SkipJsonSchema

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.instance import Host

RESOURCE = "rivers_dagster"
"""The name under which every assembled repository holds its `Runtime`."""

_hosts: WeakValueDictionary[str, Host] = WeakValueDictionary()
_asking = threading.Lock()


class Runtime(rs.Resource):
    # The long names keep rivers from filling these from the environment by accident. With no field in its
    # schema, the resource is left out of the launch dialog.
    rivers_dagster_host: SkipJsonSchema[str]
    rivers_dagster_socket: SkipJsonSchema[str] = ""
    _owned: Host | None = None
    _on_setup: Callable[[], None] | None = None

    @classmethod
    def of(cls, host: Host) -> Self:
        runtime = cls(rivers_dagster_host=uuid4().hex)
        runtime._owned = _hosts[runtime.rivers_dagster_host] = host
        return runtime

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy that asks the process which made this one."""
        return partial(Runtime.model_construct, **self.model_dump()), ()

    @property
    def host(self) -> Host:
        return _hosts.get(self.rivers_dagster_host) or cast(Host, _Remote(self))

    def setup(self) -> None:
        if self._owned:
            self.rivers_dagster_socket = _serve(os.getpid())
        if self._on_setup:
            self._on_setup()

    def on_setup(self, callback: Callable[[], None]) -> None:
        """Have it called when the repository is resolved."""
        self._on_setup = callback

    def teardown(self) -> None:
        # The garbage collector cannot see through a repository, so this cycle would keep its storage open.
        if self._owned:
            self._owned.bound = None


class _Remote:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def __getattr__(self, method: str) -> Any:
        return partial(self._call, method)

    def _call(self, method: str, *args: Any, **kwargs: Any) -> Any:
        with _asking:
            connection = _connect(self._runtime.rivers_dagster_socket, os.getpid())
            connection.send((self._runtime.rivers_dagster_host, method, args, kwargs))
            error, answer = connection.recv()
        if error:
            raise RiversDagsterError(error)
        return answer


@cache
def _connect(address: str, pid: int) -> "Connection[Any, Any]":
    return Client(address, authkey=current_process().authkey)


@cache
def _serve(pid: int) -> str:
    listener = Listener(backlog=128, authkey=current_process().authkey)
    threading.Thread(target=_accept, args=(listener,), name="rivers-dagster-host", daemon=True).start()
    return str(listener.address)


def _accept(listener: Listener) -> None:
    while True:
        with suppress(AuthenticationError, EOFError, ConnectionError):
            threading.Thread(target=_answer, args=(listener.accept(),), daemon=True).start()


def _answer(connection: "Connection[Any, Any]") -> None:
    with connection, suppress(EOFError, ConnectionError):
        while True:
            question = connection.recv_bytes()
            try:
                host, method, args, kwargs = pickle.loads(question)
                answer = pickle.dumps((None, getattr(_hosts[host], method)(*args, **kwargs)))
            except Exception as error:
                # As text, since an exception may not survive pickling.
                answer = pickle.dumps((f"{type(error).__name__}: {error}", None))
            connection.send_bytes(answer)
