"""4DNeX, run in its own environment."""
