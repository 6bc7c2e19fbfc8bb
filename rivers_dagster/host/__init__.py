"""Dagster's behaviour on rivers, for ported and adapted definitions alike. Nothing here imports Dagster."""

from rivers_dagster.host.env_file import load_for_rivers_command

load_for_rivers_command()
