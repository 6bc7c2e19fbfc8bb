"""Real history in the audit: what ran, what can be learned from it, and how well it is reproduced."""
