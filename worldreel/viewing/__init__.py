"""Looking at a clip together with its scene."""
