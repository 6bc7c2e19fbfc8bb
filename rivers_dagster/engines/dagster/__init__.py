"""Reading and driving Dagster."""
