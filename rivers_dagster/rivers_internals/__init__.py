"""The private rivers APIs that the host needs."""
