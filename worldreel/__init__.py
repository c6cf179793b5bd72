"""Clips, scenes, camera geometry, optical flow, weight files and data sets."""
