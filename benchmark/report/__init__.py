"""Stored results as a static site."""
