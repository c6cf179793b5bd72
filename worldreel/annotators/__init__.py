"""From a video to its reference scene."""
