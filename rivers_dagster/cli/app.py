"""The `rivers-dagster` command."""

import os
import pkgutil
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup

from rivers_dagster.cli import commands
from rivers_dagster.cli.output import say
from rivers_dagster.errors import RiversDagsterError


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (RiversDagsterError, OSError) as error:
            say(f"error: {error}")
            raise typer.Exit(2) from None


app = typer.Typer(
    cls=_Commands,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


@app.callback()
def _main() -> None:
    """Move pipelines between Dagster and rivers, and see when each asset really runs."""


for _module in pkgutil.iter_modules(commands.__path__):
    import_module(f"{commands.__name__}.{_module.name}").register(app)
