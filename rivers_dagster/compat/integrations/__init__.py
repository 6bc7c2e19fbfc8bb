"""Equals of the resources and IO managers of `dagster_*` packages. Each module imports its vendor's SDK."""
