"""Command line, scoring, statistics and tables."""
