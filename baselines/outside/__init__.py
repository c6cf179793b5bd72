"""Models that are not part of worldreel: a command, a folder of finished clips, or a class."""
