"""The `rivers-dagster` command."""

import os
from typing import Any

import typer
from typer.core import TyperGroup

from rivers_dagster.cli.commands import audit, carry_state, dev, explain, launch, migrate, verify
from rivers_dagster.cli.output import say
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.env_file import load_env_file


class _Commands(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        # typer imports pydantic to parse any flag, `--help` too, which doubles the time that help takes.
        if args and args[-1] in ctx.help_option_names:
            asked = ctx
            for name in args[:-1]:
                command = getattr(asked.command, "commands", {}).get(name)
                if command is None:
                    return super().parse_args(ctx, args)
                asked = typer.Context(command, asked, name)
            print(asked.get_help())
            raise typer.Exit
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
        try:
            load_env_file()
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
    """Move pipelines between Dagster and rivers, and see when each asset really runs.

    Example: rivers-dagster migrate my_project --out ported --verify
    """


for _command in (migrate, verify, audit, explain, dev, carry_state, launch):
    _command.register(app)
