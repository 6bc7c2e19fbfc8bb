"""What the source says about a project's definitions."""
