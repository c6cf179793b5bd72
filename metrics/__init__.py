"""Protocols, backbones, and the metrics as functions of arrays."""
