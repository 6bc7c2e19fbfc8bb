"""Declaring ported definitions, and gathering them into a repository."""
