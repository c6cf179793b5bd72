"""Seeded rooms with moving objects, ray-cast at any size, with exact labels."""
