"""The `rivers-dagster` command."""

import os
import sys
from typing import Any

import click

from rivers_dagster.cli.commands.audit import audit
from rivers_dagster.cli.commands.carry_state import carry_state
from rivers_dagster.cli.commands.dev import dev
from rivers_dagster.cli.commands.explain import explain
from rivers_dagster.cli.commands.launch import launch
from rivers_dagster.cli.commands.migrate import migrate
from rivers_dagster.cli.commands.verify import verify
from rivers_dagster.cli.output import say
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.env_file import load_env_file


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
        try:
            load_env_file()
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (RiversDagsterError, OSError) as error:
            say(f"error: {error}")
            sys.exit(2)
        except KeyboardInterrupt:
            sys.exit(130)


@click.group(
    cls=_Commands,
    commands=[migrate, verify, audit, explain, dev, carry_state, launch],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
def app() -> None:
    """Move pipelines between Dagster and rivers, and see when each asset really runs.

    Example: rivers-dagster migrate my_project --out ported --verify
    """
