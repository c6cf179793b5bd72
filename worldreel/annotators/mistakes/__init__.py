"""Checking a scene against its video for the usual mistakes of convention. Start at `check`."""
