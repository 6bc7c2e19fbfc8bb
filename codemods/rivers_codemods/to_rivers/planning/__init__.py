"""Deciding which definitions are ported, and which stay bridged."""
