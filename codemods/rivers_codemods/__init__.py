"""Source-to-source ports between Dagster and rivers."""
