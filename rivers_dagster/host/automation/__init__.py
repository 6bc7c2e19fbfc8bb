"""Automation conditions."""
