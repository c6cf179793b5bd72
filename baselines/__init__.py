"""The generator interface, and every method behind it."""
