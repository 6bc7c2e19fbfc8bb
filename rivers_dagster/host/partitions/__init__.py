"""Dagster's partitions definitions, keys and mappings on rivers."""
