"""RAFT's checkpoint, described apart from the network so that naming it does not load torch."""

from worldreel.weights.file import WeightFile

RAFT_THINGS = WeightFile(
    "raft-things",
    "raft_model/models/raft-things.pth",
    "https://dl.dropboxusercontent.com/s/4j4z58wuv8o0mfz/models.zip",
    "BSD-3-Clause",
    # Pinned by many public projects, for this archive's member and for the copy in ProPainter's release.
    "fcfa4125d6418f4de95d84aec20a3c5f4e205101715a79f193243c186ac9a7e1",
)
