"""A board's matplotlib figures."""
