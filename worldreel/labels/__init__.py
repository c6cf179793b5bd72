"""Training labels that no data set ships: scene flow, and where to trust it."""
