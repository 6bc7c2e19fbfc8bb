"""The resources and IO managers of ported code."""
