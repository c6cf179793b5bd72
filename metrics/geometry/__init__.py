"""Depth, camera and motion scores of a 4D scene."""
