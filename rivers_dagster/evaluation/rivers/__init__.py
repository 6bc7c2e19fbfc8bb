"""The model of rivers' daemon."""
