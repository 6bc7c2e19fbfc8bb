"""Dagster's machinery for steps and ticks, run inside a rivers repository."""
