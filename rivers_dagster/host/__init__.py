"""Dagster's behaviour on rivers, for ported and adapted definitions alike. Nothing here imports Dagster."""
