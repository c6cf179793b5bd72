"""Training WorldReel, stage by stage."""
