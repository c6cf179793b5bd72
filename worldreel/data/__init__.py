"""Data sets with 4D labels."""
