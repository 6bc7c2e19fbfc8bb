"""Ops, graphs of ops, and jobs of ops."""
