"""SSH connections, as dagster-ssh made them."""

import logging
from contextlib import closing
from io import StringIO
from pathlib import Path
from typing import Any

import paramiko

from rivers_dagster.compat.integrations.base import Integration, secret
from rivers_dagster.compat.resources.definitions import ResourceContext
from rivers_dagster.compat.utilities import get_logger


class SSHResource(Integration):
    remote_host: str
    remote_port: int | None = None
    username: str | None = None
    password: str | None = secret()
    key_file: str | None = None
    key_string: str | None = secret()
    timeout: int = 10
    keepalive_interval: int = 30
    compress: bool = True
    no_host_key_check: bool = True
    allow_host_key_change: bool = False

    _logger: logging.Logger | None = None
    _host_proxy: Any = None
    _key_obj: Any = None

    def setup_for_execution(self, context: ResourceContext) -> None:
        if self.key_string is not None:
            self._key_obj = paramiko.RSAKey.from_private_key(StringIO(self.key_string))
        if (settings := Path("~/.ssh/config").expanduser()).is_file():
            host = paramiko.SSHConfig.from_text(settings.read_text("utf-8")).lookup(self.remote_host)
            if command := host.get("proxycommand"):
                self._host_proxy = paramiko.ProxyCommand(command)

    def set_logger(self, logger: logging.Logger) -> None:
        self._logger = logger

    @property
    def log(self) -> logging.Logger:
        return self._logger or get_logger("ssh")

    def get_connection(self) -> Any:
        client = paramiko.SSHClient()
        client.load_system_host_keys()
        if self.no_host_key_check:
            self.log.warning(
                "An unknown key of %s is accepted, as no_host_key_check is on.", self.remote_host
            )
            client.set_missing_host_key_policy(paramiko.AutoAddPolicy())
        client.connect(
            hostname=self.remote_host,
            port=self.remote_port,
            username=self.username,
            key_filename=self.key_file,
            pkey=self._key_obj,
            timeout=self.timeout,
            compress=self.compress,
            sock=self._host_proxy,
            **({"password": self.password, "look_for_keys": False} if _has_password(self) else {}),
        )
        if self.keepalive_interval:
            client.get_transport().set_keepalive(self.keepalive_interval)
        return client

    def get_tunnel(
        self, remote_port: int, remote_host: str = "localhost", local_port: int | None = None
    ) -> Any:
        from sshtunnel import SSHTunnelForwarder  # an SDK of its own, which only tunnels need

        login: Any = {"ssh_password": self.password} if _has_password(self) else {"host_pkey_directories": []}
        return SSHTunnelForwarder(
            self.remote_host,
            ssh_port=self.remote_port,
            ssh_username=self.username,
            ssh_pkey=self._key_obj or self.key_file,
            ssh_proxy=self._host_proxy,
            local_bind_address=("localhost",) if local_port is None else ("localhost", local_port),
            remote_bind_address=(remote_host, remote_port),
            logger=self.log,
            **login,
        )

    def sftp_get(self, remote_filepath: str, local_filepath: str) -> str:
        with closing(self.get_connection()) as connection, connection.open_sftp() as sftp:
            Path(local_filepath).parent.mkdir(parents=True, exist_ok=True)
            self.log.info("Fetching %s to %s", remote_filepath, local_filepath)
            sftp.get(remote_filepath, local_filepath)
        return local_filepath

    def sftp_put(self, remote_filepath: str, local_filepath: str, confirm: bool = True) -> str:
        with closing(self.get_connection()) as connection, connection.open_sftp() as sftp:
            self.log.info("Sending %s to %s", local_filepath, remote_filepath)
            sftp.put(local_filepath, remote_filepath, confirm=confirm)
        return local_filepath


def _has_password(resource: SSHResource) -> bool:
    return bool((resource.password or "").strip())
