"""The IO managers of ported code."""
