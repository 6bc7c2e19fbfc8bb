"""Dagster's behaviour on rivers, for ported and adapted definitions alike. Nothing here imports Dagster."""

from rivers_dagster.host.env_file import is_rivers_command, load_for_rivers_command

load_for_rivers_command()
if is_rivers_command():
    from rivers_dagster.host.workers.server_process import start_early

    start_early()
