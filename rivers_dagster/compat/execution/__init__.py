"""Running a ported asset's function."""
